"""Cameras and paths, in COLMAP's convention."""
