"""Writing what leaves the workspace."""
