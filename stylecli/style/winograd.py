"""A fixed 3×3 convolution and its ReLU by Winograd's F(4×4, 3×3), for float32 on a CPU.

It needs a quarter of the multiplications (Lavin and Gray 2016). Each 6×6 tile is transformed, 36
matrix products mix the channels, and a second transform gives 4×4 results.
"""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from stylecli.hardware.devices import lone_workers
from stylecli.hardware.kernels import f32, inlined, lean_kernel
from stylecli.hardware.simd import load8, store, where

CHANNELS = 24  # with fewer, the transforms cost more than they save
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
        """Without the ReLU or a gradient, and with the edges repeated instead of zeros."""
        return _convolved(maps, None, self.forward, self.bias, _NO_FLOOR, beyond=1)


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
    maps: Tensor,
    gate: Tensor | None,
    weights: Tensor,
    bias: np.ndarray,
    floor: float,
    beyond: float = 0,
) -> Tensor:
    """Of the maps where `gate` is positive. Results below `floor` are raised to it.

    Outside the maps stands their edge, times `beyond`.
    """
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
        cell = np.empty((6, 6, max(weights.shape[1:])), f32)
        for first in range(worker * size, tiles, threads * size):
            count = min(size, tiles - first)
            before, after = (part[: 36 * count].view(36, count, -1) for part in scratch)
            _to_tiles(source, opened, gate is not None, f32(beyond), first, cell, before.numpy())
            torch.bmm(before, weights, out=after)
            _from_tiles(after.numpy(), first, bias, f32(floor), cell, result.numpy())

    list((lone_workers(threads).map if threads > 1 else map)(work, range(threads)))
    return result.permute(0, 3, 1, 2)


@inlined
def _corner(tile: int, height: int, width: int) -> tuple[int, int, int]:
    rows, columns = (height + 3) // 4, (width + 3) // 4
    return tile // (rows * columns), 4 * (tile // columns % rows), 4 * (tile % columns)


@inlined
def _six(values: np.ndarray, at: int, step: int) -> Any:
    return (
        load8(values, at),
        load8(values, at + step),
        load8(values, at + 2 * step),
        load8(values, at + 3 * step),
        load8(values, at + 4 * step),
        load8(values, at + 5 * step),
    )


@inlined
def _spread(six: Any, target: np.ndarray, at: int, step: int) -> None:
    a, b, c, d, e, f = six
    store(target, at, 4 * a - 5 * c + e)
    store(target, at + step, (e - 4 * c) + (d - 4 * b))
    store(target, at + 2 * step, (e - 4 * c) - (d - 4 * b))
    store(target, at + 3 * step, (e - c) + 2 * (d - b))
    store(target, at + 4 * step, (e - c) - 2 * (d - b))
    store(target, at + 5 * step, 4 * b - 5 * d + f)


@inlined
def _collected(six: Any) -> Any:
    a, b, c, d, e, f = six
    return (
        a + (b + c) + (d + e),
        (b - c) + 2 * (d - e),
        (b + c) + 4 * (d + e),
        (b - c) + 8 * (d - e) + f,
    )


@inlined
def _input(row: Any, x: int, channel: int) -> Any:
    maps, gate, gated, beyond, start, factor = row
    _, _, width, channels = maps.shape
    at = start + min(max(x, 0), width - 1) * channels + channel
    value = load8(maps, at) * (factor if 0 <= x < width else beyond)
    return where(load8(gate, at) > 0, value, 0) if gated else value


@lean_kernel
def _to_tiles(
    maps: np.ndarray,
    gate: np.ndarray,
    gated: bool,
    beyond: float,
    first: int,
    cell: np.ndarray,
    tiles: np.ndarray,
) -> None:
    """Eight channels at a time. The last eight may overlap those before."""
    (_, height, width, channels), count = maps.shape, tiles.shape[1]
    for tile in range(count):
        picture, top, x = _corner(first + tile, height, width)
        for j in range(6):
            y = top + j - 1
            start = (picture * height + min(max(y, 0), height - 1)) * width * channels
            row = maps, gate, gated, beyond, start, f32(1) if 0 <= y < height else beyond
            for group in range(0, channels, 8):
                c = min(group, channels - 8)
                left = _input(row, x - 1, c), _input(row, x, c), _input(row, x + 1, c)
                right = _input(row, x + 2, c), _input(row, x + 3, c), _input(row, x + 4, c)
                _spread(left + right, cell, 6 * j * channels + c, channels)
        for i in range(6):
            for group in range(0, channels, 8):
                c = min(group, channels - 8)
                six = _six(cell, i * channels + c, 6 * channels)
                _spread(six, tiles, (i * count + tile) * channels + c, 6 * count * channels)


@lean_kernel
def _from_tiles(
    tiles: np.ndarray,
    first: int,
    bias: np.ndarray,
    floor: float,
    cell: np.ndarray,
    maps: np.ndarray,
) -> None:
    (_, height, width, channels), count = maps.shape, tiles.shape[1]
    for tile in range(count):
        picture, top, left = _corner(first + tile, height, width)
        for i in range(6):
            for group in range(0, channels, 8):
                c = min(group, channels - 8)
                four = _collected(
                    _six(tiles, (i * count + tile) * channels + c, 6 * count * channels)
                )
                for j in range(4):
                    store(cell, (6 * j + i) * channels + c, four[j])
        for j in range(min(4, height - top)):
            start = ((picture * height + top + j) * width + left) * channels
            for group in range(0, channels, 8):
                c = min(group, channels - 8)
                four = _collected(_six(cell, 6 * j * channels + c, channels))
                for i in range(4):
                    if left + i < width:
                        store(maps, start + i * channels + c, max(four[i] + load8(bias, c), floor))
