"""`run`: every stage, from photos to a video."""

from dataclasses import replace
from pathlib import Path

from stylecli.capture.discover import discover
from stylecli.options import (
    DEFAULT_WORKSPACE,
    CloudOptions,
    Compute,
    PreprocessOptions,
    RenderOptions,
    StylizeOptions,
)
from stylecli.stages.build_cloud import build_cloud
from stylecli.stages.looks import check_name, read_painting, refuse_decoding, weights_digest
from stylecli.stages.output import Output
from stylecli.stages.preprocess import preprocess
from stylecli.stages.render_path import render_path
from stylecli.stages.stylize import stylize
from stylecli.stages.train_field import train_field
from stylecli.style.library import Styles, find_styles
from stylecli.workspace import Record, Workspace


def run(
    source: str | Path,
    style: Styles,
    out: str | Path,
    workspace: str | Path = DEFAULT_WORKSPACE,
    *,
    photos: PreprocessOptions = PreprocessOptions(),
    cloud: CloudOptions | None = None,
    look: StylizeOptions = StylizeOptions(),
    video: RenderOptions = RenderOptions(),
    compute: Compute = Compute(),
) -> Record:
    # What the later stages would refuse is refused before the long first one.
    Output.parse(out, video)
    discover(Path(source))
    files = find_styles(style)
    look.shares(len(files))
    for file in files:
        read_painting(file)
    if video.decode:
        refuse_decoding(look)
    weights_digest(compute)
    if look.name is not None:
        check_name(look.name)

    done = {"preprocess": preprocess(source, workspace, photos, compute=compute)}
    done["build_cloud"] = build_cloud(workspace, cloud, compute)
    if look.method == "field" and Workspace(Path(workspace)).field_status() != "current":
        done["train_field"] = train_field(files, workspace, compute=compute)
    done["stylize"] = stylize(style, workspace, look, compute)
    video = replace(video, look=done["stylize"]["look"])
    done["render_path"] = render_path(out, workspace, video, compute)
    return {"path": done["render_path"]["path"], **done}
