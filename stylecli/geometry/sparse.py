"""Posed photos and the sparse points that tie them together."""

from dataclasses import dataclass

import numpy as np

from stylecli.geometry.camera import Camera

_SIGHTED = ("points", "pixels", "colours")


@dataclass(frozen=True, eq=False)
class Sighting:
    """One photo's camera, and where it sees which sparse points."""

    camera: Camera
    points: np.ndarray  # (M,) indices into the points
    pixels: np.ndarray  # (M, 2)
    colours: np.ndarray  # (M, 3) in [0, 1], of the photo around those pixels


@dataclass(frozen=True, eq=False)
class SparseScene:
    xyz: np.ndarray  # (N, 3)
    sightings: list[Sighting]

    def arrays(self) -> dict[str, np.ndarray]:
        """All but the cameras."""
        ends = np.cumsum([len(s.points) for s in self.sightings])[:-1]
        joined = {k: np.concatenate([getattr(s, k) for s in self.sightings]) for k in _SIGHTED}
        return {"xyz": self.xyz, "ends": ends, **joined}

    @staticmethod
    def of(arrays: dict[str, np.ndarray], cameras: list[Camera]) -> "SparseScene":
        parts = (np.split(arrays[name], arrays["ends"]) for name in _SIGHTED)
        return SparseScene(arrays["xyz"], [Sighting(*s) for s in zip(cameras, *parts, strict=True)])

    def depths(self, number: int) -> np.ndarray:
        sighting = self.sightings[number]
        return sighting.camera.project(self.xyz[sighting.points])[1]

    def only(self, numbers: list[int]) -> "SparseScene":
        """Those photos, with only the points that at least two of them see."""
        kept = [self.sightings[number] for number in numbers]
        seen = np.bincount(np.concatenate([s.points for s in kept]), minlength=len(self.xyz)) >= 2
        masks = [seen[s.points] for s in kept]
        return SparseScene(
            self.xyz,
            [
                Sighting(s.camera, s.points[mask], s.pixels[mask], s.colours[mask])
                for s, mask in zip(kept, masks, strict=True)
            ],
        )
