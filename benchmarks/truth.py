"""A workspace against surveyed cameras, and against a depth sensor."""

import json
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

from stylecli.geometry.camera import Camera
from stylecli.geometry.frame import align
from stylecli.stages.stored import read_views
from stylecli.workspace import Workspace


def pose_errors(cameras: dict[str, Camera], survey: Path) -> tuple[float, float]:
    """Medians after one similarity on the centres: degrees, and percent of the cameras' extent."""
    surveyed = json.loads(survey.read_bytes())["cameras"]
    truth = [surveyed[f"{name}.jpg"] for name in cameras]
    centres = np.array([entry["center"] for entry in truth])
    moved = align(np.array([camera.position for camera in cameras.values()]), centres)
    ours = [camera.in_world(moved) for camera in cameras.values()]
    turns = [c.rotation @ t["R_world_from_camera"] for c, t in zip(ours, truth, strict=True)]
    away = np.linalg.norm([camera.position for camera in ours] - centres, axis=1)
    extent = np.linalg.norm(centres[:, None] - centres, axis=-1).max()
    degrees = np.degrees(np.median(Rotation.from_matrix(turns).magnitude()))
    return float(degrees), float(100 * np.median(away) / extent)


def depth_accuracy(workspace: Path, scene: Path) -> float:
    """The share of the sensor's readings that our depth is within 5% of.

    The sensor is not the colour camera: it has its own intrinsics, and sits beside it. One scale
    and one rigid offset for the whole scene carry each reading into the colour photo.
    """
    space, intrinsics = Workspace(workspace), np.loadtxt(scene / "camera-intrinsics.txt")
    sensor = Camera((640, 480), tuple(intrinsics.diagonal()[:2]), intrinsics[:2, 2], np.eye(3, 4))
    frames = []
    for view in read_views(space):
        if not view.held_out:
            file = scene / "depth" / view.name.replace(".color", ".depth.png")
            millimetres = np.array(Image.open(file))
            xyz = sensor.unproject(millimetres / 1000)[(millimetres > 0) & (millimetres < 65535)]
            frames.append(
                (xyz, view.camera.intrinsics, np.load(space.depth_file(view.name))["depth"])
            )

    def ratios(offset: np.ndarray, step: int) -> np.ndarray:
        """Our depth over the sensor's, and 0 where the photo does not show the reading."""
        turn, found = Rotation.from_rotvec(offset[:3]).as_matrix(), []
        for xyz, lens, depth in frames:
            x, y, z = lens @ (xyz[::step] @ turn.T + offset[3:]).T
            x, y = np.floor(x / z).astype(int), np.floor(y / z).astype(int)
            inside = (x >= 0) & (y >= 0) & (x < depth.shape[1]) & (y < depth.shape[0])
            found.append(np.where(inside, depth[y * inside, x * inside] / z, 0))
        return np.concatenate(found)

    def hits(found: np.ndarray) -> np.ndarray:
        return abs(found / np.median(found[found > 0]) - 1) < 0.05

    options = {"initial_simplex": 0.015 * np.eye(7, 6, -1), "maxfev": 200}
    offset = minimize(
        lambda at: -hits(ratios(at, 293)).mean(), np.zeros(6), method="Nelder-Mead", options=options
    ).x
    return float(hits(ratios(offset, 1)).mean())
