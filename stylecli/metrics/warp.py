"""Warping one frame into another's camera, by the scene's geometry (equation 3 of the paper)."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from stylecli.geometry.camera import Camera
from stylecli.render.rules import EMPTY

_SAME_SURFACE = 0.03


class Warp:
    """Into `camera` from `other`. `mask` is where both see the same surface."""

    def __init__(
        self, camera: Camera, depth: np.ndarray, other: Camera, other_depth: np.ndarray
    ) -> None:
        pixels, expected = other.project(camera.unproject(depth))
        at = np.clip(pixels, 0, np.array(other.size) - 1).astype(int)
        same = np.abs(other_depth[at[..., 1], at[..., 0]] - expected) < _SAME_SURFACE * expected
        valid = other.contains(pixels, expected) & same & (depth < EMPTY)
        self.mask = torch.from_numpy(valid)[None, None]
        self._grid = torch.from_numpy(pixels / other.size * 2 - 1).float()[None].clamp(-2, 2)

    @property
    def coverage(self) -> float:
        return self.mask.float().mean().item()

    def __call__(self, other_frame: Tensor, frame: Tensor) -> Tensor:
        """Outside the mask it is `frame`, so that nothing there leaks into a perceptual measure."""
        grid = self._grid.to(frame.device)
        warped = F.grid_sample(other_frame, grid, "bicubic", "border", align_corners=False)
        return torch.where(self.mask.to(frame.device), warped.clamp(0, 1), frame)
