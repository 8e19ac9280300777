"""The bundled scene's truth, and ways to compare a workspace with it."""

import hashlib
import shlex
import subprocess
from pathlib import Path

import numpy as np
from typer.testing import CliRunner

from stylecli import RenderOptions, StylizeOptions, render_path, stylize
from stylecli.cli.app import app
from stylecli.cloud.points import Source
from stylecli.demo.raycast import photograph, true_depth, walk
from stylecli.depth.maps import MEASURED, DepthMap
from stylecli.geometry.camera import Camera
from stylecli.geometry.frame import align
from stylecli.pictures import read_picture
from stylecli.stages.stored import read_views
from stylecli.workspace import Workspace

CAMERAS = walk(10, (400, 256), arc_deg=40)
NAMES = [f"village_{number:02}" for number in range(len(CAMERAS))]
DRAFT = StylizeOptions(quality="draft")


def cli(*words):
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)


def remedy(error):
    """Runs the command that an error's remedy quotes."""
    assert cli(*shlex.split(error.value.remedy.split("`")[1])[1:]).exit_code == 0


def colours_of(style, **options):
    return np.load(stylize(style, options=StylizeOptions(**options))["path"])["rgb"]


def held_out_look(look):
    """The held-out photo's view of a look in the default workspace. None is the photo."""
    render_path("held-out/", options=RenderOptions(look, photo=not look, path="holdout"))
    return read_picture(Path("held-out/village_04.png"))


def exact_sources(cameras):
    """With the true depth, in a workspace's unit: the scene is about 1 away."""

    def source(camera):
        colour, depth = photograph(camera) / np.float32(255), true_depth(camera) / 14
        found = DepthMap(depth, np.full(depth.shape, MEASURED, np.uint8))
        near = Camera.centred(
            camera.size, camera.focal_px[0], camera.rotation, camera.position / 14
        )
        return Source(near, lambda: colour, lambda: found)

    return [source(camera) for camera in cameras]


def views(workspace):
    return read_views(Workspace(workspace))


def metres_from_workspace(workspace):
    """The similarity that takes a workspace's cameras to the true ones."""
    found = views(workspace)
    truth = [CAMERAS[NAMES.index(view.name)] for view in found]

    def points(cameras):  # with a point ahead of each, since an arc alone is nearly a line
        step = np.linalg.norm(cameras[0].position - cameras[-1].position)
        return np.array([c.position + k * step * c.rotation[2] for c in cameras for k in (0, 1)])

    return align(points([view.camera for view in found]), points(truth))


def psnr(first, second):
    return -10 * np.log10(np.mean((first / 255 - second / 255) ** 2) + 1e-12)


def contents(folder):
    return {
        path.relative_to(folder): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in folder.rglob("*")
        if path.is_file() and "logs" not in path.parts
    }


def ffmpeg(*words, data=None):
    import imageio_ffmpeg  # GPU machines run their tests without it

    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-hide_banner", "-y", *map(str, words)]
    return subprocess.run(command, input=data, capture_output=True, check=True)


def video_frames(path):
    import imageio_ffmpeg

    reader = imageio_ffmpeg.read_frames(str(path))
    width, height = next(reader)["size"]
    return np.array([np.frombuffer(frame, np.uint8).reshape(height, width, 3) for frame in reader])
