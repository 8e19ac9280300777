"""The plain twin of `edges` and `holes`, which finishes a frame on a torch device."""

import torch
import torch.nn.functional as F
from torch import Tensor

from stylecli.render.rules import (
    EMPTY,
    FAR_BEHIND,
    FAR_CLAIM,
    PINHOLE_PX,
    SILHOUETTE,
    SKY_DEPTH,
    widest_leak,
)


def mended(picture: Tensor, depth: Tensor) -> Tensor:
    """(H, W, C) and (H, W) to the whole picture."""
    depth = _without_enclosed_sky(_without_pinholes(depth))
    maps = _filled(torch.cat([picture.permute(2, 0, 1), depth[None]])[None])[0, :-1]
    return _softened(maps, depth).permute(1, 2, 0)


def _moved(maps: Tensor, margin: int, dx: int, dy: int) -> Tensor:
    """For all but a margin of pixels, their neighbours so far away."""
    height, width = (max(side - 2 * margin, 0) for side in maps.shape[-2:])
    return maps[..., margin + dy : margin + dy + height, margin + dx : margin + dx + width]


def _without_pinholes(depth: Tensor) -> Tensor:
    r, result = PINHOLE_PX, depth.clone()
    across, down, falling, rising = (
        torch.maximum(_moved(depth, r, dx, dy), _moved(depth, r, -dx, -dy))
        for dx, dy in ((r, 0), (0, r), (r, r), (r, -r))
    )
    closed = torch.maximum(torch.minimum(across, down), torch.minimum(falling, rising))
    _moved(result, r, 0, 0).masked_fill_(_moved(depth, r, 0, 0) > FAR_BEHIND * closed, EMPTY)
    return result


def _without_enclosed_sky(depth: Tensor) -> Tensor:
    solid = depth <= SKY_DEPTH
    y, x = (torch.arange(side, device=depth.device) for side in depth.shape)
    before = torch.where(solid, x, -1).cummax(1).values
    after = torch.where(solid, x, len(x)).flip(1).cummin(1).values.flip(1)
    narrow = ~solid & (after - before - 1 <= widest_leak(depth.shape))
    # Down each column, the last surface or wide sky: odd for a surface.
    marks = torch.where(~narrow & (depth < EMPTY), 2 * y[:, None] + solid, 0)
    return depth.masked_fill(narrow & (marks.cummax(0).values % 2 == 1), EMPTY)


def _filled(maps: Tensor) -> Tensor:
    """(1, C + 1, H, W), whose last channel is the depth."""
    height, width = maps.shape[2:]
    known = maps[:, -1:] < EMPTY
    if max(height, width) == 1:
        return torch.cat([maps[:, :-1] * known, maps[:, -1:]], 1)
    z = maps[:, -1:] * known
    sums = torch.cat([maps[:, :-1] * z * z, z * z, z], 1)
    sums = F.avg_pool2d(sums, 2, ceil_mode=True, count_include_pad=False)
    colours, squares, total = sums[:, :-2], sums[:, -2:-1], sums[:, -1:]
    far = torch.where(total > 0, squares / total, EMPTY)
    small = _filled(torch.cat([colours / squares.clamp_min(1e-20), far], 1))
    claim = small[:, -1:].clamp(max=FAR_CLAIM)
    large = F.interpolate(torch.cat([small * claim, claim], 1), scale_factor=2.0, mode="bilinear")
    return torch.where(known, maps, (large[:, :-1] / large[:, -1:])[..., :height, :width])


def _softened(maps: Tensor, depth: Tensor) -> Tensor:
    cross = ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))
    low, high = torch.stack([_moved(depth, 1, *step) for step in cross]).aminmax(dim=0)
    inner = _moved(maps, 1, 0, 0)
    mixed = sum((_moved(maps, 1, *step) for step in cross), inner) / 6
    inner.copy_(torch.where(high > SILHOUETTE * low, mixed, inner))
    return maps
