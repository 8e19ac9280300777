"""Paths as files: nerfstudio's camera_path.json, and lists of keyframes. See docs/rendering.md."""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from stylecli import limits
from stylecli.capture.posed import OPENGL_AXES, from_axes
from stylecli.errors import parsing
from stylecli.files import whole_file
from stylecli.geometry.camera import Camera, looking
from stylecli.geometry.moves import through
from stylecli.geometry.paths import CameraPath, usual_camera
from stylecli.stages.render_path import path_inputs
from stylecli.stages.stored import find_view, read_views, used_cameras, world_from_input
from stylecli.workspace import Workspace


@dataclass(frozen=True)
class Recording:
    """A camera for every frame."""

    cameras: list[Camera]
    fps: int


def read_path(space: Workspace, file: Path) -> Recording | CameraPath:
    remedy = "Give nerfstudio's camera_path.json, or UTF-8 text with a photo's name on each line."
    with parsing(f"The path in {file}", remedy):
        if file.suffix.lower() != ".json":
            lines = (line.strip() for line in file.read_text(encoding="utf-8-sig").splitlines())
            return _keyframes(space, [line for line in lines if line and line[0] != "#"])
        data = json.loads(file.read_bytes())
        return _keyframes(space, data) if isinstance(data, list) else _recording(space, data, file)


def write_camera_path(space: Workspace, cameras: list[Camera], fps: int, file: Path) -> None:
    input_from_world = np.linalg.inv(_square(world_from_input(space)))[:3]
    (width, height), entries = cameras[0].size, []
    for camera in (camera.in_world(input_from_world) for camera in cameras):
        matrix = _square(np.column_stack([camera.rotation.T * OPENGL_AXES, camera.position]))
        entries.append(
            {
                "camera_to_world": matrix.ravel().tolist(),
                "fov": camera.fov_deg,
                "aspect": width / height,
            }
        )
    data = {
        "camera_type": "perspective",
        "render_width": width,
        "render_height": height,
        "fps": fps,
        "seconds": len(cameras) / fps,
        "frame": "input",
        "camera_path": entries,
    }
    with whole_file(file) as partial:
        partial.write_text(json.dumps(data), encoding="utf-8")


def _square(matrix: Any) -> np.ndarray:
    return np.vstack([np.reshape(matrix, (-1, 4))[:3], [0, 0, 0, 1]]).astype(float)


def _focal_px(height: int, fov: float) -> float:
    if not 1 <= fov <= 170:
        raise ValueError(f"a field of view of {fov} degrees is not from 1 to 170")
    return height / 2 / math.tan(math.radians(fov) / 2)


def _recording(space: Workspace, data: dict[str, Any], file: Path) -> Recording:
    if (kind := (data.get("camera_type") or "perspective").strip().lower()) != "perspective":
        raise ValueError(f"its camera is {kind}, and only perspective is rendered")
    entries, (low, high) = data["camera_path"], limits.OUTPUT_SIDE_PX
    size = (round(float(data["render_width"])), round(float(data["render_height"])))
    if not 0 < (seconds := float(data["seconds"])) < math.inf:
        raise ValueError(f"it lasts {seconds} seconds")
    if not entries or not all(low <= side <= high for side in size):
        raise ValueError(f"it needs a camera, and a width and height from {low} to {high}")
    moved = _square(world_from_input(space))
    if data.get("frame") != "input":
        for parser in path_inputs(file)[1:]:
            moved = moved @ _input_from_training(space, json.loads(parser.read_bytes()))
    cameras = []
    for entry in entries:
        matrix, focal_px = (
            _square(entry["camera_to_world"]),
            _focal_px(size[1], float(entry["fov"])),
        )
        pose = from_axes(matrix[:3, :3] * OPENGL_AXES, matrix[:3, 3])
        camera = Camera.centred(size, focal_px, np.eye(3), np.zeros(3))
        cameras.append(replace(camera, cam_from_world=pose).in_world(moved[:3]))
    return Recording(cameras, int(np.clip(round(len(entries) / seconds), 1, 240)))


def _input_from_training(space: Workspace, parser: dict[str, Any]) -> np.ndarray:
    """nerfstudio's transform starts from before a transforms.json's `applied_transform`."""
    from stylecli.capture.discover import discover

    undone = np.linalg.inv(_square(parser["scale"] * np.array(parser["transform"])))
    record = space.preprocessed()
    if record["summary"]["kind"] == "transforms" and (
        poses := discover(Path(record["source"])).poses
    ):
        return _square(json.loads(poses.read_bytes()).get("applied_transform", np.eye(4))) @ undone
    return undone


def _keyframes(space: Workspace, entries: list[Any]) -> CameraPath:
    if not 0 < len(entries) <= limits.MAX_PHOTOS:
        raise ValueError(f"it has {len(entries)} keyframes, not 1 to {limits.MAX_PHOTOS}")
    usual, views = usual_camera(used_cameras(space)), {v.name: v for v in read_views(space)}

    def camera(entry: Any) -> Camera:
        words = entry.replace(",", " ").split() if isinstance(entry, str) else entry
        if isinstance(entry, str) and (
            Path(entry).stem in views or entry in views or len(words) < 6
        ):
            photo = (
                views.get(entry) or views.get(Path(entry).stem) or find_view(space, entry)
            ).camera
            return Camera.centred(usual.size, usual.mean_focal_px, photo.rotation, photo.position)
        numbers = np.array(words, float)
        if (
            numbers.shape not in ((6,), (7,))
            or not 0 < np.linalg.norm(numbers[3:6] - numbers[:3]) < 1e6
        ):
            raise ValueError(f"{entry} is not a position and another point to look at")
        focal_px = _focal_px(usual.size[1], numbers[6]) if numbers[6:].size else usual.mean_focal_px
        return Camera.centred(
            usual.size, focal_px, looking(numbers[3:6] - numbers[:3]), numbers[:3]
        )

    return through([camera(entry) for entry in entries], usual.size[0] / usual.size[1])
