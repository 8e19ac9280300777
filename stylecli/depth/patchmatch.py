"""PatchMatch stereo on the CPU, a whole row of pixels at a time so that it vectorises."""

from typing import Any

import numpy as np

from stylecli.depth.matching import (
    ANYWHERE,
    FLAT,
    GROUND,
    NEIGHBOURS,
    PROBE_PX,
    SLOPE,
    STEEPEST,
    STEP,
    TAPS,
    TILT,
    UNSEEN,
    Search,
    Sources,
    row_links,
    row_window,
    shift,
)
from stylecli.hardware.kernels import f32, inlined, kernel, lean_kernel
from stylecli.hardware.simd import (
    beside,
    load8,
    none,
    store,
    store_whole,
    take,
    take_quarters,
    where,
)

_OFFSETS, _STEPS = TAPS.astype(f32), np.arange(8, dtype=f32)


@inlined
def _correlated(
    window: np.ndarray, x: int, corners: np.ndarray, size: Any, centre: Any, shear: Any, room: Any
) -> tuple[Any, Any, Any]:
    """A source's weighted mean, square and product over windows placed and sheared there."""
    (u, v), (ux, uy, vx, vy), (width, height), pitch = centre, shear, size, window.shape[2]
    mean = load8(window, 2 * len(TAPS) * pitch + x)
    index, parts = room
    for t in range(len(TAPS)):
        dx, dy = _OFFSETS[t, 0], _OFFSETS[t, 1]
        su = min(max(u + ux * dx + uy * dy, 0), width - 1)
        sv = min(max(v + vx * dx + vy * dy, 0), height - 1)
        column, row = np.floor(su), np.floor(sv)
        store_whole(index, 8 * t, row * width + column)
        store(parts, 16 * t, su - column)
        store(parts, 16 * t + 8, sv - row)
    first = second = cross = beside(0, 0)
    for t in range(len(TAPS)):  # apart from the loop above, so that no load waits for its position
        a, b, c, d = take_quarters(corners, index, 8 * t)
        right, down = load8(parts, 16 * t), load8(parts, 16 * t + 8)
        top, bottom = a + (b - a) * right, c + (d - c) * right
        value = (top + (bottom - top) * down) * (1 / 65535) - mean
        weighted = load8(window, t * pitch + x) * value
        first, second = first + weighted, second + weighted * value
        cross = cross + load8(window, (len(TAPS) + t) * pitch + x) * value
    return first, second, cross


@lean_kernel
def _cost(
    y: int,
    planes: np.ndarray,
    window: np.ndarray,
    sources: Sources,
    agreement: float,
    costs: np.ndarray,
    room: Any,
) -> None:
    """The costs of a row's (3, W) planes, from the sources that like them best.

    The others may be occluded. `agreement` weighs the distance from the sources' own depths.
    Eight pixels go at once, so W must be a multiple of that.
    """
    corners, source_q, sizes, transfers, parallax = sources
    pitch = planes.shape[1]
    for first in range(0, pitch, 8):
        q, qx, qy = (
            load8(planes, first),
            load8(planes, pitch + first),
            load8(planes, 2 * pitch + first),
        )
        x, variance = load8(_STEPS, 0) + first, load8(window, (2 * len(TAPS) + 1) * pitch + first)
        best = second = third = beside(UNSEEN, UNSEEN)
        for s in range(len(sizes)):
            (a0, a1, a2, a3), (b0, b1, b2, b3), (c0, c1, c2, c3) = _rows(transfers[s])
            size = width, height = sizes[s, 0], sizes[s, 1]
            there = 1 / max(x * c0 + (c1 * f32(y) + c2) + q * c3, 1e-3)
            u = (x * a0 + (a1 * f32(y) + a2) + q * a3) * there
            v = (x * b0 + (b1 * f32(y) + b2) + q * b3) * there
            seen = (u >= 0) & (u <= width - 1) & (v >= 0) & (v <= height - 1)
            if none(seen):
                continue
            along, down = qx * c3 + c0, qy * c3 + c1
            ux, uy = (qx * a3 + a0 - u * along) * there, (qy * a3 + a1 - u * down) * there
            vx, vy = (qx * b3 + b0 - v * along) * there, (qy * b3 + b1 - v * down) * there
            column = np.floor(min(max(u + 0.5, 0), width - 1))
            row = np.floor(min(max(v + 0.5, 0), height - 1))
            store_whole(room[0], 8 * len(TAPS), row * width + column)
            mean, square, cross = _correlated(
                window, first, corners[s], size, (u, v), (ux, uy, vx, vy), room
            )
            spread = max(square - mean * mean, 0)
            likeness = (cross + FLAT) / np.sqrt((variance + FLAT) * (spread + FLAT))
            gap = abs(take(source_q[s], room[0], 8 * len(TAPS)) - q * there) * parallax[s]
            cost = 1 - likeness + min(abs(mean), 0.3) + min(gap * 0.4, 1) * agreement
            cost = where(seen & (ux * vy - uy * vx > 0.05) & (there < 100), cost, UNSEEN)
            third = min(third, max(second, cost))
            second = min(second, max(best, cost))
            best = min(best, cost)
        store(costs, first, best * 0.45 + second * 0.35 + third * 0.2)


