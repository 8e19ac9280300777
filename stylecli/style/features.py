"""Back-projecting the photos' features onto the cloud (section 3.1 of the paper)."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from stylecli.cloud.points import Cloud, Source
from stylecli.cloud.sky import skies
from stylecli.geometry.camera import Camera
from stylecli.hardware.devices import side_by_side, to_batch
from stylecli.render import make_projector
from stylecli.render.rules import SKY_DEPTH, Projector
from stylecli.style.architecture import SIZE_STEP_PX, Architecture
from stylecli.style.encoder import Encoder
from stylecli.style.grouping import Groups, group
from stylecli.style.model import StyleModel, activations_of
from stylecli.style.statistics import FEATURE_CHANNELS

# The networks see every view at about this many pixels, so the marks they make are the same
# share of the frame at any working size.
PAINTED_PIXELS = 640 * 432
_ANCHOR_PX = 2.5  # between anchors at that size; a feature cell is 4
_SAMPLE_POINTS = 16_384


@dataclass(frozen=True, eq=False)
class PointFeatures:
    """Features change slowly from point to point, so one anchor point stands for a patch."""

    index: np.ndarray  # (A,) of the anchors in the cloud
    spacing: np.ndarray  # (A,) float32
    values: np.ndarray  # (A, C) float16: relu3_1, compressed or whole, then grain

    def projector(
        self, cloud: Cloud, architecture: Architecture, device: str, renderer: str | None = None
    ) -> Projector:
        """What carries the values to a view: by default, what the decoder was trained with."""
        renderer = renderer or ("discs" if architecture.decoder == "unet" else "tents")
        return make_projector(cloud.xyz[self.index], self.spacing, device, renderer)


@dataclass(frozen=True, eq=False)
class Sample:
    """Points drawn evenly from the photos' pixels: the whole scene, as the photos show it.

    Counted by the cloud's points, a surface seen in slivers would outweigh the subject.
    """

    activations: Tensor  # (1, P, 256)
    colours: Tensor  # (1, P, 3)
    groups: list[Groups]


def painted_view(camera: Camera, stroke_size: float = 1.0) -> Camera:
    """The camera at the size at which the networks see it. Fewer pixels make larger marks."""
    scale = min((PAINTED_PIXELS / camera.pixels) ** 0.5, 1.0) / stroke_size**0.5
    return camera.scaled(max(scale, 4 * SIZE_STEP_PX / min(camera.size)), SIZE_STEP_PX)


def back_project(
    cloud: Cloud, sources: list[Source], model: StyleModel, encoder: Encoder, compress: bool = True
) -> tuple[PointFeatures, Sample]:
    sizes = np.array([source.camera.size for source in sources])
    views = [painted_view(source.camera) for source in sources]
    patch_px = np.round(_ANCHOR_PX * sizes[:, 0] / [view.size[0] for view in views]).clip(1)
    patch = (cloud.pixel // patch_px.astype(np.uint16)[cloud.photo, None]).astype(np.int64)
    keys = (2 * cloud.photo + cloud.sky).astype(np.int64) << 32 | patch[:, 1] << 16 | patch[:, 0]
    _, index, counts = np.unique(keys, return_index=True, return_counts=True)

    shape = model.architecture
    channels = shape.channels if compress else FEATURE_CHANNELS + shape.grain
    values = np.zeros((len(index), channels), np.float16)
    # The sky's features come from the sky alone, so that no roofline is printed on it.
    layer, pictures = 2 * cloud.photo[index] + cloud.sky[index], (sources, skies(sources))
    layers = np.union1d(layer, 2 * (layer // 2)).tolist()
    each = -(-_SAMPLE_POINTS // sum(which % 2 == 0 for which in layers))

    @torch.no_grad()
    def encoded(which: int) -> tuple[Tensor, Tensor, np.ndarray, np.ndarray] | None:
        number, sky = divmod(which, 2)
        source = pictures[sky][number]
        photo = to_batch(source.colour(), encoder.device)
        photo = F.interpolate(photo, views[number].size[::-1], mode="bilinear", antialias=True)
        activations = activations_of(photo, encoder)
        maps = model.with_grain(activations, torch.Generator().manual_seed(which))
        at = (cloud.pixel[index[layer == which]] + 0.5) / sizes[number]
        values[layer == which] = _read(model.compress(maps) if compress else maps, at).cpu().numpy()
        return None if sky else _drawn(source, photo, activations, each, seed=number)

    drawn = list(filter(None, side_by_side(encoded, layers, "Encoding photos")))
    spacing = cloud.spacing[index] * np.sqrt(counts, dtype=np.float32)
    found, colours, xyz, far = zip(*drawn, strict=True)
    groups = group(np.concatenate(xyz), np.concatenate(far), encoder.device)
    sample = Sample(torch.cat(found)[None], torch.cat(colours)[None], groups)
    return PointFeatures(index.astype(np.int32), spacing, values), sample


def _read(maps: Tensor, at: np.ndarray, mode: str = "bilinear") -> Tensor:
    """(N, C) values of (1, C, H, W) maps, at (N, 2) shares of their width and height."""
    grid = torch.tensor(at * 2 - 1, dtype=torch.float32, device=maps.device)[None, None]
    return F.grid_sample(maps, grid, mode, "border", align_corners=False)[0, :, 0].T


def _drawn(
    source: Source, photo: Tensor, activations: Tensor, count: int, seed: int
) -> tuple[Tensor, Tensor, np.ndarray, np.ndarray]:
    """Random pixels' activations, colours and positions, and which of them are sky."""
    at, camera = np.random.default_rng(seed).random((count, 2)), source.camera
    columns, rows = (at * camera.size).astype(int).T
    depth = np.minimum(source.depth().depth[rows, columns], 2 * SKY_DEPTH)
    xyz = camera.rays()[rows, columns] * depth[:, None] + camera.position.astype(np.float32)
    return _read(activations, at, "nearest"), _read(photo, at, "nearest"), xyz, depth > SKY_DEPTH
