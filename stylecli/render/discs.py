"""The paper's renderer: discs of one size, composited from front to back, as PyTorch3D does."""

import numpy as np
import torch
from torch import Tensor

from stylecli.geometry.camera import Camera
from stylecli.render.rules import DISC_LAYERS, DISC_RADIUS_PX, EMPTY, NEAREST, Held


class DiscSplatter:
    def __init__(self, xyz: np.ndarray, shown: np.ndarray, device: str) -> None:
        self._xyz, self._shown = (torch.tensor(part, device=device) for part in (xyz, shown))

    def map(self, camera: Camera) -> "DiscMap":
        device, (width, height), radius = self._xyz.device, camera.size, DISC_RADIUS_PX
        projection = torch.tensor(camera.projection.astype(np.float32), device=device)
        x, y, z = torch.addmm(projection[:, 3:], projection[:, :3], self._xyz.T)
        x, y = x / z - 0.5, y / z - 0.5
        inside = (x > -radius) & (x < width + radius) & (y > -radius) & (y < height + radius)
        points = (inside & (z > NEAREST) & self._shown).nonzero()[:, 0]
        points = points[z[points].argsort(stable=True)]
        steps = torch.arange(1 - radius, radius + 1, device=device)
        x, y = x[points, None, None], y[points, None, None]
        column, row = x.floor() + steps, y.floor() + steps[:, None]
        alpha = 1 - ((column - x).square() + (row - y).square()) / radius**2
        hit = (alpha > 0) & (column >= 0) & (column < width) & (row >= 0) & (row < height)
        pixel, order = (row.long() * width + column.long())[hit].sort(stable=True)
        point, alpha = points[hit.nonzero()[order, 0]], alpha[hit][order]

        first = torch.searchsorted(pixel, pixel)  # each pixel's nearest disc
        dimming = torch.log1p(-alpha.double().clamp_max(1 - 1e-9))
        before = dimming.cumsum(0) - dimming
        weight = alpha * (before - before[first]).exp().float()
        kept = torch.arange(len(pixel), device=device) - first < DISC_LAYERS
        depth = torch.full((width * height,), EMPTY, device=device)
        depth[pixel] = z[point[first]]
        return DiscMap(pixel[kept], point[kept], weight[kept], depth.view(height, width))


class DiscMap:
    def __init__(self, pixel: Tensor, point: Tensor, weight: Tensor, depth: Tensor) -> None:
        self._starts = torch.searchsorted(pixel, torch.arange(depth.numel(), device=pixel.device))
        self._point, self._weight, self.depth = point, weight, depth.cpu().numpy()

    def draw(self, values: Held) -> np.ndarray:
        stored = torch.as_tensor(values, device=self._point.device)
        sums = torch.nn.functional.embedding_bag(
            self._point, stored, self._starts, mode="sum", per_sample_weights=self._weight
        )
        return (sums / sums[:, -1:].clamp_min(1e-12)).view(*self.depth.shape, -1).cpu().numpy()
