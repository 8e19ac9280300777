"""The cloud, and the photos that it is made from."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from stylecli.depth.maps import DepthMap
from stylecli.geometry.camera import Camera


@dataclass(frozen=True, eq=False)
class Cloud:
    xyz: np.ndarray  # (N, 3) float32
    rgb: np.ndarray  # (N, 3) uint8
    spacing: np.ndarray  # (N,) float32: the distance to the next point on the surface
    photo: np.ndarray  # (N,) uint16: which of the photos that were not held out gave the point
    pixel: np.ndarray  # (N, 2) uint16: its column and row there
    confidence: np.ndarray  # (N,) uint8, as in depth maps
    sky: np.ndarray  # (N,) bool: on the far shell

    def __len__(self) -> int:
        return len(self.xyz)

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def fingerprint(self) -> str:
        hashed = hashlib.sha256()
        for values in (self.xyz, self.rgb, self.spacing):
            hashed.update(np.ascontiguousarray(values).data)
        return hashed.hexdigest()[:24]

    def only(self, mask: np.ndarray) -> "Cloud":
        kept = np.flatnonzero(mask)
        return Cloud(**{name: values.take(kept, axis=0) for name, values in self.arrays().items()})

    @staticmethod
    def joined(parts: Sequence["Cloud"]) -> "Cloud":
        names = parts[0].arrays()
        return Cloud(**{name: np.concatenate([getattr(p, name) for p in parts]) for name in names})


def nearest(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each wanted position, the index of a known one at most twice as far as the nearest."""
    from scipy.spatial import KDTree  # slow to import, and rendering does without it

    tree = KDTree(known, balanced_tree=False, compact_nodes=False)
    return tree.query(wanted, eps=1.0, workers=-1)[1]


@dataclass(frozen=True, eq=False)
class Source:
    """A photo whose pixels and depth are loaded when they are needed."""

    camera: Camera
    colour: Callable[[], np.ndarray]  # (H, W, 3) float32 at the common exposure
    depth: Callable[[], DepthMap]
