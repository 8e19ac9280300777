"""The commands. Each builds its options, calls one stage, and prints the result."""

import time
from collections.abc import Callable
from json import dumps
from pathlib import Path
from typing import Annotated

import typer

import stylecli as api
from stylecli import (
    CloudOptions,
    Compute,
    PreprocessOptions,
    RenderOptions,
    StylizeOptions,
    TrainOptions,
    progress,
)
from stylecli.cli import parameters as p
from stylecli.cli import tables
from stylecli.cli.console import perform
from stylecli.errors import UsageError
from stylecli.options import DEFAULT_WORKSPACE, OF_PRESET, Preset, Renderer
from stylecli.stages.view import PORT
from stylecli.workspace import Record

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _version(asked: bool) -> None:
    if asked:
        print(api.__version__)
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Paint a place in the style of a painting, as a video with every stroke on its surface."""


def _cloud_options(max_points: int | None) -> CloudOptions | None:
    return None if max_points is None else CloudOptions(max_points)


def _perform_render(job: Callable[[], Record], out: str, json: bool, quiet: bool) -> None:
    """A stream has stdout to itself."""

    def checked() -> Record:
        if out == "-" and json:
            raise UsageError("--out - and --json both need stdout.", "Leave one out.")
        return job()

    perform(checked, json, quiet, lambda result: None if out == "-" else print(result["path"]))


@app.command()
def run(
    source: p.Source,
    style: p.Style,
    out: p.Out,
    max_size: p.MaxSize = PreprocessOptions.max_size,
    holdout: p.Holdout = None,
    max_points: p.MaxPoints = None,
    name: p.Name = None,
    method: p.Method = StylizeOptions.method,
    quality: p.Quality = StylizeOptions.quality,
    strength: p.Strength = StylizeOptions.strength,
    stroke_size: p.StrokeSize = StylizeOptions.stroke_size,
    keep_colors: p.KeepColors = False,
    blend: p.Blend = None,
    decode: p.Decode = False,
    path: p.CameraPath = RenderOptions.path,
    frames: p.Frames = None,
    size: p.Size = None,
    fps: p.Fps = None,
    seconds: p.Seconds = None,
    loop: p.Loop = False,
    compare: p.Compare = None,
    workspace: p.Workspace = DEFAULT_WORKSPACE,
    device: p.Device = Compute.device,
    encoder: p.Encoder = None,
    weights: p.Weights = None,
    json: p.Json = False,
    quiet: p.Quiet = False,
) -> None:
    """Go from photos to a painted video in one command."""

    def job() -> Record:
        return api.run(
            source,
            style,
            out,
            workspace,
            photos=PreprocessOptions(max_size, holdout),
            cloud=_cloud_options(max_points),
            look=StylizeOptions(
                name, method, quality, strength, stroke_size, keep_colors, tuple(blend or ())
            ),
            video=RenderOptions(
                None,
                False,
                decode,
                path,
                frames,
                p.parse_size(size),
                fps,
                seconds=seconds,
                loop=loop,
                compare=compare,
            ),
            compute=Compute(device, encoder, weights),
        )

    _perform_render(job, out, json, quiet)


@app.command()
def preprocess(
    source: p.Source,
    max_size: p.MaxSize = PreprocessOptions.max_size,
    holdout: p.Holdout = None,
    workspace: p.Workspace = DEFAULT_WORKSPACE,
    device: p.AnyDevice = Compute.device,
    force: p.Force = False,
    json: p.Json = False,
    quiet: p.Quiet = False,
) -> None:
    """Find where each photo was taken, and the depth of every pixel."""
    perform(
        lambda: api.preprocess(source, workspace, PreprocessOptions(max_size, holdout), force),
        json,
        quiet,
    )


@app.command()
def build_cloud(
    max_points: p.MaxPoints = None,
    workspace: p.Workspace = DEFAULT_WORKSPACE,
    device: p.Device = Compute.device,
    encoder: p.Encoder = None,
    weights: p.Weights = None,
    force: p.Force = False,
    json: p.Json = False,
    quiet: p.Quiet = False,
) -> None:
    """Fuse the photos into one cloud of points with colours and features."""
    compute = Compute(device, encoder, weights)
    perform(
        lambda: api.build_cloud(workspace, _cloud_options(max_points), compute, force), json, quiet
    )


@app.command()
def stylize(
    style: p.Style,
    name: p.Name = None,
    method: p.Method = StylizeOptions.method,
    quality: p.Quality = StylizeOptions.quality,
    strength: p.Strength = StylizeOptions.strength,
    stroke_size: p.StrokeSize = StylizeOptions.stroke_size,
    keep_colors: p.KeepColors = False,
    blend: p.Blend = None,
    region: p.Region = None,
    region_photo: p.RegionPhoto = None,
    spare: p.Spare = False,
    over: p.Over = None,
    seed: p.Seed = StylizeOptions.seed,
    workspace: p.Workspace = DEFAULT_WORKSPACE,
    device: p.Device = Compute.device,
    encoder: p.Encoder = None,
    weights: p.Weights = None,
    force: p.Force = False,
    json: p.Json = False,
    quiet: p.Quiet = False,
) -> None:
    """Paint the scene in a painting's style, and keep it as a look."""

    def job() -> Record:
        brush = (strength, stroke_size, keep_colors, tuple(blend or ()))
        where = (region, region_photo, spare, over)
        options = StylizeOptions(name, method, quality, *brush, *where, seed)
        return api.stylize(style, workspace, options, Compute(device, encoder, weights), force)

    perform(job, json, quiet)


