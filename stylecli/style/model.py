"""The feed-forward model: compress features, transform them, decode them in a style."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from stylecli.devices import fast_dtype
from stylecli.errors import StyleError
from stylecli.files import whole_file
from stylecli.style.decoder import Decoder
from stylecli.style.encoder import Encoder
from stylecli.style.statistics import FEATURE_LAYER, STYLE_LAYERS, Moments, Style, rows
from stylecli.style.transform import colour_power, transformation

WEIGHTS_FORMAT = 1
CELL_PX = 4  # picture pixels along one feature cell
SIZE_STEP_PX = 8  # the decoder takes sizes that are multiples of this
MARGIN_PX = 8  # mirrored around a picture, so that its features show no frame
_FEATURE_FLOOR = 0.01
_MOST_DEVIATIONS = 10.0  # of a painted colour from the painting's mean
_SUMMARY_SIZE = 2 * (64 + 128 + 256 + 512) + 12


@dataclass(frozen=True)
class Architecture:
    compressed: int = 32
    # Channels of noise that ride on the points with the features. A flat surface, such as the
    # sky, has no features of its own for the decoder to make brush marks from.
    grain: int = 4
    code_size: int = 128
    widths: tuple[int, ...] = (128, 96, 48, 16)

    @property
    def channels(self) -> int:
        return self.compressed + self.grain


@dataclass(frozen=True)
class Brush:
    """What the decoder needs to paint one scene in one style. Every field is a batch."""

    transform: Tensor  # (B, C, C), T of equation 4
    feature_mean: Tensor  # (B, C), of the scene
    scene_mean: Tensor  # (B, 3)
    scene_whitening: Tensor  # (B, 3, 3)
    code: Tensor  # (B, code_size)
    palette_mean: Tensor  # (B, 3)
    palette_root: Tensor  # (B, 3, 3)


def _mapped(matrix: Tensor, maps: Tensor) -> Tensor:
    """(B, D, C) matrices applied at every pixel of (B, C, H, W) maps."""
    return (rows(maps) @ matrix.mT).unflatten(1, maps.shape[2:]).permute(0, 3, 1, 2)


class StyleModel(nn.Module):
    def __init__(self, architecture: Architecture, encoder_fingerprint: str) -> None:
        super().__init__()
        self.architecture = architecture
        self.encoder_fingerprint = encoder_fingerprint
        self.compression = nn.Parameter(
            nn.init.orthogonal_(torch.empty(architecture.compressed, 256))
        )
        self.summary = nn.Sequential(
            nn.Dropout(0.1),
            nn.Linear(_SUMMARY_SIZE, architecture.code_size),
            nn.SiLU(),
            nn.Linear(architecture.code_size, architecture.code_size),
            nn.LayerNorm(architecture.code_size, elementwise_affine=False),
        )
        self.decoder = Decoder(
            architecture.channels,
            architecture.code_size,
            architecture.widths,
        )

    def _compressor(self) -> Tensor:
        return F.normalize(self.compression, dim=1) / 4  # brings features near unit variance

    def compress(self, activations: Tensor) -> Tensor:
        """(B, 256, H, W) activations as (B, compressed, H, W)."""
        return _mapped(self._compressor()[None], activations.float())

    def with_grain(self, compressed: Tensor, generator: torch.Generator) -> Tensor:
        batch, _, height, width = compressed.shape
        grain = torch.randn(batch, self.architecture.grain, height, width, generator=generator)
        return torch.cat([compressed, grain.to(compressed.device)], dim=1)

    def features(self, pictures: Tensor, encoder: Encoder, seed: int) -> Tensor:
        """Compressed features and grain of (B, 3, H, W) pictures: (B, C, H/4, W/4)."""
        padded = F.pad(pictures, (MARGIN_PX,) * 4, mode="reflect")
        cells = MARGIN_PX // CELL_PX
        activations = encoder(padded, [FEATURE_LAYER])[FEATURE_LAYER]
        compressed = self.compress(activations[..., cells:-cells, cells:-cells])
        return self.with_grain(compressed, torch.Generator().manual_seed(seed))

    def brush(self, features: Tensor, colours: Tensor, style: Style) -> Brush:
        """From (B, N, C) samples of a scene's features and (B, M, 3) of its colours."""
        scene = Moments.of(features[..., : self.architecture.compressed])
        scene_colour = Moments.of(colours)
        compressor = self._compressor()
        style_covariance = compressor @ style.layers[FEATURE_LAYER].covariance @ compressor.T
        palette_root = colour_power(style.colour.covariance, 0.5)
        layers = [style.layers[name] for name in STYLE_LAYERS]
        summary = [torch.log1p(value) - 0.7 for m in layers for value in (m.mean, m.deviation)]
        summary += [8 * (style.colour.mean - 0.5), 16 * palette_root.flatten(1)]
        return Brush(
            transform=transformation(scene.covariance, style_covariance, _FEATURE_FLOOR),
            feature_mean=scene.mean,
            scene_mean=scene_colour.mean,
            scene_whitening=colour_power(scene_colour.covariance, -0.5, floor=2e-3),
            code=self.summary(torch.cat(summary, dim=1)) / 2,
            palette_mean=style.colour.mean,
            palette_root=palette_root,
        )

    def paint(self, features: Tensor, colours: Tensor, brush: Brush) -> Tensor:
        """Decode a view's (B, C, H/4, W/4) features beside its (B, 3, H, W) colours.

        Projection is a weighted mean of points, so transforming the projected features equals
        projecting the transformed ones. The style's mean feature enters through its code.
        """
        content, grain = features.tensor_split([self.architecture.compressed], dim=1)
        content = _mapped(brush.transform, content - brush.feature_mean[..., None, None])
        guide = _mapped(brush.scene_whitening, colours - brush.scene_mean[..., None, None])
        dtype = fast_dtype(features.device)
        decoded = self.decoder(
            torch.cat([content, grain], dim=1).to(dtype, memory_format=torch.channels_last),
            guide.to(dtype, memory_format=torch.channels_last),
            brush.code,
        )
        # A nearly blank painting is unlike any in training, and would drive the decoder wild.
        decoded = decoded.float().clamp(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        # Through the root of the painting's colour covariance: a grey drawing gives no colour.
        return _mapped(brush.palette_root, decoded) + brush.palette_mean[..., None, None]

    def paint_alone(self, pictures: Tensor, style: Style, encoder: Encoder) -> Tensor:
        """Plain 2D stylization, with each picture's own statistics."""
        features = self.features(pictures, encoder, seed=0)
        brush = self.brush(rows(features), rows(pictures), style)
        return self.paint(features, pictures, brush).clamp(0, 1)

    def save(self, path: Path) -> None:
        tensors = {name: value.half().contiguous() for name, value in self.state_dict().items()}
        description = {
            "format": WEIGHTS_FORMAT,
            "architecture": asdict(self.architecture),
            "encoder": self.encoder_fingerprint,
        }
        with whole_file(path) as partial:
            save_file(tensors, partial, {"stylecli": json.dumps(description)})

    @staticmethod
    def load(path: Path, encoder: Encoder) -> "StyleModel":
        remedy = "Name a weights file that `stylecli train` wrote, or leave --weights out."
        try:
            with safe_open(path, "pt") as file:
                description = json.loads((file.metadata() or {})["stylecli"])
                if description["format"] > WEIGHTS_FORMAT:
                    raise StyleError(f"{path} is from a newer stylecli.", "Upgrade stylecli.")
                shape = description["architecture"]
                architecture = Architecture(**shape | {"widths": tuple(shape["widths"])})
                model = StyleModel(architecture, description["encoder"])
                model.load_state_dict({name: file.get_tensor(name) for name in list(file.keys())})
        except (OSError, SafetensorError, KeyError, ValueError, RuntimeError) as error:
            raise StyleError(f"{path} does not hold stylecli weights.", remedy) from error
        if model.encoder_fingerprint != encoder.fingerprint:
            raise StyleError(
                f"{path} was trained with another encoder than the one given.",
                "Use the encoder that it was trained with, or leave --encoder out.",
            )
        return model.to(encoder.device).eval().requires_grad_(False)
