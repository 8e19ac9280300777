"""PatchMatch on a CUDA GPU, in Triton. `patchmatch` is the twin that tests hold it to.

All pixels try their candidates at once. A good plane then travels one step in a sweep, not down a
whole column, so several sweeps stand for one pass.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl

from stylecli.depth import matching
from stylecli.depth.matching import NEIGHBOURS, TAPS, Search, Sources, row_links, row_window
from stylecli.hardware.devices import launching
from stylecli.hardware.kernels import f32, kernel

_BLOCK = 128
_SWEEPS = 4
_TAPS = tl.constexpr(len(TAPS))
_SLOPE, _STEP, _TILT, _GROUND, _ANYWHERE = map(
    tl.constexpr,
    (matching.SLOPE, matching.STEP, matching.TILT, matching.GROUND, matching.ANYWHERE),
)
_UNSEEN, _FLAT, _PROBE_PX, _STEEPEST = (
    tl.constexpr(float(value))
    for value in (matching.UNSEEN, matching.FLAT, matching.PROBE_PX, matching.STEEPEST)
)


def improver(device: str) -> Any:
    """Like `patchmatch.improve`. It keeps to this thread's GPU, whichever thread calls it."""
    return partial(_improve, torch.empty(0, device=device))


def _improve(
    anchor: torch.Tensor,
    planes: np.ndarray,
    colour: np.ndarray,
    grey: np.ndarray,
    sources: Sources,
    search: Search,
) -> tuple[np.ndarray, np.ndarray]:
    send, (height, width) = partial(torch.tensor, device=anchor.device), grey.shape
    lenses = [sources.transfers.reshape(-1, 12), sources.sizes, sources.parallax]
    given = (
        send(_windows(colour, grey, search.smoothness)),
        send(sources.corners.view(np.int64)),
        send(sources.q),
        send(np.column_stack(lenses).astype(f32)),
        send(np.vstack([TAPS, NEIGHBOURS])),
        send(search.noise),
        send(search.ground),
    )
    sizes = (width, height, *sources.q.shape, search.noise.shape[1])
    numbers = (search.nearest, search.focal, search.agreement, sources.parallax.mean())
    now = send(np.concatenate([planes, np.zeros((2, height, width), f32)]))
    following, count = now.clone(), _SWEEPS * search.passes
    with launching(anchor):
        for number in range(count):
            sweep[(triton.cdiv(grey.size, _BLOCK),)](
                now, following, *given, *sizes, *search.trials, number,
                *map(float, numbers), number == count - 1, _BLOCK, enable_fp_fusion=True,
            )  # fmt: skip
            now, following = following, now
    found = now.cpu().numpy()
    planes[:] = found[:3]
    return found[3], found[4]


@kernel
def _windows(colour: np.ndarray, grey: np.ndarray, smoothness: float) -> np.ndarray:
    """Each tap's weight, and its weighted deviation; the mean, the variance and the three links."""
    (height, width), taps = grey.shape, len(TAPS)
    result = np.empty((2 * taps + 5, height, width), f32)
    window = np.empty((3, taps, width), f32)
    for y in range(height):
        row_window(colour, grey, y, window)
        links, rows = row_links(grey, y, smoothness), window.reshape(-1, width)
        for k in range(len(result)):
            row = rows[k] if k < 2 * taps + 2 else links[k - 2 * taps - 2]
            for x in range(width):
                result[k, y, x] = row[x]
    return result


@triton.jit
def _within(value: tl.tensor, last: tl.tensor) -> tl.tensor:
    return tl.minimum(tl.maximum(value, 0), last)


@triton.jit
def _row(
    m: tl.tensor, x: tl.tensor, y: tl.tensor, q: tl.tensor, qx: tl.tensor, qy: tl.tensor
) -> tl.tensor:
    """One homogeneous coordinate in a source, and its slopes."""
    across, down, by_q = tl.load(m), tl.load(m + 1), tl.load(m + 3)
    return across * x + down * y + tl.load(m + 2) + by_q * q, across + by_q * qx, down + by_q * qy


