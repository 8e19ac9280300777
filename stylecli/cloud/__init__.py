"""Fusing depth maps into one cloud of coloured points."""
