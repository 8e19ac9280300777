"""Keeping a path out of walls, and its frames within what the photos cover."""

from dataclasses import replace
from itertools import product

import numpy as np

from stylecli.geometry.camera import Camera
from stylecli.geometry.paths import CameraPath
from stylecli.hardware.parallel import threaded
from stylecli.render.holes import open_depth
from stylecli.render.rules import EMPTY, Projector

_WANTED = 0.99  # of the pixels. A full-size frame has a few more holes than the survey sees
_SURVEY = (16, 320 * 216)  # frames, and pixels of each
_ZOOMS = (1.0, 1.06, 1.12, 1.2, 1.3, 1.4)
_SHIFTS = (0.0, -0.5, 0.5, -1.0, 1.0)  # down, as a share of the room that zooming in leaves
_MOST_TRIMMED = 4  # survey frames, at both ends together
_SAMPLED_POINTS = 20_000
_STRAYS = 4  # sampled points that a camera may pass through


def holes(splatter: Projector, cameras: list[Camera]) -> np.ndarray:
    """(frames, H, W): the pixels that no point covers, or where sky shows through a surface."""
    return np.array(list(threaded(lambda c: open_depth(splatter.map(c)) >= EMPTY, cameras, None)))


def surveyed(cameras: list[Camera]) -> list[Camera]:
    """A few of them, small."""
    count, pixels = _SURVEY
    few = [cameras[k] for k in np.linspace(0, len(cameras) - 1, count).round().astype(int)]
    return [camera.scaled((pixels / camera.pixels) ** 0.5) for camera in few]


def framed(
    path: CameraPath, splatter: Projector, size: tuple[int, int]
) -> tuple[CameraPath, float]:
    """Level, then zoomed, tilted and trimmed as little as coverage needs. Also that coverage."""
    path = path.reframed()
    cameras = surveyed(path.frames(_SURVEY[0], size))
    found = holes(splatter, cameras)
    count, height, width = found.shape
    cuts = range(1 if path.closed else _MOST_TRIMMED + 1)
    trims = [(start, end) for start, end in product(cuts, cuts) if start + end <= _MOST_TRIMMED]
    choices = []
    for zoom, shift in product(_ZOOMS, _SHIFTS):
        room_x, room_y = (side * (1 - 1 / zoom) / 2 for side in (width, height))
        left, top = round(room_x), round(room_y * (1 + shift))
        shares = found[:, top : top + round(height / zoom), left : width - left].mean((1, 2))
        for start, end in trims:
            covered = 1 - shares[start : count - end].mean()
            # A percent of holes is as bad as a tenth of zoom, or two frames trimmed.
            cost = 10 * max(_WANTED - covered, 0) + np.log(zoom) + (start + end) / 20
            tilt = np.arctan(shift * room_y / cameras[0].mean_focal_px)
            choices.append((cost + abs(tilt) / 4, covered, zoom, tilt, start, end))
    _, covered, zoom, tilt, start, end = min(choices)
    return path.part(start / (count - 1), 1 - end / (count - 1)).reframed(zoom, tilt), covered


def out_of_walls(path: CameraPath, photos: np.ndarray, xyz: np.ndarray) -> CameraPath:
    """Drawn towards the (P, 3) photos' positions, until it keeps half of their distance."""
    points = xyz[:: -(-len(xyz) // _SAMPLED_POINTS)]

    def clearance(positions: np.ndarray) -> float:
        squares = (points**2).sum(1) - 2 * positions @ points.T + (positions**2).sum(1)[:, None]
        return float(np.partition(squares, _STRAYS, axis=1)[:, _STRAYS].min()) ** 0.5

    own, enough = path.poses[:, :3], clearance(photos[:: -(-len(photos) // 100)]) / 2
    squares = np.square(own[:, None] - photos).sum(2)
    weights = (squares + np.median(squares.min(1)) + 1e-6) ** -2.0
    near = weights @ photos / weights.sum(1, keepdims=True)
    tries = [own + share * (near - own) for share in (0, 0.35, 0.7, 1)]
    chosen = next((at for at in tries if clearance(at[::3]) >= enough), tries[-1])
    return replace(path, poses=np.column_stack([chosen, path.poses[:, 3:]]))
