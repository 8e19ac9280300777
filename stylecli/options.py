"""Each stage's options, with every default and range written once."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from stylecli import limits
from stylecli.errors import UsageError

Device = Literal["auto", "cpu", "cuda", "mps"]
Method = Literal["linear"]
Quality = Literal["draft"]
PATHS = ("tour", "holdout")
DEFAULT_WORKSPACE = Path("workspace")
WEIGHTS_FOLDER = Path(__file__).parent / "weights"


def _within(option: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        raise UsageError(f"{option} {value} is out of range.", f"Use {low:,} to {high:,}.")


def _one_of(option: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise UsageError(f"{option} {value} is not known.", f"Use one of: {', '.join(choices)}.")


@dataclass(frozen=True)
class Compute:
    """Where the networks run, and from which files."""

    device: Device = "auto"
    encoder: Path | None = None  # None: downloaded once
    weights: Path | None = None  # None: those that a look was made with, or else the bundled ones

    def __post_init__(self) -> None:
        _one_of("--device", self.device, get_args(Device))

    @property
    def weights_file(self) -> Path:
        return self.weights or WEIGHTS_FOLDER / "model.safetensors"


@dataclass(frozen=True)
class PreprocessOptions:
    max_size: int = 1024
    holdout: int | None = None

    def __post_init__(self) -> None:
        _within("--max-size", self.max_size, *limits.WORKING_SIZE_PX)
        _within("--holdout", self.holdout, 2, limits.MAX_PHOTOS)

    def holds_out(self, number: int) -> bool:
        return self.holdout is not None and number % self.holdout == self.holdout // 2


@dataclass(frozen=True)
class CloudOptions:
    max_points: int = 6_000_000

    def __post_init__(self) -> None:
        _within("--max-points", self.max_points, *limits.POINTS)


@dataclass(frozen=True)
class StylizeOptions:
    name: str | None = None
    method: Method = "linear"
    quality: Quality = "draft"

    def __post_init__(self) -> None:
        _one_of("--method", self.method, get_args(Method))
        _one_of("--quality", self.quality, get_args(Quality))


@dataclass(frozen=True)
class RenderOptions:
    look: str | None = None  # None: the newest
    photo: bool = False
    decode: bool = False
    path: str = "tour"
    frames: int | None = None  # None: as many as the path takes at an easy pace
    size: tuple[int, int] | None = None  # None: that of the photos
    fps: int = 30

    def __post_init__(self) -> None:
        _one_of("--path", self.path, PATHS)
        _within("--frames", self.frames, *limits.FRAMES)
        _within("--fps", self.fps, 1, 240)
        for side in self.size or ():
            _within("--size", side, *limits.OUTPUT_SIDE_PX)
        if self.photo and (self.look or self.decode):
            other = "--look" if self.look else "--decode"
            raise UsageError(f"--photo and {other} contradict each other.", "Leave one out.")
        if self.path == "holdout" and self.frames:
            raise UsageError(
                "--path holdout has one frame a held-out photo.", "Leave --frames out."
            )


@dataclass(frozen=True)
class TrainOptions:
    steps: int = 10_000
    batch: int = 4
    crop: int = 128
    learning_rate: float = 1.5e-3
    seed: int = 0
    save_every: int = 100
    minutes: float | None = None

    def __post_init__(self) -> None:
        _within("--steps", self.steps, 1, 100_000_000)
        _within("--batch", self.batch, 1, 1024)
        _within("--crop", self.crop, 32, 1024)
        _within("--learning-rate", self.learning_rate, 1e-8, 1)
        _within("--seed", self.seed, 0, 2**31)
        _within("--save-every", self.save_every, 1, 100_000_000)
        _within("--minutes", self.minutes, 0.001, 10_000_000)
        if self.crop % 8:
            raise UsageError(f"--crop {self.crop} is not a multiple of 8.", "Use 128 or 256.")
