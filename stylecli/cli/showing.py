"""The commands that turn a workspace into videos, files and tables."""

import time
from collections.abc import Callable
from json import dumps
from pathlib import Path
from typing import Annotated

import typer

import stylecli as api
from stylecli import (
    Compute,
    PreprocessOptions,
    RenderOptions,
    StylizeOptions,
    progress,
)
from stylecli.cli import parameters as p
from stylecli.cli import tables
from stylecli.cli.console import perform
from stylecli.cli.making import cloud_options
from stylecli.errors import UsageError
from stylecli.options import DEFAULT_WORKSPACE, Renderer
from stylecli.stages.view import PORT
from stylecli.workspace import Record


def _perform_render(job: Callable[[], Record], out: str, json: bool, quiet: bool) -> None:
    """A stream has stdout to itself."""

    def checked() -> Record:
        if out == "-" and json:
            raise UsageError("--out - and --json both need stdout.", "Leave one out.")
        return job()

    perform(checked, json, quiet, lambda result: None if out == "-" else print(result["path"]))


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
            cloud=cloud_options(max_points),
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
        options = RenderOptions(
            look,
            photo,
            decode,
            *shot,
            fade_to,
            fade_to_photo,
            renderer,
            seconds,
            loop,
            compare,
            depth,
        )
        compute = Compute(device, encoder, weights)
        return api.render_path(out, workspace, options, compute, force, save_path)

    _perform_render(job, out, json, quiet)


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


def info(
    workspace: p.Workspace = DEFAULT_WORKSPACE, json: p.Json = False, quiet: p.Quiet = False
) -> None:
    """Say what a workspace holds, and what is stale."""
    perform(lambda: api.info(workspace), json, quiet, tables.show_info)


def styles(json: p.Json = False) -> None:
    """List the bundled paintings."""
    perform(lambda: {"styles": api.bundled_styles()}, json, show=tables.show_styles)
