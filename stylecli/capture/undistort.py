"""Resampling a photo as a pinhole camera would have taken it."""

import numpy as np
import pycolmap

from stylecli.geometry.camera import Camera
from stylecli.hardware.kernels import inlined, kernel

_NEGLIGIBLE_PX = 0.1
_WIDEST_FOCAL = 0.35  # of the long side: a fisheye is cropped to about 110 degrees


class Undistortion:
    """The widest pinhole view of one lens that has no blank pixel, at the lens's size."""

    def __init__(self, lens: pycolmap.Camera) -> None:
        self._lens = lens
        size = (lens.width, lens.height)
        zoom = max(1.0, _WIDEST_FOCAL * max(size) / lens.mean_focal_length())
        rays = self._pinhole(1.0).rays()
        border = np.concatenate([rays[0], rays[-1], rays[:, 0], rays[:, -1]])
        while zoom < 4 and not self._covers(border / [zoom, zoom, 1]):
            zoom *= 1.002
        self.camera = self._pinhole(zoom)
        shift = self._in_photo(border / [zoom, zoom, 1]) - self._pinhole(1.0).project(border)[0]
        self._positions = None
        if np.abs(shift).max() > _NEGLIGIBLE_PX:
            self._positions = self._in_photo(self.camera.rays()).astype(np.float32)

    def picture(self, pixels: np.ndarray) -> np.ndarray:
        return pixels if self._positions is None else _resample(pixels, self._positions)

    def depth(self, depth: np.ndarray) -> np.ndarray:
        """A depth map of any size, by the nearest pixel, so that no depths are mixed."""
        scale = np.array(depth.shape[::-1]) / self.camera.size
        at = np.clip(self._in_photo(self.camera.rays()) * scale, 0, np.array(depth.shape[::-1]) - 1)
        return depth[at[..., 1].astype(int), at[..., 0].astype(int)]

    def rays_of(self, pixels: np.ndarray) -> np.ndarray:
        """(N, 2) positions in the photo as (N, 3) directions in the camera's frame."""
        flat = np.asarray(self._lens.cam_from_img(pixels)).reshape(-1, 2)
        return np.column_stack([flat, np.ones(len(flat))])

    def _pinhole(self, zoom: float) -> Camera:
        lens = self._lens
        focal = (lens.focal_length_x * zoom, lens.focal_length_y * zoom)
        centre = (lens.principal_point_x, lens.principal_point_y)
        return Camera((lens.width, lens.height), focal, centre, np.eye(3, 4))

    def _in_photo(self, rays: np.ndarray) -> np.ndarray:
        pixels = self._lens.img_from_cam(rays.reshape(-1, 3).astype(float))
        return np.nan_to_num(pixels, nan=-1.0).reshape(*rays.shape[:-1], 2)

    def _covers(self, rays: np.ndarray) -> bool:
        pixels = self._in_photo(rays)
        return bool(((pixels >= 0) & (pixels <= [self._lens.width, self._lens.height])).all())


@inlined
def _cubic(t: float) -> tuple[float, float, float, float]:
    """Catmull-Rom weights of four pixels, for a position `t` past the second."""
    return (
        ((-0.5 * t + 1) * t - 0.5) * t,
        (1.5 * t - 2.5) * t * t + 1,
        ((-1.5 * t + 2) * t + 0.5) * t,
        (0.5 * t - 0.5) * t * t,
    )


@kernel
def _resample(pixels: np.ndarray, positions: np.ndarray) -> np.ndarray:
    height, width = pixels.shape[:2]
    result = np.empty((positions.shape[0], positions.shape[1], 3), np.uint8)
    for y in range(positions.shape[0]):
        for x in range(positions.shape[1]):
            u, v = positions[y, x, 0] - 0.5, positions[y, x, 1] - 0.5
            left, top = int(np.floor(u)), int(np.floor(v))
            across, down = _cubic(u - left), _cubic(v - top)
            red = green = blue = 0.5
            for j in range(4):
                row = min(max(top + j - 1, 0), height - 1)
                for i in range(4):
                    column = min(max(left + i - 1, 0), width - 1)
                    weight = down[j] * across[i]
                    red += weight * pixels[row, column, 0]
                    green += weight * pixels[row, column, 1]
                    blue += weight * pixels[row, column, 2]
            result[y, x, 0] = min(max(red, 0.0), 255.0)
            result[y, x, 1] = min(max(green, 0.0), 255.0)
            result[y, x, 2] = min(max(blue, 0.0), 255.0)
    return result
