"""The splatter on the CPU, in numba. `rules` says what it computes, and `tents` draws it."""

from functools import cached_property

import numpy as np

from stylecli.geometry.camera import Camera
from stylecli.hardware.kernels import f32, i32, kernel, lean_kernel, u64
from stylecli.hardware.simd import add_lanes
from stylecli.render.rules import EMPTY, LANES, NEAREST, RADIUS, RADIUS_PX, thickness
from stylecli.render.tents import Splats, carry, lower_depth, normalise, pixel_under, scale_lanes

BLOCK = 256  # consecutive points lie close together, and are culled together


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
        room = np.empty((5, len(seen) * BLOCK + 1), f32)
        splats = Splats(room[0].view(i32), *room[1:])
        count = _project(self._blocks, seen, projection.astype(f32), radius, width, height, splats)
        return Splats(*(part[:count] for part in splats))

    def map(self, camera: Camera) -> "FastMap":
        return FastMap(self.project(camera), camera)


class FastMap:
    def __init__(self, splats: Splats, camera: Camera) -> None:
        self.splats, self._camera = splats, camera
        self._thickness, (width, height) = f32(thickness(camera)), camera.size
        self.depth = np.full((height + 1, width), f32(EMPTY))[:-1]  # `tents` reads past its end
        lower_depth(splats, self.depth)

    def draw(self, values: np.ndarray) -> np.ndarray:
        channels, rows = values.shape[1], self.splats.point
        last = self._drawn(rows, values, channels - LANES)
        self.__dict__["_scale"] = normalise(last, self.depth)
        if channels == LANES:
            return last
        picture = np.empty((*self.depth.shape, channels), f32)
        for lane in range(0, channels - LANES, LANES):
            scale_lanes(self._drawn(rows, values, lane), 0, self._scale, picture, lane)
        picture[..., -LANES:] = last
        return picture

    def gather(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, scaled = np.arange(len(self.splats.point), dtype=i32), self._blank()
        sums = np.zeros((len(rows), picture.shape[2]), f32)
        picture = np.ascontiguousarray(picture, f32)
        for lane in range(0, picture.shape[2], LANES):
            scale_lanes(picture, lane, self._scale, scaled, 0)
            carry(self.splats, rows, self.depth, self._thickness, sums, lane, scaled, False)
        return self.splats.point, sums

    def behind(self) -> "FastMap":
        """What would be seen if the nearest surface were gone."""
        kept = np.flatnonzero(_hidden(self.splats, self.depth, self._thickness))
        return FastMap(Splats(*(part[kept] for part in self.splats)), self._camera)

    @cached_property
    def _scale(self) -> np.ndarray:
        """(H, W): one over each pixel's total weight. Drawing anything finds it too."""
        ones = self._drawn(np.zeros_like(self.splats.point), np.ones((1, LANES), f32), 0)
        return normalise(ones, self.depth)

    def _blank(self) -> np.ndarray:
        height, width = self.depth.shape
        return np.zeros((height + 1, width, LANES), f32)[:-1]

    def _drawn(self, rows: np.ndarray, values: np.ndarray, lane: int) -> np.ndarray:
        picture = self._blank()
        carry(self.splats, rows, self.depth, self._thickness, values, lane, picture, True)
        return picture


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
    splats: Splats,
) -> int:
    """Fills the splats, and returns how many there are."""
    inside = np.empty(BLOCK, i32)
    a0, a1, a2, a3 = m[0, 0], m[0, 1], m[0, 2], m[0, 3]
    b0, b1, b2, b3 = m[1, 0], m[1, 1], m[1, 2], m[1, 3]
    c0, c1, c2, c3 = m[2, 0], m[2, 1], m[2, 2], m[2, 3]
    count = 0
    for block in seen:
        p, point = blocks[block], splats.point[count:]
        u, v, z, r = splats.x[count:], splats.y[count:], splats.depth[count:], splats.radius[count:]
        for k in range(BLOCK):
            z[k] = c0 * p[0, k] + c1 * p[1, k] + c2 * p[2, k] + c3
            scale = f32(1) / max(z[k], f32(NEAREST))
            u[k] = (a0 * p[0, k] + a1 * p[1, k] + a2 * p[2, k] + a3) * scale
            v[k] = (b0 * p[0, k] + b1 * p[1, k] + b2 * p[2, k] + b3) * scale
            r[k] = min(max(p[3, k] * radius * scale, f32(RADIUS_PX[0])), f32(RADIUS_PX[1]))
        kept = i32(0)
        for k in range(BLOCK):
            across = (u[k] > -r[k]) & (u[k] < f32(width - 1) + r[k])
            down = (v[k] > -r[k]) & (v[k] < f32(height - 1) + r[k])
            inside[k] = across & down & (z[k] > f32(NEAREST)) & (p[3, k] > 0)
            point[k], kept = block * BLOCK + k, i32(kept + inside[k])
        if 0 < kept < BLOCK:
            to = u64(0)
            for k in range(BLOCK):
                point[to], u[to], v[to], z[to], r[to] = point[k], u[k], v[k], z[k], r[k]
                to += u64(inside[k])
        count += kept
    return count


@kernel
def _hidden(splats: Splats, depth: np.ndarray, thick: float) -> np.ndarray:
    hidden = np.empty(len(splats.depth), np.bool_)
    for k in range(len(hidden)):
        hidden[k] = splats.depth[k] > thick * depth[pixel_under(splats, k, depth)]
    return hidden


@lean_kernel
def add_rows(target: np.ndarray, index: np.ndarray, rows: np.ndarray) -> None:
    """target[index] += rows, for what `gather` returns."""
    channels = target.shape[1]
    for k in range(len(index)):
        for lane in range(0, channels, LANES):
            add_lanes(target, index[k] * channels + lane, f32(1), rows, k * channels + lane)
