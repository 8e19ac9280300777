"""A fixed 3×3 convolution and its ReLU by Winograd's F(4×4, 3×3), for float32 on a CPU.

It needs a quarter of the multiplications (Lavin and Gray 2016). Each 6×6 tile is transformed, 36
matrix products mix the channels, and a second transform gives 4×4 results.
"""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from stylecli.devices import lone_workers
from stylecli.kernels import f32, inlined, kernel, u64

CHANNELS = 64  # are transformed together, so a layer needs this many; the last group may overlap
_TILES = 128  # at a time, so that they stay in the cache between the three steps
_NO_FLOOR = -3e38
_KERNEL_TRANSFORM = (
    (1 / 4, 0, 0),
    (-1 / 6, -1 / 6, -1 / 6),
    (-1 / 6, 1 / 6, -1 / 6),
    (1 / 24, 1 / 12, 1 / 6),
    (1 / 24, -1 / 12, 1 / 6),
    (0, 0, 1),
)


class Winograd:
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._weight, self.bias = weight, bias.numpy()

    @cached_property
    def forward(self) -> Tensor:
        return _transformed(self._weight.transpose(0, 1))

    @cached_property
    def backward(self) -> Tensor:
        return _transformed(self._weight.flip(2, 3))

    def __call__(self, maps: Tensor) -> Tensor:
        return _Layer.apply(maps, self)

    def linear(self, maps: Tensor) -> Tensor:
        """Without the ReLU, and without a gradient."""
        return _convolved(maps, None, self.forward, self.bias, _NO_FLOOR)


def _transformed(weight: Tensor) -> Tensor:
    """(inputs, outputs, 3, 3) as (36, inputs, outputs)."""
    each_way = torch.tensor(_KERNEL_TRANSFORM)
    taps = weight.permute(2, 3, 0, 1).reshape(9, -1)
    return (torch.kron(each_way, each_way) @ taps).view(36, *weight.shape[:2])


class _Layer(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: Tensor, layer: Winograd) -> Tensor:
        result = _convolved(maps, None, layer.forward, layer.bias, 0)
        context.layer = layer
        context.save_for_backward(result)
        return result

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        weights = context.layer.backward
        no_bias = np.zeros(weights.shape[2], f32)
        return _convolved(gradient, context.saved_tensors[0], weights, no_bias, _NO_FLOOR), None


