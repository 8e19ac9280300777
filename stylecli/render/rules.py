"""What a splat is. The fast kernels and their plain twin both follow this.

For one camera, pixels = W · point values, and W depends on geometry alone. A point covers a
square tent of pixels. The tent's core hides what lies behind it. Each pixel is the weighted mean
of the points that are not hidden there.
"""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from stylecli.geometry.camera import Camera

NEAREST = 0.02  # points nearer than this are not drawn
EMPTY = 1e9  # the depth of a pixel that no point covers
SKY_DEPTH = 20.0  # the sky is always farther than this
RADIUS = 0.8  # of a tent, as a share of the spacing between points
RADIUS_PX = (1.0, 24.0)
CORE = 0.75  # of the radius
THICKNESS = (1.02, 6.0)  # a factor, and pixels: a larger one spans more of a slanted surface
LANES = 4  # values are stored in groups that one SIMD instruction adds
PINHOLE_PX = 2
FAR_BEHIND = 2.5  # times the depth around a pinhole
FAR_CLAIM = 4.0  # a surface farther than this has no greater claim on a hole
SILHOUETTE = 1.04  # ratio of neighbouring depths
# The paper's renderer draws discs instead, and composites the nearest few at each pixel.
DISC_RADIUS_PX = 2
DISC_LAYERS = 128
DISC_RULES = (DISC_RADIUS_PX, DISC_LAYERS, NEAREST, EMPTY)

# An array on the CPU, and a tensor on any other device. See `held`.
type Held = Any


def thickness(camera: Camera) -> float:
    """Points up to this factor behind a pixel's nearest one are on the same surface."""
    return THICKNESS[0] + THICKNESS[1] / camera.mean_focal_px


def widest_leak(shape: Sequence[int]) -> int:
    """In pixels of a frame: wider sky is real."""
    return int(0.1 * sum(shape) / 2)


def packed(values: np.ndarray) -> np.ndarray:
    """(..., C) values as float32 groups of LANES, ending in a 1. Bytes are scaled to [0, 1]."""
    channels = values.shape[-1]
    result = np.ones((*values.shape[:-1], (channels // LANES + 1) * LANES), np.float32)
    scale = np.float32(1 / 255 if values.dtype == np.uint8 else 1)
    # numpy is slow along a short axis, so a few channels go one by one.
    for part in range(channels) if channels <= LANES else [slice(channels)]:
        np.multiply(values[..., part], scale, out=result[..., part])
    return result


class Projection(Protocol):
    """W for one camera. Values and pictures are `packed`."""

    @property
    def depth(self) -> np.ndarray:
        """(H, W) depth of the nearest surface, or EMPTY."""

    def draw(self, values: Held) -> Held:
        """W · values: (N, C) to (H, W, C), all zero where the depth is EMPTY."""


class RenderMap(Projection, Protocol):
    def gather(self, picture: Held) -> tuple[Held, Held]:
        """Wᵀ · picture, as the (M,) points in view and their (M, C) sums."""


class Projector(Protocol):
    def map(self, camera: Camera) -> Projection: ...


class Splatter(Protocol):
    def map(self, camera: Camera) -> RenderMap: ...


def point_means(
    view: RenderMap, picture: np.ndarray, least: float = 0.02
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The visible points, their means of an (H, W, C) picture, and the pixels that each fills."""
    index, sums = view.gather(packed(picture))
    seen = np.flatnonzero(sums[:, -1] > least)
    sums = sums.take(seen, axis=0)
    return index[seen], sums[:, : picture.shape[2]] / sums[:, -1:], sums[:, -1]
