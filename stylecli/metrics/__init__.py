"""Measures of pictures and of their steadiness."""
