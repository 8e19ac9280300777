"""Fewer, wider points that still close every surface."""

from typing import NamedTuple

import numpy as np

_HASH = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


class Points(NamedTuple):
    xyz: np.ndarray  # (N, 3) float32
    rgb: np.ndarray  # (N, 3) uint8
    spacing: np.ndarray  # (N,) float32

    def only(self, which: np.ndarray) -> "Points":
        return Points(*(part[which] for part in self))


def thinned(points: Points, most: int) -> Points:
    """Each cell is a few times its points' spacing, so detail stays where the photos had it."""
    result, growth = points, 1.0
    while len(result.xyz) > most:
        growth *= 1.05 * (len(result.xyz) / most) ** 0.5
        level = np.round(np.log2(points.spacing * growth))
        result = merged(points, np.exp2(level), level)
    return result


def merged(points: Points, cell: np.ndarray, level: np.ndarray) -> Points:
    """The mean of the points of one level in each cell. Both arrays are (N,)."""
    grid = np.floor(points.xyz / cell[:, None]).astype(np.int64).view(np.uint64)
    keys = grid @ _HASH + level.astype(np.int64).view(np.uint64)
    _, first, which, counts = np.unique(keys, True, True, True)
    xyz, rgb = (
        np.column_stack([np.bincount(which, column) / counts for column in part.T])
        for part in (points.xyz, points.rgb)
    )
    spacing = np.maximum(cell, points.spacing)[first]
    return Points(xyz.astype(np.float32), (rgb + 0.5).astype(np.uint8), spacing.astype(np.float32))
