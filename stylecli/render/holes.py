"""Filling the pixels that no point covers, and finishing a frame."""

import numpy as np

from stylecli.geometry.camera import Camera
from stylecli.hardware.kernels import f32, kernel
from stylecli.hardware.simd import add_lanes, load4, store
from stylecli.render.edges import soften_silhouettes, without_leaks
from stylecli.render.rules import EMPTY, FAR_CLAIM, LANES, Held, Projection, Projector


def draw_whole(splatter: Projector, camera: Camera, values: Held) -> Held:
    """The packed picture of packed values, with no holes."""
    return whole_picture(splatter.map(camera), values)


def whole_picture(view: Projection, values: Held) -> Held:
    picture = view.draw(values)
    if not isinstance(picture, np.ndarray):
        from stylecli.render.plain_holes import mended

        return mended(picture, view.nearest)  # type: ignore[attr-defined]
    depth = without_leaks(picture, view.depth)
    soften_silhouettes(fill_holes(picture, depth), depth)
    return picture


def open_depth(view: Projection) -> np.ndarray:
    """EMPTY wherever a frame has a hole to fill: also where sky shows through a surface."""
    return without_leaks(np.zeros((*view.depth.shape, LANES), f32), view.depth)


def whole_depth(view: Projection) -> np.ndarray:
    _fill(np.zeros((*view.depth.shape, LANES), f32), depth := open_depth(view), True)
    return depth


def fill_holes(picture: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """In place, through a pyramid that favours the far side of each hole.

    A hole is mostly background that something nearer hid from the photos. The pyramid is smooth
    in its input, so a hole's colour changes little from frame to frame.
    """
    _fill(picture, depth, False)
    return picture


def _fill(picture: np.ndarray, depth: np.ndarray, also_depth: bool) -> None:
    if max(depth.shape) > 1 and depth.max() >= EMPTY:
        small, small_depth = _pull(picture, depth)
        _fill(small, small_depth, True)
        _push(small, small_depth, picture, depth, also_depth)


@kernel
def _pull(picture: np.ndarray, depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    height, width, channels = picture.shape
    rows, columns = (height + 1) // 2, (width + 1) // 2
    small, small_depth = np.empty((rows, columns, channels), f32), np.empty((rows, columns), f32)
    z, weights = np.zeros((2, 2 * columns), f32), np.empty((4, columns), f32)
    for y in range(rows):
        lines = 2 * y, min(2 * y + 1, height - 1)
        for j in range(2):
            for x in range(width):
                z[j, x] = depth[lines[j], x] * f32(depth[lines[j], x] < f32(EMPTY))
            z[j, -1] = z[j, width - 1]
        for x in range(columns):
            a, b, c, d = z[0, 2 * x], z[0, 2 * x + 1], z[1, 2 * x], z[1, 2 * x + 1]
            squares, total = max(a * a + b * b + c * c + d * d, f32(1e-20)), a + b + c + d
            small_depth[y, x] = squares / total if total > 0 else f32(EMPTY)
            weights[0, x], weights[1, x] = a * a / squares, b * b / squares
            weights[2, x], weights[3, x] = c * c / squares, d * d / squares
        for lane in range(0, channels, LANES):
            upper, lower = lines[0] * width * channels + lane, lines[1] * width * channels + lane
            for x in range(columns):
                left, right = 2 * x * channels, min(2 * x + 1, width - 1) * channels
                mean = load4(picture, upper + left) * weights[0, x]
                mean = mean + load4(picture, upper + right) * weights[1, x]
                mean = mean + load4(picture, lower + left) * weights[2, x]
                mean = mean + load4(picture, lower + right) * weights[3, x]
                store(small, (y * columns + x) * channels + lane, mean)
    return small, small_depth


@kernel
def _push(
    small: np.ndarray,
    small_depth: np.ndarray,
    picture: np.ndarray,
    depth: np.ndarray,
    also_depth: bool,
) -> None:
    height, width, channels = picture.shape
    (rows, columns), flat = small_depth.shape, small_depth.ravel()
    cells, weights = np.empty(4, np.int64), np.empty(4, f32)
    for y in range(height):
        for x in range(width):
            if depth[y, x] < f32(EMPTY):
                continue
            total = far = f32(0)
            for k in range(4):
                j, i = k // 2, k % 2
                row = min(max(y // 2 + j * (2 * (y % 2) - 1), 0), rows - 1)
                cells[k] = row * columns + min(max(x // 2 + i * (2 * (x % 2) - 1), 0), columns - 1)
                z = flat[cells[k]]
                weights[k] = f32((0.75 - 0.5 * j) * (0.75 - 0.5 * i)) * min(z, f32(FAR_CLAIM))
                total, far = total + weights[k], far + weights[k] * z
            for k in range(4):
                at, first = (y * width + x) * channels, cells[k] * channels
                for lane in range(0, channels, LANES):
                    add_lanes(picture, at + lane, weights[k] / total, small, first + lane)
            if also_depth:
                depth[y, x] = far / total


def frame_bytes(picture: Held) -> np.ndarray:
    """A packed colour picture as (H, W, 3) uint8."""
    if isinstance(picture, np.ndarray):
        return _bytes(picture)
    return (picture[..., :3].clamp(0, 1) * 255 + 0.5).byte().contiguous().cpu().numpy()


@kernel
def _bytes(picture: np.ndarray) -> np.ndarray:
    frame = np.empty((picture.shape[0], picture.shape[1], 3), np.uint8)
    source, target = picture.ravel(), frame.ravel()
    for at in range(frame.shape[0] * frame.shape[1]):
        for c in range(3):
            target[3 * at + c] = min(
                max(source[4 * at + c] * f32(255) + f32(0.5), f32(0)), f32(255)
            )
    return frame