@triton.jit
def _cost(
    x: tl.tensor,
    y: tl.tensor,
    q: tl.tensor,
    qx: tl.tensor,
    qy: tl.tensor,
    scene: tl.tensor,
    agreement: tl.tensor,
) -> tl.tensor:
    window, pixels, corners, source_q, lenses, offsets, sources, longest = scene
    mean = tl.load(window + 2 * _TAPS * pixels)
    variance = tl.load(window + (2 * _TAPS + 1) * pixels)
    best = tl.zeros_like(q) + _UNSEEN
    second, third = best, best
    for s in range(sources):
        lens = lenses + 15 * s
        width, height = tl.load(lens + 12), tl.load(lens + 13)
        w, wx, wy = _row(lens + 8, x, y, q, qx, qy)
        u, ux, uy = _row(lens, x, y, q, qx, qy)
        v, vx, vy = _row(lens + 4, x, y, q, qx, qy)
        there = 1 / tl.maximum(w, 1e-3)
        u, v = u * there, v * there
        ux, uy = (ux - u * wx) * there, (uy - u * wy) * there
        vx, vy = (vx - v * wx) * there, (vy - v * wy) * there
        first, square, cross = tl.zeros_like(q), tl.zeros_like(q), tl.zeros_like(q)
        for t in range(_TAPS):
            dx, dy = tl.load(offsets + 2 * t), tl.load(offsets + 2 * t + 1)
            su = _within(u + ux * dx + uy * dy, width - 1)
            sv = _within(v + vx * dx + vy * dy, height - 1)
            right, down = su - tl.floor(su), sv - tl.floor(sv)
            bits = tl.load(
                corners + s * longest + (tl.floor(sv) * width + tl.floor(su)).to(tl.int32)
            )
            a, b = (bits & 0xFFFF).to(tl.float32), (bits >> 16 & 0xFFFF).to(tl.float32)
            c, d = (bits >> 32 & 0xFFFF).to(tl.float32), (bits >> 48 & 0xFFFF).to(tl.float32)
            top, bottom = a + (b - a) * right, c + (d - c) * right
            value = (top + (bottom - top) * down) * (1 / 65535) - mean
            weighted = tl.load(window + t * pixels) * value
            first, square = first + weighted, square + weighted * value
            cross += tl.load(window + (_TAPS + t) * pixels) * value
        spread = tl.maximum(square - first * first, 0.0)
        likeness = (cross + _FLAT) * tl.rsqrt((variance + _FLAT) * (spread + _FLAT))
        under = tl.floor(_within(v + 0.5, height - 1)) * width + tl.floor(
            _within(u + 0.5, width - 1)
        )
        gap = tl.abs(tl.load(source_q + s * longest + under.to(tl.int32)) - q * there)
        cost = 1 - likeness + tl.minimum(tl.abs(first), 0.3)
        cost += agreement * tl.minimum(gap * tl.load(lens + 14) * 0.4, 1.0)
        seen = (u >= 0) & (u <= width - 1) & (v >= 0) & (v <= height - 1)
        cost = tl.where(seen & (ux * vy - uy * vx > 0.05) & (there < 100), cost, _UNSEEN)
        third = tl.minimum(third, tl.maximum(second, cost))
        second = tl.minimum(second, tl.maximum(best, cost))
        best = tl.minimum(best, cost)
    return 0.45 * best + 0.35 * second + 0.2 * third


@triton.jit
def _beside(
    at: tl.tensor, dx: tl.tensor, dy: tl.tensor, width: tl.tensor, height: tl.tensor
) -> tl.tensor:
    """The pixel so far away, within the frame, and how far it really is."""
    x, y = at % width, at // width
    across, down = _within(x + dx, width - 1) - x, _within(y + dy, height - 1) - y
    return at + down * width + across, across, down


@triton.jit
def _slope(
    planes: tl.tensor,
    at: tl.tensor,
    dx: tl.tensor,
    dy: tl.tensor,
    width: tl.tensor,
    height: tl.tensor,
) -> tl.tensor:
    ahead, right, down = _beside(at, dx, dy, width, height)
    behind, left, up = _beside(at, -dx, -dy, width, height)
    return (tl.load(planes + ahead) - tl.load(planes + behind)) / (right + down - left - up)


_VARYING = ["width", "height", "sources", "longest", "draws", "borrowed", "moves", "number"]