@app.command()
def preview(
    style: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE|NAME|DIR",
            help="Paintings to try. Repeat it for more.",
            show_default="all bundled ones",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", metavar="FILE.png", show_default="preview.png in the workspace"
        ),
    ] = None,
    view: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Whose view to show.", show_default="the middle photo"),
    ] = None,
    workspace: p.Workspace = DEFAULT_WORKSPACE,
    device: p.Device = Compute.device,
    encoder: p.Encoder = None,
    weights: p.Weights = None,
    json: p.Json = False,
    quiet: p.Quiet = False,
) -> None:
    """Show one view in many styles on one sheet, to choose from."""
    compute = Compute(device, encoder, weights)
    perform(lambda: api.preview(style or (), workspace, out, view, compute), json, quiet)


@app.command()
def render_path(
    out: p.Out,
    look: p.Look = None,
    photo: p.Photo = False,
    fade_to: p.FadeTo = None,
    fade_to_photo: p.FadeToPhoto = False,
    decode: p.Decode = False,
    renderer: Annotated[
        Renderer | None,
        typer.Option(help="discs are the paper's splats, and slow.", show_default="tents"),
    ] = None,
    path: p.CameraPath = RenderOptions.path,
    frames: p.Frames = None,
    size: p.Size = None,
    fps: p.Fps = None,
    seconds: p.Seconds = None,
    loop: p.Loop = False,
    compare: p.Compare = None,
    depth: Annotated[bool, typer.Option("--depth", help="16-bit depth, not colours.")] = False,
    save_path: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="Write the cameras for nerfstudio.")
    ] = None,
    workspace: p.Workspace = DEFAULT_WORKSPACE,
    device: p.Device = Compute.device,
    encoder: p.Encoder = None,
    weights: p.Weights = None,
    force: p.Force = False,
    json: p.Json = False,
    quiet: p.Quiet = False,
) -> None:
    """Render a look along a camera path."""

    def job() -> Record:
        shot = (path, frames, p.parse_size(size), fps)
        effects = (fade_to, fade_to_photo, renderer, seconds, loop, compare, depth)
        options = RenderOptions(look, photo, decode, *shot, *effects)
        compute = Compute(device, encoder, weights)
        return api.render_path(out, workspace, options, compute, force, save_path)

    _perform_render(job, out, json, quiet)


@app.command()
def evaluate(
    look: p.Look = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page with pictures too.")
    ] = None,
    workspace: p.Workspace = DEFAULT_WORKSPACE,
    device: p.Device = Compute.device,
    encoder: p.Encoder = None,
    weights: p.Weights = None,
    force: p.Force = False,
    json: p.Json = False,
    quiet: p.Quiet = False,
) -> None:
    """Measure how steady and how stylized a look is."""
    compute = Compute(device, encoder, weights)
    perform(
        lambda: api.evaluate(workspace, look, compute, force, report),
        json,
        quiet,
        tables.show_evaluation,
    )


