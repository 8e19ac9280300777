"""The splatter on the CPU, in numba. `rules` says what it computes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stylecli.geometry.camera import Camera
from stylecli.kernels import f32, inlined, kernel
from stylecli.render.lanes import add_lanes
from stylecli.render.rules import CORE, EMPTY, LANES, NEAREST, RADIUS, RADIUS_PX, thickness

BLOCK = 256  # consecutive points lie close together, and are culled together


@dataclass(frozen=True, eq=False)
class Splats:
    """The points that touch a camera's frame."""

    index: np.ndarray  # (M,) int32
    shape: np.ndarray  # (M, 4) float32: x, y (the first pixel's centre is 0, 0), depth, radius


class FastSplatter:
    def __init__(self, xyz: np.ndarray, spacing: np.ndarray) -> None:
        self._blocks, self._bounds = _blocked(xyz, spacing)

    def project(self, camera: Camera) -> Splats:
        projection = camera.projection
        projection[:2] -= projection[2] / 2
        width, height = camera.size
        reach = RADIUS_PX[1]
        x, y, z = projection
        sides = [x + reach * z, (width + reach) * z - x, y + reach * z, (height + reach) * z - y]
        frustum = np.array([*sides, z], f32)
        centres, halves = self._bounds
        nearest = centres @ frustum[:, :3].T + halves @ np.abs(frustum[:, :3]).T + frustum[:, 3]
        seen = np.flatnonzero((nearest > 0).all(1))
        radius = f32(RADIUS * camera.mean_focal_px)
        # numpy asks for huge pages and numba does not, which halves the time of this step.
        index = np.empty(len(seen) * BLOCK + 1, np.int32)
        shape = np.empty((len(index), 4), f32)
        m = projection.astype(f32)
        count = _project(self._blocks, seen, m, radius, width, height, index, shape)
        return Splats(index[:count], shape[:count])

    def map(self, camera: Camera) -> "FastMap":
        return FastMap(self.project(camera), camera)


