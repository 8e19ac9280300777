"""Telling a shaken or unfocused photo from those taken around it."""

import numpy as np

from stylecli.pictures import with_area

_PIXELS = 400 * 300
_AROUND = 4  # photos each way
_BLURRED = 0.2  # of their sharpness


def sharpness(picture: np.ndarray) -> float:
    """Fine detail over coarser detail, which the subject and the light hardly change.

    A shake blurs along one direction, so the worst of four counts.
    """
    grey = with_area(picture[..., 1], _PIXELS, min_side=32).astype(np.float32)

    def bend(down: int, across: int) -> float:
        before, after = (np.roll(grey, (k * down, k * across), (0, 1)) for k in (-1, 1))
        return float(np.square(before + after - 2 * grey)[4:-4, 4:-4].mean()) + 1e-3

    crosses = (((0, 1), (1, 0)), ((1, 1), (1, -1)))
    return min(
        min(bend(y, x) for y, x in cross) / max(bend(4 * y, 4 * x) for y, x in cross)
        for cross in crosses
    )


def blurred(values: list[float]) -> list[int]:
    """Which of the photos, by their sharpness in name order."""
    around = (values[max(k - _AROUND, 0) : k + _AROUND + 1] for k in range(len(values)))
    return [k for k, near in enumerate(around) if values[k] < _BLURRED * np.median(near)]
