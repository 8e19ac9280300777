"""Photos from a video: the sharpest frame of each stretch over which the view moves on."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from stylecli import progress
from stylecli.errors import StyleError
from stylecli.limits import MAX_VIDEO_FRAMES

_PROBE_PX = 256  # frames are judged squeezed to this square
_TILE_PX = 64
_STRETCH = 0.06  # of the frame's side: how far the view moves between chosen frames
_SHORTEST_STRETCH = 0.01
_WANTED_FRAMES = 30
_TONE_MAP = (
    "zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=bt709,tonemap=mobius:param=0.7:desat=0,"
    "zscale=t=bt709:m=bt709,format=yuv444p,"
)


def extract_frames(video: Path, max_size: int, folder: Path) -> list[Path]:
    """Writes the chosen frames upright and in sRGB, named by their number in the video."""
    chosen = choose_frames(*_survey(video))
    description = _ffmpeg(video).communicate()[1].decode(errors="replace")
    hdr = "smpte2084" in description or "arib-std-b67" in description
    filters = (
        f"select='{_any_of(chosen)}',scale=iw*sar:ih,"
        f"scale='min(iw,{max_size})':'min(ih,{max_size})':force_original_aspect_ratio=decrease"
        f":force_divisible_by=2:flags=lanczos,{_TONE_MAP if hdr else ''}format=rgb24"
    )
    with progress.step("Extracting frames"):
        job = _ffmpeg(video, "-vf", filters, "-fps_mode", "passthrough", "%d.bmp", cwd=folder)
        errors = job.communicate()[1]
    written = sorted(folder.glob("*.bmp"), key=lambda path: int(path.stem))
    if job.returncode or len(written) != len(chosen):
        raise _unreadable(video, errors.decode(errors="replace"))
    return [
        path.rename(folder / f"frame_{number:06}.bmp")
        for path, number in zip(written, chosen, strict=True)
    ]


def choose_frames(motion: np.ndarray, sharpness: np.ndarray) -> list[int]:
    """From each frame's movement since the last, as a share of its side, and its sharpness."""
    travelled = np.cumsum(motion)
    total = travelled[-1]
    stretch = float(np.clip(total / _WANTED_FRAMES, _SHORTEST_STRETCH, _STRETCH))
    stretch = max(stretch, total / (MAX_VIDEO_FRAMES - 1))
    position = travelled / stretch
    chosen = []
    for number in np.unique(position.round()):
        frames = np.flatnonzero(position.round() == number)
        # Leaning to the middle keeps two neighbours from being nearly the same frame.
        merit = sharpness[frames] * (1 - (position[frames] - number) ** 2)
        chosen.append(int(frames[merit.argmax()]))
    return chosen


def _survey(video: Path) -> tuple[np.ndarray, np.ndarray]:
    window = np.outer(*[np.hanning(_TILE_PX)] * 2).astype(np.float32)
    across = _PROBE_PX // _TILE_PX
    motion, sharpness = [], []
    previous = None
    for frame in _small_frames(video):
        sharpness.append(np.diff(frame, 2, axis=0).var() + np.diff(frame, 2, axis=1).var())
        grid = frame.reshape(across, _TILE_PX, across, _TILE_PX).swapaxes(1, 2)
        tiles = grid.reshape(-1, _TILE_PX, _TILE_PX)
        spectra = np.fft.rfft2((tiles - tiles.mean((1, 2), keepdims=True)) * window)
        shift = 0.0 if previous is None else _shift_px(previous, spectra)
        # Slow drift adds up against one reference frame until it can be measured.
        moved = shift >= 2
        motion.append(shift / _PROBE_PX if moved else 0.0)
        if moved or previous is None:
            previous = spectra
    return np.array(motion), np.array(sharpness)


def _shift_px(before: np.ndarray, after: np.ndarray) -> float:
    """How far the tiles moved, by phase correlation. Walking forward moves only the outer ones."""
    cross = before * after.conj()
    peaks = np.fft.irfft2(cross / np.sqrt(np.abs(cross) + 1e-6)).reshape(len(cross), -1).argmax(1)
    shifts = (np.array(np.divmod(peaks, _TILE_PX)) + _TILE_PX // 2) % _TILE_PX - _TILE_PX // 2
    return float(np.quantile(np.hypot(*shifts), 0.6))


def _small_frames(video: Path) -> Iterator[np.ndarray]:
    scale = f"scale={_PROBE_PX}:{_PROBE_PX}:flags=area,format=gray"
    output = ("-vf", scale, "-fps_mode", "passthrough", "-f", "rawvideo", "-")
    count = 0
    with _ffmpeg(video, "-v", "fatal", *output) as job, progress.step("Choosing frames") as advance:
        assert job.stdout
        while len(data := job.stdout.read(_PROBE_PX**2)) == _PROBE_PX**2:
            yield np.frombuffer(data, np.uint8).reshape(_PROBE_PX, -1).astype(np.float32)
            count += 1
            advance()
        errors = job.communicate()[1]
    if job.returncode or not count:
        raise _unreadable(video, errors.decode(errors="replace"))


def _any_of(frames: list[int]) -> str:
    """A balanced sum, since ffmpeg's parser limits an expression's depth."""
    if len(frames) == 1:
        return f"eq(n,{frames[0]})"
    half = len(frames) // 2
    return f"({_any_of(frames[:half])}+{_any_of(frames[half:])})"


def _ffmpeg(video: Path, *output: str, cwd: Path | None = None) -> subprocess.Popen[bytes]:
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-hide_banner", "-nostdin"]
    command += ["-i", f"file:{video.resolve()}", *output]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, cwd=cwd)


def _unreadable(video: Path, errors: str) -> StyleError:
    last = errors.strip().rpartition("\n")[2] or "no frames"
    return StyleError(
        f"{video} cannot be read as a video ({last}).",
        "Copy it from the phone again, or export it as MP4.",
    )
