"""Dropping the points that the photos speak against: floaters, halos and passers-by."""

import numpy as np

from stylecli.cloud.points import Cloud, Source
from stylecli.depth.maps import GUESSED, MEASURED
from stylecli.kernels import kernel
from stylecli.parallel import threaded
from stylecli.render.fast import FastSplatter, add_rows, pixel_under
from stylecli.render.rules import EMPTY, packed

f32 = np.float32
_SEEN_THROUGH = 0.92  # a point at less than this share of a pixel's depth floats before it
_WORST_ERROR = 0.35
_HOLE_ERROR = 0.2  # what showing nothing costs
_MARGIN = 0.02


def prune(cloud: Cloud, sources: list[Source]) -> Cloud:
    """Two tests: photos measure a surface behind a point, or would look better without it."""
    splatter, colours = FastSplatter(cloud.xyz, cloud.spacing), packed(cloud.rgb)

    def judge(source: Source) -> tuple[np.ndarray, np.ndarray]:
        front = splatter.map(source.camera)
        back = front.behind()
        benefit = _benefit(source.colour(), front.draw(colours), back.draw(colours), back.depth)
        index, evidence = front.gather(benefit)
        found = source.depth()
        _vote(front.splats.shape, found.depth, found.confidence, evidence)
        return index, evidence

    totals = np.zeros((len(cloud), 4), f32)
    for index, evidence in threaded(judge, sources, "Dropping floaters"):
        add_rows(totals, index, evidence)
    benefit, confirmed, refuted, shown = totals.T
    harmful = benefit < -_MARGIN * shown
    floating = (refuted > confirmed) & (benefit < 2 * _MARGIN * shown + 1e-6)
    return cloud.only(cloud.sky | ~(harmful | floating))


@kernel
def _benefit(
    photo: np.ndarray, front: np.ndarray, back: np.ndarray, back_depth: np.ndarray
) -> np.ndarray:
    """Packed: how much nearer to the photo the front surface is than the one behind it."""
    height, width = back_depth.shape
    result = np.zeros((height, width, 4), f32)
    for y in range(height):
        for x in range(width):
            ours = other = f32(0)
            for c in range(3):
                ours += abs(front[y, x, c] - photo[y, x, c])
                other += abs(back[y, x, c] - photo[y, x, c])
            other = other / 3 if back_depth[y, x] < EMPTY else f32(_HOLE_ERROR)
            result[y, x, 0] = min(other, _WORST_ERROR) - min(ours / 3, _WORST_ERROR)
            result[y, x, 3] = 1
    return result


@kernel
def _vote(shape: np.ndarray, depth: np.ndarray, confidence: np.ndarray, votes: np.ndarray) -> None:
    """Column 1: the photo has its surface at the point. Column 2: it sees through the point."""
    height, width = depth.shape
    for k in range(len(shape)):
        y, x = pixel_under(shape, k, depth)
        if confidence[y, x] == GUESSED:
            continue
        z, weight = shape[k, 2], 1.0 if confidence[y, x] == MEASURED else 0.6
        if z >= _SEEN_THROUGH * depth[y, x]:
            votes[k, 1] = weight * (z * _SEEN_THROUGH < depth[y, x])
        elif 0 < x < width - 1 and 0 < y < height - 1:
            around = min(depth[y - 1, x], depth[y + 1, x], depth[y, x - 1], depth[y, x + 1])
            votes[k, 2] = weight * (z < _SEEN_THROUGH * around)
