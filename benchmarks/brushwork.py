"""`draft` and `standard` beside 2D optimisation of single frames, with sheets to judge them by.

python -m benchmarks.brushwork DATA [SCENE...]
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from benchmarks.cases import SCENES, Stage, measured, workspace
from benchmarks.process import RUNS, header, row
from stylecli.geometry.paths import viewpoints
from stylecli.hardware.devices import from_batch, to_batch
from stylecli.metrics import protocol
from stylecli.metrics.warp import Warp
from stylecli.outputs.sheet import write_sheet
from stylecli.pictures import resized, to_bytes
from stylecli.stages.looks import read_painting
from stylecli.style import losses
from stylecli.style.baking import bake
from stylecli.style.canvas import Canvas
from stylecli.style.painter import describe
from stylecli.style.refinement import SCHEDULES, Level, Refinement, refine_picture
from stylecli.style.statistics import MARK_LAYERS, STYLE_LAYERS

STYLES = "starry_night mosaic_roman_duck woodcut_durer great_wave the_scream udnie".split()  # noqa: SIM905
FOLDER = RUNS / "brushwork"
_IN_2D = (Level(320 * 216, 30, (0.5, 0.25)), Level(512 * 344, 25, (0.4, 0.1)))
_CROP = np.s_[100:500, 260:760]


def measure(stage: Stage, painting: Path, number: int) -> dict:
    style, encoder = [(read_painting(painting), 1.0)], stage.networks.encoder
    painter = stage.painter.in_style(style)
    draft = bake(stage.cloud, painter, viewpoints(stage.cameras))
    canvas = Canvas.of_cloud(stage.cloud, stage.cameras, draft)
    refinement = Refinement(canvas, style, encoder, SCHEDULES["standard"])
    for step in range(refinement.steps):
        refinement.step(step)

    # Between the views that refinement looks through.
    now, before, _ = protocol.frame_sets(stage.cameras)[1 + number % 4]
    full = now.scaled(max(stage.cameras[0].size) / max(now.size))
    pair = [camera.scaled(max(full.size) / max(now.size) / 2, 8) for camera in (now, before)]

    def in_2d(camera):
        photo = from_batch(stage.photo(camera))
        painted = refine_picture(photo, painter.paint(camera), style, encoder, _IN_2D)
        return to_batch(painted, stage.device)

    drawings = {"draft": stage.drawing(draft), "standard": stage.drawing(refinement.colours)}
    frames = {name: [draw(c) for c in pair] for name, draw in (drawings | {"2D": in_2d}).items()}
    pictures = {name: to_bytes(from_batch(draw(full))) for name, draw in drawings.items()}
    pictures["2D"] = resized(to_bytes(from_batch(frames["2D"][0])), full.size)
    order = _write_sheet(f"{stage.space.root.name}-{painting.stem}", style[0][0], pictures)
    warp = Warp(*(part for c in pair for part in (c, stage.splatter.map(c).depth)))
    judged = describe(style, stage.judge)
    return {"order": order} | {k: _scores(*v, warp, judged, stage.judge) for k, v in frames.items()}


def _write_sheet(name: str, painting: np.ndarray, pictures: dict[str, np.ndarray]) -> list[str]:
    """Whole frames above full-size crops, unlabelled, in an order that the name decides."""
    order = np.random.default_rng(list(name.encode())).permutation(list(pictures)).tolist()
    size = pictures[order[0]][_CROP].shape[1::-1]
    shown = [np.asarray(Image.fromarray(painting).resize(pictures[order[0]].shape[1::-1]))]
    shown += [pictures[key] for key in order]
    tiles = [resized(picture, size) for picture in shown] + [picture[_CROP] for picture in shown]
    write_sheet(FOLDER / f"{name}.jpg", [("", tile) for tile in tiles], columns=len(shown))
    return order


@torch.no_grad()
def _scores(frame, earlier, warp: Warp, style, judge) -> list[float]:
    maps = judge(frame, STYLE_LAYERS)
    gram = sum(losses.gram_loss(maps[k], style.layers[k]) for k in STYLE_LAYERS)
    matching = sum(losses.matching_loss(maps[k], style.marks[k]) for k in MARK_LAYERS) / 2
    squares = (warp(earlier, frame) - frame).square().mean(1, keepdim=True)
    return [gram.item(), matching.item(), squares[warp.mask].mean().sqrt().item()]


def main(data: Path, scenes: list[str]) -> None:
    styles = [data / "styles" / f"{name}.jpg" for name in STYLES]
    cases = {scene: measured(measure, FOLDER, workspace(data, scene), styles) for scene in scenes}
    orders = {s: dict(zip(STYLES, (c["order"] for c in cases[s]), strict=True)) for s in scenes}
    (FOLDER / "orders.json").write_text(json.dumps(orders, indent=1))
    header(
        "standard, as a share of", "draft's Gram", "2D's Gram", "draft's NN", "2D's NN", "2D's RMSE"
    )
    groups = cases | {name: [cases[s][k] for s in scenes] for k, name in enumerate(STYLES)}
    for title, found in (groups | {"all": [c for s in scenes for c in cases[s]]}).items():
        draft, ours, flat = (
            np.log([c[k] for c in found]).mean(0) for k in ("draft", "standard", "2D")
        )
        shares = np.exp(ours - [draft, flat]).T.flatten()
        row(title, *(f"{share:.2f}" for share in np.delete(shares, 4)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(SCENES))
