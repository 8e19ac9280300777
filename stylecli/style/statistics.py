"""Means and covariances of features: all that the feed-forward model knows of a style."""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import torch
from torch import Tensor

from stylecli.style.encoder import Encoder

STYLE_LAYERS = ("relu1_1", "relu2_1", "relu3_1", "relu4_1")
FEATURE_LAYER = "relu3_1"
SAMPLE_COUNT = 768


def rows(maps: Tensor) -> Tensor:
    """(B, C, H, W) maps as (B, H·W, C) samples."""
    return maps.permute(0, 2, 3, 1).flatten(1, 2)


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
    feature_samples: Tensor  # (B, SAMPLE_COUNT, 256), of FEATURE_LAYER
    colour_samples: Tensor  # (B, SAMPLE_COUNT, 3)

    @staticmethod
    @torch.no_grad()
    def of(painting: Tensor, encoder: Encoder) -> "Style":
        maps = encoder(painting, STYLE_LAYERS)
        return Style(
            {name: Moments.of(inner_rows(maps[name]).float()) for name in STYLE_LAYERS},
            Moments.of(rows(painting)),
            sampled(inner_rows(maps[FEATURE_LAYER])),
            sampled(rows(painting)),
        )

    @staticmethod
    def stack(styles: list["Style"]) -> "Style":
        return Style(
            {name: Moments.stack([s.layers[name] for s in styles]) for name in STYLE_LAYERS},
            Moments.stack([s.colour for s in styles]),
            torch.cat([s.feature_samples for s in styles]),
            torch.cat([s.colour_samples for s in styles]),
        )

    @staticmethod
    def mixed(styles: list["Style"], shares: list[float]) -> "Style":
        """One style, as of a picture that has those shares of each."""
        every = Style.stack(styles)
        return Style(
            {name: moments.mixed(shares) for name, moments in every.layers.items()},
            every.colour.mixed(shares),
            poured([style.feature_samples for style in styles], shares, SAMPLE_COUNT),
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
    spread = torch.arange(count, dtype=torch.float64) * 0.6180339887498949 % 1
    return samples[:, (spread * samples.shape[1]).long().to(samples.device)]
