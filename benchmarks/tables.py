"""Tables 1 and 2 of "Learning to Stylize Novel Views", and the aggregation ablation.

python -m benchmarks.tables DATA [SCENE...]
"""

import copy
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

from benchmarks.cases import SCENES, Stage, measured, paintings, workspace
from benchmarks.process import RUNS, header, row
from stylecli.cloud.colours import fit_colours
from stylecli.geometry.paths import pose_of, viewpoints
from stylecli.hardware.devices import from_batch, to_batch
from stylecli.metrics import protocol
from stylecli.metrics.warp import Warp
from stylecli.outputs.sheet import write_sheet
from stylecli.pictures import to_bytes
from stylecli.stages.looks import read_painting
from stylecli.style.baking import bake
from stylecli.style.features import back_project, painted_view
from stylecli.style.painter import Painter, describe

FOLDER = RUNS / "tables"
ALONE = "render, then stylize"
_ABLATED = ("fountain", 5)  # the scene, and how many styles
_KEPT = 0.5  # of the frame before, when frames are blended over time
_REBUILT_FROM = 6  # photos
_WARM_UP = 2  # frames of blending before the first that is measured


def _blended(stage: Stage, alone: protocol.Drawing, cameras: list) -> protocol.Drawing:
    """Each frame is mixed with the result before it, warped by the true geometry."""
    frames, before = {}, None
    for camera in cameras:
        frame, depth = alone(camera), stage.splatter.map(camera).depth
        if before:
            frame = frame.lerp(Warp(camera, depth, *before)(frames[before[0]], frame), _KEPT)
        frames[camera], before = frame, (camera, depth)
    return frames.__getitem__


def _rebuilt(stage: Stage, in_2d, camera) -> np.ndarray:
    """The cloud coloured from the stylized photos nearest to a camera.

    It keeps the geometry of the real ones.
    """

    def stylized(source):
        photo, size = to_batch(source.colour(), stage.device), painted_view(source.camera).size
        small = F.interpolate(photo, size[::-1], mode="bilinear", antialias=True)
        painted = from_batch(F.interpolate(in_2d(small), photo.shape[2:], mode="bicubic"))
        return replace(source, colour=lambda: painted)

    near = sorted(stage.sources, key=lambda s: np.linalg.norm(pose_of(s.camera) - pose_of(camera)))
    return fit_colours(stage.cloud, [stylized(source) for source in near[:_REBUILT_FROM]])


def _without_aggregation(stage: Stage) -> Painter:
    """Tᶜ is then the closed form. The other weights are as they were trained."""
    model, encoder = copy.deepcopy(stage.networks.model), stage.networks.encoder
    model.scene_factor.layers[-2].weight.zero_()
    features, sample = back_project(stage.cloud, stage.sources, model, encoder)
    scene = model.scene(sample.activations, sample.colours, sample.groups)
    return Painter(stage.cloud, features, scene, model, encoder, 1.0)


@torch.no_grad()
def measure(stage: Stage, painting: Path, number: int) -> dict:
    """Each style is measured at another place of the tour."""
    style, networks = [(read_painting(painting), 1.0)], stage.networks
    own, painter = describe(style, networks.encoder), stage.painter.in_style(style)
    sets = protocol.frame_sets(stage.cameras, range(1, protocol.GAPS["long"] + _WARM_UP + 1))
    run = sets[number % len(sets)]

    def in_2d(picture: torch.Tensor) -> torch.Tensor:
        return networks.model.paint_alone(picture, [own], networks.encoder)

    def baked(painter: Painter) -> protocol.Drawing:
        return stage.drawing(to_bytes(bake(stage.cloud, painter, viewpoints(stage.cameras))))

    alone = cache(lambda camera: in_2d(stage.photo(camera)))
    drawings = {
        "baked": baked(painter),
        "decoded": lambda camera: to_batch(painter.paint(camera), stage.device),
        ALONE: alone,
        "the same, blended over time": _blended(stage, alone, run[::-1]),
        "stylize, then rebuild": stage.drawing(_rebuilt(stage, in_2d, run[0])),
    }
    if stage.space.root.name == _ABLATED[0] and number < _ABLATED[1]:
        drawings["without aggregation"] = baked(_without_aggregation(stage).in_style(style))
    frames, judged = (
        [run[gap] for gap in (0, *protocol.GAPS.values())],
        describe(style, stage.judge),
    )
    shown = to_bytes(from_batch(drawings["baked"](stage.middle)))
    write_sheet(
        FOLDER / f"{stage.space.root.name}-{painting.stem}.png", [(painting.stem, shown)], 1
    )
    return protocol.measure_videos(
        stage.splatter, [frames], drawings, judged, stage.photo, stage.judge
    )


def _means(cases: list[dict], method: str) -> np.ndarray:
    """Short- and long-range LPIPS, style loss and content loss."""
    found = [case[method] for case in cases]
    gaps = [[each["consistency"][gap]["lpips"] for each in found] for gap in protocol.GAPS]
    return np.mean([*gaps, *([f[k] for f in found] for k in ("style_loss", "content_loss"))], 1)


def main(data: Path, scenes: list[str]) -> None:
    cases = {s: measured(measure, FOLDER, workspace(data, s), paintings(data)) for s in scenes}
    cases["all"] = [case for found in cases.values() for case in found]
    for column, title in enumerate(("short-range LPIPS", "long-range LPIPS", "style loss")):
        header(title, *cases, "share")
        for method in cases["all"][-1]:
            means = [_means(found, method)[column] for found in cases.values()]
            share = means[-1] / _means(cases["all"], ALONE)[column]
            row(method, *(f"{mean:.3f}" for mean in means), f"{share:.2f}")
    if ablated := cases.get(_ABLATED[0], [])[: _ABLATED[1]]:
        header(_ABLATED[0], "short-range LPIPS", "long-range LPIPS", "style loss", "content loss")
        for method in ("baked", "without aggregation"):
            row(method, *(f"{mean:.3f}" for mean in _means(ablated, method)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(SCENES))
