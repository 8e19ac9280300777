"""The bundled scene: a ray-cast village square, with exact cameras and depth."""
