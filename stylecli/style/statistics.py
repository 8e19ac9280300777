"""Means and covariances of features: all that the feed-forward model knows of a style."""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import torch
from torch import Tensor

from stylecli.style.encoder import Encoder

STYLE_LAYERS = ("relu1_1", "relu2_1", "relu3_1", "relu4_1")
FEATURE_LAYER = "relu3_1"
FEATURE_CHANNELS = 256
MARK_LAYERS = ("relu3_1", "relu4_1")
SAMPLE_COUNT = 768
_GOLDEN = 2654435769  # 2³² over the golden ratio


def rows(maps: Tensor) -> Tensor:
    """(B, C, H, W) maps as (B, H·W, C) samples."""
    return maps.permute(0, 2, 3, 1).flatten(1, 2)


def mapped(matrix: Tensor, maps: Tensor) -> Tensor:
    """(B, D, C) matrices applied at every pixel of (B, C, H, W) maps."""
    return (rows(maps) @ matrix.mT).unflatten(1, maps.shape[2:]).permute(0, 3, 1, 2)


def inner_rows(maps: Tensor) -> Tensor:
    """Without the outermost cells, which describe the encoder's padding more than the picture."""
    return rows(maps[..., 1:-1, 1:-1])


@dataclass(frozen=True)
class Moments:
    mean: Tensor  # (B, C)
    covariance: Tensor  # (B, C, C)

    @staticmethod
    def of(samples: Tensor) -> "Moments":
        """Of (B, N, C) samples. The product runs in their precision; the result is float32."""
        mean = samples.mean(1, keepdim=True)
        centred = samples - mean
        return Moments(mean[:, 0].float(), (centred.mT @ centred).float() / samples.shape[1])

    @staticmethod
    def stack(parts: list["Moments"]) -> "Moments":
        return Moments(torch.cat([p.mean for p in parts]), torch.cat([p.covariance for p in parts]))

    def mixed(self, shares: list[float]) -> "Moments":
        """Of the batch's samples poured together, in shares that sum to 1."""
        weights = self.mean.new_tensor(shares)[:, None]
        mean = (weights * self.mean).sum(0, keepdim=True)
        apart = self.mean - mean
        within = (weights[..., None] * self.covariance).sum(0, keepdim=True)
        return Moments(mean, within + (weights * apart).T @ apart)

    @property
    def deviation(self) -> Tensor:
        return self.covariance.diagonal(dim1=1, dim2=2).clamp_min(1e-8).sqrt()


@dataclass(frozen=True)
class Style:
    """A batch of paintings, described."""

    layers: dict[str, Moments]
    colour: Moments
    marks: dict[str, Tensor]  # (B, SAMPLE_COUNT, C) samples of each of MARK_LAYERS
    colour_samples: Tensor  # (B, SAMPLE_COUNT, 3)

    @staticmethod
    @torch.no_grad()
    def of(painting: Tensor, encoder: Encoder) -> "Style":
        maps = encoder(painting, STYLE_LAYERS)
        return Style(
            {name: Moments.of(inner_rows(maps[name]).float()) for name in STYLE_LAYERS},
            Moments.of(rows(painting)),
            {name: sampled(inner_rows(maps[name])) for name in MARK_LAYERS},
            sampled(rows(painting)),
        )

    @staticmethod
    def mixed(styles: list["Style"], shares: list[float]) -> "Style":
        """One style, as of a picture that has those shares of each."""
        return Style(
            {k: Moments.stack([s.layers[k] for s in styles]).mixed(shares) for k in STYLE_LAYERS},
            Moments.stack([style.colour for style in styles]).mixed(shares),
            {k: poured([s.marks[k] for s in styles], shares, SAMPLE_COUNT) for k in MARK_LAYERS},
            poured([style.colour_samples for style in styles], shares, SAMPLE_COUNT),
        )


def poured(parts: list[Tensor], shares: list[float], count: int) -> Tensor:
    """`count` samples, drawn from several (B, N, C) sets in shares that sum to 1."""
    ends = [round(count * total) for total in accumulate(shares, initial=0.0)]
    return torch.cat(
        [sampled(p, b - a) for p, (a, b) in zip(parts, pairwise(ends), strict=True)], 1
    )


def sampled(samples: Tensor, count: int = SAMPLE_COUNT) -> Tensor:
    """`count` of the (B, N, C) samples, spread evenly by the golden ratio, the same every time."""
    spread = torch.arange(count, device=samples.device) * _GOLDEN % 2**32
    return samples[:, spread * samples.shape[1] // 2**32]
