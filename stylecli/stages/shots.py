"""The frames that a shot's cameras see."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

from stylecli.cloud.points import Cloud
from stylecli.depth.exposure import exposed
from stylecli.geometry.paths import there_and_back
from stylecli.hardware.gpu import device_kind
from stylecli.hardware.parallel import threaded
from stylecli.options import Compute, RenderOptions
from stylecli.pictures import to_bytes
from stylecli.render import held, make_projector
from stylecli.render.holes import frame_bytes, whole_depth, whole_picture
from stylecli.render.rules import SKY_DEPTH, Projection, packed
from stylecli.stages.directing import direct
from stylecli.stages.looks import look_options, paintings_of, read_look
from stylecli.stages.stored import read_cloud
from stylecli.workspace import Workspace

DEPTH_LEVELS = 3000  # of a 16-bit depth frame, in a scene's unit
_FADE = (0.2, 0.8)  # of the path: where a fade or a wipe starts and ends
_Draw = Callable[[int, Callable[[], Projection]], np.ndarray]  # a view is mapped only if asked for


class Shots:
    """Of one look, or of a fade between two. The look None is the photo."""

    def __init__(
        self,
        space: Workspace,
        looks: list[str | None],
        options: RenderOptions,
        compute: Compute,
        usual_px: int | None = None,
    ) -> None:
        self._space, self._looks, self._options, self._compute = space, looks, options, compute
        self._cloud = read_cloud(space)
        self.plan = direct(space, self._cloud, options, usual_px)
        width, height = self.plan.cameras[0].size
        self.size = (width * (2 if options.compare == "side" else 1), height)
        count = len(self.plan.cameras)
        times = np.linspace(0, 1, count) if count > 1 else np.array([0.5])
        if options.loop:
            times = there_and_back(count)
        shares = np.interp(times, _FADE, (0, 1))
        self._changed = (shares**2 * (3 - 2 * shares)).tolist()

    def frames(self, numbers: range | None = None) -> Iterator[np.ndarray]:
        """(H, W, 3) uint8, for all cameras or for those. Depth is (H, W) uint16."""
        cloud, options, cameras = self._cloud, self._options, self.plan.cameras
        renderer, numbers = (
            options.renderer or "tents",
            range(len(cameras)) if numbers is None else numbers,
        )
        device = device_kind(self._compute.device)
        splatter = make_projector(cloud.xyz, cloud.spacing, device, renderer)
        if options.depth:
            return threaded(lambda k: _depth_frame(splatter.map(cameras[k])), numbers, "Rendering")
        photo = held(packed(cloud.rgb), device) if options.compare else None
        draw = self._decoding(cloud) if options.decode else self._drawing(cloud, device)

        def frame(number: int) -> np.ndarray:
            view = cache(partial(splatter.map, cameras[number]))
            drawn = draw(number, view)
            if photo is None:
                return drawn
            plain = frame_bytes(whole_picture(view(), photo))
            if options.compare == "side":
                return np.hstack([plain, drawn])
            edge = round(self._changed[number] * drawn.shape[1])
            return np.hstack([drawn[:, :edge], plain[:, edge:]])

        if options.decode:
            from stylecli.hardware.devices import side_by_side

            return side_by_side(frame, numbers, "Decoding")
        return threaded(frame, numbers, "Rendering")

    def _drawing(self, cloud: Cloud, device: str) -> _Draw:
        colours = [
            held(packed(read_look(self._space, k)["rgb"] if k else cloud.rgb), device)
            for k in self._looks
        ]
        gains = [] if self._looks[0] else self.plan.gains

        def draw(number: int, view: Callable[[], Projection]) -> np.ndarray:
            share = self._changed[number] * (len(colours) - 1)
            picture = whole_picture(view(), colours[int(share)])
            if share % 1:
                picture += share * (whole_picture(view(), colours[1]) - picture)
            drawn = frame_bytes(picture)
            return to_bytes(exposed(drawn, 1 / gains[number])) if gains else drawn

        return draw

    def _decoding(self, cloud: Cloud) -> _Draw:
        from stylecli.stages.networks import Networks

        space, name = self._space, str(self._looks[0])
        brush = look_options(space, name).stroke_size, self._options.renderer
        painter = Networks(self._compute).painter(space, cloud, *brush)
        painter = painter.in_style(paintings_of(read_look(space, name)))
        return lambda number, _: painter.frame(self.plan.cameras[number])


def _depth_frame(view: Projection) -> np.ndarray:
    depth = whole_depth(view)
    return np.where(depth > SKY_DEPTH, 65535, depth * DEPTH_LEVELS + 0.5).astype(np.uint16)
