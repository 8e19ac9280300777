"""The field beside `draft`, as users call it; and its ablations.

python -m benchmarks.field DATA looks [SCENE...]
python -m benchmarks.field DATA ablations [VARIANT...]
"""

import copy
import sys
from pathlib import Path

import numpy as np

from benchmarks.cases import Stage, measured, workspace
from benchmarks.process import RUNS, header, row, stylecli
from stylecli import FieldOptions
from stylecli.field.choosing import field_colours
from stylecli.field.learning import Learning
from stylecli.hardware.devices import from_batch
from stylecli.metrics import protocol
from stylecli.outputs.sheet import write_sheet
from stylecli.pictures import to_bytes
from stylecli.stages.looks import read_look, read_painting
from stylecli.style import losses
from stylecli.style.painter import describe
from stylecli.style.statistics import STYLE_LAYERS
from stylecli.style.vae import load_vae
from stylecli.workspace import Workspace

STYLES = ("starry_night", "woodcut_durer", "udnie", "great_wave")
FOLDER = RUNS / "field"
VARIANTS = {
    "whole": FieldOptions(),
    "no-codes": FieldOptions(without=("codes",)),
    "no-consistency": FieldOptions(without=("consistency",)),
    "frozen-decoder": FieldOptions(without=("mutual",)),
    "paper": FieldOptions("paper"),
}
_COLUMNS = ("style loss", "content loss", "short LPIPS", "short RMSE")


def _scores(stage: Stage, looks: dict[str, np.ndarray], painting: np.ndarray) -> dict[str, list]:
    """On two frames of the protocol."""
    drawings = {name: stage.drawing(colours) for name, colours in looks.items()}
    sets, style = protocol.frame_sets(stage.cameras)[1::3], describe([(painting, 1)], stage.judge)
    found = protocol.measure_videos(stage.splatter, sets, drawings, style, stage.photo, stage.judge)
    return {
        name: [
            f["style_loss"],
            f["content_loss"],
            *map(f["consistency"]["short"].get, ("lpips", "rmse")),
        ]
        for name, f in found.items()
    }


def _write_sheet(stage: Stage, name: str, looks: list[dict[str, np.ndarray]]) -> None:
    tiles = [
        (title, to_bytes(from_batch(stage.drawing(colours)(stage.middle))))
        for each in looks
        for title, colours in each.items()
    ]
    write_sheet(FOLDER / f"{name}.png", tiles, columns=len(looks[0]))


def _looks(data: Path, scene: str) -> None:
    folder, files = workspace(data, scene), [data / "styles" / f"{name}.jpg" for name in STYLES]
    trained = stylecli(
        "train-field", *(f"--style={file}" for file in files), "--force", "-w", folder
    )
    header(
        f"{scene}, trained in {trained.seconds:.0f} s and {trained.gigabytes:.1f} GB",
        "time",
        *_COLUMNS,
        "nearest",
    )
    stage, paintings, shown = Stage(folder), [read_painting(file) for file in files], []
    styles = [describe([(painting, 1)], stage.judge) for painting in paintings]
    for file, painting in zip(files, paintings, strict=True):
        made = {
            name: stylecli("stylize", "--style", file, option, "--force", "--json", "-w", folder)
            for name, option in (("draft", "--quality=draft"), ("field", "--method=field"))
        }
        looks = {k: read_look(Workspace(folder), v.result["look"])["rgb"] for k, v in made.items()}
        for name, scores in _scores(stage, looks, painting).items():
            maps = stage.judge(stage.drawing(looks[name])(stage.middle), STYLE_LAYERS)
            nearest = np.argmin(
                [losses.moment_distances(maps, s).square().mean().item() for s in styles]
            )
            cells = (f"{score:.3f}" for score in scores)
            row(f"{file.stem}, {name}", f"{made[name].seconds:.1f} s", *cells, STYLES[nearest])
        shown.append(looks)
    _write_sheet(stage, scene, shown)


def ablate(stage: Stage, case: Path, _: int) -> dict:
    """`case` is a variant's name in the folder of paintings. Two styles, to halve the time."""
    options, networks = VARIANTS[case.name], copy.copy(stage.networks)
    paintings = [read_painting(case.with_name(f"{name}.jpg")) for name in STYLES[:2]]
    networks.model, encoder = copy.deepcopy(networks.model), networks.encoder
    painter, reader = (
        networks.painter(stage.space, stage.cloud),
        load_vae(options.vae_file, encoder),
    )
    learning = Learning(stage.cloud, stage.cameras, painter, reader.encoder, paintings, options)
    for _, steps in learning.phases()[:2]:  # settling would hide what they did
        for step in steps:
            step()
    looks = [
        {case.name: field_colours(learning.field, stage.cloud, [(painting, 1)], [k], encoder)}
        for k, painting in enumerate(paintings)
    ]
    _write_sheet(stage, case.name, looks)
    found = [_scores(stage, *pair)[case.name] for pair in zip(looks, paintings, strict=True)]
    return {"scores": np.mean(found, axis=0).tolist()}


def _ablations(data: Path, names: list[str]) -> None:
    cases = [data / "styles" / name for name in names]
    results = measured(ablate, FOLDER, workspace(data, "fountain"), cases)
    header("fountain", *_COLUMNS)
    for name, found in zip(names, results, strict=True):
        row(name, *(f"{score:.3f}" for score in found["scores"]))


if __name__ == "__main__":
    data, table, *chosen = sys.argv[1:]
    if table == "ablations":
        _ablations(Path(data), chosen or list(VARIANTS))
    else:
        for scene in chosen or ("fountain", "fern"):
            _looks(Path(data), scene)
