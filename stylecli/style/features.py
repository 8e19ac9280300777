"""Back-projecting the photos' features onto the cloud (section 3.1 of the paper)."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F

from stylecli import progress
from stylecli.cloud.points import Cloud, Source
from stylecli.cloud.sky import skies
from stylecli.devices import to_batch
from stylecli.geometry.camera import Camera
from stylecli.style.encoder import Encoder
from stylecli.style.model import SIZE_STEP_PX, StyleModel

# The networks see every view at about this many pixels, so the marks they make are the same
# share of the frame at any working size.
PAINTED_PIXELS = 640 * 432
_ANCHOR_PX = 2.5  # between anchors at that size; a feature cell is 4


@dataclass(frozen=True, eq=False)
class PointFeatures:
    """Features change slowly from point to point, so one anchor point stands for a patch."""

    index: np.ndarray  # (A,) of the anchors in the cloud
    spacing: np.ndarray  # (A,) float32
    values: np.ndarray  # (A, C) float16: compressed relu3_1, then grain


def painted_view(camera: Camera, stroke_size: float = 1.0) -> Camera:
    """The camera at the size at which the networks see it. Fewer pixels make larger marks."""
    scale = min((PAINTED_PIXELS / camera.pixels) ** 0.5, 1.0) / stroke_size**0.5
    return camera.scaled(max(scale, 4 * SIZE_STEP_PX / min(camera.size)), SIZE_STEP_PX)


@torch.no_grad()
def back_project(
    cloud: Cloud, sources: list[Source], model: StyleModel, encoder: Encoder
) -> PointFeatures:
    sizes = np.array([source.camera.size for source in sources])
    views = [painted_view(source.camera) for source in sources]
    patch_px = np.round(_ANCHOR_PX * sizes[:, 0] / [view.size[0] for view in views]).clip(1)
    patch = (cloud.pixel // patch_px.astype(np.uint16)[cloud.photo, None]).astype(np.int64)
    keys = (2 * cloud.photo + cloud.sky).astype(np.int64) << 32 | patch[:, 1] << 16 | patch[:, 0]
    _, index, counts = np.unique(keys, return_index=True, return_counts=True)

    values = np.zeros((len(index), model.architecture.channels), np.float16)
    # The sky's features come from the sky alone, so that no roofline is printed on it.
    layer, pictures = 2 * cloud.photo[index] + cloud.sky[index], (sources, skies(sources))
    for which in progress.track(np.unique(layer).tolist(), "Encoding photos"):
        number, sky = divmod(which, 2)
        photo = to_batch(pictures[sky][number].colour(), encoder.device)
        photo = F.interpolate(photo, views[number].size[::-1], mode="bilinear", antialias=True)
        pixels = cloud.pixel[index[layer == which]]
        grid = torch.tensor((pixels + 0.5) / sizes[number] * 2 - 1, dtype=torch.float32)
        maps = model.features(photo, encoder, seed=which).cpu()
        found = F.grid_sample(maps, grid[None, None], padding_mode="border", align_corners=False)
        values[layer == which] = found[0, :, 0].T.numpy()
    spacing = cloud.spacing[index] * np.sqrt(counts, dtype=np.float32)
    return PointFeatures(index.astype(np.int32), spacing, values)
