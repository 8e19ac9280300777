"""What refinement asks of a view, and which way each pixel should change for it.

Moments give a painting's texture. Nearest-neighbour matching makes single marks like its own.
Content, tone and palette keep the subject readable, in the painting's colours.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from stylecli.hardware.devices import to_batch
from stylecli.pictures import with_area
from stylecli.style import losses
from stylecli.style.decoder import PALETTE_FLOOR
from stylecli.style.encoder import Encoder
from stylecli.style.painter import Paintings
from stylecli.style.statistics import (
    MARK_LAYERS,
    STYLE_LAYERS,
    Moments,
    inner_rows,
    poured,
    rows,
    sampled,
)

WEIGHTS = {"moments": 0.25, "matching": 0.35, "content": 0.3, "tone": 0.15, "palette": 0.15}
_MARKS = 8192  # kept of the painting at each matched layer
_MARKS_A_STEP = 1024
_MOMENT_SAMPLES = 16_384
_POPULARITY = 0.5  # a mark that the view already has counts this much less, so that all get used
_PATCH_PX = 4  # tone and palette see means of this many pixels each way


class Strokes:
    """Paintings at about `pixels`. Without `deep`, only fine marks count, which is faster."""

    def __init__(self, paintings: Paintings, encoder: Encoder, pixels: float, deep: bool) -> None:
        self._encoder, self._deep = encoder, deep
        self._layers = STYLE_LAYERS if deep else STYLE_LAYERS[:-1]
        shares = [share for _, share in paintings]
        moments: dict[str, list[Moments]] = {name: [] for name in (*self._layers, "rgb")}
        marks: dict[str, list[Tensor]] = {name: [] for name in moments}
        for painting, _ in paintings:
            picture = to_batch(with_area(painting, int(pixels), min_side=64), encoder.device)
            maps = encoder(picture, self._layers) | {"rgb": F.avg_pool2d(picture, _PATCH_PX)}
            for name, found in maps.items():
                moments[name].append(
                    Moments.of(sampled(inner_rows(found), 2 * _MOMENT_SAMPLES).float())
                )
                marks[name].append(sampled(inner_rows(found), _MARKS))
        self._moments = {name: Moments.stack(m).mixed(shares) for name, m in moments.items()}
        self._marks = {name: poured(m, shares, _MARKS)[0] for name, m in marks.items()}
        self._spread = losses.Spread(self._moments["rgb"])
        variances, axes = torch.linalg.eigh(self._moments["rgb"].covariance[0].cpu())
        fourth_root = axes * variances.clamp_min(PALETTE_FLOOR) ** 0.25 @ axes.T
        self.palette = fourth_root.to(encoder.device)

    def gradient(
        self, picture: Tensor, photo: Tensor, generator: torch.Generator, with_content: bool
    ) -> Tensor:
        """Of (1, 3, H, W) pictures. Content takes a second pass of the encoder."""
        picture = picture.detach().requires_grad_()
        maps = self._encoder(picture, self._layers)
        patches = F.avg_pool2d(picture, _PATCH_PX)
        loss = (
            WEIGHTS["tone"]
            * (_tone(patches) - _tone(F.avg_pool2d(photo, _PATCH_PX))).square().mean()
        )
        loss += (
            WEIGHTS["palette"]
            * losses.palette_loss(
                rows(patches), self._marks["rgb"][None], self._spread, generator
            ).mean()
        )
        if self._deep and with_content:
            layout = self._encoder(photo, [losses.CONTENT_LAYER])[losses.CONTENT_LAYER]
            loss += (
                WEIGHTS["content"] * losses.content_loss(maps[losses.CONTENT_LAYER], layout).mean()
            )
        # These two are most of the work, and far quicker by hand than through autograd.
        for name in self._layers:
            features = rows(maps[name])
            pull = moment_gradient(features[0].detach(), self._moments[name], WEIGHTS["moments"])
            if name in MARK_LAYERS:
                pull += self._matching_gradient(name, features[0].detach(), generator)
            loss = loss + _Known.apply(features, pull[None])
        return torch.autograd.grad(loss, picture)[0]

    def _matching_gradient(self, name: str, features: Tensor, generator: torch.Generator) -> Tensor:
        """Of the mean cosine distance from (N, C) features to their nearest marks."""
        centre = self._moments[name].mean.to(features.dtype)
        tried = torch.randperm(_MARKS, generator=generator)[:_MARKS_A_STEP].to(features.device)
        marks, centred = F.normalize(self._marks[name][tried] - centre), features - centre
        length = torch.linalg.vector_norm(centred, dim=1, keepdim=True) + 1e-3
        similarity = centred.div_(length) @ marks.T
        popular = _POPULARITY * similarity[::4].amax(0)
        best, chosen = similarity.sub_(popular).max(1)
        cosine = (best + popular[chosen])[:, None]
        return (
            centred.mul_(cosine)
            .sub_(marks[chosen])
            .mul_(WEIGHTS["matching"] / len(features) / length)
        )


class _Known(torch.autograd.Function):
    """A term of a sum, whose gradient is given and whose value is not needed."""

    @staticmethod
    def forward(context: Any, values: Tensor, gradient: Tensor) -> Tensor:
        context.gradient = gradient
        return values.new_zeros((), dtype=torch.float32)

    @staticmethod
    def backward(context: Any, *_: Any) -> tuple[Tensor, None]:
        return context.gradient, None


def moment_gradient(features: Tensor, target: Moments, weight: float) -> Tensor:
    """Of `weight` times the mean of `losses.moment_gaps`, for (N, C) features."""
    few = (
        features
        if len(features) <= _MOMENT_SAMPLES
        else sampled(features[None], _MOMENT_SAMPLES)[0]
    )
    ours = Moments.of(few[None])
    leaves = ours.mean.requires_grad_(), ours.covariance.requires_grad_()
    loss = weight / len(features) * losses.moment_gaps(ours, target).mean()
    by_mean, by_covariance = torch.autograd.grad(loss, leaves)
    matrix = by_covariance[0] + by_covariance[0].T
    offset = by_mean - ours.mean.detach() @ matrix
    return torch.addmm(offset.to(features.dtype), features, matrix.to(features.dtype))


def _tone(patches: Tensor) -> Tensor:
    """Light and dark, whatever the picture's own range."""
    grey = patches.mean(1)
    return (grey - grey.mean()) / (grey.var() + 1e-4).sqrt()
