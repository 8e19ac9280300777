"""Our splatter, depth, decoder and LPIPS beside their peers, and beside the machine's limits.

python -m benchmarks.peers WORKSPACE [splats|pytorch3d|depth|networks|lpips...]
"""

import copy
import sys
import tempfile
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.cases import Stage
from benchmarks.parity import ask_peer
from benchmarks.process import header, median_seconds, row, stylecli
from stylecli.demo.raycast import true_depth, walk, write_photos
from stylecli.depth.matching import TAPS
from stylecli.depth.stereo import ROUNDS
from stylecli.geometry.camera import Camera
from stylecli.geometry.frame import align
from stylecli.geometry.paths import tour
from stylecli.hardware.devices import side_by_side, to_batch
from stylecli.hardware.parallel import core_count, threaded
from stylecli.metrics.lpips import Lpips
from stylecli.render.fast import FastSplatter
from stylecli.render.plain import PlainSplatter
from stylecli.render.rules import packed
from stylecli.stages.looks import read_painting
from stylecli.stages.stored import read_photo, read_sources, read_views
from stylecli.style.architecture import PRESETS
from stylecli.style.features import back_project
from stylecli.style.library import find_style
from stylecli.style.unet import UNet
from stylecli.workspace import Workspace

SIZE = (980, 546)  # the paper's


def _bandwidth() -> float:
    """Bytes a second, read and written, when every core copies more than its caches hold."""
    pairs = [np.ones((2, 2**28), np.uint8) for _ in range(core_count())]
    return sum(p.nbytes for p in pairs) / median_seconds(
        lambda: list(threaded(lambda p: np.copyto(*p), pairs, None))
    )


def _peak() -> float:
    """Operations a second in a large matrix product, on all cores."""
    matrix = torch.rand(3072, 3072)
    return 2 * len(matrix) ** 3 / median_seconds(lambda: matrix @ matrix)


def splats(stage: Stage) -> None:
    """Each as a renderer would use it: ours a frame a core, the others all cores on one frame.

    None keeps its frames, or the time would be that of asking the system for memory.
    """
    import open3d

    cloud, cameras = stage.cloud, tour(stage.cameras).frames(20, SIZE)
    fast, plain = (
        FastSplatter(cloud.xyz, cloud.spacing),
        PlainSplatter(cloud.xyz, cloud.spacing, "cpu"),
    )
    colours, theirs = packed(cloud.rgb), open3d.t.geometry.PointCloud(cloud.xyz)
    theirs.point.colors = open3d.core.Tensor(colours[:, :3].copy())

    def by_open3d(camera: Camera) -> np.ndarray:
        pose = np.vstack([camera.cam_from_world, [0, 0, 0, 1]])
        drawn = theirs.project_to_rgbd_image(*SIZE, camera.intrinsics, pose, 1.0, 1e6)
        return drawn.depth.as_tensor().numpy()[..., 0]

    def by(splatter) -> Callable[[Camera], np.ndarray]:
        return lambda camera: splatter.map(camera).draw(colours)[..., 3]

    def a_frame(draw: Callable, mapping: Callable) -> float:
        return median_seconds(lambda: deque(mapping(draw, cameras), 0), 5) / len(cameras)

    ways = {
        "ours": (by(fast), partial(threaded, title=None)),
        "Open3D, a pixel a point": (by_open3d, map),
        "plain torch": (by(plain), map),
    }
    header(f"{len(cloud) / 1e6:.1f} M points at 980×546", "a frame", "ours is", "pixels covered")
    found = {}
    for name, (draw, mapping) in ways.items():
        found[name] = a_frame(draw, mapping)
        covered = np.mean([draw(camera) > 0 for camera in cameras[::4]])
        row(
            name,
            f"{1000 * found[name]:.1f} ms",
            f"{found[name] / found['ours']:.1f}×",
            f"{covered:.1%}",
        )
    # Bytes: a point in view has 16 read, 20 written, then 16 and 36 read; a pixel 20, three times.
    moved = (
        np.mean([88 * len(fast.project(c).point) + 60 * c.pixels for c in cameras]) / found["ours"]
    )
    print(f"\nOurs moves {moved / 1e9:.1f} GB/s; copying reaches {_bandwidth() / 1e9:.1f}.")
    many = FastSplatter(np.tile(cloud.xyz, (10, 1)), np.tile(cloud.spacing, 10))
    colours = np.tile(colours, (10, 1))
    seconds = a_frame(by(many), ways["ours"][1])
    print(f"Ten times the points take {seconds / found['ours']:.1f} times as long.")


