"""The splatter on a CUDA GPU, in Triton. `rules` says what it computes.

Projecting costs less than reading its result would, so each pass projects the points again.
"""

from functools import cached_property
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from stylecli.geometry.camera import Camera
from stylecli.hardware.devices import launching
from stylecli.render import rules
from stylecli.render.rules import EMPTY, LANES, thickness
from stylecli.render.tensors import TensorMap

_BLOCK = 256
_HIDE, _DRAW, _GATHER = (tl.constexpr(k) for k in range(3))
_NEAREST, _CORE, _LEAST_PX, _MOST_PX = map(
    tl.constexpr, (rules.NEAREST, rules.CORE, *rules.RADIUS_PX)
)


class CudaSplatter:
    def __init__(self, xyz: np.ndarray, spacing: np.ndarray, device: str) -> None:
        self._points = torch.tensor(np.vstack([xyz.T, spacing]), device=device).float().contiguous()

    def map(self, camera: Camera) -> "CudaMap":
        return CudaMap(self._points, camera)


class CudaMap(TensorMap):
    def __init__(self, points: Tensor, camera: Camera) -> None:
        lens = [*camera.projection.flat, rules.RADIUS * camera.mean_focal_px, thickness(camera)]
        self._points, self._lens = points, points.new_tensor(lens)
        self.nearest = points.new_full(camera.size[::-1], EMPTY)
        self._run(_HIDE, points.new_empty(1, LANES), self.nearest)

    def _draw(self, values: Tensor) -> Tensor:
        picture = self._summed(values)
        self.__dict__["_scale"] = self._factors(picture)
        return picture.mul_(self._scale)

    def _gather(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        sums = picture.new_zeros(self._points.shape[1], picture.shape[2])
        self._run(_GATHER, sums, (picture * self._scale).contiguous())
        index = sums.any(1).nonzero()[:, 0]
        return index, sums[index]

    @cached_property
    def _scale(self) -> Tensor:
        return self._factors(self._summed(self._points.new_ones(self._points.shape[1], LANES)))

    def _factors(self, sums: Tensor) -> Tensor:
        return (self.nearest < EMPTY)[..., None] / sums[..., -1:].clamp_min(1e-12)

    def _summed(self, values: Tensor) -> Tensor:
        picture = values.new_zeros(*self.nearest.shape, values.shape[1])
        self._run(_DRAW, values, picture)
        return picture

    def _run(self, job: Any, values: Tensor, picture: Tensor) -> None:
        (height, width), count, channels = (
            self.nearest.shape,
            self._points.shape[1],
            values.shape[1],
        )
        # Depths are positive, so their bits order them as integers, which have an atomic minimum.
        arrays = self._points, self._lens, self.nearest.view(torch.int32), values, picture
        with launching(self._points):
            splat[triton.cdiv(count, _BLOCK), channels // LANES](
                *arrays,
                count,
                width,
                height,
                job.value,
                channels,
                LANES,
                _BLOCK,
                enable_fp_fusion=True,
            )


def try_out(device: str) -> None:
    """Raises where Triton cannot compile or launch."""
    splatter = CudaSplatter(np.array([[0.0, 0, 1]]), np.ones(1), device)
    splatter.map(Camera.centred((2, 2), 1, np.eye(3), np.zeros(3))).gather(np.ones((2, 2, 4), "f4"))


@triton.jit
def _dot(lens: tl.tensor, x: tl.tensor, y: tl.tensor, z: tl.tensor) -> tl.tensor:
    return tl.load(lens) * x + tl.load(lens + 1) * y + tl.load(lens + 2) * z + tl.load(lens + 3)


@triton.jit(do_not_specialize=["count", "width", "height"])
def splat(
    points: tl.tensor,
    lens: tl.tensor,
    nearest: tl.tensor,
    values: tl.tensor,
    picture: tl.tensor,
    count: tl.int32,
    width: tl.int32,
    height: tl.int32,
    job: tl.constexpr,
    channels: tl.constexpr,
    lanes: tl.constexpr,
    block: tl.constexpr,
) -> None:
    """A block of points, and one group of their channels."""
    point = tl.program_id(0) * block + tl.arange(0, block)
    real = point < count
    px, py = tl.load(points + point, real, 0.0), tl.load(points + count + point, real, 0.0)
    pz = tl.load(points + 2 * count + point, real, 0.0)
    spacing = tl.load(points + 3 * count + point, real, 0.0)
    z = _dot(lens + 8, px, py, pz)
    scale = 1 / tl.maximum(z, _NEAREST)
    u, v = _dot(lens, px, py, pz) * scale - 0.5, _dot(lens + 4, px, py, pz) * scale - 0.5
    r = tl.minimum(tl.maximum(spacing * tl.load(lens + 12) * scale, _LEAST_PX), _MOST_PX)
    inside = (u > -r) & (u < width - 1 + r) & (v > -r) & (v < height - 1 + r)
    inside = inside & (z > _NEAREST) & (spacing > 0)
    left = tl.where(inside, tl.floor(u - r) + 1, 0.0).to(tl.int32)
    top = tl.where(inside, tl.floor(v - r) + 1, 0.0).to(tl.int32)
    side = tl.max(tl.where(inside, tl.ceil(2 * r), 0.0)).to(tl.int32)

    lane = tl.program_id(1) * lanes + tl.arange(0, lanes)[None, :]
    row = values + point.to(tl.int64)[:, None] * channels + lane
    value = tl.zeros((block, lanes), tl.float32)
    if job == _DRAW:
        value = tl.load(row, inside[:, None], 0.0)
    front = (z / tl.load(lens + 13)).to(tl.int32, bitcast=True)
    for cell in range(side * side):
        x, y = left + cell % side, top + cell // side
        across, down, at = tl.abs(x - u), tl.abs(y - v), y * width + x
        hit = inside & (x >= 0) & (x < width) & (y >= 0) & (y < height)
        if job == _HIDE:
            hit = hit & (tl.maximum(across, down) <= _CORE * r)
            tl.atomic_min(nearest + at, z.to(tl.int32, bitcast=True), hit, sem="relaxed")
        else:
            hit = hit & (tl.maximum(across, down) < r)
            hit = hit & (front <= tl.load(nearest + at, hit, 0))
            weight = tl.where(hit, (r - across) * (r - down) / (r * r * r * r), 0.0)[:, None]
            pixel = picture + at.to(tl.int64)[:, None] * channels + lane
            if job == _DRAW:
                tl.atomic_add(pixel, weight * value, hit[:, None], sem="relaxed")
            else:
                value += weight * tl.load(pixel, hit[:, None], 0.0)
    if job == _GATHER:
        tl.store(row, value, inside[:, None])
