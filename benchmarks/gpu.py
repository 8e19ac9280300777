"""The work that stays on a GPU, timed in a loaded process. It needs neither pycolmap nor ffmpeg.

python -m benchmarks.gpu WORKSPACE

Without a GPU, it times the same on the CPU.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

import stylecli
from benchmarks.cases import COMPUTE, Stage
from benchmarks.process import header, median_seconds, row
from stylecli.depth.maps import MEASURED
from stylecli.depth.stereo import Stereo
from stylecli.geometry.paths import tour
from stylecli.geometry.sparse import Sighting, SparseScene
from stylecli.hardware.team import Team
from stylecli.pictures import to_bytes
from stylecli.render import held, make_splatter
from stylecli.render.rules import packed
from stylecli.shelf import Shelf
from stylecli.stages.looks import read_painting
from stylecli.style.library import find_style

_POINTS = 2_000_000


def _seconds(work: Callable[[], object], runs: int = 3) -> float:
    def finished() -> None:
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()

    return median_seconds(finished, runs)


def _splats(stage: Stage) -> float:
    """Points are repeated or left out evenly, to reach the count."""
    cloud, device = stage.cloud, stage.device.type
    cloud_of = np.linspace(0, len(cloud) - 1, _POINTS).astype(int)
    splatter = make_splatter(cloud.xyz[cloud_of], cloud.spacing[cloud_of], device)
    colours = held(packed(cloud.rgb[cloud_of]), device)
    cameras = tour(stage.cameras).frames(50, (1920, 1080))
    return len(cameras) / _seconds(lambda: [splatter.map(c).draw(colours).shape for c in cameras])


def _decoded(stage: Stage) -> float:
    painter = stage.painter.in_style([(read_painting(find_style("vangogh")), 1.0)])
    cameras = tour(stage.cameras).frames(10, (980, 546))
    return len(cameras) / _seconds(lambda: list(map(painter.frame, cameras)))


def _depth(stage: Stage) -> float:
    """Well-measured points of the cloud stand for the sparse ones."""
    xyz, sightings = stage.cloud.xyz[stage.cloud.confidence == MEASURED][::300], []
    for camera in stage.cameras:
        pixels, depth = camera.project(xyz)
        seen = np.flatnonzero(camera.contains(pixels, depth))
        sightings.append(Sighting(camera, seen, pixels[seen], np.zeros((len(seen), 3))))
    scene, pictures = SparseScene(xyz, sightings), [to_bytes(s.colour()) for s in stage.sources]

    def measure() -> None:
        with tempfile.TemporaryDirectory() as folder:
            shelf, gains = Shelf(Path(folder), Team()), np.ones((len(pictures), 3))
            photos = pictures.__getitem__, lambda _: None
            stereo = Stereo(scene, gains, *photos, shelf, stage.device.type)
            stereo.write([Path(folder) / f"{k}.npz" for k in range(len(pictures))])

    return _seconds(measure) / len(pictures)


def main(workspace: Path) -> None:
    stylecli.build_cloud(workspace, compute=COMPUTE)
    stage = Stage(workspace)
    header(torch.cuda.get_device_name() if torch.cuda.is_available() else "CPU", "measured")
    row("splats, 2 M points at 1920×1080", f"{_splats(stage):.0f} frames a second")
    row("decoded frames at 980×546", f"{_decoded(stage):.1f} a second")
    row("depth", f"{1000 * _depth(stage):.0f} ms a photo")
    for quality, runs in (("draft", 3), ("standard", 1)):
        words = "vangogh", workspace, stylecli.StylizeOptions(quality=quality), COMPUTE, True
        seconds = _seconds(lambda words=words: stylecli.stylize(*words), runs)
        row(f"`stylize`, `{quality}`", f"{seconds:.2f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
