"""The bundled scene, ray-cast with exact cameras and depth."""
