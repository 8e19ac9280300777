"""Cameras that come with the photos: COLMAP, transforms.json and LLFF, in COLMAP's convention."""

import json
import math
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from stylecli import progress
from stylecli.capture.discover import Capture
from stylecli.errors import parsing
from stylecli.files import natural_key
from stylecli.geometry.frame import nearest_rotation
from stylecli.limits import PICTURE_ENDINGS

OPENGL_AXES = np.array([1, -1, -1])  # its camera's, from ours


@dataclass(frozen=True)
class Lens:
    """A COLMAP camera model and its parameters, for pictures of `size`."""

    model: str
    size: tuple[int, int]
    parameters: tuple[float, ...]

    def __post_init__(self) -> None:
        if not np.isfinite(self.parameters).all() or min(self.parameters[0], *self.size) <= 0:
            raise ValueError(f"a lens of size {self.size} has the values {self.parameters}")


@dataclass(frozen=True, eq=False)
class GivenCamera:
    lens: Lens
    cam_from_world: np.ndarray  # (3, 4)
    depth_file: Path | None = None
    lacks_distortion: bool = False  # the format drops it, so it is measured again


def given_cameras(capture: Capture) -> dict[Path, GivenCamera]:
    """The camera of each picture that has one."""
    if capture.poses is None:
        return {}
    with _reading(capture.poses):
        if capture.kind == "colmap":
            return _colmap(capture.poses, capture)
        if capture.kind == "llff":
            return _llff(capture.poses, capture.media)
        frames = _frames(capture.poses)
        found = {path: _frame_camera(frame, path) for path, frame in frames if path}
        if missing := sum(path is None for path, _ in frames):
            progress.log.warning(f"{capture.poses} lists {missing} frames that have no file.")
        return found


def listed_pictures(transforms: Path) -> list[Path]:
    with _reading(transforms):
        paths = {path for path, _ in _frames(transforms) if path}
    return sorted(paths, key=lambda path: natural_key(path.as_posix()))


def read_colmap_depth(path: Path) -> np.ndarray:
    """(H, W) float32, with 0 where there is no depth."""
    with _reading(path):
        width, height, _, values = path.read_bytes().split(b"&", 3)
        return np.frombuffer(values, "<f4").reshape(int(height), int(width))


def _reading(path: Path) -> AbstractContextManager[None]:
    remedy = "Mend the file, or name the folder of photos itself to have them posed anew."
    return parsing(f"The cameras in {path}", remedy)


def from_axes(axes: np.ndarray, position: np.ndarray) -> np.ndarray:
    """Camera-from-world, from the camera's right, down and forward axes as columns."""
    if not np.isfinite(position).all() or not np.linalg.det(axes) > 0:
        raise ValueError("a camera's matrix is mirrored, empty or not a number")
    rotation = nearest_rotation(axes).T
    return np.column_stack([rotation, -rotation @ position])


def _colmap(folder: Path, capture: Capture) -> dict[Path, GivenCamera]:
    import pycolmap

    model = pycolmap.Reconstruction(folder)
    by_name: dict[str, Path] = {}
    for path in capture.media:
        parts = path.relative_to(capture.root).parts
        for start in range(min(2, len(parts))):  # with or without the leading `images`
            name = "/".join(parts[start:])
            by_name[name] = path
            by_name.setdefault(name.split(" ")[0], path)  # the text format cuts at a space
    found = {}
    for image in model.images.values():
        name = image.name.replace("\\", "/")
        if image.has_pose and name in by_name:
            camera = model.cameras[image.camera_id]
            lens = Lens(camera.model.name, (camera.width, camera.height), tuple(camera.params))
            depth = capture.root / "stereo" / "depth_maps" / f"{name}.geometric.bin"
            found[by_name[name]] = GivenCamera(
                lens, np.array(image.cam_from_world().matrix()), depth if depth.is_file() else None
            )
    return found


def _llff(file: Path, pictures: list[Path]) -> dict[Path, GivenCamera]:
    table = np.load(file)
    if table.shape != (len(pictures), 17):
        raise ValueError(f"it has shape {table.shape}, but there are {len(pictures)} photos")
    found = {}
    for path, row in zip(sorted(pictures), table, strict=True):
        down, right, back, position, (height, width, focal) = row[:15].reshape(3, 5).T
        size = round(width), round(height)
        lens = Lens("SIMPLE_RADIAL", size, (focal, width / 2, height / 2, 0))
        pose = from_axes(np.column_stack([right, down, -back]), position)
        found[path] = GivenCamera(lens, pose, lacks_distortion=True)
    return found


def _frames(file: Path) -> list[tuple[Path | None, dict[str, Any]]]:
    """Each frame's picture, and its settings laid over those at the top of the file."""
    data = json.loads(file.read_bytes())
    frames = []
    for frame in data["frames"]:
        path = file.parent / frame["file_path"].replace("\\", "/")
        options = [path, *(path.with_name(path.name + end) for end in sorted(PICTURE_ENDINGS))]
        frames.append((next((p for p in options if p.is_file()), None), data | frame))
    return frames


def _frame_camera(frame: dict[str, Any], picture: Path) -> GivenCamera:
    if "w" in frame and "h" in frame:
        width, height = round(float(frame["w"])), round(float(frame["h"]))
    else:
        with Image.open(picture) as stored:
            width, height = stored.size

    def focal(axis: str, length: int) -> float | None:
        if f"fl_{axis}" in frame:
            return float(frame[f"fl_{axis}"])
        angle = frame.get(f"camera_angle_{axis}")
        return length / 2 / math.tan(float(angle) / 2) if angle else None

    fx, fy = focal("x", width), focal("y", height)
    if not (either := fx or fy):
        raise KeyError("fl_x or camera_angle_x")
    centre = float(frame.get("cx", width / 2)), float(frame.get("cy", height / 2))
    listed = frame.get("distortion_params")
    names = ("k1", "k2", "k3", "k4", "p1", "p2")
    k1, k2, k3, k4, p1, p2 = map(float, listed or [frame.get(name, 0) for name in names])
    pinhole = (fx or either, fy or either, *centre)
    model = frame.get("camera_model", "OPENCV_FISHEYE" if frame.get("is_fisheye") else "OPENCV")
    if model == "OPENCV_FISHEYE":
        lens = Lens(model, (width, height), (*pinhole, k1, k2, k3, k4))
    elif "PINHOLE" in model or "RADIAL" in model or "OPENCV" in model:
        lens = Lens("FULL_OPENCV", (width, height), (*pinhole, k1, k2, p1, p2, k3, 0, 0, 0))
    else:
        raise ValueError(f"the camera model {model} is not a perspective or fisheye lens")
    matrix = np.array(frame["transform_matrix"], float)
    return GivenCamera(lens, from_axes(matrix[:3, :3] * OPENGL_AXES, matrix[:3, 3]))
