"""The CPU kernels that lay splats on pixels.

Each takes a run of splats at a time. It first works out their pixels and weights in loops that
vectorise, which leaves little to do for a single splat. Pixels go in pairs, so the memory of a
picture must go on for one pixel past its end.
"""

from typing import Any, NamedTuple

import numpy as np

from stylecli.hardware.kernels import f32, i32, inlined, kernel, lean_kernel, u64
from stylecli.hardware.simd import beside, folded, load4, load8, store, where
from stylecli.render.rules import CORE, EMPTY, LANES, RADIUS_PX

_RUN = 256
_WIDEST = int(2 * RADIUS_PX[1])


class Splats(NamedTuple):
    """The points that touch a camera's frame. The first pixel's centre is (0, 0)."""

    point: np.ndarray  # (M,) int32; the others are float32
    x: np.ndarray
    y: np.ndarray
    depth: np.ndarray
    radius: np.ndarray


@inlined
def span(centre: float, reach: float, length: int) -> tuple[int, int]:
    """The range of pixels within `reach` of `centre`."""
    first, last = np.ceil(centre - reach), np.floor(centre + reach)
    return i32(max(first, f32(0))), i32(min(last + f32(1), f32(length)))


@inlined
def pixel_under(splats: Splats, k: int, picture: np.ndarray) -> tuple[int, int]:
    """The row and column nearest to splat k's centre."""
    row, column = int(splats.y[k] + f32(0.5)), int(splats.x[k] + f32(0.5))
    return min(max(row, 0), picture.shape[0] - 1), min(max(column, 0), picture.shape[1] - 1)


@kernel
def lower_depth(splats: Splats, nearest: np.ndarray) -> None:
    """To that of the nearest core at each pixel."""
    height, width = nearest.shape
    # Depths are positive, so their bits order them as integers, which compare faster.
    depth, bits = nearest.ravel().view(i32), splats.depth.view(i32)
    first, across, down = np.empty(_RUN, i32), np.empty(_RUN, i32), np.empty(_RUN, i32)
    for start in range(0, len(bits), _RUN):
        x, y, radius, z = splats.x[start:], splats.y[start:], splats.radius[start:], bits[start:]
        count = min(_RUN, len(z))
        for k in range(count):
            left, right = span(x[k], f32(CORE) * radius[k], width)
            top, bottom = span(y[k], f32(CORE) * radius[k], height)
            first[k], across[k], down[k] = top * width + left, right - left - 1, bottom - top - 1
        for k in range(count):
            at, right, below, here = first[k] + 0, across[k], down[k] * width, z[k]
            if u64(right | down[k]) < u64(2):  # writing a pixel twice beats a branch
                for to in (at, at + right, at + below, at + below + right):
                    depth[u64(to)] = min(depth[u64(to)], here)
                continue
            for line in range(down[k] + 1):
                to = at + line * width
                while to <= at + line * width + right:
                    depth[u64(to)] = min(depth[u64(to)], here)
                    to += 1


@kernel
def _profiles(
    centre: np.ndarray, radius: np.ndarray, length: int, spans: np.ndarray, weights: np.ndarray
) -> None:
    """Along one axis: each tent's first pixel and number of pixels, and its weight at each."""
    first, counts, widest = spans[0], spans[1], i32(0)
    for k in range(len(radius)):
        first[k] = span(centre[k], radius[k], length)[0]
        counts[k] = min(i32(np.ceil(radius[k] + radius[k])), i32(length - first[k]))
        widest = max(widest, counts[k])
    for step in range(widest + widest % 2):
        row = weights[step]
        for k in range(len(radius)):  # each tent sums to 1, so finer points count more
            away, r = f32(first[k]) + f32(step) - centre[k], radius[k]
            row[k] = max(r - abs(away), f32(0)) / (r * r) * f32(i32(step) < counts[k])