def pytorch3d(stage: Stage) -> None:
    """On a CPU it tries every point at every pixel, so both draw one crop, and only its points."""
    cloud, camera = stage.cloud, tour(stage.cameras).frames(3, SIZE)[1].window(426, 209, 128)
    crop = cloud.only(camera.contains(*camera.project(cloud.xyz)))
    fast, colours = FastSplatter(crop.xyz, crop.spacing), packed(crop.rgb)
    ours, theirs = (
        median_seconds(lambda: fast.map(camera).draw(colours)),
        ask_peer(crop.xyz, colours, camera),
    )
    header(f"{len(crop):,} points at 128×128", "a frame", "ours is", "pixels covered")
    for name, seconds, picture in (
        ("ours", ours, fast.map(camera).draw(colours)),
        ("PyTorch3D", theirs["seconds"], theirs["picture"]),
    ):
        row(
            name,
            f"{1000 * seconds:.1f} ms",
            f"{seconds / ours:.0f}×",
            f"{picture[..., 3].mean():.1%}",
        )


def _semi_global(pictures: list[np.ndarray], cameras: list[Camera]) -> np.ndarray:
    """The first picture's depth from a pair, by OpenCV. 0 where it finds none."""
    import cv2

    first, second = cameras
    turn = second.rotation @ first.rotation.T
    shift = second.rotation @ (first.position - second.position)
    lenses = [part for camera in cameras for part in (camera.intrinsics, np.zeros(5))]
    *turns, p, q, _, _, _ = cv2.stereoRectify(
        *lenses, first.size, turn, shift[:, None], flags=0, alpha=-1
    )
    level = [
        cv2.remap(
            picture,
            *cv2.initUndistortRectifyMap(c.intrinsics, None, r, k, c.size, cv2.CV_32FC1),
            cv2.INTER_LINEAR,
        )
        for picture, c, r, k in zip(pictures, cameras, turns, (p, q), strict=True)
    ]
    # Disparities from the sky to a third of the scene's depth.
    ends = sorted(p[0, 2] - q[0, 2] - q[0, 3] * inverse for inverse in (0, 3))
    low, count = int(ends[0]) - 1, 16 * int((ends[1] - ends[0]) / 16 + 1)
    matcher = cv2.StereoSGBM.create(
        low, count, 5, 8 * 75, 32 * 75, 1, uniquenessRatio=5, mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY
    )
    disparity = np.float32(matcher.compute(*level) / 16)
    rays = first.rays() @ (turns[0] @ first.rotation).T
    at = np.float32((rays / rays[..., 2:]) @ p[:2, :3].T)
    found = cv2.remap(disparity, at, None, cv2.INTER_NEAREST, borderValue=low - 1)
    return np.where(found >= low, q[0, 3] / (p[0, 2] - q[0, 2] - found + 1e-9) / rays[..., 2], 0)


