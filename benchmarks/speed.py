"""Each command as users call it, and the splatter and SfM beside their peers.

python -m benchmarks.speed DATA [QUALITY...]
"""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.poses import HEADER, compare
from benchmarks.process import RUNS, Timed, header, python, row, stylecli
from stylecli.geometry.paths import tour
from stylecli.parallel import threaded
from stylecli.render.fast import FastSplatter
from stylecli.render.plain import PlainSplatter
from stylecli.render.rules import packed
from stylecli.stages.stored import read_cloud, used_cameras
from stylecli.workspace import Workspace

WORKSPACE = RUNS / "speed"
_API = """
import sys, stylecli as s
look, video = s.StylizeOptions(quality="draft"), s.RenderOptions(frames=120)
s.run(sys.argv[1], "vangogh", sys.argv[2] + "/api.mp4", sys.argv[2], look=look, video=video)
"""
_VIEWER = "import sys, stylecli; stylecli.view(sys.argv[1], port=0).stop()"


def _show(title: str, *parts: Timed) -> None:
    seconds, gigabytes = sum(p.seconds for p in parts), max(p.gigabytes for p in parts)
    row(title, f"{seconds:.1f} s", f"{gigabytes:.1f} GB")


def _three_lines(photos: Path, **environment: str) -> dict[str, Timed]:
    shutil.rmtree(WORKSPACE, ignore_errors=True)
    lines = {
        "`preprocess`": ["preprocess", photos],
        "`stylize --quality draft`, with the cloud": [
            "stylize",
            "--style=vangogh",
            "--quality=draft",
        ],
        "`render-path --frames 120`": ["render-path", "--frames=120", "-o", WORKSPACE / "tour.mp4"],
    }
    return {title: stylecli(*line, "-w", WORKSPACE, **environment) for title, line in lines.items()}


def _commands(photos: Path) -> None:
    header("fountain", "time", "peak memory")
    with tempfile.TemporaryDirectory() as empty:
        cold = _three_lines(photos, NUMBA_CACHE_DIR=empty)
        warm = _three_lines(photos, NUMBA_CACHE_DIR=empty)
        for title, timed in warm.items():
            _show(title, timed)
        _show("those three together", *warm.values())
        _show("the same on first use, when kernels compile", *cold.values())
        api = python("-c", _API, photos, Path(empty) / "api", NUMBA_CACHE_DIR=empty)
        _show("the same by `stylecli.run` in Python", api)
    _show("`--help`", stylecli("--help"))


def _looks(qualities: list[str]) -> None:
    for quality in qualities:
        timed = stylecli("stylize", "--style=harvest", f"--quality={quality}", "-w", WORKSPACE)
        _show(f"a new style, `{quality}`", timed)
    _show("`preview` of seven styles", stylecli("preview", "-w", WORKSPACE))


def _exports() -> None:
    for name, *words in (["points.ply"], ["splats.ply", "--splats"], ["page.html"], ["mesh.glb"]):
        timed = stylecli("export", "-o", file := WORKSPACE / name, *words, "-w", WORKSPACE)
        _show(f"`export` of {name} ({file.stat().st_size / 1e6:.0f} MB)", timed)
    _show("the viewer, up and stopped", python("-c", _VIEWER, WORKSPACE))


def _splatters() -> None:
    """Each as the renderer would use it: ours a frame a core, torch all cores on one frame."""
    space = Workspace(WORKSPACE)
    cloud, cameras = read_cloud(space), tour(used_cameras(space)).frames(20, (980, 546))
    fast = FastSplatter(cloud.xyz, cloud.spacing)
    plain, colours = PlainSplatter(cloud.xyz, cloud.spacing, "cpu"), packed(cloud.rgb)
    ways = {
        "numba": lambda: list(threaded(lambda c: fast.map(c).draw(colours).size, cameras, None)),
        "plain torch": lambda: [plain.map(camera).draw(colours).size for camera in cameras],
    }
    seconds = {}
    for name, draw in ways.items():
        times = []
        for _ in range(3):
            started = time.perf_counter()
            draw()
            times.append((time.perf_counter() - started) / len(cameras))
        seconds[name] = statistics.median(times)
    header(f"{len(cloud) / 1e6:.1f} M points at 980×546", "a frame", "speed")
    for name, each in seconds.items():
        row(name, f"{1000 * each:.0f} ms", f"{seconds['plain torch'] / each:.1f}×")


def _steadiness() -> None:
    timed = stylecli("evaluate", "--look=vangogh", "--json", "-w", WORKSPACE)
    header(f"`evaluate` ({timed.seconds:.0f} s)", "short RMSE", "short LPIPS", "long RMSE", "style")
    for name, found in {"draft": timed.result, **timed.result["baselines"]}.items():
        short, long = found["consistency"].values()
        values = short["rmse"], short["lpips"], long["rmse"], found["style_loss"]
        row(name, *(f"{value:.3f}" for value in values))


if __name__ == "__main__":
    fountain = Path(sys.argv[1]) / "scenes" / "fountain" / "images"
    header(*HEADER)
    row("fountain", *compare(fountain))  # first: it forks, which is safe before torch has threads
    _commands(fountain)
    _looks(sys.argv[2:] or ["draft", "standard"])
    _exports()
    _splatters()
    _steadiness()