@triton.jit(do_not_specialize=_VARYING)
def sweep(
    planes: tl.tensor,
    result: tl.tensor,
    windows: tl.tensor,
    corners: tl.tensor,
    source_q: tl.tensor,
    lenses: tl.tensor,
    offsets: tl.tensor,
    noise: tl.tensor,
    ground: tl.tensor,
    width: tl.int32,
    height: tl.int32,
    sources: tl.int32,
    longest: tl.int32,
    draws: tl.int32,
    borrowed: tl.int32,
    moves: tl.int32,
    number: tl.int32,
    nearest: tl.float32,
    focal: tl.float32,
    agreement: tl.float32,
    parallax: tl.float32,
    last: tl.constexpr,
    block: tl.constexpr,
) -> None:
    """`result` gets each pixel's best plane and its cost, and at the `last` the rise around it."""
    pixels = width * height
    at = tl.minimum(tl.program_id(0) * block + tl.arange(0, block), pixels - 1)
    x, y, way = at % width, at // width, 1 - 2 * (number % 2)
    scene = (windows + at, pixels, corners, source_q, lenses, offsets, sources, longest)
    links = windows + (2 * _TAPS + 2) * pixels
    zero = tl.zeros((block,), tl.float32)
    best_q, best_qx, best_qy, best_cost, least = zero, zero, zero, zero, zero + 1e9
    for trial in range(borrowed + moves):
        move = trial - borrowed
        whose = offsets + 2 * (_TAPS + tl.where(move < 0, trial, 0))
        side = 1 - 2 * ((y + number // 2) % 2)
        other, dx, dy = _beside(at, side * tl.load(whose), way * tl.load(whose + 1), width, height)
        qx, qy = tl.load(planes + pixels + other), tl.load(planes + 2 * pixels + other)
        q = tl.load(planes + other) - qx * dx - qy * dy
        if move >= 0:
            q, qx, qy = best_q, best_qx, best_qy
            draw = noise + (at + 7919 * (16 * number + trial) + 101 * y) % draws
            a, b, c = tl.load(draw), tl.load(draw + draws), tl.load(draw + 2 * draws)
            if move == _SLOPE:
                qx = _slope(planes, at, 3, 0, width, height)
                qy = _slope(planes, at, 0, 3, width, height)
            elif move == _TILT:
                reach = tl.maximum(q / focal, tl.abs(qx) + tl.abs(qy))
                qx, qy = qx + reach * b, qy + reach * c
            elif move == _GROUND:
                qx, qy = zero + tl.load(ground), zero + tl.load(ground + 1)
                q = qx * x + qy * y + tl.load(ground + 2)
            elif move == _ANYWHERE:
                q = nearest * a * a
                qx, qy = q * b / focal, q * c / focal
            else:
                q += tl.where(move == _STEP, 1.5, 0.3) / parallax * a
        q = _within(q, 10 * nearest)
        steepest = q * _STEEPEST / focal
        qx, qy = tl.clamp(qx, -steepest, steepest), tl.clamp(qy, -steepest, steepest)
        cost = _cost(x, y, q, qx, qy, scene, agreement)
        total = cost
        for k in tl.static_range(4):  # up, down, left and right
            step = 4 * (k % 2) - 2
            near, across, down = _beside(at, step * (k // 2), step * (1 - k // 2), width, height)
            link = tl.load(links + min(k, 2) * pixels + tl.where(k == 2, near, at))
            missed = tl.abs(q + qx * across + qy * down - tl.load(planes + near))
            total += link * tl.minimum(missed * parallax, 1.0)
        better = total < least
        least, best_cost = tl.minimum(total, least), tl.where(better, cost, best_cost)
        best_q = tl.where(better, q, best_q)
        best_qx, best_qy = tl.where(better, qx, best_qx), tl.where(better, qy, best_qy)
    tl.store(result + at, best_q)
    tl.store(result + pixels + at, best_qx)
    tl.store(result + 2 * pixels + at, best_qy)
    tl.store(result + 3 * pixels + at, best_cost)
    if last:
        rise = zero
        for k in range(3):
            moved = best_q + (k - 1) * _PROBE_PX / parallax
            rise += tl.where(k == 1, -1.0, 0.5) * _cost(x, y, moved, best_qx, best_qy, scene, 0.0)
        tl.store(result + 4 * pixels + at, rise)
