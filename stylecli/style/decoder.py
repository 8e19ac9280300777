"""A compact decoder from transformed features to a picture, modulated by the style.

It has no normalisation layer and no zero padding, so a pixel depends on its surroundings alone,
not on the rest of the frame or on the distance to its edge. Views of one surface then agree.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Conv(nn.Module):
    """A 3×3 convolution. Its weight is a matrix: the shape that the Muon optimiser takes."""

    def __init__(self, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        self.kernel = nn.Parameter(torch.randn(outputs, 9 * inputs) * gain / math.sqrt(9 * inputs))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        kernel = self.kernel.view(len(self.bias), 3, 3, -1).permute(0, 3, 1, 2)
        padded = F.pad(x, (1, 1, 1, 1), mode="replicate")
        return F.conv2d(padded, kernel.to(x.dtype), self.bias.to(x.dtype))


class Modulated(nn.Module):
    """A convolution, a scale and shift chosen by the style (FiLM), and the activation."""

    def __init__(self, inputs: int, outputs: int, code_size: int) -> None:
        super().__init__()
        self.conv = Conv(inputs, outputs, gain=1.3)
        self.film = nn.Linear(code_size, 2 * outputs)
        nn.init.zeros_(self.film.weight)
        nn.init.zeros_(self.film.bias)

    def forward(self, x: Tensor, code: Tensor) -> Tensor:
        scale, shift = self.film(code).to(x.dtype)[..., None, None].chunk(2, dim=1)
        return F.leaky_relu(torch.addcmul(shift, self.conv(x), 1 + scale), 0.1)


class Residual(nn.Module):
    def __init__(self, width: int, code_size: int) -> None:
        super().__init__()
        self.inner = Modulated(width, width, code_size)
        self.outer = Conv(width, width, gain=0.3)

    def forward(self, x: Tensor, code: Tensor) -> Tensor:
        return x + self.outer(self.inner(x, code))


def _doubled(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2.0)


class Decoder(nn.Module):
    """Features at quarter size, and the scene's colours at full size, to three channels.

    The colours guide edges that lie between feature cells. `widths` are the channels at an
    eighth, a quarter, half and full size.
    """

    def __init__(self, inputs: int, code_size: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        eighth, quarter, half, full = widths
        self.entry = Modulated(inputs, quarter, code_size)
        self.down = Modulated(quarter, eighth, code_size)
        self.coarse = nn.ModuleList(Residual(eighth, code_size) for _ in range(2))
        self.up = Conv(eighth, quarter, gain=0.5)
        self.middle = nn.ModuleList(Residual(quarter, code_size) for _ in range(3))
        self.to_half = Conv(quarter, half)
        self.guide = Conv(12, half, gain=0.3)
        self.half_size = nn.ModuleList(Modulated(half, half, code_size) for _ in range(2))
        self.to_full = Conv(half, full)
        self.full_size = Modulated(full, full, code_size)
        self.exit = Conv(full, 3, gain=0.5)

    def forward(self, features: Tensor, guide: Tensor, code: Tensor) -> Tensor:
        """(B, C, H/4, W/4), (B, 3, H, W) and (B, code_size), with H and W multiples of 8."""
        x = self.entry(features, code)
        coarse = self.down(F.avg_pool2d(x, 2), code)
        for block in self.coarse:
            coarse = block(coarse, code)
        x = x + _doubled(self.up(coarse))
        for block in self.middle:
            x = block(x, code)
        x = _doubled(self.to_half(x)) + self.guide(F.pixel_unshuffle(guide, 2))
        for block in self.half_size:
            x = block(x, code)
        return self.exit(self.full_size(_doubled(self.to_full(x)), code))
