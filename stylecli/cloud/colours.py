"""Fitting the points' colours to all photos through the renderer, which removes seams."""

import numpy as np
from scipy import ndimage

from stylecli.cloud.points import Cloud, Source
from stylecli.hardware.kernels import f32, kernel
from stylecli.hardware.parallel import threaded
from stylecli.pictures import to_bytes
from stylecli.render.fast import FastSplatter, add_rows
from stylecli.render.rules import SKY_DEPTH, packed

# The error at which a pixel counts half, for each pass. The first is nearly a plain mean; later
# ones ignore what only a few photos show, such as a passer-by or a highlight.
_TOLERANCES = (1.0, 0.2, 0.2)
_BORDER = 0.08  # of the short side: a photo's say fades out, so that its edge leaves no seam


def fit_colours(cloud: Cloud, sources: list[Source]) -> np.ndarray:
    """(N, 3) uint8. Each pass moves a point by the mean error of the pixels that show it."""
    splatter, colours = FastSplatter(cloud.xyz, cloud.spacing), packed(cloud.rgb)
    has_sky = cloud.sky.any()
    for number, tolerance in enumerate(_TOLERANCES, 1):

        def errors(source: Source, tolerance: float = tolerance) -> tuple[np.ndarray, np.ndarray]:
            view = splatter.map(source.camera)
            found = _weighted_errors(source.colour(), view.draw(colours), tolerance)
            if has_sky:  # or the sky would take the colour of a wall that it shows through
                found[(view.depth > SKY_DEPTH) & ~_open_sky(source)] = 0
            return view.gather(found)

        totals = np.zeros_like(colours)
        title = f"Fitting colours: pass {number} of {len(_TOLERANCES)}"
        for index, sums in threaded(errors, sources, title):
            add_rows(totals, index, sums)
        for channel in range(3):
            colours[:, channel] += totals[:, channel] / (totals[:, 3] + f32(1e-3))
    return to_bytes(colours[:, :3])


def _open_sky(source: Source) -> np.ndarray:
    """Without its rim, where pixels are partly roof or branch."""
    return ndimage.minimum_filter(source.depth().depth > SKY_DEPTH, 5)


@kernel
def _weighted_errors(photo: np.ndarray, drawn: np.ndarray, tolerance: float) -> np.ndarray:
    height, width = photo.shape[:2]
    result = np.empty((height, width, 4), f32)
    fade, strictness = f32(1 / (_BORDER * min(height, width))), f32(1 / (3 * tolerance**2))
    for y in range(height):
        for x in range(width):
            squares = f32(0)
            for c in range(3):
                squares += (photo[y, x, c] - drawn[y, x, c]) ** 2
            inset = f32(min(x + 1, y + 1, width - x, height - y))
            weight = min(inset * fade, f32(1)) / (f32(1) + squares * strictness)
            for c in range(3):
                result[y, x, c] = weight * (photo[y, x, c] - drawn[y, x, c])
            result[y, x, 3] = weight
    return result
