"""How obliquely a depth map's surfaces are seen."""

import numpy as np

from stylecli.hardware.kernels import kernel

_REACH_PX = 3


@kernel
def obliquity(depth: np.ndarray, focal_px: float, most: float) -> np.ndarray:
    """(H, W): the surface under each pixel, where one that faces the camera has 1."""
    height, width = depth.shape
    result, r = np.ones((height, width), np.float32), _REACH_PX
    for y in range(r, height - r):
        for x in range(r, width - r):
            z = depth[y, x]
            # The smaller side, so that a silhouette does not count as a slope.
            across = min(abs(depth[y, x - r] - z), abs(depth[y, x + r] - z))
            down = min(abs(depth[y - r, x] - z), abs(depth[y + r, x] - z))
            slope = max(across, down) * focal_px / (r * z)
            result[y, x] = min(np.sqrt(1 + slope * slope), most)
    return result
