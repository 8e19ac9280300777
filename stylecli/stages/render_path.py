"""`render-path`: a look along a camera path, as a video or as pictures."""

import os
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from stylecli import progress
from stylecli.errors import UsageError
from stylecli.files import digest, file_digest
from stylecli.options import DEFAULT_WORKSPACE, Compute, RenderOptions
from stylecli.stages.build_cloud import ensure_cloud
from stylecli.stages.looks import compute_for, current_look, look_options, refuse_decoding
from stylecli.stages.stylize import weights_digest
from stylecli.workspace import Record, Workspace

if TYPE_CHECKING:
    from stylecli.stages.shots import Shots


@dataclass(frozen=True)
class Output:
    kind: Literal["video", "folder", "stream"]
    path: Path

    @staticmethod
    def parse(out: str | Path, options: RenderOptions) -> "Output":
        path = Path(out)
        if str(out) == "-":
            output = Output("stream", path)
        elif str(out).endswith(("/", os.sep)) or path.is_dir() or not path.suffix:
            output = Output("folder", path)
        elif path.suffix.lower() == ".mp4":
            output = Output("video", path)
        else:
            raise UsageError(f"--out {out} has an unknown ending.", "Use FILE.mp4, FOLDER/ or -.")
        if output.kind == "stream" and sys.stdout.isatty():
            raise UsageError("--out - would write a video to the terminal.", "Pipe it elsewhere.")
        if output.kind != "folder" and options.path == "holdout":
            raise UsageError("--path holdout makes one picture a photo.", "Use --out FOLDER/.")
        if output.kind != "folder" and any(side % 2 for side in options.size or ()):
            raise UsageError("H.264 needs an even width and height.", "Round --size to even sides.")
        return output


def render_path(
    out: str | Path,
    workspace: str | Path = DEFAULT_WORKSPACE,
    options: RenderOptions = RenderOptions(),
    compute: Compute = Compute(),
    force: bool = False,
) -> Record:
    output = Output.parse(out, options)
    with Workspace(Path(workspace)).locked() as space:
        look = None if options.photo else current_look(space, options.look)
        looks = [look]  # a second is faded to; None is the photo
        if options.fade_to or options.fade_to_photo:
            looks.append(options.fade_to and current_look(space, options.fade_to))
        ensure_cloud(space)
        if look and options.decode:
            refuse_decoding(look_options(space, look))
            compute = compute_for(space, look, compute)
        key = digest(
            [
                (space.manifest["looks"][k] if k else space.manifest["cloud"])["result"]
                for k in looks
            ],
            space.preprocessed()["result"],
            asdict(options) | {"look": look},
            options.decode and weights_digest(compute),
        )
        where = str(output.path.resolve())
        earlier = space.manifest["renders"].get(where, {"files": {}})
        ours = _unchanged(output, earlier["files"])
        if skipped := not force and earlier.get("key") == key and ours == set(earlier["files"]):
            progress.log.info(f"{output.path} is up to date.")
            summary = earlier["summary"]
        else:
            from stylecli.stages.shots import Shots

            shots = Shots(space, looks, options, compute)
            summary = {"look": look, "frames": len(shots.cameras), "size": list(shots.size)}
            if files := _write(shots, output, options.fps, ours):
                digests = {file.name: file_digest(file) for file in files}
                space.manifest["renders"][where] = {
                    "key": key,
                    "files": digests,
                    "summary": summary,
                }
                space.save()
    return {"path": str(output.path), "skipped": skipped, **summary}


def _unchanged(output: Output, files: dict[str, str]) -> set[str]:
    """Which files of an earlier render are still as it wrote them."""
    folder = output.path if output.kind == "folder" else output.path.parent
    return {
        n for n, was in files.items() if (folder / n).is_file() and file_digest(folder / n) == was
    }


def _write(shots: "Shots", output: Output, fps: int, ours: set[str]) -> list[Path]:
    from stylecli.export.frames import write_frames
    from stylecli.export.video import stream_video, write_video

    if output.kind == "folder":
        return write_frames(shots.frames(), shots.names, output.path, ours)
    if output.kind == "video":
        write_video(shots.frames(), shots.size, fps, output.path)
        return [output.path]
    stream_video(shots.frames(), shots.size, fps)
    return []
