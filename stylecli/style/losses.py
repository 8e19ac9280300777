"""Losses on VGG activations, shared by training and evaluation. Each gives one value a picture."""

import torch
import torch.nn.functional as F
from torch import Tensor

from stylecli.style.statistics import STYLE_LAYERS, Moments, Style, inner_rows, rows, sampled
from stylecli.style.transform import colour_power

CONTENT_LAYER = "relu4_1"
_HUE_FLOOR = 1e-3
_TONE_PX = 8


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


def _whitened(colours: Tensor, moments: Moments) -> Tensor:
    """(B, N, 3) in units of a spread of colours, so that a painting's minor hues count too."""
    return (colours - moments.mean[:, None]) @ colour_power(moments.covariance, -0.5, _HUE_FLOOR)


def palette_loss(pictures: Tensor, style: Style, generator: torch.Generator) -> Tensor:
    """Sliced Wasserstein distance between the colours and the painting's."""
    directions = F.normalize(torch.randn(3, 16, generator=generator), dim=0).to(pictures.device)
    ours, theirs = (
        (_whitened(colours, style.colour) @ directions).sort(1).values
        for colours in (sampled(rows(pictures)), style.colour_samples)
    )
    return ((ours - theirs).square().mean((1, 2)) + 1e-6).sqrt()


def tone_loss(pictures: Tensor, photos: Tensor, style: Style) -> Tensor:
    """The photo's large areas of light, dark and hue, which keep a subject easy to read."""
    ours = _whitened(rows(F.avg_pool2d(pictures, _TONE_PX)), style.colour)
    theirs = _whitened(rows(F.avg_pool2d(photos, _TONE_PX)), Moments.of(rows(photos)))
    return (ours - theirs).square().mean((1, 2))
