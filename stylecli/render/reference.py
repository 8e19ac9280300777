"""Discs drawn by PyTorch3D itself.

`make parity` runs this file on Python 3.9, the only one for which conda-forge builds PyTorch3D
without CUDA. So it keeps to that language, and to the rules that it is handed.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from pytorch3d.renderer import AlphaCompositor, PointsRasterizationSettings, PointsRasterizer
from pytorch3d.structures import Pointclouds
from pytorch3d.utils import cameras_from_opencv_projection

if TYPE_CHECKING:
    from stylecli.geometry.camera import Camera


class ReferenceSplatter:
    def __init__(
        self, xyz: np.ndarray, shown: np.ndarray, device: str, rules: tuple[int, int, float, float]
    ) -> None:
        self._xyz, self._shown = (torch.tensor(part, device=device) for part in (xyz, shown))
        self._rules = rules

    def map(self, camera: "Camera") -> "ReferenceMap":
        radius_px, layers, nearest, empty = self._rules
        shape, pose = camera.size[::-1], camera.cam_from_world
        rotation, shift, intrinsics, size = (
            self._xyz.new_tensor(np.array([part]))
            for part in (pose[:, :3], pose[:, 3], camera.intrinsics, shape)
        )
        index = (self._shown & (self._xyz @ rotation[0, 2] + shift[0, 2] > nearest)).nonzero()[:, 0]
        radius = 2 * radius_px / min(shape)  # the short side spans -1 to 1
        settings = PointsRasterizationSettings(
            shape, radius, points_per_pixel=layers, max_points_per_bin=len(index)
        )
        cameras = cameras_from_opencv_projection(rotation, shift, intrinsics, size)
        found = PointsRasterizer(cameras, settings)(Pointclouds([self._xyz[index]]))
        depth = torch.where(found.idx[0, ..., 0] < 0, empty, found.zbuf[0, ..., 0])
        return ReferenceMap(index, found.idx.long(), 1 - found.dists / radius**2, depth)


class ReferenceMap:
    def __init__(self, index: Any, layers: Any, alpha: Any, depth: Any) -> None:
        self._index, self.depth = index, depth.cpu().numpy()
        self._layers, self._alpha = layers.permute(0, 3, 1, 2), alpha.permute(0, 3, 1, 2)

    def draw(self, values: Any) -> np.ndarray:
        stored = torch.as_tensor(values, device=self._index.device)[self._index]
        sums = AlphaCompositor()(self._layers, self._alpha, stored.T)[0].permute(1, 2, 0)
        return (sums / sums[..., -1:].clamp_min(1e-12)).contiguous().cpu().numpy()