@app.command()
def export(
    out: Annotated[
        Path,
        typer.Option("--out", "-o", metavar="FILE", help="Points (.ply), a mesh (.glb) or .html."),
    ],
    look: p.Look = None,
    photo: p.Photo = False,
    splats: Annotated[bool, typer.Option("--splats", help="A PLY of Gaussian splats.")] = False,
    path: p.CameraPath = RenderOptions.path,
    workspace: p.Workspace = DEFAULT_WORKSPACE,
    device: p.AnyDevice = Compute.device,
    json: p.Json = False,
    quiet: p.Quiet = False,
) -> None:
    """Write a look for other programs, or as a web page to share."""
    perform(lambda: api.export(out, workspace, look, photo, splats, path), json, quiet)


@app.command()
def view(
    look: p.Look = None,
    port: Annotated[int, typer.Option(help="If it is taken, the next free one.")] = PORT,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
    workspace: p.Workspace = DEFAULT_WORKSPACE,
    device: p.AnyDevice = Compute.device,
    json: p.Json = False,
    quiet: p.Quiet = False,
) -> None:
    """Fly around the scene in a browser, and save camera paths."""

    def serve() -> Record:
        viewer = api.view(workspace, look, port)
        try:
            print(dumps({"url": viewer.url}) if json else viewer.url, flush=True)
            progress.log.info("Press Ctrl+C to stop.")
            if browser:
                typer.launch(viewer.url)
            while True:
                time.sleep(60)
        finally:
            viewer.stop()

    perform(serve, json, quiet)


@app.command()
def info(
    workspace: p.Workspace = DEFAULT_WORKSPACE, json: p.Json = False, quiet: p.Quiet = False
) -> None:
    """Say what a workspace holds, and what is stale."""
    perform(lambda: api.info(workspace), json, quiet, tables.show_info)


@app.command()
def styles(json: p.Json = False) -> None:
    """List the bundled paintings."""
    perform(lambda: {"styles": api.bundled_styles()}, json, show=tables.show_styles)


@app.command()
def train(
    paintings: Annotated[Path, typer.Option(metavar="DIR", help="Paintings to learn from.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Keeps the run; repeat it to resume.")],
    photos: Annotated[Path | None, typer.Option(metavar="DIR", help="Photos to paint.")] = None,
    scene: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="A workspace to paint. Repeat it.")
    ] = None,
    preset: Annotated[Preset, typer.Option(help="The model and its recipe.")] = "default",
    steps: Annotated[int, p.of_preset("steps", "Steps in the whole run.")] = OF_PRESET,
    batch: Annotated[int, p.of_preset("batch", "Crops a step, in each process.")] = OF_PRESET,
    crop: Annotated[int, p.of_preset("crop", "A crop's side in pixels.")] = OF_PRESET,
    learning_rate: Annotated[float, p.of_preset("learning_rate", "At its peak.")] = OF_PRESET,
    seed: Annotated[int, typer.Option(help="Fixes every random choice.")] = TrainOptions.seed,
    save_every: Annotated[int, typer.Option(help="Steps a checkpoint.")] = TrainOptions.save_every,
    minutes: Annotated[float | None, typer.Option(help="Save and stop after this long.")] = None,
    compiled: Annotated[
        bool,
        typer.Option("--compile", help="Faster steps after a slow start."),
    ] = False,
    weights: Annotated[Path | None, typer.Option(help="Weights to start from.")] = None,
    device: p.Device = Compute.device,
    encoder: p.Encoder = None,
    json: p.Json = False,
    quiet: p.Quiet = False,
) -> None:
    """Train the weights that `stylize` uses. It also runs under torchrun."""

    def job() -> Record:
        sizes = (steps, batch, crop, learning_rate)
        options = TrainOptions(preset, *sizes, seed, save_every, minutes, compiled)
        compute = Compute(device, encoder, weights)
        return api.train(photos, paintings, out, options, compute, scene or ())

    perform(job, json, quiet)
