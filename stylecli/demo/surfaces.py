"""The village's textures. Each is a function of position, so every view sees the same one."""

import numpy as np

from stylecli.hardware.kernels import kernel

COBBLES, HOUSE, STONE, TILES, WOOD, LEAVES, AWNING, HILL = range(8)
Colour = tuple[float, float, float]


@kernel
def _random(i: float, j: float) -> float:
    """In [0, 1), fixed for each cell of the plane."""
    bits = (int(np.floor(i)) * 374761393 + int(np.floor(j)) * 668265263) & 0xFFFFFFF
    bits = ((bits ^ (bits >> 13)) * 1274126177) & 0xFFFFFFF
    return ((bits ^ (bits >> 15)) & 0xFFFF) / 65536


@kernel
def noise(u: float, v: float, octaves: int) -> float:
    """Smooth, and between about -0.5 and 0.5."""
    total, weight = 0.0, 0.6
    for _ in range(octaves):
        a, b = u % 1, v % 1
        a, b = a * a * (3 - 2 * a), b * b * (3 - 2 * b)
        near = _random(u, v) * (1 - a) + _random(u + 1, v) * a
        far = _random(u, v + 1) * (1 - a) + _random(u + 1, v + 1) * a
        total += weight * (near * (1 - b) + far * b - 0.5)
        u, v, weight = 1.7 * u + 1.2 * v + 5.3, 1.7 * v - 1.2 * u, 0.6 * weight
    return total


@kernel
def _courses(u: float, v: float, joint: float) -> tuple[float, float]:
    """Uneven rows of unit blocks: the shade, dark in the joints, and each block's warmth."""
    u += 7 * _random(v, 3.0)
    u += 0.5 * noise(u, 9.7 * np.floor(v), 1)
    inset = min(u % 1, 1 - u % 1, v % 1, 1 - v % 1)
    return (0.78 + 0.4 * _random(u, v)) * (0.55 + 0.45 * min(inset / joint, 1)), _random(v, u) - 0.5


@kernel
def _facade(u: float, v: float, tint: Colour) -> Colour:
    """Plaster on a stone base, with shuttered windows and a door. `u` runs from the middle."""
    across, up = abs((u + 1) % 2 - 1), v % 2.8
    pane = _random((u + 1) / 2 + 40 * tint[2], v / 2.8)
    if abs(u) < 0.55 and v < 2.2:
        plank = 0.7 + 0.5 * _random(7 * u, 30 * tint[1])
        return 0.42 * plank, 0.24 * plank, 0.14 * plank
    if abs(u) < 2.9 and 1.1 < up < 2.3 and across < 0.72 and (abs(u) > 1 or v > 2.8):
        if across > 0.4:
            slat = 0.75 + 0.3 * (up * 9 % 1)
            return (0.1 + 0.2 * pane) * slat, 0.45 * slat, (0.85 - 0.55 * tint[0]) * slat
        if across < 0.03 or across > 0.34 or abs(up - 1.85) < 0.03 or abs(up - 1.7) > 0.54:
            return 0.92, 0.9, 0.84
        return 0.1 + 0.2 * pane, 0.15 + 0.2 * pane, 0.24 + 0.2 * pane
    if v < 0.8 or noise(0.7 * u + 30 * tint[1], 0.7 * v, 3) > 0.2:
        shade, warmth = _courses(2.2 * u, 4.5 * v, 0.1)
        return shade * (0.72 + 0.14 * warmth), shade * 0.6, shade * 0.5
    return tint


@kernel
def albedo(material: int, tint: Colour, u: float, v: float) -> Colour:
    """At `u` metres along a surface and `v` up it."""
    shade, warmth = 1.0, 0.0
    if material == COBBLES and np.hypot(u, v + 2) + 4 * noise(0.3 * u, 0.3 * v, 2) < 17:
        ring = np.hypot(u + 1, v + 1) * 2.4
        shade, warmth = _courses(np.arctan2(u + 1, v + 1) * np.ceil(ring) * 0.75, ring, 0.12)
        shade *= 1 + 0.5 * noise(0.4 * u, 0.4 * v, 2)
        tint = (0.66, 0.6, 0.53)
    elif material in (COBBLES, HILL):
        warmth = 2 * _random(0.08 * u + noise(0.1 * u, 0.1 * v, 1), 0.3 * v) - 0.6
        shade = 1 + 0.6 * noise(0.6 * u, 0.9 * v, 3)
        tint = (0.42, 0.54, 0.3)
    elif material == HOUSE:
        tint = _facade(u, v, tint)
    elif material == STONE:
        shade, warmth = _courses(1.6 * u, 2.8 * v, 0.09)
        if tint[0] > 0.8 and v > 6.6 and np.hypot(u, max(v - 7.7, 0)) < 0.45:
            shade *= 0.2  # the belfry
    elif material == TILES:
        shade, warmth = _courses(3.2 * u, 4.5 * v, 0.2)
    elif material == WOOD:
        shade = 0.8 + 0.4 * _random(6 * u, 1.0) + 0.5 * noise(25 * u, 2 * v, 2)
    elif material == LEAVES:
        shade, warmth = 1 + 1.9 * noise(5 * u, 5 * v, 3), 2 * noise(2 * v, 2 * u, 2)
    elif u * 2.5 % 1 < 0.5:
        tint = (0.95, 0.92, 0.85)
    shade *= 1 + 0.42 * noise(2.5 * u + 9 * tint[0], 2.5 * v, 4)
    return tint[0] * shade * (1 + 0.2 * warmth), tint[1] * shade, tint[2] * shade * (1 - warmth / 5)


@kernel
def sky(x: float, up: float, z: float) -> Colour:
    """In a unit direction."""
    haze = (1 - max(up, 0)) ** 4
    cloud = noise(1.3 * x / (abs(up) + 0.25), 1.3 * z / (abs(up) + 0.25), 4)
    white = 0.4 * haze + (1 - 0.4 * haze) * min(max(4 * cloud - 0.1, 0), 1)
    return 0.3 + 0.66 * white, 0.54 + 0.42 * white, 0.9 + 0.08 * white
