"""Painting any view of one scene in one style, from the features on its points."""

import copy

import numpy as np
import torch
import torch.nn.functional as F

from stylecli.cloud.points import Cloud
from stylecli.devices import from_batch, to_batch
from stylecli.geometry.camera import Camera
from stylecli.pictures import with_area
from stylecli.render import make_splatter
from stylecli.render.holes import draw_whole
from stylecli.render.rules import packed
from stylecli.style.encoder import Encoder
from stylecli.style.features import PointFeatures, painted_view
from stylecli.style.model import CELL_PX, Brush, StyleModel
from stylecli.style.statistics import Style, rows, sampled

Paintings = list[tuple[np.ndarray, float]]  # (H, W, 3) uint8 pictures, each with its share

_PAINTING_PIXELS = 480 * 360
_STATISTICS_VIEWS = 12


def describe(paintings: Paintings, encoder: Encoder) -> Style:
    pictures = (with_area(painting, _PAINTING_PIXELS, min_side=64) for painting, _ in paintings)
    styles = [Style.of(to_batch(picture, encoder.device), encoder) for picture in pictures]
    return Style.mixed(styles, [share for _, share in paintings])


class Painter:
    """One transformation serves the whole cloud, so every view of a surface gets the same one.

    `in_style` chooses it.
    """

    _brush: Brush

    def __init__(
        self,
        cloud: Cloud,
        features: PointFeatures,
        cameras: list[Camera],
        model: StyleModel,
        encoder: Encoder,
        stroke_size: float,
    ) -> None:
        self._model, self._encoder, self._device = model, encoder, encoder.device
        self._stroke_size = stroke_size
        self._cloud, self._features = cloud, features
        self._show(np.ones(len(cloud), bool))
        self._colours = packed(cloud.rgb)
        self._values = packed(np.column_stack([features.values, self._colours[features.index, :3]]))
        # The scene's statistics are those of what the photos show. Counted by points, a surface
        # that many photos saw in slivers, or a hidden one, would outweigh the subject.
        spread = cameras[:: -(-len(cameras) // _STATISTICS_VIEWS)]
        samples = [sampled(rows(self._cells(painted_view(c))), 4096) for c in spread]
        self._seen = torch.cat(samples, dim=1)

    def in_style(self, paintings: Paintings) -> "Painter":
        other, style = copy.copy(self), describe(paintings, self._encoder)
        other._brush = self._model.brush(self._seen[..., :-3], self._seen[..., -3:], style)
        return other

    def _show(self, mask: np.ndarray) -> None:
        """A point with no spacing is not drawn, and all points keep their numbers."""
        cloud, index, device = self._cloud, self._features.index, self._device.type
        self.splatter = make_splatter(cloud.xyz, cloud.spacing * mask, device)
        self.anchors = make_splatter(cloud.xyz[index], self._features.spacing * mask[index], device)

    def only(self, mask: np.ndarray) -> "Painter":
        """Paints those points as if the others were not there, with the same transformation."""
        other = copy.copy(self)
        other._show(mask)
        return other

    def _cells(self, view: Camera) -> torch.Tensor:
        """(1, C + 3, H/4, W/4): the projected features, then colours."""
        cells = draw_whole(self.anchors, view.scaled(1 / CELL_PX), self._values)
        return to_batch(cells[..., : self._model.architecture.channels + 3], self._device)

    @torch.no_grad()
    def paint(self, camera: Camera) -> np.ndarray:
        """(H, W, 3) float32 at the camera's size."""
        view = painted_view(camera, self._stroke_size)
        colours = to_batch(draw_whole(self.splatter, view, self._colours)[..., :3], self._device)
        painted = self._model.paint(self._cells(view)[:, :-3], colours, self._brush)
        return from_batch(F.interpolate(painted, camera.size[::-1], mode="bicubic").clamp(0, 1))
