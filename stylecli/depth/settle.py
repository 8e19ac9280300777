"""Settling a ground plane where the photos' colours agree best.

Stereo often measures the ground along one line only, at the foot of a building, which leaves its
tilt open. The outlines of lawns, paths and shadows fix it.
"""

import numpy as np
from scipy.optimize import minimize

from stylecli.depth.check import index_transfer
from stylecli.depth.ground import ground_in_view
from stylecli.depth.maps import Estimate
from stylecli.hardware.kernels import kernel

_STEP_PX = 3
_ROWS = 128  # the most that are compared
_WORST = 0.6  # summed over the channels


class GroundMatch:
    """Compares pairs of photos through planes, over the near part of the `rough` one."""

    def __init__(self, rough: np.ndarray, pairs: list[tuple[Estimate, Estimate]]) -> None:
        self._rough = rough
        self._cameras = [ours.camera for ours, _ in pairs]
        self._views = [
            (
                ours.colour(),
                other.colour(),
                index_transfer(ours.camera, other.camera),
                ground_in_view(rough, ours.camera),
            )
            for ours, other in pairs
        ]

    def unlikeness(self, plane: np.ndarray) -> float:
        views = zip(self._views, self._cameras, strict=True)
        total, count = np.sum([_compared(*v, ground_in_view(plane, c)) for v, c in views], axis=0)
        return float(total / count) if count else _WORST

    def settled(self) -> np.ndarray:
        centre = np.mean([camera.position for camera in self._cameras], axis=0)
        height = self._rough[:3] @ centre + self._rough[3]

        def moved(by: np.ndarray) -> np.ndarray:
            """Tilted about the cameras, and lowered, in units that shift the ground alike."""
            normal = self._rough[:3] + height * np.array([by[0], 0, by[1]])
            normal /= np.linalg.norm(normal)
            return np.append(normal, height * np.exp(by[2]) - normal @ centre)

        simplex = 0.25 * np.eye(4, 3, -1)
        options = {"initial_simplex": simplex, "xatol": 0.01, "fatol": 1.0, "maxfev": 150}
        found = minimize(
            lambda by: self.unlikeness(moved(by)), simplex[0], method="Nelder-Mead", options=options
        )
        # A plane that stereo measured well is known more exactly than colours can tell.
        return moved(found.x) if found.fun < 0.9 * self.unlikeness(self._rough) else self._rough


@kernel
def _compared(
    ours: np.ndarray, other: np.ndarray, m: np.ndarray, region: np.ndarray, plane: np.ndarray
) -> tuple[float, int]:
    """The sum and count of colour differences through `plane`, where `region` is nearer than 1."""
    total, count = 0.0, 0
    for y in range(0, ours.shape[0], 1 + ours.shape[0] // _ROWS):
        for x in range(0, ours.shape[1], _STEP_PX):
            if region[0] * x + region[1] * y + region[2] < 1:
                continue
            q = max(plane[0] * x + plane[1] * y + plane[2], 0)
            ratio = max(m[2, 0] * x + m[2, 1] * y + m[2, 2] + m[2, 3] * q, 1e-3)
            u = (m[0, 0] * x + m[0, 1] * y + m[0, 2] + m[0, 3] * q) / ratio + 0.5
            v = (m[1, 0] * x + m[1, 1] * y + m[1, 2] + m[1, 3] * q) / ratio + 0.5
            if 0 <= u < other.shape[1] and 0 <= v < other.shape[0]:
                difference = 0.0
                for c in range(3):
                    difference += abs(ours[y, x, c] - other[int(v), int(u), c])
                total, count = total + min(difference, _WORST), count + 1
    return total, count
