"""Losses on VGG activations, shared by training and evaluation. Each gives one value a picture."""

import torch
import torch.nn.functional as F
from torch import Tensor

from stylecli.style.statistics import STYLE_LAYERS, Moments, Style, inner_rows, rows, sampled

CONTENT_LAYER = "relu4_1"


def moment_distances(maps: dict[str, Tensor], style: Style) -> Tensor:
    """(12, B): how far each layer's means, deviations and covariances are from the painting's."""
    distances = []
    for name in STYLE_LAYERS:
        ours, theirs = Moments.of(inner_rows(maps[name])), style.layers[name]
        for moment in ("mean", "deviation", "covariance"):
            a, b = getattr(ours, moment).flatten(1), getattr(theirs, moment).flatten(1)
            # Relative, and the 1 keeps a nearly blank painting from outweighing the others.
            distances.append((a - b).norm(dim=1) / (b.norm(dim=1) + 1))
    return torch.stack(distances)


def content_loss(activations: Tensor, photo_activations: Tensor) -> Tensor:
    """Squared distance after each channel is normalised, which leaves layout and not style."""

    def normalised(maps: Tensor) -> Tensor:
        samples = inner_rows(maps).float()
        centred = samples - samples.mean(1, keepdim=True)
        return centred * (centred.square().mean(1, keepdim=True) + 1).rsqrt()

    return (normalised(activations) - normalised(photo_activations)).square().mean((1, 2))


def matching_loss(activations: Tensor, style: Style) -> Tensor:
    """Relaxed earth mover's distance: each feature has a near one in the painting, and back."""
    centre = style.feature_samples.mean(1, keepdim=True)
    ours = F.normalize(inner_rows(activations) - centre, dim=2)
    similarity = ours @ F.normalize(style.feature_samples - centre, dim=2).mT
    forth, back = similarity.max(2).values.float(), similarity.max(1).values.float()
    return 1 - (forth.mean(1) + back.mean(1)) / 2


def palette_loss(pictures: Tensor, style: Style, generator: torch.Generator) -> Tensor:
    """Sliced Wasserstein distance between the colours and the painting's."""
    directions = F.normalize(torch.randn(3, 16, generator=generator), dim=0).to(pictures.device)
    ours = (sampled(rows(pictures)) @ directions).sort(1).values
    return (ours - (style.colour_samples @ directions).sort(1).values).abs().mean((1, 2))
