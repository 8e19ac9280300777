"""A photo's depth, and how far each pixel of it can be trusted."""

from dataclasses import dataclass

import numpy as np

from stylecli.depth.exposure import exposed
from stylecli.geometry.camera import Camera

# Confidence
GUESSED = 0  # continued from the surfaces around it
AGREED = 1  # other photos put a surface there too, but its depth is not distinct
MEASURED = 2  # distinct, matched, and confirmed by other photos


@dataclass(frozen=True, eq=False)
class DepthMap:
    depth: np.ndarray  # (H, W) float32 along the camera's z; infinite for sky
    confidence: np.ndarray  # (H, W) uint8


@dataclass(frozen=True, eq=False)
class Estimate:
    """One photo at one size, while stereo works on it."""

    camera: Camera
    picture: np.ndarray  # (H, W, 3) uint8, as taken
    gain: np.ndarray
    grey: np.ndarray  # (H, W) float32, at the common exposure
    planes: np.ndarray  # (3, H, W) float32: inverse depth, and its slopes along x and y
    match: np.ndarray  # (H, W) uint8: the confidence that it has if other photos confirm it

    def colour(self) -> np.ndarray:
        return exposed(self.picture, self.gain)
