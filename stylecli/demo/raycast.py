"""Photographing the village."""

from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from stylecli.demo.surfaces import COBBLES, albedo, sky
from stylecli.demo.village import Solids, village
from stylecli.files import whole_file
from stylecli.geometry.camera import Camera, looking
from stylecli.hardware.kernels import kernel
from stylecli.hardware.parallel import threaded
from stylecli.pictures import resized, to_bytes

_SUN = (-0.48, -0.64, -0.6)  # towards it
_FARTHEST = 400.0
_OVERSAMPLING = 1.5
_solids = cache(village)


def walk(count: int, size: tuple[int, int], arc_deg: float = 56) -> list[Camera]:
    """Cameras held by someone who walks an arc around the square."""
    random = np.random.default_rng(0)
    cameras = []
    for angle in np.radians(np.linspace(-arc_deg / 2, arc_deg / 2, count)):
        position = np.array([13 * np.sin(angle), -2.0, 3 - 15 * np.cos(angle)])
        position += random.normal(size=3) * [0.1, 0.15, 0.3]
        aim = np.array([0, -3.9, 4]) + random.normal(size=3) * 0.3
        cameras.append(Camera.centred(size, 0.74 * max(size), looking(aim - position), position))
    return cameras


def photograph(camera: Camera) -> np.ndarray:
    """(H, W, 3) uint8."""
    return resized(to_bytes(_cast(camera.scaled(_OVERSAMPLING))[0]), camera.size)


def true_depth(camera: Camera) -> np.ndarray:
    """(H, W) float32 metres along the camera's z, and infinite for the sky."""
    depth = _cast(camera)[1]
    return np.where(depth < _FARTHEST, depth, np.inf)


def write_photos(cameras: list[Camera], folder: Path) -> None:
    for number, picture in enumerate(threaded(photograph, cameras, "Photographing")):
        with whole_file(folder / f"village_{number:02}.jpg") as partial:
            Image.fromarray(picture).save(partial, quality=93)


def _cast(camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    return _picture(_solids(), camera.position, camera.rays().astype(float))


Vector = tuple[float, float, float]


@kernel
def _hit(solids: Solids, origin: Vector, ray: Vector) -> tuple[float, int, int]:
    """Along a unit ray: the distance, the solid (-1 for the ground) and its plane (or -1)."""
    balls, spans, planes = solids.balls, solids.spans, solids.planes
    nearest = min(-origin[1] / ray[1], 2 * _FARTHEST) if ray[1] > 1e-6 else 2 * _FARTHEST
    solid = face = -1
    for k in range(len(balls)):
        x, y, z = balls[k, 0] - origin[0], balls[k, 1] - origin[1], balls[k, 2] - origin[2]
        middle = x * ray[0] + y * ray[1] + z * ray[2]
        half = balls[k, 3] ** 2 - (x * x + y * y + z * z) + middle * middle
        if half <= 0:
            continue
        enter, leave, through = middle - np.sqrt(half), middle + np.sqrt(half), -1
        for p in range(spans[k, 0], spans[k, 1]):
            a, b, c, d = planes[p, 0], planes[p, 1], planes[p, 2], planes[p, 3]
            rate = a * ray[0] + b * ray[1] + c * ray[2] + 1e-12
            crossing = -(a * origin[0] + b * origin[1] + c * origin[2] + d) / rate
            if rate > 0:
                leave = min(leave, crossing)
            elif crossing > enter:
                enter, through = crossing, p
        if 1e-4 < enter < min(leave, nearest):
            nearest, solid, face = enter, k, through
    return nearest, solid, face


@kernel
def _shaded(solids: Solids, at: Vector, solid: int, face: int) -> Vector:
    if solid < 0:
        normal, colour = (0.0, -1.0, 0.0), albedo(COBBLES, (0.0, 0.0, 0.0), at[0], at[2])
    else:
        ball, tint = solids.balls[solid], solids.tints[solid]
        x, y, z = at[0] - ball[0], at[1] - ball[1], at[2] - ball[2]
        normal, u, v = (x / ball[3], y / ball[3], z / ball[3]), at[0] + 0.6 * at[2], -at[1]
        if face >= 0:
            normal = (solids.planes[face, 0], solids.planes[face, 1], solids.planes[face, 2])
            level = np.hypot(normal[0], normal[2])
            u, v = ((x * normal[2] - z * normal[0]) / level, v) if level > 0.1 else (x, z)
        colour = albedo(solids.materials[solid], (tint[0], tint[1], tint[2]), u, v)
    sun = max(normal[0] * _SUN[0] + normal[1] * _SUN[1] + normal[2] * _SUN[2], 0)
    if sun > 0 and _hit(solids, at, _SUN)[1] >= 0:
        sun = 0.0
    light = 0.6 - 0.1 * normal[1] + 0.55 * sun
    return colour[0] * (light + 0.1 * sun), colour[1] * light, colour[2] * (light + 0.1 - 0.2 * sun)


@kernel
def _picture(solids: Solids, eye: np.ndarray, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    height, width = rays.shape[:2]
    picture, depth = np.empty((height, width, 3), np.float32), np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            length = np.sqrt(rays[y, x, 0] ** 2 + rays[y, x, 1] ** 2 + rays[y, x, 2] ** 2)
            ray = (rays[y, x, 0] / length, rays[y, x, 1] / length, rays[y, x, 2] / length)
            far, solid, face = _hit(solids, (eye[0], eye[1], eye[2]), ray)
            if far < _FARTHEST:
                at = (eye[0] + far * ray[0], eye[1] + far * ray[1], eye[2] + far * ray[2])
                colour, haze = _shaded(solids, at, solid, face), far / _FARTHEST
            else:
                colour, haze = sky(ray[0], -ray[1], ray[2]), 0.0
            for c, air in enumerate((0.66, 0.76, 0.9)):
                picture[y, x, c] = colour[c] + haze * (air - colour[c])
            depth[y, x] = far / length if far < _FARTHEST else 2 * _FARTHEST
    return picture, depth
