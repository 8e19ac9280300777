"""Dense depth for every photo, from coarse to fine.

All photos go through each round together, so that a round can lean on what the neighbours found
in the last. That makes the maps agree, and reaches into surfaces with little texture.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from stylecli.depth import patchmatch
from stylecli.depth.check import count_agreement
from stylecli.depth.complete import enlarge, fill_planes
from stylecli.depth.exposure import exposed
from stylecli.depth.maps import AGREED, GUESSED, MEASURED, DepthMap
from stylecli.depth.neighbours import choose_neighbours
from stylecli.depth.sky import find_sky
from stylecli.geometry.camera import Camera
from stylecli.geometry.sparse import SparseScene
from stylecli.parallel import threaded
from stylecli.pictures import resized


@dataclass(frozen=True)
class Round:
    scale: float  # of the finest size
    passes: int
    sources: int
    agreement: float  # weight of the neighbours' depths


ROUNDS = (
    Round(0.25, passes=4, sources=6, agreement=0.0),
    Round(0.25, passes=2, sources=6, agreement=0.15),
    Round(0.5, passes=2, sources=5, agreement=0.1),
    Round(0.5, passes=2, sources=5, agreement=0.2),
    Round(1.0, passes=2, sources=4, agreement=0.1),
)
_CHECKED_NEIGHBOURS = 8
_SMOOTHNESS = 0.04
_UNHALVED_PX = 512  # stereo runs at half the photo's size, but not below this
_TEXTURED = 0.008**2  # a window's variance
_FAR_Q = 0.04  # beyond 25 times the median depth, stereo cannot tell a surface from the sky
_LUMA = np.array([0.3, 0.55, 0.15], np.float32)


@dataclass(frozen=True, eq=False)
class _State:
    """One photo at one size."""

    camera: Camera
    picture: np.ndarray  # 8-bit, as exposed
    planes: np.ndarray  # (3, H, W)
    matched: np.ndarray | None = None  # (H, W) 8-bit: 1 where it matches, 2 if also textured


class Stereo:
    def __init__(
        self, scene: SparseScene, gains: np.ndarray, picture: Callable[[int], np.ndarray]
    ) -> None:
        self._scene, self._gains, self._picture = scene, gains, picture
        self._neighbours = choose_neighbours(scene, _CHECKED_NEIGHBOURS)
        self._states: list[_State] = []

    def depth_maps(self, given: list[np.ndarray | None]) -> Iterator[DepthMap]:
        """One for each photo, in order. A photo with a `given` depth is only completed."""
        numbers = range(len(self._scene.sightings))
        finest = list(threaded(self._finest, numbers, "Depth: preparing"))
        self._states = [self._seeded(i, finest[i]) for i in numbers]
        for count, settings in enumerate(ROUNDS, 1):
            title = f"Depth: round {count} of {len(ROUNDS)}"
            self._states = [self._at_scale(i, finest[i], settings.scale, given[i]) for i in numbers]
            work = lambda i, s=settings: (
                self._states[i] if given[i] is not None else self._improved(i, s)
            )
            self._states = list(threaded(work, numbers, title))
        yield from threaded(self._finished, numbers, "Depth: completing")

    def _finest(self, number: int) -> np.ndarray:
        camera = self._scene.sightings[number].camera
        scale = min(1.0, max(0.5, _UNHALVED_PX / max(camera.size)))
        return resized(self._picture(number), camera.scaled(scale).size)

    def _colour(self, number: int, picture: np.ndarray) -> np.ndarray:
        return exposed(picture, self._gains[number])

    def _reduced(self, number: int, finest: np.ndarray, scale: float) -> tuple[Camera, np.ndarray]:
        camera = self._scene.sightings[number].camera
        camera = camera.resized((finest.shape[1], finest.shape[0])).scaled(scale)
        return camera, resized(finest, camera.size)

    def _seeded(self, number: int, finest: np.ndarray) -> _State:
        """Planes through the sparse points."""
        camera, picture = self._reduced(number, finest, ROUNDS[0].scale)
        pixels, depth = camera.project(self._scene.xyz[self._scene.sightings[number].points])
        inside = camera.contains(pixels, depth)
        x, y = pixels[inside].astype(int).T
        q, weight = np.ones(camera.size[::-1]), np.full(camera.size[::-1], 1e-9)
        q[y, x], weight[y, x] = 1 / depth[inside], 1
        return _State(camera, picture, fill_planes(q, weight, self._colour(number, picture)))

    def _at_scale(
        self, number: int, finest: np.ndarray, scale: float, given: np.ndarray | None
    ) -> _State:
        state = self._states[number]
        camera, picture = self._reduced(number, finest, scale)
        if given is not None:
            depth = nearest_resized(given, camera.size)
            planes = np.zeros((3, *depth.shape), np.float32)
            np.divide(1, depth, out=planes[0], where=depth > 0)
            return _State(camera, picture, planes, np.where(depth > 0, 2, 0).astype(np.uint8))
        if camera.size == state.camera.size:
            return state
        colours = self._colour(number, state.picture), self._colour(number, picture)
        return _State(camera, picture, enlarge(state.planes, *colours)[0])

    def _improved(self, number: int, settings: Round) -> _State:
        state = self._states[number]
        numbers = self._neighbours[number][: settings.sources]
        others = [self._states[j] for j in numbers]
        longest = max(other.planes[0].size for other in others)
        sources = np.zeros((len(others), longest), np.uint64)
        source_q = np.zeros((len(others), longest), np.float32)
        for row, (j, other) in enumerate(zip(numbers, others, strict=True)):
            grey = self._grey(j, other.picture)
            sources[row, : grey.size] = patchmatch.pack_corners(grey).ravel()
            source_q[row, : grey.size] = other.planes[0].ravel()
        depths = self._scene.depths(number)
        noise = np.random.default_rng([number, ROUNDS.index(settings)]).uniform(-1, 1, (3, 20_011))
        planes = state.planes.copy()
        cost, variance = patchmatch.improve(
            planes,
            self._colour(number, state.picture),
            self._grey(number, state.picture),
            sources,
            source_q,
            np.array([other.camera.size for other in others], np.int32),
            np.array([_index_transfer(state.camera, other.camera) for other in others]),
            np.array([_parallax(state.camera, other.camera) for other in others], np.float32),
            noise.astype(np.float32),
            2.5 / float(np.quantile(depths, 0.02)) if len(depths) else 5.0,
            state.camera.mean_focal_px,
            settings.passes,
            settings.agreement,
            _SMOOTHNESS,
        )
        matched = (cost < 0.6) * (1 + (variance > _TEXTURED))
        return replace(state, planes=planes, matched=matched.astype(np.uint8))

    def _grey(self, number: int, picture: np.ndarray) -> np.ndarray:
        return self._colour(number, picture) @ _LUMA

    def _confidence(self, number: int) -> np.ndarray:
        state = self._states[number]
        assert state.matched is not None
        counts = np.zeros(state.matched.shape, np.uint8)
        for other in (self._states[j] for j in self._neighbours[number]):
            transfer = _index_transfer(state.camera, other.camera)
            parallax = _parallax(state.camera, other.camera)
            count_agreement(state.planes[0], other.planes[0], transfer, parallax, counts)
        # Chance agreements come singly, so one vote counts only among many like it.
        voted = (state.matched > 0) & (counts > 0)
        density = ndimage.uniform_filter(voted.astype(np.float32), 7)
        kept = voted & (density > np.where(counts >= 2, 0.35, 0.7))
        return np.where(kept, np.where(state.matched == 2, MEASURED, AGREED), GUESSED).astype("u1")

    def _finished(self, number: int) -> DepthMap:
        state = self._states[number]
        colour = self._colour(number, state.picture)
        confidence, q = self._confidence(number), state.planes[0]
        far = (confidence != GUESSED) & (q < _FAR_Q)
        sky = find_sky(colour, state.camera, (confidence == MEASURED) & ~far, far)
        weight = np.array([1e-12, 0.1, 1.0])[np.where(sky, GUESSED, confidence)]
        planes = np.where(confidence == GUESSED, fill_planes(q, weight, colour), state.planes)
        planes[:, sky], confidence[sky] = 0, AGREED
        large, followed = enlarge(planes, colour, self._colour(number, self._picture(number)))
        with np.errstate(divide="ignore", over="ignore"):
            return DepthMap(1 / large[0], confidence.ravel()[followed])


def nearest_resized(values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int)
        for new, old in zip(size[::-1], values.shape, strict=False)
    )
    return values[rows][:, columns]


def _index_transfer(camera: Camera, other: Camera) -> np.ndarray:
    """`Camera.transfer_to` for positions whose first pixel is at (0, 0)."""
    transfer = camera.transfer_to(other)
    transfer[:, 2] += (transfer[:, 0] + transfer[:, 1]) / 2
    transfer[:2] -= transfer[2] / 2
    return transfer.astype(np.float32)


def _parallax(camera: Camera, other: Camera) -> float:
    """Pixels that a point typically moves between the photos, for a unit of inverse depth."""
    x, y, z = camera.rotation @ (other.position - camera.position)
    return other.mean_focal_px * max(float(np.linalg.norm([x, y, 0.4 * z])), 1e-3)
