"""Checking one photo's inverse depths against another's."""

import numpy as np

from stylecli.kernels import kernel

_AGREE_PX = 0.8
_AGREE_SHARE = 0.04  # of the depth; photos taken close together agree in pixels on anything


@kernel
def count_agreement(
    q: np.ndarray, other_q: np.ndarray, transfer: np.ndarray, parallax: float, counts: np.ndarray
) -> None:
    """Add 1 where the other photo has the same surface. `transfer` works on pixel indices."""
    height, width = other_q.shape
    m = transfer
    for y in range(q.shape[0]):
        for x in range(q.shape[1]):
            ratio = m[2, 0] * x + m[2, 1] * y + m[2, 2] + m[2, 3] * q[y, x]
            if ratio < 1e-3:
                continue
            u = (m[0, 0] * x + m[0, 1] * y + m[0, 2] + m[0, 3] * q[y, x]) / ratio + 0.5
            v = (m[1, 0] * x + m[1, 1] * y + m[1, 2] + m[1, 3] * q[y, x]) / ratio + 0.5
            if 0 <= u < width and 0 <= v < height:
                expected = q[y, x] / ratio
                gap = abs(other_q[int(v), int(u)] - expected)
                slack = 0.005 * expected
                if (gap - slack) * parallax < _AGREE_PX and gap < _AGREE_SHARE * (expected + 0.3):
                    counts[y, x] += 1
