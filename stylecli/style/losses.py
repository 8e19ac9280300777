"""Losses for training, refinement and evaluation. Each gives one value a picture."""

import torch
import torch.nn.functional as F
from torch import Tensor

from stylecli.style.statistics import STYLE_LAYERS, Moments, Style, inner_rows, rows
from stylecli.style.transform import matrix_roots

CONTENT_LAYER = "relu4_1"
_HUE_FLOOR = 1e-3
_TONE_PX = 8


def moment_distances(maps: dict[str, Tensor], style: Style) -> Tensor:
    """(12, B): how far each layer's means, deviations and covariances are from the painting's."""
    return torch.cat(
        [moment_gaps(Moments.of(inner_rows(maps[k])), style.layers[k]) for k in STYLE_LAYERS]
    )


def moment_gaps(ours: Moments, theirs: Moments) -> Tensor:
    """(3, B), for one layer."""
    gaps = []
    for moment in ("mean", "deviation", "covariance"):
        a, b = getattr(ours, moment).flatten(1), getattr(theirs, moment).flatten(1)
        # Relative, and the 1 keeps a nearly blank painting from outweighing the others.
        gaps.append((a - b).norm(dim=1) / (b.norm(dim=1) + 1))
    return torch.stack(gaps)


def content_loss(activations: Tensor, photo_activations: Tensor) -> Tensor:
    """Squared distance after each channel is normalised, which leaves layout and not style."""

    def normalised(maps: Tensor) -> Tensor:
        samples = inner_rows(maps).float()
        centred = samples - samples.mean(1, keepdim=True)
        return centred * (centred.square().mean(1, keepdim=True) + 1).rsqrt()

    return (normalised(activations) - normalised(photo_activations)).square().mean((1, 2))


def matching_loss(activations: Tensor, marks: Tensor) -> Tensor:
    """Relaxed earth mover's distance: each feature has a near one among the marks, and back."""
    centre = marks.mean(1, keepdim=True)
    ours = F.normalize(inner_rows(activations) - centre, dim=2)
    similarity = ours @ F.normalize(marks - centre, dim=2).mT
    forth, back = similarity.max(2).values.float(), similarity.max(1).values.float()
    return 1 - (forth.mean(1) + back.mean(1)) / 2


def gram_loss(activations: Tensor, painting: Moments) -> Tensor:
    """The paper's style loss for one layer: the squared difference of Gram matrices."""
    ours, theirs = (
        m.covariance + m.mean[:, None] * m.mean[..., None]
        for m in (Moments.of(inner_rows(activations)), painting)
    )
    return (ours - theirs).square().mean((1, 2))


class Spread:
    """Measures colours in units of a picture's own range, so that its minor hues count too."""

    def __init__(self, colours: Moments) -> None:
        self._mean = colours.mean[:, None]
        _, self._whitening = matrix_roots(colours.covariance, _HUE_FLOOR, steps=12)

    def __call__(self, colours: Tensor) -> Tensor:
        return (colours - self._mean) @ self._whitening


def palette_loss(
    colours: Tensor, palette: Tensor, spread: Spread, generator: torch.Generator
) -> Tensor:
    """Sliced Wasserstein distance from (B, N, 3) colours to a painting's (B, M, 3)."""
    directions = torch.randn(3, 16, generator=generator, device=generator.device)
    directions = F.normalize(directions, dim=0).to(colours.device)
    ours, theirs = (
        (spread(c) @ directions).mT.contiguous().sort().values for c in (colours, palette)
    )
    ranks = (torch.arange(ours.shape[2], device=ours.device) * theirs.shape[2]) // ours.shape[2]
    return ((ours - theirs[..., ranks]).square().mean((1, 2)) + 1e-6).sqrt()


def tone_loss(pictures: Tensor, photos: Tensor, spread: Spread) -> Tensor:
    """The photo's large areas of light, dark and hue, which keep a subject easy to read."""
    ours, theirs = (rows(F.avg_pool2d(each, _TONE_PX)) for each in (pictures, photos))
    return (spread(ours) - Spread(Moments.of(rows(photos)))(theirs)).square().mean((1, 2))
