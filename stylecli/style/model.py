"""The feed-forward model: compress features, transform them, decode them in a style."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylecli.style.aggregation import Aggregation
from stylecli.style.architecture import CELL_PX, Architecture
from stylecli.style.decoder import CompactDecoder
from stylecli.style.encoder import Encoder
from stylecli.style.grouping import Groups, flat_groups
from stylecli.style.statistics import FEATURE_CHANNELS, FEATURE_LAYER, Moments, Style, mapped, rows
from stylecli.style.transform import Factor, matrix_roots
from stylecli.style.unet import PaperDecoder

MARGIN_PX = 8  # mirrored around a picture, so that its features show no frame
_FEATURE_FLOOR = 0.01
_COLOUR_FLOOR = 2e-3
_TYPICAL = 4.0  # size of the encoder's activations


@dataclass(frozen=True)
class Scene:
    """All that the model takes from a whole scene, for any style. Every field is a batch."""

    feature_mean: Tensor  # (B, C)
    transform: Tensor  # (B, C, C), Tᶜ
    colour_mean: Tensor  # (B, 3)
    colour_whitening: Tensor  # (B, 3, 3)


@dataclass(frozen=True)
class Brush:
    """What the model needs to paint one scene in one style."""

    scene: Scene
    transform: Tensor  # (B, C, C), T of equation 4
    prepared: list[Tensor]  # the style, as the decoder reads it


def activations_of(pictures: Tensor, encoder: Encoder) -> Tensor:
    """(B, 3, H, W) pictures to (B, 256, H/4, W/4)."""
    padded, cells = F.pad(pictures, (MARGIN_PX,) * 4, mode="reflect"), MARGIN_PX // CELL_PX
    return encoder(padded, [FEATURE_LAYER])[FEATURE_LAYER][..., cells:-cells, cells:-cells].float()


class StyleModel(nn.Module):
    def __init__(self, architecture: Architecture, encoder_fingerprint: str) -> None:
        super().__init__()
        self.architecture = architecture
        self.encoder_fingerprint = encoder_fingerprint
        size = architecture.compressed
        self.compression = nn.Parameter(nn.init.orthogonal_(torch.empty(size, FEATURE_CHANNELS)))
        self.aggregation = Aggregation((FEATURE_CHANNELS, 128, 64, size))
        self.scene_factor = Factor(size, architecture.closed_form)
        self.style_features = nn.Sequential(
            *(nn.Linear(FEATURE_CHANNELS, 128), nn.ReLU()),
            *(nn.Linear(128, 64), nn.ReLU()),
            nn.Linear(64, size),
        )
        self.style_factor = Factor(size, architecture.closed_form)
        kind = PaperDecoder if architecture.decoder == "unet" else CompactDecoder
        self.decoder: PaperDecoder | CompactDecoder = kind(
            architecture.channels, architecture.widths
        )

    def _compressor(self) -> Tensor:
        return F.normalize(self.compression, dim=1) / _TYPICAL

    def compress(self, activations: Tensor) -> Tensor:
        """(B, 256, H, W) as (B, compressed, H, W). Any channels of grain after those stay."""
        content, grain = activations.tensor_split([FEATURE_CHANNELS], dim=1)
        return torch.cat([mapped(self._compressor()[None], content), grain], dim=1)

    def with_grain(self, activations: Tensor, generator: torch.Generator) -> Tensor:
        batch, _, height, width = activations.shape
        shape = (batch, height, width, self.architecture.grain)
        grain = torch.randn(shape, generator=generator, device=generator.device)
        return torch.cat([activations, grain.to(activations.device).permute(0, 3, 1, 2)], dim=1)

    def at_cells(self, maps: Tensor) -> Tensor:
        """The encoder's maps at the size at which the decoder reads projected features."""
        scale = CELL_PX / self.architecture.cell_px
        return maps if scale == 1 else F.interpolate(maps, scale_factor=scale, mode="bilinear")

    def scene(self, activations: Tensor, colours: Tensor, groups: list[Groups]) -> Scene:
        """From the (B, P, 256) activations of grouped points, and (B, M, 3) colours."""
        features, colour = Moments.of(activations @ self._compressor().T), Moments.of(colours)
        centred = (activations - activations.mean(1, keepdim=True)) / _TYPICAL
        _, whitening = matrix_roots(features.covariance, _FEATURE_FLOOR)
        return Scene(
            features.mean,
            self.scene_factor(self.aggregation(centred, groups), whitening),
            colour.mean,
            matrix_roots(colour.covariance, _COLOUR_FLOOR)[1],
        )

    def flat_scene(self, activations: Tensor, pictures: Tensor) -> Scene:
        """Each picture as a scene of its own."""
        groups = flat_groups(*activations.shape[2:], activations.device)
        return self.scene(rows(activations), rows(pictures), groups)

    def brush(self, scene: Scene, style: Style) -> Brush:
        compressor, moments = self._compressor(), style.layers[FEATURE_LAYER]
        colouring, _ = matrix_roots(compressor @ moments.covariance @ compressor.T, _FEATURE_FLOOR)
        centred = (style.marks[FEATURE_LAYER].float() - moments.mean[:, None]) / _TYPICAL
        factor = self.style_factor(self.style_features(centred), colouring)
        return Brush(scene, factor @ scene.transform, self.decoder.prepare(style))

    def paint(self, features: Tensor, colours: Tensor, brush: Brush) -> Tensor:
        """Decode a view's projected features beside its (B, 3, H, W) colours.

        Projection is a weighted mean of points, so transforming the projected features equals
        projecting the transformed ones.
        """
        scene = brush.scene
        content, grain = features.tensor_split([self.architecture.compressed], dim=1)
        content = mapped(brush.transform, content - scene.feature_mean[..., None, None])
        guide = mapped(scene.colour_whitening, colours - scene.colour_mean[..., None, None])
        return self.decoder(torch.cat([content, grain], dim=1), guide, brush.prepared)

    def paint_alone(self, picture: Tensor, styles: list[Style], encoder: Encoder) -> Tensor:
        """Plain 2D stylization of one picture with its own statistics, once for each style."""
        activations = activations_of(picture, encoder)
        scene, grain = self.flat_scene(activations, picture), torch.Generator().manual_seed(0)
        features = self.at_cells(self.compress(self.with_grain(activations, grain)))
        painted = [self.paint(features, picture, self.brush(scene, style)) for style in styles]
        return torch.cat(painted).clamp(0, 1)
