"""Painting any view of one scene in one style, from the features on its points."""

import copy
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from stylecli.cloud.points import Cloud
from stylecli.geometry.camera import Camera
from stylecli.hardware.devices import from_batch, to_batch
from stylecli.pictures import with_area
from stylecli.render import held, make_splatter
from stylecli.render.holes import draw_whole, frame_bytes, whole_picture
from stylecli.render.rules import Projection, packed
from stylecli.style.encoder import Encoder
from stylecli.style.features import PointFeatures, painted_view
from stylecli.style.model import Brush, Scene, StyleModel
from stylecli.style.statistics import Style

Paintings = list[tuple[np.ndarray, float]]  # (H, W, 3) uint8 pictures, each with its share

_PAINTING_PIXELS = 480 * 360


def describe(paintings: Paintings, encoder: Encoder) -> Style:
    pictures = (with_area(painting, _PAINTING_PIXELS, min_side=64) for painting, _ in paintings)
    styles = [Style.of(to_batch(picture, encoder.device), encoder) for picture in pictures]
    return Style.mixed(styles, [share for _, share in paintings])


def _blurred(pictures: Tensor) -> Tensor:
    """With a deviation of one pixel."""
    x = F.pad(pictures, (2, 2, 2, 2), mode="replicate")
    for _ in range(4):
        x = x[..., 1:] + x[..., :-1]
        x = x[..., 1:, :] + x[..., :-1, :]
    return x / 256


class Painter:
    """One transformation serves the whole cloud, so every view of a surface gets the same one.

    `in_style` chooses it.
    """

    _brush: Brush

    def __init__(
        self,
        cloud: Cloud,
        features: PointFeatures,
        scene: Scene,
        model: StyleModel,
        encoder: Encoder,
        stroke_size: float,
        renderer: str | None = None,
    ) -> None:
        self.model, self.encoder, self._device = model, encoder, encoder.device
        self._stroke_size, self._renderer = stroke_size, renderer
        self._cloud, self._features, self._scene = cloud, features, scene
        self._show(np.ones(len(cloud), bool))
        self._colours = held(packed(cloud.rgb), self._device.type)
        self._values = held(packed(features.values), self._device.type)

    def in_style(self, paintings: Paintings) -> "Painter":
        return self.with_style(describe(paintings, self.encoder))

    def with_style(self, style: Style) -> "Painter":
        other = copy.copy(self)
        other._brush = self.model.brush(self._scene, style)
        return other

    def _show(self, mask: np.ndarray) -> None:
        """A point with no spacing is not drawn, and all points keep their numbers."""
        cloud, features, device = self._cloud, self._features, self._device.type
        self.splatter = make_splatter(cloud.xyz, cloud.spacing * mask, device)
        features = replace(features, spacing=features.spacing * mask[features.index])
        self.anchors = make_splatter(cloud.xyz[features.index], features.spacing, device)
        self._projector = features.projector(cloud, self.model.architecture, device, self._renderer)

    def only(self, mask: np.ndarray) -> "Painter":
        """Paints those points as if the others were not there, with the same transformation."""
        other = copy.copy(self)
        other._show(mask)
        return other

    def inputs(self, view: Camera, mapped: Projection) -> tuple[Tensor, Tensor]:
        """A view's features and colours, from the splatter's map of it."""
        shape, colours = self.model.architecture, whole_picture(mapped, self._colours)[..., :3]
        cells = draw_whole(self._projector, view.scaled(1 / shape.cell_px), self._values)
        return to_batch(cells[..., : shape.channels], self._device), to_batch(colours, self._device)

    def decode(self, features: Tensor, colours: Tensor) -> Tensor:
        return self.model.paint(features, colours, self._brush)

    def paint(self, camera: Camera, sharpening: float = 0.0) -> np.ndarray:
        """(H, W, 3) float32 at the camera's size."""
        return from_batch(self._painted(camera, sharpening))

    def frame(self, camera: Camera) -> np.ndarray:
        """The same as uint8."""
        return frame_bytes(self._painted(camera, 0)[0].permute(1, 2, 0))

    @torch.no_grad()
    def _painted(self, camera: Camera, sharpening: float) -> Tensor:
        view = painted_view(camera, self._stroke_size)
        painted = self.decode(*self.inputs(view, self.splatter.map(view))).contiguous()
        if sharpening:
            painted = painted.clamp(0, 1)
            painted = painted + sharpening * (painted - _blurred(painted))
        return F.interpolate(painted, camera.size[::-1], mode="bicubic").clamp(0, 1)
