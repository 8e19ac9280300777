"""Dense depth for every photo, from coarse to fine.

All photos go through each round together, so that a round can lean on what the neighbours found
in the last. That makes the maps agree, and reaches into surfaces with little texture.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from stylecli.depth import patchmatch
from stylecli.depth.check import confidence, index_transfer, parallax
from stylecli.depth.complete import complete, enlarge, fill_planes
from stylecli.depth.exposure import exposed
from stylecli.depth.ground import find_ground, ground_in_view, shared
from stylecli.depth.maps import AGREED, GUESSED, MEASURED, Estimate
from stylecli.depth.matching import NEAR_SEARCH, WIDE_SEARCH, Search, Sources, pack_corners
from stylecli.depth.neighbours import choose_neighbours
from stylecli.depth.settle import GroundMatch
from stylecli.geometry.camera import Camera
from stylecli.geometry.sparse import SparseScene
from stylecli.hardware import gpu
from stylecli.hardware.parallel import threaded
from stylecli.pictures import resized
from stylecli.shelf import Shelf


@dataclass(frozen=True)
class Round:
    scale: float  # of the finest size
    passes: int
    sources: int
    agreement: float  # weight of the neighbours' depths
    trials: tuple[int, int] = WIDE_SEARCH


ROUNDS = (
    Round(0.25, passes=4, sources=6, agreement=0.0),
    Round(0.25, passes=2, sources=6, agreement=0.15),
    Round(0.5, passes=2, sources=5, agreement=0.1),
    Round(0.5, passes=1, sources=5, agreement=0.2),
    Round(1.0, passes=2, sources=4, agreement=0.1, trials=NEAR_SEARCH),
)
_CHECKED_NEIGHBOURS = 8
_SMOOTHNESS = 0.04
_UNHALVED_PIXELS = 215_000  # stereo runs at half the photo's size, but not on fewer than this
_MATCHED = 0.6  # the highest cost
_DISTINCT = 0.08
_GROUND_SAMPLES = 600  # a photo
_GROUND_PAIRS = 40
_REMEMBERED = 48  # estimates in memory
_LUMA = np.array([0.3, 0.55, 0.15], np.float32)


class Stereo:
    """`picture` loads a photo. One with a `given` depth map is only checked and completed."""

    def __init__(
        self,
        scene: SparseScene,
        gains: np.ndarray,
        picture: Callable[[int], np.ndarray],
        given: Callable[[int], np.ndarray | None],
        shelf: Shelf,
        device: str,
    ) -> None:
        self._scene, self._gains, self._picture, self._given = scene, gains, picture, given
        self._numbers, self._shelf = range(len(scene.sightings)), shelf
        self._neighbours = choose_neighbours(scene, _CHECKED_NEIGHBOURS)
        self._grounds: list[np.ndarray | None] = [None for _ in self._numbers]
        self._last_step: str | None = None
        self._improve: Callable[..., tuple[np.ndarray, np.ndarray]] = patchmatch.improve
        if gpu.has_triton(device):
            from stylecli.depth.cuda import improver

            self._improve = improver(device)

    def write(self, files: list[Path]) -> None:
        """A DepthMap's arrays for each photo."""
        self._finest = self._shelf.step("halved", len(files), self._halved, "Depth: preparing")
        self._advance("seeded", self._seeded)
        for count, settings in enumerate(ROUNDS, 1):
            if settings.scale != (before := ROUNDS[max(count - 2, 0)].scale):
                self._find_grounds(f"ground-{count}", before)
                self._advance(f"enlarged-{count}", partial(self._enlarged, settings.scale))
            title = f"Depth: round {count} of {len(ROUNDS)}"
            self._advance(f"round-{count}", partial(self._improved, count), title)
        self._shelf.fill(files, self._finished, "Depth: completing")

    def _advance(
        self, name: str, work: Callable[[int], Estimate], title: str | None = None
    ) -> None:
        """Replaces every photo's estimate."""

        def arrays(number: int) -> dict[str, np.ndarray]:
            found = work(number)
            return {"picture": found.picture, "planes": found.planes, "match": found.match}

        read = self._shelf.step(name, len(self._numbers), arrays, title)
        self._estimate = lru_cache(_REMEMBERED)(lambda k: self._assembled(k, **read(k)))
        if self._last_step:
            self._shelf.drop(self._last_step)
        self._last_step = name

    def _camera(self, number: int, scale: float = 1.0) -> Camera:
        camera = self._scene.sightings[number].camera
        halved = camera.scaled(min(1.0, max(0.5, (_UNHALVED_PIXELS / camera.pixels) ** 0.5)))
        return halved.scaled(scale)

    def _halved(self, number: int) -> dict[str, np.ndarray]:
        return {"picture": resized(self._picture(number), self._camera(number).size)}

    def _assembled(
        self, number: int, picture: np.ndarray, planes: np.ndarray, match: np.ndarray
    ) -> Estimate:
        camera, gain = self._camera(number).resized(picture.shape[1::-1]), self._gains[number]
        return Estimate(camera, picture, gain, exposed(picture, gain) @ _LUMA, planes, match)

    def _blank(self, number: int, scale: float) -> Estimate:
        picture = resized(self._finest(number)["picture"], self._camera(number, scale).size)
        planes = np.zeros((3, *picture.shape[:2]), np.float32)
        return self._assembled(number, picture, planes, np.zeros(picture.shape[:2], "u1"))

    def _seeded(self, number: int) -> Estimate:
        """Planes through the sparse points."""
        blank = self._blank(number, ROUNDS[0].scale)
        pixels, depth = blank.camera.project(self._scene.xyz[self._scene.sightings[number].points])
        inside = blank.camera.contains(pixels, depth)
        x, y = pixels[inside].astype(int).T
        q, weight = np.ones(blank.grey.shape), np.full(blank.grey.shape, 1e-9)
        q[y, x], weight[y, x] = 1 / depth[inside], 1
        return replace(blank, planes=fill_planes(q, weight, blank.colour()))

    def _enlarged(self, scale: float, number: int) -> Estimate:
        small, blank = self._estimate(number), self._blank(number, scale)
        return replace(blank, planes=enlarge(small.planes, small.picture, blank.picture)[0])

    def _improved(self, count: int, number: int) -> Estimate:
        ours, settings = self._estimate(number), ROUNDS[count - 1]
        if (given := self._given(number)) is not None:
            return _from_depth(ours, given)
        others = [self._estimate(j) for j in self._neighbours[number][: settings.sources]]
        longest = max(other.grey.size for other in others)
        sources = np.zeros((len(others), longest), np.uint64)
        source_q = np.zeros((len(others), longest), np.float32)
        for row, other in enumerate(others):
            pack_corners(other.grey, sources[row])
            source_q[row, : other.grey.size] = other.planes[0].ravel()
        depths = self._scene.depths(number)
        noise = np.random.default_rng([number, count]).uniform(-1, 1, (3, 20_011))
        planes = ours.planes.copy()
        cost, rise = self._improve(
            planes,
            np.ascontiguousarray(np.moveaxis(ours.colour(), -1, 0)),
            ours.grey,
            Sources(
                sources,
                source_q,
                np.array([other.camera.size for other in others], np.int32),
                np.array([index_transfer(ours.camera, other.camera) for other in others]),
                np.array([parallax(ours.camera, other.camera) for other in others], np.float32),
            ),
            Search(
                noise=noise.astype(np.float32),
                ground=ground_in_view(self._grounds[number], ours.camera),
                nearest=2.5 / float(np.quantile(depths, 0.02)) if len(depths) else 5.0,
                focal=ours.camera.mean_focal_px,
                passes=settings.passes,
                trials=settings.trials,
                agreement=settings.agreement,
                smoothness=_SMOOTHNESS,
            ),
        )
        match = np.where(cost > _MATCHED, GUESSED, np.where(rise > _DISTINCT, MEASURED, AGREED))
        return replace(ours, planes=planes, match=match.astype(np.uint8))

    def _confidence(self, number: int) -> np.ndarray:
        others = [self._estimate(j) for j in self._neighbours[number]]
        return confidence(self._estimate(number), others)

    def _samples(self) -> list[np.ndarray]:
        """For each photo, (2, N, 3): some measured points, and its position beside each."""

        def measured(number: int) -> np.ndarray:
            camera, q = self._estimate(number).camera, self._estimate(number).planes[0]
            xyz = camera.unproject(1 / np.maximum(q, 0.1))
            xyz = xyz[(self._confidence(number) == MEASURED) & (q > 0.1)]
            xyz = xyz[np.random.default_rng(0).permutation(len(xyz))[:_GROUND_SAMPLES]]
            return np.array([xyz, np.broadcast_to(camera.position, xyz.shape)])

        return list(threaded(measured, self._numbers, None))

    def _find_grounds(self, name: str, scale: float) -> None:
        def arrays(_: int) -> dict[str, np.ndarray]:
            found = enumerate(self._found_grounds(scale))
            return {str(number): plane for number, plane in found if plane is not None}

        planes = self._shelf.step(name, 1, arrays, "Depth: finding the ground")(0)
        self._grounds = [planes.get(str(number)) for number in self._numbers]

    def _found_grounds(self, scale: float) -> list[np.ndarray | None]:
        """Each photo's own, from the photos around it: over a long walk the ground is no plane."""

        def pairs(numbers: Iterable[int]) -> list[tuple[Estimate, Estimate]]:
            every = [(i, j) for i in numbers for j in self._neighbours[i][:3]]
            few = every[:: -(-len(every) // _GROUND_PAIRS)]
            return [(self._estimate(i), self._estimate(j)) for i, j in few]

        def ground(number: int) -> np.ndarray | None:
            around = np.concatenate([samples[j] for j in (number, *self._neighbours[number])], 1)
            own = find_ground(around[0], around[1], overall)
            if own is None or overall is None or own is overall:
                return own
            match = GroundMatch(overall, pairs([number, *self._neighbours[number][:2]]))
            return min(overall, own, key=match.unlikeness)

        samples = self._samples()
        every = np.concatenate(samples, axis=1)
        overall = find_ground(*every[:, :: len(samples) // 20 + 1])
        if overall is not None:
            overall = GroundMatch(overall, pairs(self._numbers)).settled()
        cameras = [self._camera(number, scale) for number in self._numbers]
        return shared(list(threaded(ground, self._numbers, None)), cameras)

    def _finished(self, number: int) -> dict[str, np.ndarray]:
        estimate = self._estimate(number)
        ground = ground_in_view(self._grounds[number], estimate.camera)
        return vars(complete(estimate, self._confidence(number), ground, self._picture(number)))


def _from_depth(estimate: Estimate, depth: np.ndarray) -> Estimate:
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int)
        for new, old in zip(estimate.grey.shape, depth.shape, strict=True)
    )
    depth = depth[rows][:, columns]
    planes = np.zeros_like(estimate.planes)
    np.divide(1, depth, out=planes[0], where=depth > 0)
    return replace(
        estimate, planes=planes, match=np.where(depth > 0, MEASURED, GUESSED).astype("u1")
    )
