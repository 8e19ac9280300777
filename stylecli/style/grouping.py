"""Which points each aggregation module pools (section 3.2 of the paper). Geometry alone."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from stylecli.hardware.kernels import f32, kernel

CENTRES = (4096, 2048, 1024)
RADII = (0.05, 0.1, 0.2)
NEIGHBOURS = 64
_INSIDE = 90  # percent of the points that are not sky lie inside the unit ball


@dataclass(frozen=True)
class Groups:
    """From one module's P points to its Q."""

    positions: Tensor  # (P, 3), in radii
    centres: Tensor  # (Q,)
    members: Tensor  # (Q, at most NEIGHBOURS); a small group repeats its centre


def normalised(xyz: np.ndarray, sky: np.ndarray) -> np.ndarray:
    """In the unit ball, so that a radius means the same in every scene.

    The sky has no say in the scale. It is drawn in to the ball's surface, as is any far outlier.
    """
    solid = xyz if sky.all() else xyz[~sky]
    centre = np.median(solid, axis=0)
    reach = np.percentile(np.linalg.norm(solid - centre, axis=1), _INSIDE) + 1e-9
    lengths = np.linalg.norm(xyz - centre, axis=1, keepdims=True)
    return ((xyz - centre) / np.maximum(lengths, reach)).astype(np.float32)


def group(xyz: np.ndarray, sky: np.ndarray, device: torch.device) -> list[Groups]:
    points, levels = normalised(xyz, sky), []
    for count, radius in zip(CENTRES, RADII, strict=True):
        order = np.random.default_rng(0).permutation(len(points))  # so that the first are a sample
        centres, members, widest = _farthest_points(
            points[order].T.copy(), min(count, len(points)), f32(radius)
        )
        parts = (points / f32(radius), order[centres], order[members[:, :widest]])
        levels.append(Groups(*(torch.tensor(part, device=device) for part in parts)))
        points = points[order[centres]]
    return levels


@lru_cache(4)
def flat_groups(height: int, width: int, device: torch.device) -> list[Groups]:
    """A picture is a flat cloud with a point for each cell."""
    xyz = np.indices((1, height, width)).reshape(3, -1)[::-1].T
    return group(xyz, np.zeros(len(xyz), bool), device)


@kernel
def _farthest_points(
    points: np.ndarray, count: int, radius: float
) -> tuple[np.ndarray, np.ndarray, int]:
    """Each centre is the (3, P) point farthest from those before, with the first points near it."""
    x, y, z = points[0], points[1], points[2]
    centres, members = np.empty(count, np.int64), np.empty((count, NEIGHBOURS), np.int64)
    gaps, centre, widest = np.full(len(x), f32(1e9)), 0, 1
    for number in range(count):
        centres[number] = members[number] = centre
        at, found, largest = centre, 1, f32(-1)
        for k in range(len(x)):
            square = (x[k] - x[at]) ** 2 + (y[k] - y[at]) ** 2 + (z[k] - z[at]) ** 2
            if square < radius * radius and found < NEIGHBOURS and k != at:
                members[number, found] = k
                found += 1
            gaps[k] = min(gaps[k], square)
            if gaps[k] > largest:
                centre, largest = k, gaps[k]
        widest = max(widest, found)
    return centres, members, widest
