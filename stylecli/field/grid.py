"""A multi-resolution hash grid (Müller et al. 2022), which holds a style's fine marks.

Its values add straight to the module's output. So fitting is linear, and needs no optimiser:
each vertex moves by the weighted mean of the errors around it.
"""

import numpy as np

from stylecli.hardware.kernels import f32, inlined, kernel
from stylecli.hardware.simd import add_lanes
from stylecli.render.rules import LANES

CELLS_PX = (12.0, 4.0, 1.5, 0.7)  # at the size at which the decoder paints
_FINEST_ROWS = (2**14, 2**22)
_FAR_CORNER = 1_000_003  # around 0, cells that mirror each other would share a hash


def blank_levels(points: int) -> list[np.ndarray]:
    """Tables of (rows, 4), from coarse to fine. The last lane is zero between calls."""
    finest = int(np.clip(2 ** np.ceil(np.log2(2.5 * points)), *_FINEST_ROWS))
    return [np.zeros((finest >> 2 * k, LANES), f32) for k in reversed(range(len(CELLS_PX)))]


def read(levels: list[np.ndarray], at_px: np.ndarray) -> np.ndarray:
    """The (N, 3) values at (N, 3) positions."""
    values = np.zeros((len(at_px), LANES), f32)
    for table, cell in zip(levels, CELLS_PX, strict=True):
        _add(table, at_px, f32(1 / cell), f32(1), values)
    return values[:, :3]


def fit(levels: list[np.ndarray], at_px: np.ndarray, errors: np.ndarray, rounds: int = 1) -> None:
    """Adds (N, 3) `errors` to the values there. Each level takes what the coarser ones leave.

    The finest levels may be left out.
    """
    left = np.ones((len(at_px), LANES), f32)
    left[:, :3] = errors
    for table, cell in zip(levels, CELLS_PX, strict=False):
        for _ in range(rounds):
            change = np.zeros_like(table)
            _spread(change, at_px, f32(1 / cell), left)
            _settle(change, table)
            _add(change, at_px, f32(1 / cell), f32(-1), left)


@inlined
def _corner(at: np.ndarray, k: int, scale: float, corner: int, rows: int) -> tuple[int, float]:
    """Where one corner of point k's cell starts in a flat table, and its trilinear weight."""
    hashed, weight = 0, f32(1)
    for axis, prime in enumerate((1, 2654435761, 805459861)):
        place, upper = at[k, axis] * scale, corner >> axis & 1
        low = np.floor(place)
        hashed ^= (int(low) + upper + _FAR_CORNER) * prime
        weight *= place - low if upper else f32(1) - (place - low)
    return (hashed & (rows - 1)) * LANES, weight


@kernel
def _add(table: np.ndarray, at: np.ndarray, scale: float, sign: float, values: np.ndarray) -> None:
    for k in range(len(at)):
        for corner in range(8):
            row, weight = _corner(at, k, scale, corner, len(table))
            add_lanes(values, k * LANES, sign * weight, table, row)


@kernel
def _spread(table: np.ndarray, at: np.ndarray, scale: float, values: np.ndarray) -> None:
    for k in range(len(at)):
        for corner in range(8):
            row, weight = _corner(at, k, scale, corner, len(table))
            add_lanes(table, row, weight, values, k * LANES)


@kernel
def _settle(sums: np.ndarray, table: np.ndarray) -> None:
    """Turns weighted sums into means, and adds those to the table."""
    for row in range(len(sums)):
        scale, sums[row, 3] = f32(1) / (sums[row, 3] + f32(0.02)), 0
        for c in range(3):
            sums[row, c] *= scale
            table[row, c] += sums[row, c]
