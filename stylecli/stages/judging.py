"""The work of `evaluate`: a look and its baselines, measured and pictured."""

import numpy as np
import torch

from stylecli.geometry.camera import Camera
from stylecli.hardware.devices import from_batch
from stylecli.metrics import protocol
from stylecli.metrics.lpips import LAST_LAYER
from stylecli.metrics.table import TITLES
from stylecli.metrics.warp import Warp
from stylecli.options import Compute, RenderOptions
from stylecli.outputs.report import Gallery
from stylecli.pictures import to_bytes
from stylecli.render import make_splatter
from stylecli.render.rules import packed
from stylecli.stages.looks import paintings_of, read_look
from stylecli.stages.networks import Networks
from stylecli.stages.shots import Shots
from stylecli.stages.stored import read_cloud, read_photo, read_views, used_cameras
from stylecli.style.encoder import Encoder
from stylecli.style.painter import describe
from stylecli.workspace import Record, Workspace

_WHITE_ERROR = 0.2
_SHOWN_LOOKS = 24


class Judging:
    def __init__(self, space: Workspace, name: str, compute: Compute) -> None:
        self._space, self._name, self._compute = space, name, compute
        networks, cloud, look = Networks(compute), read_cloud(space), read_look(space, name)
        self._encoder, self._paintings = networks.encoder, paintings_of(look)
        splatter = make_splatter(cloud.xyz, cloud.spacing, self._encoder.device.type)
        self._splatter, self._sets = (
            protocol.Remembering(splatter),
            protocol.frame_sets(used_cameras(space)),
        )
        photo, styles = self._drawing(cloud.rgb), [describe(self._paintings, self._encoder)]
        self._drawings: dict[str, protocol.Drawing] = {
            "look": self._drawing(look["rgb"]),
            "per_frame": lambda c: networks.model.paint_alone(photo(c), styles, self._encoder),
            "photo": photo,
        }

    def _drawing(self, colours: np.ndarray) -> protocol.Drawing:
        return protocol.drawing(self._splatter, packed(colours), self._encoder.device)

    def measure(self) -> Record:
        space, drawings = self._space, self._drawings
        # LPIPS is defined on VGG-16, whichever encoder the model has.
        file = self._compute.encoder if self._encoder.kind == "vgg16" else None
        judge = Encoder(file, self._encoder.device, LAST_LAYER, exact=True)
        style = describe(self._paintings, judge)
        found = protocol.measure_videos(
            self._splatter, self._sets, drawings, style, drawings["photo"], judge
        )
        results = found.pop("look") | {"baselines": found}
        if views := [view for view in read_views(space) if view.held_out]:
            shots = Shots(space, [None], RenderOptions(photo=True, path="holdout"), self._compute)
            pairs = zip(shots.frames(), (read_photo(space, view) for view in views), strict=True)
            results["holdout"] = protocol.measure_holdout(pairs, judge)
        return results

    @torch.no_grad()
    def galleries(self) -> dict[str, Gallery]:
        def picture(draw: protocol.Drawing, camera: Camera) -> np.ndarray:
            return to_bytes(from_batch(draw(camera)))

        space, (now, before, _) = self._space, self._sets[len(self._sets) // 2]
        looks = space.current_looks()[::-1]
        warp = Warp(now, self._splatter.map(now).depth, before, self._splatter.map(before).depth)
        frames, errors = [], []
        for name, draw in self._drawings.items():
            frame, title = draw(now), TITLES.get(name, self._name)
            error = (warp(draw(before), frame) - frame).square().mean(1, keepdim=True).sqrt()
            heat = from_batch(error) / _WHITE_ERROR * 3 - np.arange(3)  # by red and yellow to white
            heat[~warp.mask[0, 0].numpy()] = (0.15, 0.25, 0.45)
            frames.append((title, to_bytes(from_batch(frame))))
            errors.append((title, to_bytes(heat)))
        own = self._drawings["look"]
        return {
            "Painting": [(f"{share:.0%}" if share < 1 else "", p) for p, share in self._paintings],
            "Along the path": [("", picture(own, cameras[0])) for cameras in self._sets],
            "Looks": [
                (k, picture(self._drawing(read_look(space, k)["rgb"]), now))
                for k in looks[:_SHOWN_LOOKS]
            ],
            "Baselines": frames,
            f"Change from the frame before (white: {_WHITE_ERROR}; blue: not compared)": errors,
        }
