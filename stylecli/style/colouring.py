"""Keeping the scene's own colours under a painting's strokes."""

import numpy as np
import torch

from stylecli.pictures import to_bytes
from stylecli.style.decoder import PALETTE_FLOOR
from stylecli.style.statistics import Moments, sampled
from stylecli.style.transform import matrix_roots

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def in_colours_of(scene: np.ndarray, painting: np.ndarray) -> np.ndarray:
    """The painting with the mean and covariance of (N, 3) scene colours. All are 8-bit."""
    pixels = torch.tensor(painting).view(1, -1, 3) / 255
    ours, theirs = Moments.of(pixels), Moments.of(sampled(torch.tensor(scene)[None], 50_000) / 255)
    colouring, _ = matrix_roots(theirs.covariance, PALETTE_FLOOR)
    matrix = colouring @ matrix_roots(ours.covariance, 1e-3)[1]
    return to_bytes(((pixels - ours.mean) @ matrix.mT + theirs.mean).view(painting.shape).numpy())


def with_hues_of(scene: np.ndarray, painted: np.ndarray) -> np.ndarray:
    """The light and dark of (N, 3) float colours, with the chroma of the scene's 8-bit ones."""
    own = scene / np.float32(255)
    return own + ((painted - own) @ _LUMA)[:, None]
