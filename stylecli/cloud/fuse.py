"""Adding to the cloud the pixels of each photo that it does not hold yet.

So the cloud grows with the surface seen, not with the number of photos.
"""

import numpy as np
from scipy import ndimage

from stylecli.cloud.points import Cloud, Source
from stylecli.depth.maps import GUESSED, DepthMap
from stylecli.geometry.camera import Camera
from stylecli.geometry.slant import obliquity
from stylecli.hardware.kernels import f32, inlined, lean_kernel, u64
from stylecli.hardware.parallel import threaded
from stylecli.render.fast import FastSplatter
from stylecli.render.rules import EMPTY, SKY_DEPTH
from stylecli.render.tents import Splats, pixel_under, span

_SAME_SURFACE = np.array([0.12, 0.04, 0.025], f32)  # share of the depth, by confidence
_FINER = 1.7  # a photo this much closer to a surface replaces its points
_WELL_BEHIND = 1.5
_MAX_STRETCH = 1.6  # of a point's spacing, on a surface that slants away from its photo
_TILE_PX = 16
_FEW_PARTS = 16
_SHELL = 2 * SKY_DEPTH  # the sky's distance, in units of the scene's depth or the cameras' extent


def shell_radius(cameras: list[Camera]) -> float:
    return _SHELL * max(1.0, *(float(np.linalg.norm(camera.position)) for camera in cameras))


def fuse(
    cloud: Cloud | None,
    sources: list[Source],
    order: list[int],
    stride: float,
    title: str,
    guesses: bool = False,
) -> Cloud:
    """`stride` is the photos' pixels between points. Without `guesses`, only confirmed depth."""
    radius = shell_radius([source.camera for source in sources])
    if cloud is not None:
        given, whole = FastSplatter(cloud.xyz, cloud.spacing), np.ones(len(cloud), bool)
    parts: list[Cloud] = []
    splatters: list[FastSplatter] = []
    alive: list[np.ndarray] = []

    def prepared(number: int) -> _Grid:
        """The given cloud stays whole, so any thread can compare a photo with it."""
        grid = _Grid(sources[number], number, stride, radius)
        if cloud is not None:
            grid.cover(given.project(grid.camera), cloud, whole)
        return grid

    for grid in threaded(prepared, order, title):
        seen = [splatter.project(grid.camera) for splatter in splatters]
        for splats, part, living in zip(seen, parts, alive, strict=True):
            grid.cover(splats, part, living)
        sure, bare = grid.confidence != GUESSED, grid.finest >= EMPTY
        new = np.where(sure, grid.finest > _FINER * grid.stretch, guesses & ~grid.blocked & bare)
        new &= ~grid.rim
        if not guesses and (replaced := new & ~bare).any():
            for living, splats in zip(alive, seen, strict=True):
                _retire(splats, grid.depth, replaced, living)
        parts.append(grid.points(new))
        splatters.append(FastSplatter(parts[-1].xyz, parts[-1].spacing))
        alive.append(np.ones(len(parts[-1]), bool))
        # Parts of like size are joined, or each photo would have to visit one for every other.
        while len(parts) > _FEW_PARTS and 2 * len(parts[-1]) >= len(parts[-2]):
            parts[-2:], alive[-2:] = [Cloud.joined(parts[-2:])], [np.concatenate(alive[-2:])]
            splatters[-2:] = [FastSplatter(parts[-1].xyz, parts[-1].spacing)]
    added = Cloud.joined(parts).only(np.concatenate(alive))
    return added if cloud is None else Cloud.joined([cloud, added])