def depth(_: Stage) -> None:
    """On the bundled scene, whose true depth is known. Both get our cameras."""
    truth = walk(11, (1024, 683))
    with tempfile.TemporaryDirectory() as folder:
        write_photos(truth, photos := Path(folder) / "photos")
        made = stylecli("preprocess", photos, "-w", Path(folder) / "workspace")
        space = Workspace(Path(folder) / "workspace")
        ours = [source.depth().depth for source in read_sources(space)]
        cameras, pictures = zip(
            *((v.camera, read_photo(space, v)) for v in read_views(space)), strict=True
        )
    metres = align(*(np.array([c.position for c in each]) for each in (cameras, truth)))[:, :3]
    pairs, theirs = [(k, k + 1 if k < 10 else k - 1) for k in range(11)], []

    def match() -> None:
        theirs[:] = [
            _semi_global([pictures[k] for k in pair], [cameras[k] for k in pair]) for pair in pairs
        ]

    real = np.array([true_depth(camera) for camera in truth]) / np.cbrt(np.linalg.det(metres))
    header("depth at 1024×683", "a photo", "within 5%, of all but the sky")
    for name, seconds, found in (
        ("ours", made.step_seconds("Depth"), ours),
        ("OpenCV's semi-global matcher, on pairs", median_seconds(match, 1), theirs),
    ):
        solid = np.isfinite(real)
        right = np.abs(np.array(found)[solid] / real[solid] - 1) < 0.05
        row(name, f"{seconds / len(truth):.2f} s", f"{right.mean():.1%}")
    # A pixel of a round takes this many samples, if every source shows it, of 36 operations each.
    samples = sum(r.scale**2 * (r.passes * (sum(r.trials) - 1) + 4) * r.sources for r in ROUNDS)
    rate = 36 * len(TAPS) * samples * 215_000 * len(truth) / made.step_seconds("Depth: round")
    print(f"\nMatching does up to {rate / 1e9:.0f} G operations a second, of {_peak() / 1e9:.0f}.")


@torch.no_grad()
def networks(stage: Stage) -> None:
    """The paper's U-Net alone, untrained, beside our whole frame with its splats."""
    painter = stage.painter.in_style([(read_painting(find_style("vangogh")), 1.0)])
    cameras, unet = tour(stage.cameras).frames(8, SIZE), UNet(PRESETS["paper"].widths)
    ours = median_seconds(lambda: list(side_by_side(painter.frame, cameras, "Decoding"))) / len(
        cameras
    )
    theirs = median_seconds(lambda: unet(torch.ones(1, 256, 544, 976)), 1)
    header("decoding at 980×546", "a frame", "ours is")
    row("ours", f"{ours:.2f} s", "1×")
    row("the paper's decoder", f"{theirs:.1f} s", f"{theirs / ours:.0f}×")

    # The paper encodes each photo whole. Up to relu3_1, its VGG-19 has the layers of VGG-16.
    encoder, plain = stage.networks.encoder, copy.copy(stage.judge)
    photo, plain._quick = to_batch(stage.sources[0].colour(), stage.device), {}
    given = stage.cloud, stage.sources, stage.networks.model, encoder
    ours = median_seconds(lambda: back_project(*given), 1) / len(stage.sources)
    theirs = median_seconds(lambda: plain(photo, ["relu3_1"]))
    header("features for stylizing", "a photo", "ours is")
    row("ours, carried to the points", f"{ours:.2f} s", "1×")
    row("the paper's encoding alone", f"{theirs:.2f} s", f"{theirs / ours:.1f}×")


@torch.no_grad()
def lpips(stage: Stage) -> None:
    """The package's arithmetic is torch's own convolutions."""
    pair = [to_batch(source.colour()[:432, :640], stage.device) for source in stage.sources[:2]]
    measure, judge, found = Lpips(stage.judge), stage.judge, []
    sides = {name: 432 * 640 / 4 ** (int(name[4]) - 1) for name in judge._layers}
    operations = 4 * sum(
        weight.numel() * sides[name] for name, (weight, _) in judge._layers.items()
    )
    header("LPIPS at 640×432", "a pair", "value", "plain operations a second")
    for name, quick in (("ours", judge._quick), ("plain convolutions", {})):
        judge._quick = quick
        seconds = median_seconds(
            lambda: found.append(measure.distance(*map(measure.features, pair)))
        )
        row(name, f"{seconds:.2f} s", f"{found[-1]:.5f}", f"{operations / seconds / 1e9:.0f} G")


PARTS = {part.__name__: part for part in (splats, pytorch3d, depth, networks, lpips)}

if __name__ == "__main__":
    built = Stage(Path(sys.argv[1]))
    for name in sys.argv[2:] or PARTS:
        PARTS[name](built)
