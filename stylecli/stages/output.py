"""What `--out` means: a video, a stream, or pictures."""

import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from stylecli import limits
from stylecli.errors import UsageError
from stylecli.files import file_digest
from stylecli.options import RenderOptions

if TYPE_CHECKING:
    import numpy as np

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
        output._check_rate(options.fps or 0)
        return output

    @property
    def usual_px(self) -> int | None:
        return _GIF_PX if self.is_gif else None

    def _check_rate(self, fps: int) -> None:
        if self.is_gif and fps > 50:
            raise UsageError(
                "Browsers slow a GIF of over 50 frames a second.", "Use --fps 50 or less."
            )

    def unchanged(self, files: dict[str, str]) -> dict[str, str]:
        """Those of an earlier render's files, by name and digest, that are as it wrote them."""
        folder = self.path if self.kind == "folder" else self.path.parent
        found = {n: was for n, was in files.items() if (folder / n).is_file()}
        return {n: was for n, was in found.items() if file_digest(folder / n) == was}

    def write(
        self,
        shots: "Shots",
        frames: "Iterator[np.ndarray]",
        ours: set[str],
        claim: Callable[[list[Path]], None],
    ) -> list[Path]:
        from stylecli.outputs.frames import write_frames
        from stylecli.outputs.video import stream_video, write_video

        plan, path = shots.plan, self.path
        if self.kind == "folder":
            return write_frames(frames, [f"{n}.png" for n in plan.names], path, ours, claim)
        if self.kind == "pictures":
            names = [f"{path.stem}_{number:05}{path.suffix}" for number in range(len(plan.cameras))]
            return write_frames(
                frames, names if names[1:] else [path.name], path.parent, ours, claim
            )
        if self.kind == "stream":
            stream_video(frames, shots.size, plan.fps)
            return []
        self._check_rate(plan.fps)
        if (
            self.is_gif
            and len(plan.cameras) * shots.size[0] * shots.size[1] > limits.MAX_GIF_PIXELS
        ):
            raise UsageError(
                f"A GIF holds at most {limits.MAX_GIF_PIXELS:,} pixels in all its frames.",
                "Use a smaller --size or fewer --seconds, or write an MP4.",
            )
        write_video(frames, shots.size, plan.fps, path)
        return [path]