class _Grid:
    """One photo's candidate points."""

    def __init__(self, source: Source, number: int, stride: float, radius: float) -> None:
        self._number = number
        self.camera = source.camera.scaled(1 / stride)
        self._columns, self._rows = (
            ((np.arange(new) + 0.5) * old / new).astype(np.uint16)
            for new, old in zip(self.camera.size, source.camera.size, strict=True)
        )
        found, self._colour = source.depth(), source.colour()
        if stride != 1:
            at = np.ix_(self._rows, self._columns)
            found = DepthMap(found.depth[at], found.confidence[at])
        self._rays = self.camera.rays()
        shell = f32(radius) / np.sqrt(np.einsum("yxc,yxc->yx", self._rays, self._rays))
        self._sky = found.depth >= shell
        self.depth, self.confidence = np.minimum(found.depth, shell), found.confidence
        self.rim = np.zeros_like(self._sky)  # of the sky: pixels that are partly roof or branch
        if self._sky.any():
            self.rim = self._sky & ~ndimage.minimum_filter(self._sky, 5)
        self.stretch = np.sqrt(obliquity(self.depth, self.camera.mean_focal_px, _MAX_STRETCH**2))
        self.finest = np.full(self.depth.shape, f32(EMPTY))
        self.blocked = np.zeros(self.depth.shape, bool)

    def cover(self, splats: Splats, part: Cloud, alive: np.ndarray) -> None:
        focal, found = f32(self.camera.mean_focal_px), (self.depth, self.confidence)
        _cover(splats, part.spacing, alive, focal, *found, self.finest, self.blocked)

    def points(self, mask: np.ndarray) -> Cloud:
        """In tiles, so that consecutive points lie together."""
        y, x = np.nonzero(mask)
        order = np.argsort((y // _TILE_PX) * mask.shape[1] + x // _TILE_PX, kind="stable")
        y, x = y[order], x[order]
        rows, columns, at = self._rows[y], self._columns[x], y * mask.shape[1] + x
        depth, rays = self.depth.take(at), self._rays.reshape(-1, 3).take(at, axis=0)
        in_photo = rows.astype(int) * self._colour.shape[1] + columns
        return Cloud(
            xyz=rays * depth[:, None] + self.camera.position.astype(f32),
            rgb=(self._colour.reshape(-1, 3).take(in_photo, axis=0) * 255 + 0.5).astype(np.uint8),
            spacing=depth * self.stretch.take(at) / f32(self.camera.mean_focal_px),
            photo=np.full(len(x), self._number, np.uint16),
            pixel=np.column_stack([columns, rows]),
            confidence=self.confidence.take(at),
            sky=self._sky.take(at),
        )


@inlined
def _on_surface(z: float, depth: float, share: float) -> bool:
    """Depth is known less well with distance."""
    return abs(z - depth) < depth * min(share * max(f32(1), f32(0.7) * depth), f32(0.3))


@lean_kernel
def _cover(
    splats: Splats,
    spacing: np.ndarray,
    alive: np.ndarray,
    focal: float,
    depth: np.ndarray,
    confidence: np.ndarray,
    finest: np.ndarray,
    blocked: np.ndarray,
) -> None:
    """Note the finest spacing, in pixels, of the points on each pixel's surface.

    `blocked` marks pixels that show some other point, unless it lies well behind.
    """
    height, width = depth.shape
    for k in range(len(splats.point)):
        if not alive[splats.point[k]]:
            continue
        z = splats.depth[k]
        size = spacing[splats.point[k]] * focal / z
        left, right = span(splats.x[k], splats.radius[k], width)
        top, bottom = span(splats.y[k], splats.radius[k], height)
        for y in range(u64(top), u64(bottom)):
            for x in range(u64(left), u64(right)):
                if _on_surface(z, depth[y, x], _SAME_SURFACE[confidence[y, x]]):
                    finest[y, x] = min(finest[y, x], size)
                elif z < f32(_WELL_BEHIND) * depth[y, x]:
                    blocked[y, x] = True


@lean_kernel
def _retire(splats: Splats, depth: np.ndarray, replaced: np.ndarray, alive: np.ndarray) -> None:
    """Drop the coarse points that finer ones replace all over."""
    height, width = depth.shape
    for k in range(len(splats.point)):
        at = pixel_under(splats, k, depth)
        if replaced[at] and _on_surface(splats.depth[k], depth[at], _SAME_SURFACE[2]):
            left, right = span(splats.x[k], splats.radius[k], width)
            top, bottom = span(splats.y[k], splats.radius[k], height)
            whole = left > 0 and top > 0 and right < width and bottom < height
            for y in range(top, bottom):
                for x in range(left, right):
                    whole &= replaced[y, x]
            alive[splats.point[k]] &= not whole
