"""What the viewer does with a workspace: draw its looks, and save paths in it."""

from functools import lru_cache
from itertools import count
from pathlib import Path

import numpy as np

from stylecli.geometry.camera import Camera
from stylecli.geometry.moves import through
from stylecli.geometry.paths import tour, usual_camera
from stylecli.options import FPS
from stylecli.render.fast import FastSplatter
from stylecli.render.holes import draw_whole, frame_bytes
from stylecli.render.rules import packed
from stylecli.stages.looks import read_look
from stylecli.stages.path_files import write_camera_path
from stylecli.stages.stored import read_cloud, used_cameras
from stylecli.workspace import Workspace

PHOTO = "<photo>"  # no look can have this name


class ViewedScene:
    def __init__(self, space: Workspace) -> None:
        self.space, cloud, cameras = space, read_cloud(space), used_cameras(space)
        self.looks = [*space.current_looks()[::-1], PHOTO]
        self.start = tour(cameras).reframed().shot(1, usual_camera(cameras).size)[0]
        self._splatter = FastSplatter(cloud.xyz, cloud.spacing)
        self._colours = lru_cache(4)(
            lambda look: packed(cloud.rgb if look == PHOTO else read_look(space, look)["rgb"])
        )

    def draw(self, camera: Camera, look: str) -> np.ndarray:
        return frame_bytes(draw_whole(self._splatter, camera, self._colours(look)))

    def save_path(self, keyframes: list[Camera], seconds: float) -> Path:
        """In the last keyframe's shape, and under a new name."""
        names = (self.space.root / "paths" / f"path-{number}.json" for number in count(1))
        file = next(name for name in names if not name.exists())
        cameras = through(keyframes).shot(max(2, round(seconds * FPS)), keyframes[-1].size)
        write_camera_path(self.space, cameras, FPS, file)
        return file
