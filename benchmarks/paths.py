"""Each scene's default path: how far it goes, and how much of its frames the points cover.

python -m benchmarks.paths DATA [SCENE...]
"""

import sys
from pathlib import Path

import numpy as np

import stylecli
from benchmarks.geometry import SCENES
from benchmarks.process import RUNS, header, row
from stylecli.outputs.sheet import write_sheet
from stylecli.render.fast import FastSplatter
from stylecli.render.framing import holes
from stylecli.render.holes import draw_whole, frame_bytes
from stylecli.render.rules import packed
from stylecli.stages.build_cloud import ensure_cloud
from stylecli.stages.directing import direct
from stylecli.stages.stored import read_cloud, used_cameras
from stylecli.workspace import Workspace


def _extent(cameras) -> float:
    positions = np.array([camera.position for camera in cameras])
    return np.linalg.norm(positions[:, None] - positions, axis=2).max()


def main(data: Path, scenes: list[str]) -> None:
    header("scene", "path", "span", "covered", "worst frame")
    for scene in scenes:
        stylecli.preprocess(
            data / "scenes" / scene, RUNS / scene, stylecli.PreprocessOptions(holdout=8)
        )
        ensure_cloud(space := Workspace(RUNS / scene))
        cloud = read_cloud(space)
        plan = direct(space, cloud, stylecli.RenderOptions(frames=60))
        splatter, colours = FastSplatter(cloud.xyz, cloud.spacing), packed(cloud.rgb)
        covered = 1 - holes(splatter, plan.cameras).mean((1, 2))
        span = _extent(plan.cameras) / _extent(used_cameras(space))
        row(scene, plan.kind, f"{span:.0%}", f"{covered.mean():.1%}", f"{covered.min():.1%}")
        tiles = [("", frame_bytes(draw_whole(splatter, c, colours))) for c in plan.cameras[2::11]]
        write_sheet(RUNS / f"{scene}-path.png", tiles, columns=3)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or SCENES)
