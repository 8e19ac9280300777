"""The live viewer: viser carries the camera and the controls, and our splatter draws."""
