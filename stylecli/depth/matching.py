"""What PatchMatch compares and tries, whichever device runs it.

A pixel's plane is its inverse depth q and that value's slopes along x and y, so infinity is an
ordinary value, 0. Positions are indices: the first pixel's centre is (0, 0).
"""

from typing import NamedTuple

import numpy as np

from stylecli.hardware.kernels import f32, kernel

# Where a window is sampled, as (x, y).
TAPS = np.array([
    (0, 0), (-1, -1), (1, -1), (-1, 1), (1, 1), (-2, 0), (2, 0), (0, -2), (0, 2),
    (-3, -2), (2, -3), (3, 2), (-2, 3),
], np.int32)  # fmt: skip
# Whose planes a pixel tries, as (x, y) with y along the direction of the pass. Itself first.
NEIGHBOURS = np.array(
    [(0, 0), (0, -1), (-1, 0), (2, -1), (-5, -1), (0, 3), (9, 0), (-17, -4)], np.int32
)
# Further candidates, made from its own.
SLOPE, STEP, NUDGE, TILT, GROUND, ANYWHERE = range(6)
WIDE_SEARCH, NEAR_SEARCH = (len(NEIGHBOURS), ANYWHERE + 1), (6, NUDGE + 1)  # how many of each
UNSEEN = f32(0.8)  # the cost in a view that does not show the pixel
FLAT = f32(1.5e-5)  # variance at which a window counts as blank
_COLOUR_SCALE = f32(0.12)
PROBE_PX = 2.0
STEEPEST = f32(40.0)  # tangent of the most grazing view of a plane


class Sources(NamedTuple):
    """The S photos that one is compared with. Pictures are flattened, one to a row."""

    corners: np.ndarray  # (S, pixels) uint64, from `pack_corners`
    q: np.ndarray  # (S, pixels) float32: their inverse depths so far
    sizes: np.ndarray  # (S, 2) int32
    transfers: np.ndarray  # (S, 3, 4) float32, from `index_transfer`
    parallax: np.ndarray  # (S,) float32


class Search(NamedTuple):
    noise: np.ndarray  # (3, more than W) float32 in [-1, 1]
    ground: np.ndarray  # (3,), from `ground_in_view`
    nearest: float  # the highest inverse depth that is drawn at random
    focal: float
    passes: int
    trials: tuple[int, int]  # WIDE_SEARCH or NEAR_SEARCH
    agreement: float
    smoothness: float


@kernel
def pack_corners(grey: np.ndarray, corners: np.ndarray) -> None:
    """Each pixel with its right and lower neighbours in 64 bits: one load a bilinear sample."""
    height, width = grey.shape
    for y in range(height):
        below = min(y + 1, height - 1)
        for x in range(width):
            right, bits = min(x + 1, width - 1), 0
            for value in (grey[below, right], grey[below, x], grey[y, right], grey[y, x]):
                bits = bits << 16 | int(min(value, 1) * 65535)
            corners[y * width + x] = bits


@kernel
def shift(values: np.ndarray, by: int, result: np.ndarray) -> None:
    """result[x] = values[x + by], with the ends repeated."""
    width = len(values)
    start, end = min(max(-by, 0), width), max(min(width - by, width), 0)
    source, target = values[start + by : end + by], result[start:end]
    for x in range(end - start):
        target[x] = source[x]
    result[:start], result[end:] = values[0], values[width - 1]


@kernel
def row_window(colour: np.ndarray, grey: np.ndarray, y: int, window: np.ndarray) -> None:
    """For row y: each tap's weight [0] and weighted deviation [1]; the mean and variance [2].

    A tap counts by how like the centre it looks, so a window stays on its own surface.
    """
    height, width = grey.shape
    mean, variance, total = window[2, 0], window[2, 1], window[2, 2]
    window[2] = 0
    for t in range(len(TAPS)):
        row = min(max(y + TAPS[t, 1], 0), height - 1)
        weights, values = window[0, t], window[1, t]
        weights[:] = 0
        for c in range(3):
            shift(colour[c, row], TAPS[t, 0], values)
            for x in range(width):
                weights[x] += abs(values[x] - colour[c, y, x]) * f32(1 / (3 * _COLOUR_SCALE))
        shift(grey[row], TAPS[t, 0], values)
        for x in range(width):
            weights[x] = f32(1) / (f32(1) + weights[x] * weights[x]) ** 2
            total[x] += weights[x]
            mean[x] += weights[x] * values[x]
    for x in range(width):
        mean[x] /= total[x]
    for t in range(len(TAPS)):
        for x in range(width):
            weight, deviation = window[0, t, x] / total[x], window[1, t, x] - mean[x]
            window[0, t, x], window[1, t, x] = weight, weight * deviation
            variance[x] += weight * deviation * deviation


@kernel
def row_links(grey: np.ndarray, y: int, smoothness: float) -> np.ndarray:
    """(3, W): how strongly each pixel of a row is tied upward, downward and to the right."""
    height, width = grey.shape
    links = np.empty((3, width), f32)
    for side in range(3):
        row = min(max(y + 4 * side - 2, 0), height - 1) if side < 2 else y
        for x in range(width):
            unlike = (grey[row, min(x + 2 * (side // 2), width - 1)] - grey[y, x]) / _COLOUR_SCALE
            links[side, x] = smoothness / (1 + unlike * unlike)
    return links
