"""Mending what a depth buffer of points gets wrong: leaks through surfaces, and jagged edges."""

import numpy as np

from stylecli.hardware.kernels import f32, kernel
from stylecli.hardware.simd import load4, store
from stylecli.render.rules import (
    EMPTY,
    FAR_BEHIND,
    LANES,
    PINHOLE_PX,
    SILHOUETTE,
    SKY_DEPTH,
    widest_leak,
)


def without_leaks(picture: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Empty the pixels where something far shows through a surface. Returns the new depth."""
    result = depth.copy()
    _empty_pinholes(picture, depth, result)
    _empty_enclosed_sky(picture, result, widest_leak(depth.shape))
    return result


@kernel
def _empty_pinholes(picture: np.ndarray, depth: np.ndarray, result: np.ndarray) -> None:
    height, width = depth.shape
    r = PINHOLE_PX
    closed = np.empty(max(width - 2 * r, 0), f32)
    for y in range(r, height - r):
        above, here, below = depth[y - r], depth[y], depth[y + r]
        for x in range(len(closed)):
            across = max(here[x], here[x + 2 * r])
            down = max(above[x + r], below[x + r])
            diagonals = min(max(above[x], below[x + 2 * r]), max(above[x + 2 * r], below[x]))
            closed[x] = max(min(across, down), diagonals) * f32(FAR_BEHIND)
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
    # A row's results wait until the next has read its pixels.
    edge, mixed = np.zeros(width, np.bool_), np.empty((2, width, channels), f32)
    places, counts = np.empty((2, width), np.int64), np.zeros(2, np.int64)
    for y in range(1, height):
        now, before = y % 2, 1 - y % 2
        counts[now] = 0
        if y < height - 1:
            above, here, below = depth[y - 1], depth[y], depth[y + 1]
            for x in range(width - 2):
                low = min(here[x], here[x + 1], here[x + 2], above[x + 1], below[x + 1])
                high = max(here[x], here[x + 1], here[x + 2], above[x + 1], below[x + 1])
                edge[x + 1] = high > f32(SILHOUETTE) * low
            for x in range(width):
                if edge[x]:
                    for lane in range(0, channels, LANES):
                        at = (y * width + x) * channels + lane
                        total = load4(picture, at) * 2
                        for step in (-1, 1, -width, width):
                            total = total + load4(picture, at + step * channels)
                        store(mixed, (now * width + counts[now]) * channels + lane, total * (1 / 6))
                    places[now, counts[now]] = x
                    counts[now] += 1
        for k in range(counts[before]):
            for c in range(channels):
                picture[y - 1, places[before, k], c] = mixed[before, k, c]
