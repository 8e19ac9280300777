"""The splatter in plain torch: the twin that tests hold the kernels to, and the path of
any device without Triton.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import torch
from torch import Tensor

from stylecli.geometry.camera import Camera
from stylecli.render.rules import CORE, EMPTY, NEAREST, RADIUS, RADIUS_PX, thickness
from stylecli.render.tensors import TensorMap

_FEWEST_POINTS = 4096


class PlainSplatter:
    """When memory runs short, it takes fewer points at a time, and keeps no tents."""

    def __init__(self, xyz: np.ndarray, spacing: np.ndarray, device: str) -> None:
        self._xyz = torch.tensor(xyz, device=device)
        self._spacing = torch.tensor(spacing, device=device)
        self.device, self._at_once = self._xyz.device, max(len(xyz), 1)

    @property
    def whole(self) -> bool:
        return self._at_once >= len(self._xyz)

    def map(self, camera: Camera) -> "PlainMap":
        return self.in_pieces(lambda: PlainMap(self, camera))

    def in_pieces[T](self, work: Callable[[], T]) -> T:
        while True:
            tried = self._at_once
            try:
                return work()
            except torch.OutOfMemoryError:
                if tried <= _FEWEST_POINTS:
                    raise
                self._at_once = min(self._at_once, tried // 4)

    def tents(self, camera: Camera) -> Iterator["_Tents"]:
        projection = torch.tensor(camera.projection.astype(np.float32), device=self.device)
        (width, height), count = camera.size, self._at_once
        for first in range(0, len(self._xyz), count):
            xyz, spacing = self._xyz[first : first + count], self._spacing[first : first + count]
            x, y, z = torch.addmm(projection[:, 3:], projection[:, :3], xyz.T)
            x, y = x / z - 0.5, y / z - 0.5
            r = (RADIUS * camera.mean_focal_px * spacing / z).clamp(*RADIUS_PX)
            inside = (x > -r) & (x < width - 1 + r) & (y > -r) & (y < height - 1 + r)
            inside &= (z > NEAREST) & (spacing > 0)
            # Points whose tents are equally many pixels wide are handled together.
            sides = torch.where(inside, (2 * r).ceil().int(), 0)
            for side in filter(None, sides.unique().tolist()):
                i = (sides == side).nonzero()[:, 0]
                yield _Tents(first + i, x[i], y[i], z[i], r[i], side, camera.size)


class _Tents:
    """M points, and the (M, side²) pixels and weights of their tents."""

    def __init__(
        self,
        index: Tensor,
        x: Tensor,
        y: Tensor,
        z: Tensor,
        r: Tensor,
        side: int,
        size: tuple[int, int],
    ) -> None:
        def along(centre: Tensor, length: int) -> tuple[Tensor, Tensor, Tensor]:
            at = (centre - r).floor()[:, None] + torch.arange(1, side + 1, device=r.device)
            away = (at - centre[:, None]).abs() / r[:, None]
            away = torch.where((at >= 0) & (at < length), away, 1)
            return (
                at.clamp(0, length - 1).long(),
                (1 - away).clamp_min(0) / r[:, None],
                away <= CORE,
            )

        columns, wide, core_x = along(x, size[0])
        rows, tall, core_y = along(y, size[1])
        self.index, self.depth = index, z[:, None]
        self.pixel = (rows[:, :, None] * size[0] + columns[:, None]).flatten(1)
        self.weight = (tall[:, :, None] * wide[:, None]).flatten(1)
        self.core = (core_y[:, :, None] & core_x[:, None]).flatten(1)


class PlainMap(TensorMap):
    def __init__(self, splatter: PlainSplatter, camera: Camera) -> None:
        self._splatter, self._camera, self._shape = splatter, camera, camera.size[::-1]
        self._nearest = torch.full((camera.pixels,), EMPTY, device=splatter.device)
        kept = list(splatter.tents(camera)) if splatter.whole else []
        for tents in kept or splatter.tents(camera):
            hiding = torch.where(tents.core, tents.depth, EMPTY)
            self._nearest.scatter_reduce_(0, tents.pixel.flatten(), hiding.flatten(), "amin")
        self._kept, total = list(map(self._unhidden, kept)), torch.zeros_like(self._nearest)
        for tents in self._tents():
            total.index_add_(0, tents.pixel.flatten(), tents.weight.flatten())
        self._scale = torch.where(self._nearest < EMPTY, 1 / total, 0)[:, None]
        self.nearest = self._nearest.view(self._shape)

    def _unhidden(self, tents: _Tents) -> _Tents:
        tents.weight *= tents.depth <= thickness(self._camera) * self._nearest[tents.pixel]
        return tents

    def _tents(self) -> Iterable[_Tents]:
        self._kept = self._kept if self._splatter.whole else []
        return self._kept or map(self._unhidden, self._splatter.tents(self._camera))

    def _draw(self, values: Tensor) -> Tensor:
        return self._splatter.in_pieces(lambda: self._drawn(values))

    def _gather(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        return self._splatter.in_pieces(lambda: self._gathered(picture))

    def _drawn(self, stored: Tensor) -> Tensor:
        picture = stored.new_zeros(stored.shape[1], len(self._scale))
        for tents in self._tents():
            pixels = tents.pixel.flatten()
            for channel, column in zip(picture, stored[tents.index].T, strict=True):
                channel.index_add_(0, pixels, (tents.weight * column[:, None]).flatten())
        return (picture.T * self._scale).contiguous().view(*self._shape, -1)

    def _gathered(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        scaled = picture.flatten(0, 1) * self._scale
        index, sums = [scaled.new_empty(0, dtype=torch.long)], [scaled[:0]]
        for tents in self._tents():
            index.append(tents.index)
            sums.append((tents.weight[..., None] * scaled[tents.pixel]).sum(1))
        return torch.cat(index), torch.cat(sums)
