"""A photo's depth, and how far each pixel of it can be trusted."""

from dataclasses import dataclass

import numpy as np

# Confidence
GUESSED = 0  # continued from the surfaces around it
AGREED = 1  # other photos put a surface there too, but it has little texture
MEASURED = 2  # textured, matched, and confirmed by other photos


@dataclass(frozen=True, eq=False)
class DepthMap:
    depth: np.ndarray  # (H, W) float32 along the camera's z; infinite for sky
    confidence: np.ndarray  # (H, W) uint8
