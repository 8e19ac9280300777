"""A compact decoder from transformed features to a picture, modulated by the style.

It has no normalisation layer and no zero padding, so a pixel depends on its surroundings alone,
not on the rest of the frame or on the distance to its edge. Views of one surface then agree.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylecli.hardware.devices import fast_dtype
from stylecli.style.statistics import FEATURE_CHANNELS, FEATURE_LAYER, STYLE_LAYERS, Style, mapped
from stylecli.style.transform import matrix_roots
from stylecli.style.winograd import CHANNELS, Winograd

PALETTE_FLOOR = 1e-6
_SUMMARY_SIZE = 2 * (64 + 128 + 256 + 512) + 12
_CODE_SIZE = 192
_MARK_SIZE = 128
_HEAD_SIZE = 64
_MOST_DEVIATIONS = 10.0  # of a painted colour from the painting's mean


class Conv(nn.Module):
    """A convolution whose weight is a matrix: the shape that the Muon optimiser takes."""

    def __init__(self, inputs: int, outputs: int, gain: float = 1.0, side: int = 3) -> None:
        super().__init__()
        self.side, reads = side, side**2 * inputs
        self.kernel = nn.Parameter(torch.randn(outputs, reads) * gain / math.sqrt(reads))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        kernel = self.kernel.view(len(self.bias), self.side, self.side, -1).permute(0, 3, 1, 2)
        wide = self.side == 3 and min(kernel.shape[:2]) >= CHANNELS
        if wide and x.is_cpu and x.dtype == torch.float32 and not torch.is_grad_enabled():
            return Winograd(kernel.detach(), self.bias.detach()).linear(x)
        padded = F.pad(x, (1, 1, 1, 1), mode="replicate") if self.side == 3 else x
        return F.conv2d(padded, kernel.to(x.dtype), self.bias.to(x.dtype))


class Modulated(nn.Module):
    """A convolution, a scale and shift chosen by the style (FiLM), and the activation."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv = Conv(inputs, outputs, gain=1.3)
        self.film = nn.Linear(_CODE_SIZE, 2 * outputs)
        nn.init.zeros_(self.film.weight)
        nn.init.zeros_(self.film.bias)

    def forward(self, x: Tensor, code: Tensor) -> Tensor:
        scale, shift = self.film(code).to(x.dtype)[..., None, None].chunk(2, dim=1)
        return F.leaky_relu_(torch.addcmul(shift, self.conv(x), 1 + scale), 0.1)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.inner = Modulated(width, width)
        self.outer = Conv(width, width, gain=0.3)

    def forward(self, x: Tensor, code: Tensor) -> Tensor:
        return x + self.outer(self.inner(x, code))


class Borrowing(nn.Module):
    """Each cell attends to the painting's own marks, and takes on the ones that suit it."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, inner = heads, heads * _HEAD_SIZE
        self.query = Conv(width, inner, side=1)
        self.key_and_value = Conv(_MARK_SIZE, 2 * inner, side=1)
        self.out = Conv(inner, width, gain=0.3, side=1)

    def forward(self, x: Tensor, marks: Tensor) -> Tensor:
        query, key, value = (
            maps.flatten(2).mT.unflatten(2, (self.heads, -1)).transpose(1, 2).contiguous()
            for maps in (self.query(x), *self.key_and_value(marks).chunk(2, dim=1))
        )
        # Cosines, so that no painting can make the choice unboundedly sharp.
        query, key = (F.normalize(part, dim=3).to(x.dtype) for part in (query, key))
        found = F.scaled_dot_product_attention(query, key, value, scale=16.0)
        return x + self.out(found.transpose(1, 2).flatten(2).mT.unflatten(2, x.shape[2:]))


def doubled(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2.0)


class CompactDecoder(nn.Module):
    """Features at quarter size, and the scene's colours at full size, to a picture.

    The colours guide edges that lie between feature cells.
    """

    def __init__(self, inputs: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        eighth, quarter, half, full = widths
        self.summary = nn.Sequential(
            nn.Linear(_SUMMARY_SIZE, _CODE_SIZE),
            nn.SiLU(),
            nn.Linear(_CODE_SIZE, _CODE_SIZE),
            nn.LayerNorm(_CODE_SIZE, elementwise_affine=False),
        )
        self.marks = nn.Sequential(
            Conv(FEATURE_CHANNELS, 2 * _MARK_SIZE, gain=1.4, side=1),
            nn.SiLU(),
            Conv(2 * _MARK_SIZE, _MARK_SIZE, gain=1.4, side=1),
        )
        self.entry = Modulated(inputs, quarter)
        self.down = Modulated(quarter, eighth)
        self.coarse = nn.ModuleList(Residual(eighth) for _ in range(3))
        self.coarse_marks = Borrowing(eighth, heads=2)
        self.up = Conv(eighth, quarter, gain=0.5)
        self.middle = nn.ModuleList(Residual(quarter) for _ in range(3))
        self.middle_marks = Borrowing(quarter, heads=1)
        self.to_half = Conv(quarter, half)
        self.guide = Conv(12, half, gain=0.3)
        self.half_size = nn.ModuleList(Modulated(half, half) for _ in range(2))
        self.to_full = Conv(half, full)
        self.full_size = Modulated(full, full)
        self.exit = Conv(full, 3, gain=0.5)

    def prepare(self, style: Style) -> list[Tensor]:
        """The style's code, its marks, and the mean and the root of its colours."""
        root, _ = matrix_roots(style.colour.covariance, PALETTE_FLOOR)
        layers = [style.layers[name] for name in STYLE_LAYERS]
        summary = [torch.log1p(value) - 0.7 for m in layers for value in (m.mean, m.deviation)]
        summary += [8 * (style.colour.mean - 0.5), 16 * root.flatten(1)]
        moments = style.layers[FEATURE_LAYER]
        spread = moments.deviation.mean(1)[:, None, None] + 1
        marks = (style.marks[FEATURE_LAYER] - moments.mean[:, None]) / spread
        marks = self.marks(marks.mT[..., None].to(fast_dtype(marks.device)))
        return [self.summary(torch.cat(summary, dim=1)) / 2, marks, style.colour.mean, root]

    def forward(self, features: Tensor, guide: Tensor, prepared: list[Tensor]) -> Tensor:
        """(B, C, H/4, W/4) and (B, 3, H, W), with H and W multiples of 8."""
        code, marks, palette_mean, palette_root = prepared
        features, guide = (
            maps.to(marks.dtype, memory_format=torch.channels_last) for maps in (features, guide)
        )
        x = self.entry(features, code)
        first, *others = self.coarse
        coarse = self.coarse_marks(first(self.down(F.avg_pool2d(x, 2), code), code), marks)
        for block in others:
            coarse = block(coarse, code)
        first, *others = self.middle
        x = self.middle_marks(first(x + doubled(self.up(coarse)), code), marks)
        for block in others:
            x = block(x, code)
        x = doubled(self.to_half(x)) + self.guide(F.pixel_unshuffle(guide, 2))
        for block in self.half_size:
            x = block(x, code)
        x = self.exit(self.full_size(doubled(self.to_full(x)), code))
        # A nearly blank painting is unlike any in training, and would drive the decoder wild.
        x = x.float().clamp(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        # Through the root of the painting's colour covariance: a grey drawing gives no colour.
        return mapped(palette_root, x) + palette_mean[..., None, None]