@kernel
def carry(
    splats: Splats,
    rows: np.ndarray,
    nearest: np.ndarray,
    thick: float,
    values: np.ndarray,
    lane: int,
    picture: np.ndarray,
    draw: bool,
) -> None:
    """Add LANES of the splats' rows of values to the picture, or the picture to those."""
    spans, weights = np.empty((2, 2, _RUN), i32), np.empty((2, _WIDEST, _RUN), f32)
    front, (height, width) = np.empty(_RUN, f32), nearest.shape
    for start in range(0, len(rows), _RUN):
        run = slice(start, start + _RUN)
        z, radius = splats.depth[run], splats.radius[run]
        _profiles(splats.x[run], radius, width, spans[0], weights[0])
        _profiles(splats.y[run], radius, height, spans[1], weights[1])
        for k in range(len(z)):
            front[k] = z[k] * (f32(1) / thick)
        tents, sides = (spans.ravel(), weights.ravel(), front, nearest.ravel()), (values, picture)
        if draw:  # compiled once for each, so that no pixel has to ask
            _carry_run(tents, rows[run], lane, sides, True)
        else:
            _carry_run(tents, rows[run], lane, sides, False)


@lean_kernel
def _carry_run(tents: Any, rows: np.ndarray, lane: int, sides: Any, draw: bool) -> None:
    spans, channels, width = tents[0], sides[0].shape[1], sides[1].shape[1]
    for k in range(len(rows)):
        columns, lines = spans[u64(_RUN + k)], spans[u64(3 * _RUN + k)]
        place = k, spans[u64(2 * _RUN + k)] * width + spans[k], rows[k] * channels + lane
        size = columns * 100 + lines  # the common ones are compiled without loops
        if size == 202:
            _carry_one(2, 2, place, tents, sides, draw)
        elif size == 303:
            _carry_one(3, 3, place, tents, sides, draw)
        elif size == 404:
            _carry_one(4, 4, place, tents, sides, draw)
        else:
            _carry_one(columns, lines, place, tents, sides, draw)


@inlined
def _carry_one(columns: int, lines: int, place: Any, tents: Any, sides: Any, draw: bool) -> None:
    (k, first, row), (_, weights, front, depth), (values, picture) = place, tents, sides
    value, z = load4(values, row), front[k]
    for pair in range((columns + 1) // 2):
        wide = beside(weights[u64(2 * pair * _RUN + k)], weights[u64((2 * pair + 1) * _RUN + k)])
        tinted, total = wide * beside(value, value), beside(0, 0)
        for line in range(lines):
            at = first + line * picture.shape[1] + 2 * pair
            nearest = beside(depth[u64(at)], depth[u64(at + 1)])
            tall = where(z <= nearest, weights[u64((_WIDEST + line) * _RUN + k)], 0)
            if draw:
                store(picture, at * LANES, load8(picture, at * LANES) + tall * tinted)
            else:
                total = total + tall * load8(picture, at * LANES)
        if not draw:
            value = value + folded(total * wide)
    if not draw:
        store(values, row, value)


@kernel
def normalise(picture: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Divide (H, W, LANES) by its last channel, in place. Returns the factors."""
    scale = np.empty(depth.shape, f32)
    for y in range(len(depth)):
        for x in range(depth.shape[1]):
            total = max(picture[y, x, LANES - 1], f32(1e-12))
            scale[y, x] = f32(depth[y, x] < f32(EMPTY)) / total
        scale_lanes(picture[y : y + 1], 0, scale[y : y + 1], picture[y : y + 1], 0)
    return scale


@lean_kernel
def scale_lanes(
    source: np.ndarray, lane: int, scale: np.ndarray, target: np.ndarray, to_lane: int
) -> None:
    """LANES channels of one picture, times (H, W) factors, into those of another."""
    for y in range(scale.shape[0]):
        for x in range(scale.shape[1]):
            at = y * scale.shape[1] + x
            pixel = load4(source, at * source.shape[2] + lane) * scale[y, x]
            store(target, at * target.shape[2] + to_lane, pixel)
