"""What a training step asks of the model, in each phase of each preset."""

from collections.abc import Callable
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylecli.style import losses
from stylecli.style.architecture import CELL_PX
from stylecli.style.encoder import Encoder
from stylecli.style.features import Sample
from stylecli.style.model import MARGIN_PX, Scene, StyleModel
from stylecli.style.statistics import FEATURE_LAYER, MARK_LAYERS, STYLE_LAYERS, Style, rows, sampled
from stylecli.training.data import Batch

Losses = dict[str, Tensor]
_RECONSTRUCTED = tuple(f"conv{block}_2" for block in range(1, 6))


def _inside(maps: Tensor, cell_px: int) -> Tensor:
    margin = MARGIN_PX // cell_px
    return maps[..., margin:-margin, margin:-margin]


def _as_projected(features: Tensor, generator: torch.Generator) -> Tensor:
    """Blur by a random amount, as carrying features to points and back to a view does."""
    amount = torch.rand(len(features), 1, 1, 1, generator=generator, device=features.device)
    padded = F.pad(features, (1, 1, 1, 1), mode="replicate")
    blurred = F.avg_pool2d(F.avg_pool2d(padded, 2, stride=1), 2, stride=1)
    return torch.lerp(features, blurred, amount)


def perceptual_losses(painted: Tensor, layout: Tensor, style: Style, encoder: Encoder) -> Losses:
    maps = encoder(painted, STYLE_LAYERS)
    matching = [losses.matching_loss(maps[name], style.marks[name]) for name in MARK_LAYERS]
    return {
        "style": losses.moment_distances(maps, style),
        "matching": torch.stack(matching),
        "content": losses.content_loss(maps[losses.CONTENT_LAYER], layout),
        "gamut": (painted - painted.detach().clamp(0, 1)).abs().mean(),
    }


def colour_losses(
    painted: Tensor, colours: Tensor, style: Style, generator: torch.Generator
) -> Losses:
    spread, ours = losses.Spread(style.colour), sampled(rows(painted))
    return {
        "tone": losses.tone_loss(painted, colours, spread),
        "palette": losses.palette_loss(ours, style.colour_samples, spread, generator),
    }


class Objective(nn.Module):
    """Gives the unweighted losses of a batch, and the pictures that the model made of it."""

    weights: ClassVar[dict[str, float]]

    def __init__(
        self, model: StyleModel, encoder: Encoder, samples: list[Sample], compiled: bool
    ) -> None:
        super().__init__()
        self.model, self._encoder, self._samples = model, encoder, samples
        # Only the passes over whole maps: compiling the many small steps would gain little.
        fused: Callable = torch.compile(dynamic=False) if compiled else lambda function: function
        self._encode, self._describe = fused(encoder.__call__), fused(Style.of)
        self._judge = fused(self.judge)
        if compiled:
            model.decoder.compile(dynamic=False)
        for name, parameter in model.named_parameters():
            parameter.requires_grad_(self.trains(name))

    def trains(self, parameter: str) -> bool:
        return True

    def judge(self, painted: Tensor, colours: Tensor, layout: Tensor, style: Style) -> Losses:
        raise NotImplementedError

    def forward(self, batch: Batch) -> tuple[Losses, Tensor]:
        device = self._encoder.device
        pictures, paintings = (
            part.to(device, non_blocking=True).permute(0, 3, 1, 2) / 255
            for part in (batch.pictures, batch.paintings)
        )
        self._generator = torch.Generator(device).manual_seed(batch.seed)
        with torch.no_grad():
            maps = self._encode(pictures, (FEATURE_LAYER, losses.CONTENT_LAYER))
            style = self._describe(paintings, self._encoder)
        photos = len(pictures) - len(batch.projected)
        activations = _inside(maps[FEATURE_LAYER][:photos], CELL_PX).float()
        projected = batch.projected.to(device, non_blocking=True).float()
        views = projected.permute(0, 3, 1, 2) if len(projected) else None
        colours, layout = _inside(pictures, 1), _inside(maps[losses.CONTENT_LAYER], 2 * CELL_PX)
        painted = self.paint(activations, views, batch.scene, colours, style)
        found = self._judge(painted, colours, layout, style) | self.more(painted, colours, style)
        return {name: loss.mean() for name, loss in found.items()}, painted.detach()

    def more(self, painted: Tensor, colours: Tensor, style: Style) -> Losses:
        """Losses that need no encoder."""
        return {}

    def paint(
        self, photos: Tensor, views: Tensor | None, scene: int, colours: Tensor, style: Style
    ) -> Tensor:
        """From the photos' activations and then the projected ones of a scene's views."""
        model, features, scenes = self.model, [], []
        if len(photos):
            compressed = model.compress(model.with_grain(photos, self._generator))
            features.append(model.at_cells(_as_projected(compressed, self._generator)))
            scenes.append(vars(model.flat_scene(photos, colours[: len(photos)])))
        if views is not None:
            features.append(model.compress(views))
            sample = self._samples[scene]
            whole = model.scene(sample.activations, sample.colours, sample.groups)
            scenes.append({k: v.expand(len(views), *v.shape[1:]) for k, v in vars(whole).items()})
        joined = Scene(**{name: torch.cat([s[name] for s in scenes]) for name in scenes[0]})
        return model.paint(torch.cat(features), colours, model.brush(joined, style))


class Painting(Objective):
    """The default: all of the model learns at once."""

    weights: ClassVar = {
        "style": 1.5,
        "matching": 1.5,
        "content": 0.17,
        "tone": 0.2,
        "palette": 0.4,
        "gamut": 3.0,
    }

    def judge(self, painted: Tensor, colours: Tensor, layout: Tensor, style: Style) -> Losses:
        return perceptual_losses(painted, layout, style, self._encoder)

    def more(self, painted: Tensor, colours: Tensor, style: Style) -> Losses:
        return colour_losses(painted, colours, style, self._generator)


class Reconstruction(Objective):
    """The paper's first phase: the U-Net learns to turn plain features back into the photo."""

    weights: ClassVar = {"pixels": 1.0, "features": 1.0}

    def trains(self, parameter: str) -> bool:
        return parameter.startswith("decoder.unet.")

    def paint(
        self, photos: Tensor, views: Tensor | None, scene: int, colours: Tensor, style: Style
    ) -> Tensor:
        features = [self.model.at_cells(photos)] + ([] if views is None else [views])
        return self.model.get_submodule("decoder.unet")(torch.cat(features))

    def judge(self, painted: Tensor, colours: Tensor, layout: Tensor, style: Style) -> Losses:
        ours, theirs = (self._encoder(each, _RECONSTRUCTED) for each in (painted, colours))
        gaps = [F.l1_loss(ours[name].float(), theirs[name].float()) for name in _RECONSTRUCTED]
        return {"pixels": F.l1_loss(painted, colours), "features": torch.stack(gaps).sum()}


class Transformation(Objective):
    """The paper's second phase: the U-Net stays as it is (equation 2)."""

    weights: ClassVar = {"content": 1.0, "style": 0.02}

    def trains(self, parameter: str) -> bool:
        return not parameter.startswith("decoder.unet.")

    def judge(self, painted: Tensor, colours: Tensor, layout: Tensor, style: Style) -> Losses:
        maps = self._encoder(painted, STYLE_LAYERS)
        grams = [losses.gram_loss(maps[name], style.layers[name]) for name in STYLE_LAYERS]
        return {
            "content": F.mse_loss(maps[losses.CONTENT_LAYER].float(), layout.float()),
            "style": torch.stack(grams).sum(0),
        }
