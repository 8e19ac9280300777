"""Time and memory as a capture grows: a made-up walk along a rock face that never repeats.

python -m benchmarks.scale [WIDTH [COUNT|video...]]
"""

import shutil
import subprocess
import sys
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from PIL import Image

from benchmarks.process import RUNS, header, row, stylecli
from stylecli.geometry.camera import Camera, looking
from stylecli.hardware.parallel import threaded
from stylecli.render.fast import FastSplatter
from stylecli.render.holes import draw_whole, frame_bytes
from stylecli.render.rules import packed

FOLDER = RUNS / "scale"
_STEP = 0.07  # between photos; the face is 1 away, and a photo shows about 1.2 of it
_VIDEO = (300, 600)  # views, and seconds


def _noise(shape: tuple[int, int], cells_px: list[float], random) -> np.ndarray:
    """With a deviation of about 1."""
    coarse = (random.standard_normal(np.int32(np.divide(shape, c) + 2), "f") for c in cells_px)
    layers = (Image.fromarray(c).resize(shape[::-1], Image.Resampling.BICUBIC) for c in coarse)
    return sum(map(np.asarray, layers)) / np.float32(len(cells_px) ** 0.5)


def _shoot(count: int, width: int, folder: Path) -> None:
    focal, random = 0.85 * width, np.random.default_rng(0)
    shape = (int(1.4 * focal), int((2 + _STEP * count) * focal))
    relief = 1 + 0.07 * _noise(shape, [focal / 2, focal / 5], random)
    grey = 120 + 35 * _noise(shape, [3, 6, 12, 24, 48], random)
    rgb = np.dstack(
        [(grey + 15 * _noise(shape, [40], random)).clip(0, 255).astype("u1") for _ in "rgb"]
    )

    def save(number: int) -> None:
        sway, left = (
            np.random.default_rng(number).normal(0, 0.03, (2, 3)),
            int(number * _STEP * focal),
        )
        part = np.s_[:, left : left + int(2 * focal)]
        y, x = np.indices(relief[part].shape, "f") / np.float32(focal)
        xyz = np.dstack([x - 1, y - 0.7, relief[part]]).reshape(-1, 3)
        camera = Camera.centred(
            (width, width * 2 // 3), focal, looking(sway[0] + [0, 0, 1]), sway[1]
        )
        splatter = FastSplatter(xyz, np.full(len(xyz), 1.2 / focal, "f"))
        picture = frame_bytes(draw_whole(splatter, camera, packed(rgb[part].reshape(-1, 3))))
        Image.fromarray(picture).save(folder / f"{number:04}.jpg", quality=92)

    folder.mkdir(parents=True)
    list(threaded(save, range(count), None))


def _filmed(photos: Path) -> Path:
    """Each view is held until the next, at 30 frames a second."""
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-r", "{}/{}".format(*_VIDEO)]
    command += ["-i", photos / "%04d.jpg", "-r", "30", "-preset", "ultrafast", "-crf", "18"]
    command += ["-vf", "crop=trunc(iw/2)*2:trunc(ih/2)*2"]
    subprocess.run([*command, "-pix_fmt", "yuv420p", video := FOLDER / "walk.mp4"], check=True)
    return video


def main(width: int, cases: list[str]) -> None:
    header(f"{width} px wide", "placed", "`preprocess`", "`build-cloud`", "points", "a photo")
    for case in cases:
        shutil.rmtree(FOLDER, ignore_errors=True)
        _shoot(_VIDEO[0] if case == "video" else int(case), width, source := FOLDER / "photos")
        source, space = _filmed(source) if case == "video" else source, FOLDER / "workspace"
        made = stylecli("preprocess", source, "--json", "-w", space)
        built, placed = (
            stylecli("build-cloud", "--json", "-w", space),
            made.result["images_registered"],
        )
        (RUNS / f"scale-{width}-{case}.log").write_text(f"{made.stderr}\n{built.stderr}")
        row(
            "ten minutes of video" if case == "video" else f"{case} photos",
            f"{placed} of {made.result['images_found']}",
            *(f"{job.seconds:.0f} s, {job.gigabytes:.1f} GB" for job in (made, built)),
            f"{built.result['points'] / 1e6:.1f} M",
            f"{(made.seconds + built.seconds) / placed:.2f} s",
        )


if __name__ == "__main__":
    main(int((sys.argv[1:] or [320])[0]), sys.argv[2:] or ["30", "300", "1000", "video"])