def _convolved(
    maps: Tensor, gate: Tensor | None, weights: Tensor, bias: np.ndarray, floor: float
) -> Tensor:
    """Of the maps where `gate` is positive. Results below `floor` are raised to it."""
    source, opened = (
        part.detach().permute(0, 2, 3, 1).contiguous().numpy()
        for part in (maps, maps if gate is None else gate)
    )
    (batch, height, width, _), threads = source.shape, torch.get_num_threads()
    result = torch.empty(batch, height, width, weights.shape[2])
    tiles = batch * -(-height // 4) * -(-width // 4)
    size = -(-tiles // (threads * -(-tiles // (threads * _TILES))))

    def work(worker: int) -> None:
        scratch = [torch.empty(36 * size, channels) for channels in weights.shape[1:]]
        for first in range(worker * size, tiles, threads * size):
            count = min(size, tiles - first)
            before, after = (part[: 36 * count].view(36, count, -1) for part in scratch)
            _to_tiles(source, opened, gate is not None, first, before.numpy())
            torch.bmm(before, weights, out=after)
            _from_tiles(after.numpy(), first, bias, f32(floor), result.numpy())

    list((lone_workers(threads).map if threads > 1 else map)(work, range(threads)))
    return result.permute(0, 3, 1, 2)


@inlined
def _corner(tile: int, height: int, width: int) -> tuple[int, int, int]:
    rows, columns = (height + 3) // 4, (width + 3) // 4
    return tile // (rows * columns), 4 * (tile // columns % rows), 4 * (tile % columns)


@inlined
def _six(cell: np.ndarray, at: int, step: int) -> tuple[float, float, float, float, float, float]:
    return (
        cell[u64(at)],
        cell[u64(at + step)],
        cell[u64(at + 2 * step)],
        cell[u64(at + 3 * step)],
        cell[u64(at + 4 * step)],
        cell[u64(at + 5 * step)],
    )


@inlined
def _spread(cell: np.ndarray, start: int, step: int) -> None:
    for at in range(start, start + CHANNELS):
        a, b, c, d, e, f = _six(cell, at, step)
        cell[u64(at)] = f32(4) * a - f32(5) * c + e
        cell[u64(at + step)] = (e - f32(4) * c) + (d - f32(4) * b)
        cell[u64(at + 2 * step)] = (e - f32(4) * c) - (d - f32(4) * b)
        cell[u64(at + 3 * step)] = (e - c) + f32(2) * (d - b)
        cell[u64(at + 4 * step)] = (e - c) - f32(2) * (d - b)
        cell[u64(at + 5 * step)] = f32(4) * b - f32(5) * d + f


@inlined
def _collect(cell: np.ndarray, start: int, step: int) -> None:
    for at in range(start, start + CHANNELS):
        a, b, c, d, e, f = _six(cell, at, step)
        cell[u64(at)] = a + (b + c) + (d + e)
        cell[u64(at + step)] = (b - c) + f32(2) * (d - e)
        cell[u64(at + 2 * step)] = (b + c) + f32(4) * (d + e)
        cell[u64(at + 3 * step)] = (b - c) + f32(8) * (d - e) + f


@kernel
def _to_tiles(
    maps: np.ndarray, gate: np.ndarray, gated: bool, first: int, tiles: np.ndarray
) -> None:
    (_, height, width, channels), count = maps.shape, tiles.shape[1]
    source, opened, target = maps.ravel(), gate.ravel(), tiles.ravel()
    cell = np.empty(36 * CHANNELS, f32)
    for tile in range(count):
        picture, top, left = _corner(first + tile, height, width)
        for start in range(0, channels, CHANNELS):
            group = min(start, channels - CHANNELS)
            for k in range(36):
                y, x, to = top + k // 6 - 1, left + k % 6 - 1, k * CHANNELS
                at = ((picture * height + y) * width + x) * channels + group
                if not (0 <= y < height and 0 <= x < width):
                    cell[to : to + CHANNELS] = 0
                elif gated:
                    for c in range(CHANNELS):
                        cell[u64(to + c)] = source[u64(at + c)] * f32(opened[u64(at + c)] > 0)
                else:
                    for c in range(CHANNELS):
                        cell[u64(to + c)] = source[u64(at + c)]
            for k in range(6):
                _spread(cell, k * CHANNELS, 6 * CHANNELS)
            for k in range(6):
                _spread(cell, 6 * k * CHANNELS, CHANNELS)
            for k in range(36):
                to = (k * count + tile) * channels + group
                for c in range(CHANNELS):
                    target[u64(to + c)] = cell[u64(k * CHANNELS + c)]


@kernel
def _from_tiles(
    tiles: np.ndarray, first: int, bias: np.ndarray, floor: float, maps: np.ndarray
) -> None:
    (_, height, width, channels), count = maps.shape, tiles.shape[1]
    source, target, cell = tiles.ravel(), maps.ravel(), np.empty(36 * CHANNELS, f32)
    for tile in range(count):
        picture, top, left = _corner(first + tile, height, width)
        for start in range(0, channels, CHANNELS):
            group = min(start, channels - CHANNELS)
            for k in range(36):
                at = (k * count + tile) * channels + group
                for c in range(CHANNELS):
                    cell[u64(k * CHANNELS + c)] = source[u64(at + c)]
            for k in range(6):
                _collect(cell, k * CHANNELS, 6 * CHANNELS)
            for y in range(min(4, height - top)):
                _collect(cell, 6 * y * CHANNELS, CHANNELS)
                for x in range(min(4, width - left)):
                    to = ((picture * height + top + y) * width + left + x) * channels + group
                    for c in range(CHANNELS):
                        value = cell[u64((6 * y + x) * CHANNELS + c)] + bias[u64(group + c)]
                        target[u64(to + c)] = max(value, floor)