@inlined
def _rows(m: np.ndarray) -> tuple[tuple[float, float, float, float], ...]:
    return (
        (m[0, 0], m[0, 1], m[0, 2], m[0, 3]),
        (m[1, 0], m[1, 1], m[1, 2], m[1, 3]),
        (m[2, 0], m[2, 1], m[2, 2], m[2, 3]),
    )


@kernel
def _roughness(
    y: int, row: np.ndarray, planes: np.ndarray, links: np.ndarray, parallax: float
) -> np.ndarray:
    """How far a row's (3, W) planes miss the four pixels two steps away that look like them."""
    height, width = planes.shape[1:]
    q, qx, qy = row[0], row[1], row[2]
    here, scale = planes[0, y], f32(parallax)
    total = np.zeros(width, f32)
    for side in range(2):
        other = min(max(y + 4 * side - 2, 0), height - 1)
        theirs, step, link = planes[0, other], f32(other - y), links[side]
        for x in range(width):
            total[x] += link[x] * min(abs(q[x] + qy[x] * step - theirs[x]) * scale, f32(1))
    link = links[2]
    for x in range(width - 2):
        total[x] += link[x] * min(abs(q[x] + f32(2) * qx[x] - here[x + 2]) * scale, f32(1))
    for x in range(width - 2):
        total[x + 2] += link[x] * min(abs(q[x + 2] - f32(2) * qx[x + 2] - here[x]) * scale, f32(1))
    return total


@kernel
def _borrow(planes: np.ndarray, y: int, dx: int, dy: int, row: np.ndarray) -> None:
    """The planes of the pixels (dx, dy) away, continued to row y."""
    height, width = planes.shape[1:]
    other = min(max(y + dy, 0), height - 1)
    for c in range(3):
        shift(planes[c, other], dx, row[c])
    q, qx, qy = row[0], row[1], row[2]
    for x in range(width):
        q[x] += qx[x] * f32(x - min(max(x + dx, 0), width - 1)) + qy[x] * f32(y - other)


@kernel
def _propose(
    move: int, planes: np.ndarray, y: int, search: Search, offset: int, step: float, row: np.ndarray
) -> None:
    """Change a row's planes, with the noise from `offset`. `step` is one pixel of parallax in q."""
    height, width = planes.shape[1:]
    q, qx, qy = row[0], row[1], row[2]
    a, b, c = search.noise[0, offset:], search.noise[1, offset:], search.noise[2, offset:]
    unit = f32(1 / search.focal)
    if move == SLOPE:  # the slope that the neighbours' depths have
        above, below = max(y - 3, 0), min(y + 3, height - 1)
        for x in range(width):
            qy[x] = (planes[0, below, x] - planes[0, above, x]) / f32(below - above)
        for x in range(width - 6):
            qx[x + 3] = (q[x + 6] - q[x]) * f32(1 / 6)
    elif move == TILT:
        for x in range(width):
            reach = max(q[x] * unit, abs(qx[x]) + abs(qy[x]))
            qx[x], qy[x] = qx[x] + reach * b[x], qy[x] + reach * c[x]
    elif move == GROUND:
        qx[:], qy[:] = search.ground[0], search.ground[1]
        for x in range(width):
            q[x] = qx[x] * f32(x) + qy[x] * f32(y) + search.ground[2]
    elif move == ANYWHERE:
        for x in range(width):
            q[x] = f32(search.nearest) * a[x] * a[x]
            qx[x], qy[x] = q[x] * b[x] * unit, q[x] * c[x] * unit
    else:
        reach = f32(step * (1.5 if move == STEP else 0.3))
        for x in range(width):
            q[x] += reach * a[x]


