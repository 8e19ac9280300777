"""The cameras of a path, and the frames that they see."""

from collections.abc import Iterator

import numpy as np

from stylecli import progress
from stylecli.depth.exposure import exposed
from stylecli.errors import StyleError
from stylecli.geometry.camera import Camera
from stylecli.geometry.paths import SPEED, tour, usual_camera
from stylecli.options import Compute, RenderOptions
from stylecli.parallel import threaded
from stylecli.pictures import to_bytes
from stylecli.render import make_splatter
from stylecli.render.holes import draw_whole, frame_bytes
from stylecli.render.rules import packed
from stylecli.stages.looks import read_look
from stylecli.stages.stored import read_cloud, read_views, used_cameras
from stylecli.workspace import Workspace

_SECONDS = (4, 60)  # of a path whose frames the user leaves open


class Shots:
    def __init__(
        self, space: Workspace, look: str | None, options: RenderOptions, compute: Compute
    ) -> None:
        self._space, self._look, self._options, self._compute = space, look, options, compute
        self._gains: list[np.ndarray] = []
        named = self._held_out() if options.path == "holdout" else self._tour()
        self.names, self.cameras = list(named), list(named.values())
        self.size = self.cameras[0].size

    def _tour(self) -> dict[str, Camera]:
        cameras, options = used_cameras(self._space), self._options
        path, (width, height) = tour(cameras), usual_camera(cameras).size
        count = options.frames or round(options.fps * np.clip(path.length / SPEED, *_SECONDS))
        frames = path.frames(count, options.size or (width // 2 * 2, height // 2 * 2))
        return {f"frame_{number:05}": camera for number, camera in enumerate(frames)}

    def _held_out(self) -> dict[str, Camera]:
        views = [view for view in read_views(self._space) if view.held_out]
        if not views:
            raise StyleError("No photo was held out.", "Run `preprocess` with --holdout 8 first.")
        self._gains = [] if self._look else [view.gain for view in views]
        return {v.name: v.camera.resized(self._options.size or v.camera.size) for v in views}

    def frames(self) -> Iterator[np.ndarray]:
        """(H, W, 3) uint8, one a camera."""
        cloud = read_cloud(self._space)
        look = read_look(self._space, self._look) if self._look else {"rgb": cloud.rgb}
        if self._options.decode:
            from stylecli.stages.networks import Networks

            painter = Networks(self._compute).painter(self._space, cloud, look["painting"])
            return (to_bytes(painter.paint(c)) for c in progress.track(self.cameras, "Decoding"))
        splatter = make_splatter(cloud.xyz, cloud.spacing, self._device())
        colours = packed(look["rgb"])

        def frame(number: int) -> np.ndarray:
            drawn = frame_bytes(draw_whole(splatter, self.cameras[number], colours))
            return to_bytes(exposed(drawn, 1 / self._gains[number])) if self._gains else drawn

        return threaded(frame, range(len(self.cameras)), "Rendering")

    def _device(self) -> str:
        if self._compute.device == "cpu":
            return "cpu"
        from stylecli.devices import resolve_device

        return resolve_device(self._compute.device).type
