"""The paper's decoder (its figure 18): a U-Net over all 256 channels, at the picture's size."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylecli.hardware.devices import fast_dtype
from stylecli.style.decoder import Conv, doubled
from stylecli.style.statistics import FEATURE_CHANNELS, FEATURE_LAYER, Style, mapped


def _level(inputs: int, outputs: int) -> nn.Sequential:
    convs = (Conv(width, outputs, gain=2**0.5) for width in (inputs, outputs, outputs))
    return nn.Sequential(*(layer for conv in convs for layer in (conv, nn.ReLU())))


class UNet(nn.Module):
    def __init__(self, widths: tuple[int, ...]) -> None:
        """`widths` go from the coarsest level to the finest."""
        super().__init__()
        self.down = nn.ModuleList(_level(*p) for p in pairwise((FEATURE_CHANNELS, *widths[::-1])))
        self.skips = nn.ModuleList(Conv(width, width, side=1) for width in widths[1:])
        self.up = nn.ModuleList(_level(below + width, width) for below, width in pairwise(widths))
        self.exit = Conv(widths[-1], 3, gain=0.05, side=1)

    def forward(self, features: Tensor) -> Tensor:
        """(B, 256, H, W) to (B, 3, H, W) colours."""
        x = features.to(fast_dtype(features.device), memory_format=torch.channels_last)
        kept: list[Tensor] = []
        for level in self.down:
            kept.append(x := level(F.avg_pool2d(x, 2) if kept else x))
        for skip, level, earlier in zip(self.skips, self.up, kept[-2::-1], strict=True):
            x = level(torch.cat([doubled(x), skip(earlier)], dim=1))
        return self.exit(x).float() + 0.5


class PaperDecoder(nn.Module):
    """Uncompresses the transformed features, adds the style's mean, and decodes (equation 4)."""

    def __init__(self, inputs: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.uncompression = nn.Parameter(
            nn.init.orthogonal_(torch.empty(FEATURE_CHANNELS, inputs))
        )
        self.unet = UNet(widths)

    def prepare(self, style: Style) -> list[Tensor]:
        return [style.layers[FEATURE_LAYER].mean]

    def forward(self, features: Tensor, guide: Tensor, prepared: list[Tensor]) -> Tensor:
        return self.unet(mapped(self.uncompression[None], features) + prepared[0][..., None, None])