@kernel
def improve(
    planes: np.ndarray, colour: np.ndarray, grey: np.ndarray, sources: Sources, search: Search
) -> tuple[np.ndarray, np.ndarray]:
    """Improve (3, H, W) planes in place. Returns each pixel's cost, and how distinct its depth is.

    That is the rise in cost a little nearer and farther. There is none on a blank wall, nor on
    an edge that runs the way the camera moved.
    """
    height, width = grey.shape
    pitch = (width + 7) // 8 * 8
    window, row = np.zeros((3, len(TAPS), pitch), f32), np.zeros((3, pitch), f32)
    cost = np.empty(pitch, f32)
    room = np.empty(8 * len(TAPS) + 8, np.int32), np.empty(16 * len(TAPS), f32)
    costs, rises = np.empty((height, width), f32), np.empty((height, width), f32)
    q, qx, qy = row[0], row[1], row[2]
    typical, offset = float(sources.parallax.mean()), 0
    borrowed, moves = search.trials
    for number in range(search.passes):
        way = 1 - 2 * (number % 2)
        for count in range(height):
            y, side = (count if way > 0 else height - 1 - count), 1 - 2 * (count % 2)
            row_window(colour, grey, y, window)
            links = row_links(grey, y, search.smoothness)
            totals = np.full(width, f32(1e9))
            for trial in range(borrowed + moves):
                whose = NEIGHBOURS[trial if trial < borrowed else 0]
                _borrow(planes, y, way * side * whose[0], way * whose[1], row)
                if trial >= borrowed:
                    offset = (offset * 31 + 7919) % (search.noise.shape[1] - width)
                    _propose(trial - borrowed, planes, y, search, offset, 1 / typical, row)
                for x in range(width):
                    q[x] = min(max(q[x], f32(0)), f32(10 * search.nearest))
                    steepest = q[x] * f32(STEEPEST / search.focal)
                    qx[x] = min(max(qx[x], -steepest), steepest)
                    qy[x] = min(max(qy[x], -steepest), steepest)
                if number and not trial:  # a pixel's own plane costs what it did in the last pass
                    shift(costs[y], 0, cost)
                else:
                    _cost(y, row, window, sources, search.agreement, cost, room)
                total = _roughness(y, row, planes, links, typical)
                for x in range(width):
                    total[x] += cost[x]
                for c in range(3):
                    _keep_better(total, totals, row[c], planes[c, y])
                _keep_better(total, totals, cost, costs[y])
                for x in range(width):
                    totals[x] = min(totals[x], total[x])
            if number == search.passes - 1:
                rises[y] = 0
                for away, weight in ((0.0, -1.0), (-PROBE_PX, 0.5), (PROBE_PX, 0.5)):
                    _borrow(planes, y, 0, 0, row)
                    for x in range(width):
                        q[x] += f32(away / typical)
                    _cost(y, row, window, sources, 0.0, cost, room)
                    for x in range(width):
                        rises[y, x] += f32(weight) * cost[x]
    return costs, rises


@kernel
def _keep_better(score: np.ndarray, best: np.ndarray, new: np.ndarray, kept: np.ndarray) -> None:
    for x in range(len(kept)):
        kept[x] = new[x] if score[x] < best[x] else kept[x]
