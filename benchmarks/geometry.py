"""Every scene with default settings and --holdout 8: time, memory and held-out quality.

python -m benchmarks.geometry DATA [SCENE...]
"""

import sys
from pathlib import Path

import torch

from benchmarks.process import RUNS, header, row, stylecli
from benchmarks.truth import depth_accuracy, pose_errors
from stylecli.metrics.lpips import LAST_LAYER
from stylecli.metrics.protocol import measure_holdout
from stylecli.pictures import read_picture
from stylecli.stages.stored import read_views
from stylecli.style.encoder import Encoder
from stylecli.workspace import Workspace

SCENES = "fountain sceaux fern fox family colosseum lund redkitchen courthouse".split()  # noqa: SIM905


def _measure(source: Path, workspace: Path, encoder: Encoder) -> list[str]:
    made = stylecli("preprocess", source, "--holdout", 8, "-w", workspace, "--force", "--json")
    frames = workspace / "held-out"
    drawn = stylecli("render-path", "--photo", "--path", "holdout", "-o", frames, "-w", workspace)
    space, photos = Workspace(workspace), made.result
    pairs = [
        (read_picture(frames / f"{name}.png"), read_picture(space.image_file(name)))
        for name in photos["held_out"]
    ]
    scores = measure_holdout(pairs, encoder)
    used = photos["images_registered"] - len(pairs)
    return [
        f"{photos['images_registered']} of {photos['images_found']}",
        f"{made.seconds:.0f} s, {made.gigabytes:.1f} GB",
        f"{made.step_seconds('Depth') / used:.2f} s",
        f"{drawn.step_seconds('Sizing', 'Fusing', 'Dropping', 'Closing', 'Fitting'):.0f} s",
        f"{space.manifest['cloud']['points'] / 1e6:.1f} M",
        f"{scores['psnr']:.1f}",
        f"{scores['ssim']:.3f}",
        f"{scores['lpips']:.3f}",
    ]


def main(data: Path, scenes: list[str]) -> None:
    encoder = Encoder(None, torch.device("cpu"), LAST_LAYER, exact=True)
    header(
        *("scene", "placed", "preprocess", "depth a photo", "cloud", "points"),
        *("PSNR", "SSIM", "LPIPS"),
    )
    for scene in scenes:
        row(scene, *_measure(data / "scenes" / scene, RUNS / scene, encoder))
    if "fountain" in scenes:
        cameras = {view.name: view.camera for view in read_views(Workspace(RUNS / "fountain"))}
        degrees, percent = pose_errors(cameras, data / "scenes/fountain/cameras.json")
        print(f"\nfountain: rotation error {degrees:.3f} degrees, centre error {percent:.3f}%")
    if "redkitchen" in scenes:
        share = depth_accuracy(RUNS / "redkitchen", data / "scenes/redkitchen")
        print(f"\nredkitchen: {share:.1%} of the sensor's readings are met within 5%")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or SCENES)
