"""The commands that make a scene, its looks, and weights."""

from pathlib import Path
from typing import Annotated

import typer

import stylecli as api
from stylecli import (
    CloudOptions,
    Compute,
    FieldOptions,
    PreprocessOptions,
    StylizeOptions,
    TrainOptions,
)
from stylecli.cli import parameters as p
from stylecli.cli.console import perform
from stylecli.options import DEFAULT_WORKSPACE, FIELD_PARTS, OF_PRESET, Preset, Training
from stylecli.workspace import Record


def cloud_options(max_points: int | None) -> CloudOptions | None:
    return None if max_points is None else CloudOptions(max_points)


def preprocess(
    source: p.Source,
    max_size: p.MaxSize = PreprocessOptions.max_size,
    holdout: p.Holdout = None,
    workspace: p.Workspace = DEFAULT_WORKSPACE,
    device: p.Device = Compute.device,
    force: p.Force = False,
    json: p.Json = False,
    quiet: p.Quiet = False,
) -> None:
    """Find where each photo was taken, and the depth of every pixel."""
    perform(
        lambda: api.preprocess(
            source, workspace, PreprocessOptions(max_size, holdout), force, Compute(device)
        ),
        json,
        quiet,
    )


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
        lambda: api.build_cloud(workspace, cloud_options(max_points), compute, force), json, quiet
    )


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
    variation: p.Variation = StylizeOptions.variation,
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
        options = StylizeOptions(name, method, quality, *brush, *where, seed, variation)
        return api.stylize(style, workspace, options, Compute(device, encoder, weights), force)

    perform(job, json, quiet)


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


def train_field(
    style: Annotated[
        list[str], typer.Option(metavar="FILE|NAME|DIR", help="Paintings. Repeat it for more.")
    ],
    steps: Annotated[
        int | None,
        typer.Option(
            help="Patches to learn from.", show_default=f"{FieldOptions.STEPS_A_STYLE} a style"
        ),
    ] = None,
    preset: Annotated[
        Preset, typer.Option(help="paper has no grid, and shows no detail in minutes.")
    ] = "default",
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="|".join(FIELD_PARTS), help="Leave a part out, to study it."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Fixes every random choice.")] = FieldOptions.seed,
    vae: Annotated[Path | None, typer.Option(help="One that `train --preset vae` made.")] = None,
    workspace: p.Workspace = DEFAULT_WORKSPACE,
    device: p.Device = Compute.device,
    encoder: p.Encoder = None,
    weights: p.Weights = None,
    force: p.Force = False,
    json: p.Json = False,
    quiet: p.Quiet = False,
) -> None:
    """Learn one field of several styles, for `stylize --method field`."""

    def job() -> Record:
        options = FieldOptions(preset, steps, tuple(without or ()), seed, vae)
        return api.train_field(style, workspace, options, Compute(device, encoder, weights), force)

    perform(job, json, quiet)


def train(
    paintings: Annotated[Path, typer.Option(metavar="DIR", help="Paintings to learn from.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Keeps the run; repeat it to resume.")],
    photos: Annotated[Path | None, typer.Option(metavar="DIR", help="Photos to paint.")] = None,
    scene: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="A workspace to paint. Repeat it.")
    ] = None,
    preset: Annotated[Training, typer.Option(help="The model and its recipe.")] = "default",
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
