"""Smoothing that runs along even colour and stops at a photo's edges."""

import numpy as np

from stylecli.hardware.kernels import kernel

_EDGE = 0.035  # a colour step of this size weakens the link between two pixels by e


def spread(values: np.ndarray, colour: np.ndarray, reach: float) -> np.ndarray:
    """(H, W, C) float64 values, over about `reach` of the picture's long side."""
    turned = np.ascontiguousarray(colour.swapaxes(0, 1))
    for pixels in (reach * max(colour.shape), reach * max(colour.shape) / 2):
        for guide in (turned, np.ascontiguousarray(colour)):
            values = np.ascontiguousarray(values.swapaxes(0, 1))
            _spread(values, guide, pixels**2)
    return values


@kernel
def _spread(values: np.ndarray, colour: np.ndarray, strength: float) -> None:
    """Weighted least-squares smoothing of each row of (H, W, C) values: a tridiagonal solve."""
    height, width, channels = values.shape
    carried = np.empty(width)
    for y in range(height):
        before = 0.0
        for x in range(width):
            after = 0.0
            if x + 1 < width:
                step = 0.0
                for c in range(3):
                    step += abs(colour[y, x + 1, c] - colour[y, x, c])
                after = strength * (np.exp(-step / (3 * _EDGE)) + 1e-4)
            scale = 1 / (1 + after + (before * (1 - carried[x - 1]) if x else 0.0))
            carried[x] = after * scale
            for c in range(channels):
                values[y, x, c] = (values[y, x, c] + before * values[y, max(x - 1, 0), c]) * scale
            before = after
        for x in range(width - 2, -1, -1):
            for c in range(channels):
                values[y, x, c] += carried[x] * values[y, x + 1, c]
