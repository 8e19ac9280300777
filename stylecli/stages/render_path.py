"""`render-path`: a look along a camera path, as a video or as pictures."""

import os
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from stylecli import limits, progress
from stylecli.errors import UsageError
from stylecli.files import digest, file_digest
from stylecli.options import DEFAULT_WORKSPACE, Compute, RenderOptions
from stylecli.stages.build_cloud import ensure_cloud
from stylecli.stages.looks import (
    compute_for,
    current_look,
    look_options,
    refuse_decoding,
    weights_digest,
)
from stylecli.workspace import Record, Workspace

if TYPE_CHECKING:
    from stylecli.stages.shots import Shots


_VIDEOS = (".mp4", ".webm", ".gif")
_GIF_PX = 512  # a GIF's long side, unless --size is given


@dataclass(frozen=True)
class Output:
    kind: Literal["video", "folder", "pictures", "stream"]
    path: Path

    @property
    def is_gif(self) -> bool:
        return self.kind == "video" and self.path.suffix.lower() == ".gif"

    @staticmethod
    def parse(out: str | Path, options: RenderOptions) -> "Output":
        path = Path(out)
        if str(out) == "-":
            output = Output("stream", path)
        elif str(out).endswith(("/", os.sep)) or path.is_dir() or not path.suffix:
            output = Output("folder", path)
        elif path.suffix.lower() in _VIDEOS:
            output = Output("video", path)
        elif path.suffix.lower() == ".png":
            output = Output("pictures", path)
        else:
            raise UsageError(
                f"--out {out} has an unknown ending.", "Use .mp4, .webm, .gif, .png, FOLDER/ or -."
            )
        moving = output.kind in ("video", "stream")
        if output.kind == "stream" and sys.stdout.isatty():
            raise UsageError("--out - would write a video to the terminal.", "Pipe it elsewhere.")
        if output.kind != "folder" and options.path == "holdout":
            raise UsageError("--path holdout makes one picture a photo.", "Use --out FOLDER/.")
        if moving and options.depth:
            raise UsageError("A video cannot hold --depth's 16 bits.", "Use --out FOLDER/.")
        if moving and not output.is_gif and any(side % 2 for side in options.size or ()):
            raise UsageError(
                "A video needs an even width and height.", "Round --size to even sides."
            )
        if output.is_gif and (options.fps or 0) > 50:
            raise UsageError("Browsers slow a GIF of over 50 frames a second.", "Lower --fps.")
        return output


def render_path(
    out: str | Path,
    workspace: str | Path = DEFAULT_WORKSPACE,
    options: RenderOptions = RenderOptions(),
    compute: Compute = Compute(),
    force: bool = False,
    save_path: str | Path | None = None,
) -> Record:
    """`save_path` gets the cameras, as nerfstudio's camera_path.json."""
    output = Output.parse(out, options)
    if save_path and Path(save_path).exists() and not force:
        raise UsageError(f"--save-path {save_path} exists.", "Name a new file, or add --force.")
    with Workspace(Path(workspace)).locked() as space:
        look = None if options.photo or options.depth else current_look(space, options.look)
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
            options.path_file and [file_digest(f) for f in path_inputs(options.path_file)],
            options.decode and weights_digest(compute),
        )
        where = str(output.path.resolve())
        earlier = space.manifest["renders"].get(where, {"files": {}})
        ours = _unchanged(output, earlier["files"])
        current = earlier.get("key") == key and ours == set(earlier["files"])
        if skipped := current and not force and not save_path:
            progress.log.info(f"{output.path} is up to date.")
            summary = earlier["summary"]
        else:
            from stylecli.stages.path_files import write_camera_path
            from stylecli.stages.shots import Shots

            shots = Shots(space, looks, options, compute, _GIF_PX if output.is_gif else None)
            plan = shots.plan
            summary = {"look": look, "camera_path": plan.kind, "frames": len(plan.cameras)}
            summary |= {"size": list(shots.size), "fps": plan.fps}
            files = _write(shots, output, ours)
            if save_path:
                write_camera_path(space, plan.cameras, plan.fps, Path(save_path))
            if files:
                digests = {file.name: file_digest(file) for file in files}
                space.manifest["renders"][where] = {
                    "key": key,
                    "files": digests,
                    "summary": summary,
                }
                space.save()
    return {"path": str(output.path), "skipped": skipped, **summary}


def path_inputs(file: Path) -> list[Path]:
    """A path's file, and any beside it that relates nerfstudio's frame to the data's."""
    return [file, *file.parent.glob("dataparser_transforms.json")]


def _unchanged(output: Output, files: dict[str, str]) -> set[str]:
    """Which files of an earlier render are still as it wrote them."""
    folder = output.path if output.kind == "folder" else output.path.parent
    return {
        n for n, was in files.items() if (folder / n).is_file() and file_digest(folder / n) == was
    }


def _write(shots: "Shots", output: Output, ours: set[str]) -> list[Path]:
    from stylecli.outputs.frames import write_frames
    from stylecli.outputs.video import stream_video, write_video

    plan, path = shots.plan, output.path
    if output.kind == "folder":
        return write_frames(shots.frames(), [f"{n}.png" for n in plan.names], path, ours)
    if output.kind == "pictures":
        names = [f"{path.stem}_{number:05}{path.suffix}" for number in range(len(plan.cameras))]
        return write_frames(shots.frames(), names if names[1:] else [path.name], path.parent, ours)
    if output.kind == "stream":
        stream_video(shots.frames(), shots.size, plan.fps)
        return []
    if output.is_gif and len(plan.cameras) * shots.size[0] * shots.size[1] > limits.MAX_GIF_PIXELS:
        raise UsageError(
            f"A GIF holds at most {limits.MAX_GIF_PIXELS:,} pixels in all its frames.",
            "Use a smaller --size or fewer --seconds, or write an MP4.",
        )
    write_video(shots.frames(), shots.size, plan.fps, path)
    return [path]
