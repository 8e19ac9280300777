"""The splatter in plain torch: the twin that tests hold the kernels to, and the GPU path."""

import numpy as np
import torch
from torch import Tensor

from stylecli.geometry.camera import Camera
from stylecli.render.rules import CORE, EMPTY, NEAREST, RADIUS, RADIUS_PX, thickness


class PlainSplatter:
    def __init__(self, xyz: np.ndarray, spacing: np.ndarray, device: str) -> None:
        self._xyz = torch.tensor(xyz, device=device)
        self._spacing = torch.tensor(spacing, device=device)

    def map(self, camera: Camera) -> "PlainMap":
        projection = torch.tensor(camera.projection.astype(np.float32), device=self._xyz.device)
        x, y, z = torch.addmm(projection[:, 3:], projection[:, :3], self._xyz.T)
        x, y = x / z - 0.5, y / z - 0.5
        radius = (RADIUS * camera.mean_focal_px * self._spacing / z).clamp(*RADIUS_PX)
        width, height = camera.size
        inside = (
            (x > -radius) & (x < width - 1 + radius) & (y > -radius) & (y < height - 1 + radius)
        )
        inside &= (z > NEAREST) & (self._spacing > 0)
        # Points whose tents are equally many pixels wide are handled together.
        sides = torch.where(inside, (2 * radius).ceil().int(), 0)
        groups = [
            (side, (sides == side).nonzero()[:, 0]) for side in sides.unique().tolist() if side
        ]
        return PlainMap(
            camera,
            [_Tents(i, x[i], y[i], z[i], radius[i], side, camera.size) for side, i in groups],
            self._xyz.device,
        )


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


class PlainMap:
    def __init__(self, camera: Camera, groups: list[_Tents], device: torch.device) -> None:
        self._groups, self._device, self._shape = groups, device, camera.size[::-1]
        nearest = torch.full((camera.size[0] * camera.size[1],), EMPTY, device=device)
        for tents in groups:
            hiding = torch.where(tents.core, tents.depth, EMPTY)
            nearest.scatter_reduce_(0, tents.pixel.flatten(), hiding.flatten(), "amin")
        total = torch.zeros_like(nearest)
        for tents in groups:
            tents.weight *= tents.depth <= thickness(camera) * nearest[tents.pixel]
            total.index_add_(0, tents.pixel.flatten(), tents.weight.flatten())
        self._scale = torch.where(nearest < EMPTY, 1 / total, 0)[:, None]
        self.depth = nearest.view(self._shape).cpu().numpy()

    def draw(self, values: np.ndarray) -> np.ndarray:
        stored = torch.from_numpy(values).to(self._device)
        picture = stored.new_zeros(values.shape[1], len(self._scale))
        for tents in self._groups:
            for channel, column in zip(picture, stored[tents.index].T, strict=True):
                channel.index_add_(
                    0, tents.pixel.flatten(), (tents.weight * column[:, None]).flatten()
                )
        return (picture.T * self._scale).contiguous().view(*self._shape, -1).cpu().numpy()

    def gather(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scaled = torch.from_numpy(picture).to(self._device).flatten(0, 1) * self._scale
        index = [torch.empty(0, dtype=torch.long, device=self._device)]
        sums = [scaled[:0]]
        for tents in self._groups:
            index.append(tents.index)
            sums.append((tents.weight[..., None] * scaled[tents.pixel]).sum(1))
        return torch.cat(index).int().cpu().numpy(), torch.cat(sums).cpu().numpy()
