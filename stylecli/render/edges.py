"""Mending what a depth buffer of points gets wrong: leaks through surfaces, and jagged edges."""

import numpy as np

from stylecli.kernels import f32, kernel
from stylecli.render.rules import EMPTY, LANES, SKY_DEPTH
from stylecli.simd import add_lanes

_PINHOLE_PX = 2
_FAR_BEHIND = 2.5
_LEAK = 0.1  # of the frame's mean side: the largest patch of sky that counts as a leak
_SILHOUETTE = 1.04  # ratio of neighbouring depths


def without_leaks(picture: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Empty the pixels where something far shows through a surface. Returns the new depth."""
    result = depth.copy()
    _empty_pinholes(picture, depth, result)
    _empty_enclosed_sky(picture, result, int(_LEAK * sum(depth.shape) / 2))
    return result


@kernel
def _empty_pinholes(picture: np.ndarray, depth: np.ndarray, result: np.ndarray) -> None:
    height, width = depth.shape
    r = _PINHOLE_PX
    closed = np.empty(max(width - 2 * r, 0), f32)
    for y in range(r, height - r):
        above, here, below = depth[y - r], depth[y], depth[y + r]
        for x in range(len(closed)):
            across = max(here[x], here[x + 2 * r])
            down = max(above[x + r], below[x + r])
            diagonals = min(max(above[x], below[x + 2 * r]), max(above[x + 2 * r], below[x]))
            closed[x] = max(min(across, down), diagonals) * f32(_FAR_BEHIND)
        for x in range(len(closed)):
            if here[x + r] > closed[x]:
                result[y, x + r], picture[y, x + r] = EMPTY, 0


@kernel
def _empty_enclosed_sky(picture: np.ndarray, depth: np.ndarray, longest: int) -> None:
    """Real sky is wide, or open upward. A leak is narrow, and has a surface somewhere above it."""
    height, width = depth.shape
    roofed = np.zeros(width, np.bool_)
    for y in range(height):
        row, start = depth[y], 0
        for x in range(width + 1):
            if x < width and row[x] > f32(SKY_DEPTH):
                continue
            if x - start <= longest:
                for at in range(start, x):
                    if roofed[at]:
                        row[at], picture[y, at] = EMPTY, 0
            start = x + 1
        for x in range(width):
            # Wide sky clears the mark, so that a branch does not roof all that lies below it.
            roofed[x] = (row[x] <= f32(SKY_DEPTH)) | (roofed[x] & (row[x] >= f32(EMPTY)))


@kernel
def soften_silhouettes(picture: np.ndarray, depth: np.ndarray) -> None:
    """In place. A pixel on an edge shows part of both sides; wholly one or the other, it crawls."""
    height, width, channels = picture.shape
    edge, mixed = np.zeros(width, np.bool_), np.empty(channels, f32)
    for y in range(1, height - 1):
        above, here, below = depth[y - 1], depth[y], depth[y + 1]
        for x in range(width - 2):
            low = min(here[x], here[x + 1], here[x + 2], above[x + 1], below[x + 1])
            high = max(here[x], here[x + 1], here[x + 2], above[x + 1], below[x + 1])
            edge[x + 1] = high > f32(_SILHOUETTE) * low
        for x in range(width):
            if edge[x]:
                at, mixed[:] = y * width + x, 0
                for other in (at, at, at - 1, at + 1, at - width, at + width):
                    for lane in range(0, channels, LANES):
                        add_lanes(mixed, lane, f32(1 / 6), picture, other * channels + lane)
                for c in range(channels):
                    picture[y, x, c] = mixed[c]
