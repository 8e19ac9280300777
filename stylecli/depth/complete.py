"""Depth where stereo gave none, and depth at the photo's size. Both follow the photo's edges."""

import numpy as np
from scipy import ndimage

from stylecli.depth.maps import AGREED, GUESSED, MEASURED, DepthMap, Estimate
from stylecli.depth.sky import find_sky
from stylecli.depth.spread import spread
from stylecli.hardware.kernels import kernel

_FAR_Q = 0.04  # beyond 25 times the median depth, stereo cannot tell a surface from the sky
_TRUST = np.array([1e-12, 0.01, 1.0])  # by confidence
_DOUBTFUL = 0.25  # share by which an indistinct depth may differ from the surfaces around it
_AROUND_PX = 21
_ON_GROUND = 1.5  # a guess less than this much nearer than the ground is the ground


def complete(
    estimate: Estimate, confidence: np.ndarray, ground: np.ndarray, photo: np.ndarray
) -> DepthMap:
    """Depth at every pixel of the photo. `ground` is as `ground_in_view` gives it."""
    colour, q = estimate.colour(), estimate.planes[0]
    y, x = np.indices(q.shape, np.float32)
    ground_q = ground[0] * x + ground[1] * y + ground[2]
    confidence = np.where(q * _ON_GROUND < ground_q, GUESSED, confidence)  # a mirror image
    far = (confidence != GUESSED) & (q < _FAR_Q)
    sky = find_sky(colour, estimate.camera, (confidence == MEASURED) & ~far, far)
    # Far surfaces weigh more: what stereo misses beside a silhouette is the background.
    weight = _TRUST[np.where(sky, GUESSED, confidence)] / (q + q.mean() + 0.1) ** 2
    half = np.s_[::2, ::2]
    coarse = fill_planes(q[half], weight[half], np.ascontiguousarray(colour[half]))
    guess = enlarge(coarse, np.ascontiguousarray(estimate.picture[half]), estimate.picture)[0]

    # A gap in a well-measured surface is the foot of something that stands there, not ground.
    unsure = ndimage.uniform_filter((confidence == MEASURED).astype(np.float32), _AROUND_PX) < 0.4
    grounded = guess[0] < np.where(unsure, _ON_GROUND, 1) * ground_q
    guess[0, grounded], guess[1:, grounded] = ground_q[grounded], ground[:2, None]

    confidence[(confidence == AGREED) & (abs(q - guess[0]) > _DOUBTFUL * guess[0])] = GUESSED
    planes = np.where(confidence == GUESSED, guess, estimate.planes)
    planes[:, sky], confidence[sky] = 0, AGREED
    large, followed = enlarge(planes, estimate.picture, photo)
    with np.errstate(divide="ignore", over="ignore"):
        return DepthMap(1 / large[0], confidence.ravel()[followed])


def fill_planes(q: np.ndarray, weight: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """(3, H, W): at each pixel, the plane that best fits the known inverse depths around it.

    "Around" spreads along even colour and stops at edges. A plane, unlike a mean, carries a wall
    or the ground on to the border of the picture.
    """
    height, width = q.shape
    side = max(height, width)
    y, x = np.indices(q.shape) / side
    terms = [np.ones_like(x), x, y, x * x, x * y, y * y, q, q * x, q * y]
    moments = spread(np.stack(terms, axis=-1) * weight[..., None], colour, 1 / 12)
    _, mx, my, xx, xy, yy, mq, qx, qy = np.moveaxis(moments / (moments[..., :1] + 1e-300), -1, 0)
    ridge = 0.01**2
    xx, xy, yy = xx - mx * mx + ridge, xy - mx * my, yy - my * my + ridge
    qx, qy = qx - mq * mx, qy - mq * my
    determinant = xx * yy - xy * xy
    slope_x, slope_y = (qx * yy - qy * xy) / determinant, (qy * xx - qx * xy) / determinant
    fitted = np.clip(mq + slope_x * (x - mx) + slope_y * (y - my), mq / 2, mq * 4)
    return np.array([fitted, slope_x / side, slope_y / side], np.float32)


@kernel
def enlarge(
    planes: np.ndarray, colour: np.ndarray, large_colour: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Planes at the size of the large 8-bit picture, and which small pixel each one follows.

    A pixel joins the nearby small pixel that looks most like it, and averages only the planes
    that lie on that one's surface, so silhouettes stay sharp.
    """
    height, width = planes.shape[1:]
    large_height, large_width = large_colour.shape[:2]
    sx, sy = width / large_width, height / large_height
    result = np.empty((3, large_height, large_width), np.float32)
    followed = np.empty((large_height, large_width), np.int32)
    values, weights = np.empty(4, np.float32), np.empty(4, np.float32)
    for y in range(large_height):
        v = (y + 0.5) * sy - 0.5
        top = min(max(int(v), 0), height - 2)
        for x in range(large_width):
            u = (x + 0.5) * sx - 0.5
            left = min(max(int(u), 0), width - 2)
            best, least = 0, 1e9
            for k in range(4):
                j, i = top + k // 2, left + k % 2
                weights[k] = max(1 - abs(u - i), 0.01) * max(1 - abs(v - j), 0.01)
                values[k] = planes[0, j, i] + planes[1, j, i] * (u - i) + planes[2, j, i] * (v - j)
                unlike = -13 * weights[k]
                for c in range(3):
                    unlike += abs(np.int32(colour[j, i, c]) - np.int32(large_colour[y, x, c]))
                if unlike < least:
                    best, least = k, unlike
            total = weight = 0.0
            for k in range(4):
                if abs(values[k] - values[best]) <= 0.02 * abs(values[best]):
                    total += weights[k] * values[k]
                    weight += weights[k]
            j, i = top + best // 2, left + best % 2
            result[0, y, x] = max(total / weight, 0.0)
            result[1, y, x], result[2, y, x] = planes[1, j, i] * sx, planes[2, j, i] * sy
            followed[y, x] = j * width + i
    return result, followed
