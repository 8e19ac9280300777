"""The work of `stylize`: draft, refine, and lay the strokes over the photo or another look."""

from contextlib import suppress

import numpy as np

from stylecli import progress
from stylecli.cloud.points import Cloud
from stylecli.errors import StyleError
from stylecli.files import digest
from stylecli.geometry.paths import viewpoints
from stylecli.options import Compute, StylizeOptions
from stylecli.outputs.sheet import write_sheet
from stylecli.pictures import to_bytes
from stylecli.render.fast import FastSplatter
from stylecli.render.holes import draw_whole, frame_bytes
from stylecli.render.rules import packed
from stylecli.stages.build_cloud import ensure_cloud
from stylecli.stages.looks import read_look
from stylecli.stages.networks import Networks
from stylecli.stages.region import find_region
from stylecli.stages.stored import read_cloud, used_cameras
from stylecli.style.baking import bake
from stylecli.style.canvas import Canvas
from stylecli.style.colouring import in_colours_of, with_hues_of
from stylecli.style.painter import Paintings
from stylecli.style.refinement import SCHEDULES, Refinement
from stylecli.workspace import Workspace, write_arrays

_STEPS_A_SAVE = 25


def make_look(
    space: Workspace,
    paintings: Paintings,
    options: StylizeOptions,
    compute: Compute,
    strokes: str,
    reuse: bool,
) -> dict[str, np.ndarray]:
    """A look's arrays. `strokes` identifies the painted colours, which another look may hold."""
    networks, region = Networks(compute), find_region(space, options)
    ensure_cloud(space)
    cloud = read_cloud(space)
    cover = np.float32(options.strength) * region(cloud)[:, None]
    under = read_look(space, options.over)["rgb"] if options.over else cloud.rgb
    painted = _earlier_strokes(space, strokes) if reuse else None
    if painted is None:
        painted = to_bytes(_paint(space, cloud, networks, paintings, options, strokes))
    arrays = {f"painting_{k}": painting for k, (painting, _) in enumerate(paintings)}
    arrays["shares"] = np.array([share for _, share in paintings])
    if cover.min() == 1:
        return arrays | {"rgb": painted}
    mixed = (cover * painted + (1 - cover) * under) / 255
    return arrays | {"rgb": to_bytes(mixed), "strokes": painted}


def _earlier_strokes(space: Workspace, strokes: str) -> np.ndarray | None:
    for name, record in space.manifest["looks"].items():
        if record["strokes"] == strokes and space.look_status(name) == "current":
            with suppress(StyleError):
                look = read_look(space, name)
                progress.log.info(f"Taking the strokes from the look {name}.")
                return look.get("strokes", look["rgb"])
    return None


def _paint(
    space: Workspace,
    cloud: Cloud,
    networks: Networks,
    paintings: Paintings,
    options: StylizeOptions,
    strokes: str,
) -> np.ndarray:
    paintings = given = [(painting, share) for painting, share in paintings if share]
    if options.keep_colors:
        paintings = [(in_colours_of(cloud.rgb, painting), share) for painting, share in paintings]
    cameras = used_cameras(space)
    if options.method == "field":
        from stylecli.stages.fields import colours_from_field

        colours = colours_from_field(space, cloud, networks.encoder, given, paintings, options)
    else:
        painter = networks.painter(space, cloud, options.stroke_size).in_style(paintings)
        colours = bake(cloud, painter, viewpoints(cameras))
    if options.quality != "draft":
        refinement = Refinement(
            Canvas.of_cloud(cloud, cameras, colours),
            paintings,
            networks.encoder,
            SCHEDULES[options.quality],
            options.stroke_size,
            options.seed,
        )
        colours = _refined(space, refinement, digest(strokes, space.manifest["cloud"]["result"]))
    return with_hues_of(cloud.rgb, colours) if options.keep_colors else colours


def _refined(space: Workspace, refinement: Refinement, key: str) -> np.ndarray:
    """Goes on from where an interrupted run with the same `key` last saved."""
    done = 0
    with suppress(StyleError):
        saved = space.read_arrays(space.refinement_file)
        if saved["key"] == key:
            done, refinement.state = int(saved["done"]), saved["state"]
            progress.log.info(f"Resuming the brushwork after step {done}.")
    for step in progress.track(range(done, refinement.steps), "Brushwork"):
        refinement.step(step)
        if (step + 1) % _STEPS_A_SAVE == 0:
            write_arrays(space.refinement_file, key=key, done=step + 1, state=refinement.state)
    space.refinement_file.unlink(missing_ok=True)
    return refinement.colours


def write_comparison(space: Workspace, colours: np.ndarray, name: str) -> None:
    cloud, cameras = read_cloud(space), used_cameras(space)
    splatter, camera = FastSplatter(cloud.xyz, cloud.spacing), cameras[len(cameras) // 2]
    tiles = [
        (label, frame_bytes(draw_whole(splatter, camera, packed(rgb))))
        for label, rgb in (("before", cloud.rgb), (name, colours))
    ]
    write_sheet(space.comparison_file(name), tiles, columns=2)
