"""From `render-path`'s options to a camera for each frame."""

from dataclasses import dataclass, field

import numpy as np

from stylecli import limits, progress
from stylecli.cloud.points import Cloud
from stylecli.errors import StyleError
from stylecli.geometry import moves
from stylecli.geometry.camera import Camera
from stylecli.geometry.paths import SPEED, CameraPath, pose_of, there_and_back, tour, usual_camera
from stylecli.options import FPS, RenderOptions
from stylecli.render.fast import FastSplatter
from stylecli.render.framing import framed, holes, out_of_walls, surveyed
from stylecli.stages.path_files import Recording, read_path
from stylecli.stages.stored import read_views, used_cameras
from stylecli.workspace import Workspace

_SECONDS = (4, 60)  # of a path whose length the user leaves open
_MOVES = {"tour": tour, "orbit": moves.orbit, "spiral": moves.spiral}
_WELL_COVERED = 0.985
_LOST = 0.85  # of the pixels are holes: the path is not in this scene


@dataclass(frozen=True)
class Plan:
    kind: str
    cameras: list[Camera]
    names: list[str]
    fps: int
    gains: list[np.ndarray] = field(default_factory=list)  # of held-out photos


def direct(
    space: Workspace, cloud: Cloud, options: RenderOptions, usual_px: int | None = None
) -> Plan:
    """`usual_px` bounds the long side of a size that the user leaves open."""
    if options.path == "holdout":
        return _held_out(space, options)
    photos, splatter = used_cameras(space), FastSplatter(cloud.xyz, cloud.spacing)
    path = read_path(space, options.path_file) if options.path_file else None
    own = path if isinstance(path, Recording) else None
    usual = own.cameras[0] if own else usual_camera(photos)
    size = options.size or usual.scaled(min(1, (usual_px or np.inf) / max(usual.size)), 2).size
    kind, fps = "file", options.fps or (own.fps if own else FPS)
    if path is None:
        kind, path = _chosen(options.path, photos, cloud, splatter, size)
    if isinstance(path, Recording):
        seconds, twice = len(path.cameras) / path.fps, options.loop
    else:
        seconds, twice = pace(path), options.loop and not path.closed
    count = options.frames or max(1, round(fps * (options.seconds or seconds * (1 + twice))))
    if count > limits.FRAMES[1]:
        raise StyleError(
            f"The path has {count:,} frames, and the limit is {limits.FRAMES[1]:,}.",
            "Give --frames, or a lower --fps.",
        )
    if isinstance(path, Recording):
        cameras = _retimed(path, count, size, options.loop)
    else:
        cameras = path.shot(count, size, options.loop)
    if options.path_file and holes(splatter, surveyed(cameras)).mean() > _LOST:
        raise StyleError(
            f"The cameras of {options.path} see almost nothing of this scene.",
            "Use a path made for this workspace. One from nerfstudio needs its run's "
            "dataparser_transforms.json beside it.",
        )
    return Plan(kind, cameras, [f"frame_{number:05}" for number in range(count)], fps)


def pace(path: CameraPath) -> float:
    """The seconds that it takes at an easy speed."""
    return float(np.clip(path.length / SPEED, *_SECONDS))


def _chosen(
    name: str, photos: list[Camera], cloud: Cloud, splatter: FastSplatter, size: tuple[int, int]
) -> tuple[str, CameraPath]:
    def made(kind: str) -> tuple[CameraPath, float]:
        path = _MOVES[kind](photos)
        if kind != "tour":
            path = out_of_walls(path, np.array([photo.position for photo in photos]), cloud.xyz)
        return framed(path, splatter, size)

    path, covered = made(kind := moves.suited(photos) if name == "auto" else name)
    if name == "auto" and kind != "tour" and covered < _WELL_COVERED:
        other, its = made("tour")
        kind, path = ("tour", other) if its > covered + 0.003 else (kind, path)
    if name == "auto":
        progress.log.info(f"The path is {'an' if kind == 'orbit' else 'a'} {kind}.")
    return kind, path


def _retimed(path: Recording, count: int, size: tuple[int, int], loop: bool) -> list[Camera]:
    """A recorded path keeps its own changes of speed."""
    poses = np.array([pose_of(camera) for camera in path.cameras])
    shares = there_and_back(count) if loop else np.linspace(0, 1, count)
    at = shares * (len(poses) - 1)
    between = np.column_stack([np.interp(at, range(len(poses)), column) for column in poses.T])
    return CameraPath(poses).seeing(between, size)


def _held_out(space: Workspace, options: RenderOptions) -> Plan:
    views = [view for view in read_views(space) if view.held_out]
    if not views:
        raise StyleError("No photo was held out.", "Run `preprocess` with --holdout 8 first.")
    cameras = [view.camera.resized(options.size or view.camera.size) for view in views]
    return Plan("holdout", cameras, [v.name for v in views], FPS, [v.gain for v in views])
