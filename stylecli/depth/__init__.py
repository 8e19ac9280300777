"""Multi-view stereo: a dense depth map for every photo."""
