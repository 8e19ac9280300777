"""Each command as users call it on three scenes, and its parts beside their peers.

python -m benchmarks.speed DATA [commands|looks|best|frames|exports|peers|larger...]
"""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.poses import HEADER, compare
from benchmarks.process import RUNS, Timed, header, python, row, stylecli

WORKSPACE = RUNS / "speed"
_LARGER = ("fox", "courthouse")
_API = """
import sys, stylecli as s
look, video = s.StylizeOptions(quality="draft"), s.RenderOptions(frames=120)
s.run(sys.argv[1], "vangogh", sys.argv[2] + "/api.mp4", sys.argv[2], look=look, video=video)
"""
_VIEWER = "import sys, stylecli; stylecli.view(sys.argv[1], port=0).stop()"


def _show(title: str, *parts: Timed) -> None:
    seconds, gigabytes = sum(p.seconds for p in parts), max(p.gigabytes for p in parts)
    row(title, f"{seconds:.1f} s", f"{gigabytes:.1f} GB")


def _three_lines(photos: Path, folder: Path, **environment: str) -> dict[str, Timed]:
    shutil.rmtree(folder, ignore_errors=True)
    lines = {
        "`preprocess`": ["preprocess", photos],
        "`stylize --quality draft`, with the cloud": [
            "stylize",
            "--style=vangogh",
            "--quality=draft",
        ],
        "`render-path --frames 120`": ["render-path", "--frames=120", "-o", folder / "tour.mp4"],
    }
    return {title: stylecli(*line, "-w", folder, **environment) for title, line in lines.items()}


def _commands(photos: Path) -> None:
    header("fountain", "time", "peak memory")
    with tempfile.TemporaryDirectory() as empty:
        cold = _three_lines(photos, WORKSPACE, NUMBA_CACHE_DIR=empty)
        warm = _three_lines(photos, WORKSPACE, NUMBA_CACHE_DIR=empty)
        for title, timed in warm.items():
            _show(title, timed)
        _show("those three together", *warm.values())
        _show("the same on first use, when kernels compile", *cold.values())
        words = ["--style=vangogh", "--quality=draft", "--frames=120", "-o", f"{empty}/run.mp4"]
        one = stylecli("run", photos, *words, "-w", f"{empty}/run", NUMBA_CACHE_DIR=empty)
        _show("the same by `run`", one)
        api = python("-c", _API, photos, Path(empty) / "api", NUMBA_CACHE_DIR=empty)
        _show("the same by `stylecli.run` in Python", api)
    _show("`--help`", stylecli("--help"))
    _show("`info`", stylecli("info", "-w", WORKSPACE))
    _show("`preprocess` with nothing to do", stylecli("preprocess", photos, "-w", WORKSPACE))


def _look(quality: str) -> None:
    timed = stylecli("stylize", "--style=harvest", f"--quality={quality}", "-w", WORKSPACE)
    _show(f"a new style, `{quality}`", timed)


def _looks() -> None:
    _look("draft")
    _look("standard")
    _show("`preview` of seven styles", stylecli("preview", "-w", WORKSPACE))
    _show("`evaluate`", stylecli("evaluate", "--force", "-w", WORKSPACE))


def _frames() -> None:
    for count, size, *more in ((600, "980x546"), (120, "1920x1080"), (30, "980x546", "--decode")):
        words = ["--look=vangogh", f"--frames={count}", f"--size={size}", *more, "--force"]
        timed = stylecli("render-path", *words, "-o", WORKSPACE / "frames.mp4", "-w", WORKSPACE)
        _show(
            f"`{' '.join(['render-path', *words[1:-1]])}` ({count / timed.seconds:.1f} a second)",
            timed,
        )


def _exports() -> None:
    for name, *words in (["points.ply"], ["splats.ply", "--splats"], ["page.html"], ["mesh.glb"]):
        timed = stylecli("export", "-o", file := WORKSPACE / name, *words, "-w", WORKSPACE)
        _show(f"`export` of {name} ({file.stat().st_size / 1e6:.0f} MB)", timed)
    _show("the viewer, up and stopped", python("-c", _VIEWER, WORKSPACE))


def _peers(scenes: Path) -> None:
    header(*HEADER)
    for scene in ("fountain", *_LARGER):
        row(scene, *compare(scenes / scene / "images"))
    print(python("-m", "benchmarks.peers", WORKSPACE).stdout)


def _larger(scenes: Path) -> None:
    for scene in _LARGER:
        header(scene, "time", "peak memory")
        for title, timed in _three_lines(scenes / scene / "images", RUNS / "larger").items():
            _show(title, timed)


def main(scenes: Path, chosen: list[str]) -> None:
    fountain = scenes / "fountain" / "images"
    parts = {
        "commands": lambda: _commands(fountain),  # makes the workspace that most others use
        "looks": _looks,
        "best": lambda: _look("best"),
        "frames": _frames,
        "exports": _exports,
        "peers": lambda: _peers(scenes),
        "larger": lambda: _larger(scenes),
    }
    for name in chosen or parts:
        parts[name]()


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "scenes", sys.argv[2:])