class FastMap:
    def __init__(self, splats: Splats, camera: Camera) -> None:
        self.splats, self._camera = splats, camera
        self._thickness = f32(thickness(camera))
        self.depth = _nearest(splats.shape, *camera.size)

    def draw(self, values: np.ndarray) -> np.ndarray:
        picture = np.zeros((*self.depth.shape, values.shape[1]), f32)
        self._carry(self.splats.index, values, picture, True)
        self.__dict__["_scale"] = _normalise(picture, self.depth)
        return picture

    def gather(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = np.arange(len(self.splats.index), dtype=np.int32)
        sums = np.zeros((len(rows), picture.shape[2]), f32)
        self._carry(rows, sums, picture * self._scale[..., None], False)
        return self.splats.index, sums

    def behind(self) -> "FastMap":
        """What would be seen if the nearest surface were gone."""
        return self._only(_hidden(self.splats.shape, self.depth, self._thickness))

    def _only(self, mask: np.ndarray) -> "FastMap":
        kept = np.flatnonzero(mask)
        splats = Splats(self.splats.index[kept], self.splats.shape.take(kept, axis=0))
        return FastMap(splats, self._camera)

    @cached_property
    def _scale(self) -> np.ndarray:
        """(H, W): one over each pixel's total weight. Drawing anything finds it too."""
        picture = np.zeros((*self.depth.shape, LANES), f32)
        self._carry(np.zeros_like(self.splats.index), np.ones((1, LANES), f32), picture, True)
        return _normalise(picture, self.depth)

    def _carry(self, rows: np.ndarray, values: np.ndarray, picture: np.ndarray, draw: bool) -> None:
        _carry(self.splats.shape, rows, self.depth, self._thickness, values, picture, draw)


@kernel
def _blocked(xyz: np.ndarray, spacing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(blocks, 4, BLOCK) of x, y, z and spacing; and (2, blocks, 3) box centres and half sizes."""
    count = (len(xyz) + BLOCK - 1) // BLOCK
    blocks, bounds = np.zeros((count, 4, BLOCK), f32), np.empty((2, count, 3), f32)
    for block in range(count):
        start = block * BLOCK
        used = min(BLOCK, len(xyz) - start)
        for axis in range(3):
            low = high = xyz[start, axis]
            for k in range(used):
                value = blocks[block, axis, k] = xyz[start + k, axis]
                low, high = min(low, value), max(high, value)
            bounds[0, block, axis], bounds[1, block, axis] = (high + low) / 2, (high - low) / 2
        for k in range(used):
            blocks[block, 3, k] = spacing[start + k]
    return blocks, bounds


@kernel
def _project(
    blocks: np.ndarray,
    seen: np.ndarray,
    m: np.ndarray,
    radius: float,
    width: int,
    height: int,
    index: np.ndarray,
    shape: np.ndarray,
) -> int:
    """Fill `index` and `shape` as `Splats` has them. Returns how many rows."""
    u, v, z, r = (
        np.empty(BLOCK, f32),
        np.empty(BLOCK, f32),
        np.empty(BLOCK, f32),
        np.empty(BLOCK, f32),
    )
    inside = np.empty(BLOCK, np.uint32)
    a0, a1, a2, a3 = m[0, 0], m[0, 1], m[0, 2], m[0, 3]
    b0, b1, b2, b3 = m[1, 0], m[1, 1], m[1, 2], m[1, 3]
    c0, c1, c2, c3 = m[2, 0], m[2, 1], m[2, 2], m[2, 3]
    count = np.uint64(0)
    for block in seen:
        p = blocks[block]
        for k in range(BLOCK):
            z[k] = c0 * p[0, k] + c1 * p[1, k] + c2 * p[2, k] + c3
            scale = f32(1) / max(z[k], f32(NEAREST))
            u[k] = (a0 * p[0, k] + a1 * p[1, k] + a2 * p[2, k] + a3) * scale
            v[k] = (b0 * p[0, k] + b1 * p[1, k] + b2 * p[2, k] + b3) * scale
            r[k] = min(max(p[3, k] * radius * scale, f32(RADIUS_PX[0])), f32(RADIUS_PX[1]))
        for k in range(BLOCK):
            across = (u[k] > -r[k]) & (u[k] < f32(width - 1) + r[k])
            down = (v[k] > -r[k]) & (v[k] < f32(height - 1) + r[k])
            inside[k] = across & down & (z[k] > f32(NEAREST)) & (p[3, k] > 0)
        for k in range(BLOCK):
            index[count] = block * BLOCK + k
            shape[count, 0], shape[count, 1] = u[k], v[k]
            shape[count, 2], shape[count, 3] = z[k], r[k]
            count += np.uint64(inside[k])
    return int(count)


@inlined
def span(centre: float, reach: float, length: int) -> tuple[int, int]:
    """The range of pixels within `reach` of `centre`."""
    return max(int(np.ceil(centre - reach)), 0), min(int(np.floor(centre + reach)) + 1, length)


@inlined
def _is_small(u: float, v: float, r: float, width: int, height: int) -> bool:
    """Whether the tent is exactly a 2×2 block of pixels inside the frame."""
    return (r <= f32(1)) & (u >= 0) & (v >= 0) & (u < f32(width - 1)) & (v < f32(height - 1))


@kernel
def _nearest(shape: np.ndarray, width: int, height: int) -> np.ndarray:
    depth = np.full(height * width, f32(EMPTY))
    for k in range(len(shape)):
        u, v, z, r = shape[k, 0], shape[k, 1], shape[k, 2], shape[k, 3]
        if _is_small(u, v, r, width, height):
            # The core holds one or two pixels each way. Writing one twice beats a branch.
            left, right = int(u + f32(CORE)), int(u + f32(1 - CORE))
            top, bottom = int(v + f32(CORE)) * width, int(v + f32(1 - CORE)) * width
            for at in (top + left, top + right, bottom + left, bottom + right):
                depth[np.uint64(at)] = min(depth[np.uint64(at)], z)
            continue
        left, right = span(u, f32(CORE) * r, width)
        top, bottom = span(v, f32(CORE) * r, height)
        for y in range(top, bottom):
            at, end = y * width + left, y * width + right
            while at < end:
                depth[np.uint64(at)] = min(depth[np.uint64(at)], z)
                at += 1
    return depth.reshape(height, width)


@inlined
def _tent(pixel: int, centre: float, reach: float) -> float:
    return max(reach - abs(f32(pixel) - centre), f32(0))


@inlined
def _exchange(
    values: np.ndarray, row: int, picture: np.ndarray, at: int, weight: float, draw: bool
) -> None:
    if draw:
        add_lanes(picture, at, weight, values, row)
    else:
        add_lanes(values, row, weight, picture, at)


@kernel
def _carry(
    shape: np.ndarray,
    rows: np.ndarray,
    nearest: np.ndarray,
    thick: float,
    values: np.ndarray,
    picture: np.ndarray,
    draw: bool,
) -> None:
    """Add the splats' rows of values to the picture, or the picture to the rows."""
    height, width, channels = picture.shape
    depth, thin, zero = nearest.ravel(), f32(1) / thick, f32(0)
    for lane in range(0, channels, LANES):
        for k in range(len(shape)):
            u, v, z, r = shape[k, 0], shape[k, 1], shape[k, 2] * thin, shape[k, 3]
            row = rows[k] * channels + lane
            if _is_small(u, v, r, width, height):
                x, y = int(u), int(v)
                right, down, first = u - f32(x), v - f32(y), y * width + x
                left, up = f32(1) - right, f32(1) - down
                for at, weight in (
                    (first, left * up),
                    (first + 1, right * up),
                    (first + width, left * down),
                    (first + width + 1, right * down),
                ):
                    shown = weight if z <= depth[np.uint64(at)] else zero
                    _exchange(values, row, picture, at * channels + lane, shown, draw)
                continue
            scale = f32(1) / (r * r * r * r)  # each tent sums to 1, so finer points count more
            if r <= f32(1.5) and _is_small(u - f32(1), v - f32(1), f32(1), width - 2, height - 2):
                x, y = int(u - f32(0.5)), int(v - f32(0.5))  # a fixed 3×3 loop has no branches
                wide = _tent(x, u, r), _tent(x + 1, u, r), _tent(x + 2, u, r)
                for j in range(3):
                    tall, first = _tent(y + j, v, r) * scale, (y + j) * width + x
                    for i in range(3):
                        shown = tall * wide[i] if z <= depth[np.uint64(first + i)] else zero
                        _exchange(values, row, picture, (first + i) * channels + lane, shown, draw)
                continue
            x0, x1 = span(u, r, width)
            y0, y1 = span(v, r, height)
            for y in range(y0, y1):
                tall = _tent(y, v, r) * scale
                for x in range(x0, x1):
                    at = y * width + x
                    shown = tall * _tent(x, u, r) if z <= depth[np.uint64(at)] else zero
                    _exchange(values, row, picture, at * channels + lane, shown, draw)


@kernel
def _normalise(picture: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Divide by the last channel, in place. Returns the factors."""
    height, width, channels = picture.shape
    scale = np.empty((height, width), f32)
    for y in range(height):
        for x in range(width):
            total = max(picture[y, x, channels - 1], f32(1e-12))
            scale[y, x] = f32(1) / total if depth[y, x] < f32(EMPTY) else f32(0)
            for lane in range(0, channels, LANES):
                for c in range(LANES):
                    picture[y, x, np.uint64(lane + c)] *= scale[y, x]
    return scale


@inlined
def pixel_under(shape: np.ndarray, k: int, picture: np.ndarray) -> tuple[int, int]:
    """The row and column nearest to splat k's centre."""
    row, column = int(shape[k, 1] + f32(0.5)), int(shape[k, 0] + f32(0.5))
    return min(max(row, 0), picture.shape[0] - 1), min(max(column, 0), picture.shape[1] - 1)


@kernel
def _hidden(shape: np.ndarray, depth: np.ndarray, thick: float) -> np.ndarray:
    hidden = np.empty(len(shape), np.bool_)
    for k in range(len(shape)):
        hidden[k] = shape[k, 2] > thick * depth[pixel_under(shape, k, depth)]
    return hidden


@kernel
def add_rows(target: np.ndarray, index: np.ndarray, rows: np.ndarray) -> None:
    """target[index] += rows, for what `gather` returns."""
    channels = target.shape[1]
    for k in range(len(index)):
        for lane in range(0, channels, LANES):
            add_lanes(target, index[k] * channels + lane, f32(1), rows, k * channels + lane)
