"""Video that plays with true colours in browsers and on phones."""

import subprocess
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from stylecli.errors import StyleError
from stylecli.files import clear_partials, whole_file

# Players take untagged video for BT.709, while ffmpeg would convert it as BT.601.
_COLOUR = (
    "scale=out_color_matrix=bt709:out_range=tv:flags=accurate_rnd,format=yuv420p,"
    "setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709:range=tv"
)
_H264 = ("-vf", _COLOUR, "-c:v", "libx264", "-preset", "veryfast", "-crf", "17")
_VP9 = ("-c:v", "libvpx-vp9", "-crf", "24", "-b:v", "0", "-deadline", "realtime", "-cpu-used", "6")
# One palette for all frames, and dither that stays in place, or flat areas would crawl.
_PALETTE = "split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=bayer:bayer_scale=4"
_FORMATS = {
    ".mp4": (*_H264, "-movflags", "+faststart"),
    ".webm": ("-vf", _COLOUR, *_VP9, "-row-mt", "1"),
    ".gif": ("-vf", _PALETTE),
}


def write_video(frames: Iterable[np.ndarray], size: tuple[int, int], fps: int, path: Path) -> None:
    clear_partials(path.parent, path.name)
    with whole_file(path) as partial:
        _encode(frames, size, fps, [*_FORMATS[path.suffix.lower()], f"file:{partial}"])


def stream_video(frames: Iterable[np.ndarray], size: tuple[int, int], fps: int) -> None:
    """Fragmented MP4 on this process's standard output."""
    fragments = ["-g", str(2 * fps), "-movflags", "frag_keyframe+empty_moov+default_base_moof"]
    _encode(frames, size, fps, [*_H264, *fragments, "-f", "mp4", "pipe:1"])


def _encode(frames: Iterable[np.ndarray], size: tuple[int, int], fps: int, to: list[str]) -> None:
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-f", "rawvideo"]
    command += ["-pix_fmt", "rgb24", "-s", "{}x{}".format(*size), "-r", str(fps), "-i", "pipe:0"]
    command += to
    with tempfile.TemporaryFile() as log:
        with suppress(BrokenPipeError), subprocess.Popen(command, stdin=-1, stderr=log) as job:
            assert job.stdin
            for frame in frames:
                job.stdin.write(frame.data)
        log.seek(0)
        errors = log.read().decode(errors="replace").strip()
    reader_left = to[-1] == "pipe:1" and "Broken pipe" in errors
    if job.returncode and not reader_left:
        raise StyleError(
            f"The video could not be written ({errors.splitlines()[0] if errors else 'stopped'}).",
            "Check that the disk has room and that the folder can be written to.",
        )
