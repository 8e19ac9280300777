"""Dropping the points that the photos speak against: floaters, halos and passers-by."""

import numpy as np

from stylecli.cloud.points import Cloud, Source
from stylecli.depth.maps import GUESSED, MEASURED
from stylecli.hardware.kernels import f32, kernel, lean_kernel
from stylecli.hardware.parallel import threaded
from stylecli.hardware.simd import add_lanes
from stylecli.render.fast import FastSplatter, add_rows
from stylecli.render.rules import EMPTY, packed
from stylecli.render.tents import Splats, pixel_under

_SEEN_THROUGH = 0.92  # a point at less than this share of a pixel's depth floats before it
_WORST_ERROR = 0.35
_HOLE_ERROR = 0.2  # what showing nothing costs
_MARGIN = 0.02
_AROUND = ((0, 0), (-1, -1), (1, -1), (-1, 1), (1, 1), (-2, 0), (2, 0), (0, -2), (0, 2))
_NEAR = 12.0  # spacings
_COMPANY = 5  # a point with fewer of those around it must be confirmed by a second photo


def prune(cloud: Cloud, sources: list[Source], stride: float) -> Cloud:
    """Two tests: photos measure a surface behind a point, or would look better without it."""
    splatter, colours = FastSplatter(cloud.xyz, cloud.spacing), packed(cloud.rgb)

    def judge(source: Source) -> tuple[np.ndarray, np.ndarray]:
        front = splatter.map(source.camera)
        back = front.behind()
        benefit = _benefit(source.colour(), front.draw(colours), back.draw(colours), back.depth)
        index, evidence = front.gather(benefit)
        found = source.depth()
        _vote(front.splats, found.depth, found.confidence, evidence)
        return index, evidence

    totals = np.zeros((len(cloud), 4), f32)
    for index, evidence in threaded(judge, sources, "Dropping floaters"):
        add_rows(totals, index, evidence)
    # Points are judged with their neighbours, so that surfaces go or stay whole, not in specks.
    pooled, company = _pooled(totals, cloud.xyz, cloud.spacing, cloud.photo, cloud.pixel, stride)
    benefit, confirmed, refuted, shown = pooled.T
    harmful = benefit < -_MARGIN * shown
    # Stereo sees through thin things, so a point that plainly helps outlasts a few doubts.
    helpful = (benefit > 2 * _MARGIN * shown) & (cloud.confidence != GUESSED)
    floating = refuted > np.where(helpful, 3, 0.5) * confirmed
    stray = (company < _COMPANY) & (totals[:, 1] - totals[:, 2] < 1.5)
    return cloud.only(cloud.sky | ~(harmful | floating | stray))


@kernel
def _pooled(
    values: np.ndarray,
    xyz: np.ndarray,
    spacing: np.ndarray,
    photo: np.ndarray,
    pixel: np.ndarray,
    stride: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Sums over each point's neighbours in its photo that lie near it in space, and their count."""
    pooled, company = np.zeros_like(values), np.zeros(len(values), np.uint8)
    cells = (pixel / stride + 0.5).astype(np.int32) + 2
    grid = np.full((cells[:, 1].max() + 3, cells[:, 0].max() + 3), -1, np.int32)
    start = 0
    while start < len(values):  # a photo's points come in runs
        end = start
        while end < len(values) and photo[end] == photo[start]:
            grid[cells[end, 1], cells[end, 0]] = end
            end += 1
        for k in range(start, end):
            reach = (f32(_NEAR) * spacing[k]) ** 2
            for dx, dy in _AROUND:
                other = grid[cells[k, 1] + dy, cells[k, 0] + dx]
                if other >= start:
                    apart = f32(0)
                    for c in range(3):
                        apart += (xyz[other, c] - xyz[k, c]) ** 2
                    if apart < reach:
                        add_lanes(pooled, 4 * k, f32(1), values, 4 * other)
                        company[k] += 1
        start = end
    return pooled, company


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


@lean_kernel
def _vote(splats: Splats, depth: np.ndarray, confidence: np.ndarray, votes: np.ndarray) -> None:
    """Column 1: the photo has its surface at the point. Column 2: it sees through the point."""
    height, width = depth.shape
    for k in range(len(splats.point)):
        y, x = pixel_under(splats, k, depth)
        if confidence[y, x] == GUESSED:
            continue
        z, weight = splats.depth[k], 1.0 if confidence[y, x] == MEASURED else 0.6
        if z >= _SEEN_THROUGH * depth[y, x]:
            votes[k, 1] = weight * (z * _SEEN_THROUGH < depth[y, x])
        elif 0 < x < width - 1 and 0 < y < height - 1:
            around = min(depth[y - 1, x], depth[y + 1, x], depth[y, x - 1], depth[y, x + 1])
            votes[k, 2] = weight * (z < _SEEN_THROUGH * around)
