"""Random patches of a scene's views: what the decoder and the field each need to paint them."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from stylecli.cloud.points import Cloud
from stylecli.geometry.camera import Camera
from stylecli.metrics.warp import Warp
from stylecli.render.rules import EMPTY, packed
from stylecli.style.features import painted_view
from stylecli.style.painter import Painter

PATCH_PX = 176
_STEP_ASIDE = 0.05  # of the scene's depth, to the view that a patch must agree with


@dataclass(frozen=True, eq=False)
class Patch:
    camera: Camera
    features: Tensor
    colours: Tensor  # (1, 3, H, W)
    depth: np.ndarray
    # (H·W, 3): where each ray meets the scene. The render map is its opacity, and since that
    # blends the points of one surface only, one sample a ray is enough.
    xyz: np.ndarray

    @property
    def rays(self) -> np.ndarray:
        """The pixels that show a point."""
        return np.flatnonzero(self.depth < EMPTY)


class Patches:
    def __init__(self, cloud: Cloud, painter: Painter, cameras: list[Camera]) -> None:
        self._painter, self._xyz = painter, packed(cloud.xyz)
        self.views = [painted_view(camera) for camera in cameras]

    def of_view(self, number: int, random: np.random.Generator) -> Patch:
        view = self.views[number]
        side = min(PATCH_PX, *view.size)
        # Clipped, or the frame's edges would seldom be in a patch.
        left, top = (
            int(np.clip(random.integers(length) - side // 2, 0, length - side))
            for length in view.size
        )
        return self._seen_by(view.window(left, top, side))

    def beside(self, patch: Patch, random: np.random.Generator) -> tuple[Patch, Warp]:
        """The same surface from a step away, and the warp from there into `patch`."""
        camera, side = patch.camera, patch.camera.size[0]
        shift = np.column_stack([np.eye(3), random.normal(0, _STEP_ASIDE / 3**0.5, 3)])
        moved = camera.in_world(shift)
        pixels, _ = moved.project(camera.unproject(patch.depth)[::8, ::8].reshape(-1, 3))
        left, top = np.median(pixels, axis=0) - side / 2
        other = self._seen_by(moved.window(left, top, side))
        return other, Warp(camera, patch.depth, other.camera, other.depth)

    def _seen_by(self, camera: Camera) -> Patch:
        view = self._painter.splatter.map(camera)
        xyz = view.draw(self._xyz)[..., :3].reshape(-1, 3)
        return Patch(camera, *self._painter.inputs(camera, view), view.depth, xyz)
