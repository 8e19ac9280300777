"""The options that several commands share."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from stylecli import limits, options
from stylecli.errors import UsageError

_COMMON = "Common options"
_CONTROLS = "Controls"


def parse_size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if text in options.NAMED_SIZES:
        return options.NAMED_SIZES[text]
    if not (found := re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", text)):
        raise UsageError(
            f"--size {text} is not a size.",
            f"Write it as 1920x1080, or as one of: {', '.join(options.NAMED_SIZES)}.",
        )
    return int(found[1]), int(found[2])


def of_preset(name: str, text: str) -> Any:
    values = (f"{preset}: {values[name]}" for preset, values in options.PRESET_VALUES.items())
    return Option(help=text, show_default=", ".join(values))


Workspace = Annotated[
    Path,
    Option(
        "--workspace",
        "-w",
        envvar="STYLECLI_WORKSPACE",
        help="The folder that keeps the results.",
        rich_help_panel=_COMMON,
    ),
]
Device = Annotated[
    options.Device, Option(help="auto takes a CUDA GPU if there is one.", rich_help_panel=_COMMON)
]
AnyDevice = Annotated[
    options.Device,
    Option(help="This command runs on the CPU on any device.", rich_help_panel=_COMMON),
]
Json = Annotated[
    bool, Option("--json", help="Print the result as one JSON object.", rich_help_panel=_COMMON)
]
Quiet = Annotated[
    bool, Option("--quiet", "-q", help="Show only warnings and errors.", rich_help_panel=_COMMON)
]
Force = Annotated[
    bool, Option("--force", help="Do the work even if it is up to date.", rich_help_panel=_COMMON)
]
Encoder = Annotated[
    Path | None,
    Option(
        envvar="STYLECLI_ENCODER",
        help="The VGG as a safetensors file, in place of the download.",
        rich_help_panel=_COMMON,
    ),
]
Weights = Annotated[
    Path | None, Option(help="Weights that `stylecli train` made.", rich_help_panel=_COMMON)
]

Source = Annotated[
    Path, Argument(metavar="INPUT", help="A folder of photos, a video, or a posed data set.")
]
MaxSize = Annotated[int, Option(metavar="PX", help="The photos' long side while working.")]
Holdout = Annotated[
    int | None, Option(metavar="N", help="Pose every Nth photo but keep it aside, for `evaluate`.")
]
MaxPoints = Annotated[
    int | None,
    Option(
        metavar="N",
        help="The most points in the cloud. It is remembered.",
        show_default=f"{options.CloudOptions.max_points:,}",
    ),
]

Style = Annotated[
    list[str],
    Option(metavar="FILE|NAME", help="A painting, or a bundled style's name. Repeat it to blend."),
]
Name = Annotated[
    str | None, Option(metavar="LOOK", help="The look's name.", show_default="the style's")
]
Method = Annotated[options.Method, Option(help="field needs `train-field` first.")]
Quality = Annotated[
    options.Quality,
    Option(
        help="draft takes seconds. standard and best add brushwork, in minutes on a CPU.",
        show_default="standard; draft for a field",
    ),
]
Strength = Annotated[float, Option(help="From 0, the photo, to 1.", rich_help_panel=_CONTROLS)]
StrokeSize = Annotated[
    float, Option(help="From {} to {}.".format(*limits.STROKE_SIZE), rich_help_panel=_CONTROLS)
]
KeepColors = Annotated[
    bool,
    Option("--keep-colors", help="Strokes in the scene's own colours.", rich_help_panel=_CONTROLS),
]
Blend = Annotated[
    list[float] | None,
    Option(metavar="WEIGHT", help="One for each --style, in order.", rich_help_panel=_CONTROLS),
]
Region = Annotated[
    str | None,
    Option(
        metavar="|".join([*options.NAMED_REGIONS, "MASK"]),
        help="Paint only this. A mask is white on black, drawn over one photo.",
        rich_help_panel=_CONTROLS,
    ),
]
RegionPhoto = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The photo that the mask was drawn over.",
        show_default="the one in the mask's file name",
        rich_help_panel=_CONTROLS,
    ),
]
Spare = Annotated[
    bool, Option("--spare", help="Paint all but the region.", rich_help_panel=_CONTROLS)
]
Over = Annotated[
    str | None,
    Option(
        metavar="LOOK",
        help="What shows outside the region, and through a strength below 1.",
        show_default="the photo",
        rich_help_panel=_CONTROLS,
    ),
]
Seed = Annotated[int, Option(help="Another gives other strokes.", rich_help_panel=_CONTROLS)]
Variation = Annotated[
    float,
    Option(
        help="How far a field's code is drawn from the style's own, from 0 to 3.",
        rich_help_panel=_CONTROLS,
    ),
]

Out = Annotated[
    str,
    Option(
        "--out", "-o", metavar="FILE|DIR/|-", help="An .mp4, .webm or .gif, PNG frames, or stdout."
    ),
]
Look = Annotated[
    str | None, Option("--look", metavar="LOOK", help="Which look.", show_default="the newest")
]
Decode = Annotated[
    bool, Option("--decode", help="Decode every frame from features, as the paper does. Slower.")
]
FadeTo = Annotated[str | None, Option(metavar="LOOK", help="Fade to this look along the path.")]
FadeToPhoto = Annotated[bool, Option("--fade-to-photo", help="Fade to the scene's own colours.")]
CameraPath = Annotated[
    str,
    Option("--path", metavar="NAME|FILE", help=f"{', '.join(options.PATHS)}, or a path's file."),
]
Frames = Annotated[
    int | None, Option(metavar="N", help="How many frames.", show_default="by the path's length")
]
Size = Annotated[
    str | None,
    Option(metavar="WxH", help="Or landscape, portrait or square.", show_default="the photos'"),
]
Fps = Annotated[int | None, Option(metavar="N", help="Frames a second.", show_default="30")]
Seconds = Annotated[float | None, Option(help="The video's length, in place of --frames.")]
Loop = Annotated[bool, Option("--loop", help="End where the video starts.")]
Compare = Annotated[options.Comparison | None, Option(help="Show the photo too.")]
Photo = Annotated[bool, Option("--photo", help="The scene in its own colours.")]
