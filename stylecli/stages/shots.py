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
from stylecli.render import make_projector
from stylecli.render.holes import frame_bytes, whole_picture
from stylecli.render.rules import packed
from stylecli.stages.looks import look_options, paintings_of, read_look
from stylecli.stages.stored import read_cloud, read_views, used_cameras
from stylecli.workspace import Workspace

_SECONDS = (4, 60)  # of a path whose frames the user leaves open
_FADE = (0.2, 0.8)  # of the path: where a fade starts and ends


class Shots:
    """Of one look, or of a fade between two. The look None is the photo."""

    def __init__(
        self, space: Workspace, looks: list[str | None], options: RenderOptions, compute: Compute
    ) -> None:
        self._space, self._looks, self._options, self._compute = space, looks, options, compute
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
        self._gains = [] if self._looks[0] else [view.gain for view in views]
        return {v.name: v.camera.resized(self._options.size or v.camera.size) for v in views}

    def frames(self) -> Iterator[np.ndarray]:
        """(H, W, 3) uint8, one a camera."""
        cloud = read_cloud(self._space)
        looks = [read_look(self._space, k) if k else {"rgb": cloud.rgb} for k in self._looks]
        renderer = self._options.renderer
        if self._options.decode:
            from stylecli.stages.networks import Networks

            stroke_size = look_options(self._space, str(self._looks[0])).stroke_size
            painter = Networks(self._compute).painter(self._space, cloud, stroke_size, renderer)
            painter = painter.in_style(paintings_of(looks[0]))
            return (to_bytes(painter.paint(c)) for c in progress.track(self.cameras, "Decoding"))
        splatter = make_projector(cloud.xyz, cloud.spacing, self._device(), renderer or "tents")
        colours = [packed(look["rgb"]) for look in looks]
        count = len(self.cameras)
        faded = np.interp(np.linspace(0, 1, count), _FADE, (0, len(looks) - 1)).tolist()

        def frame(number: int) -> np.ndarray:
            view, share = splatter.map(self.cameras[number]), faded[number]
            picture = whole_picture(view, colours[int(share)])
            if eased := share % 1 and share**2 * (3 - 2 * share):
                picture += eased * (whole_picture(view, colours[1]) - picture)
            drawn = frame_bytes(picture)
            return to_bytes(exposed(drawn, 1 / self._gains[number])) if self._gains else drawn

        return threaded(frame, range(count), "Rendering")

    def _device(self) -> str:
        if self._compute.device == "cpu":
            return "cpu"
        from stylecli.devices import resolve_device

        return resolve_device(self._compute.device).type
