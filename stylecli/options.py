"""Each stage's options, with every default and range written once."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from stylecli import limits
from stylecli.errors import UsageError

Device = Literal["auto", "cpu", "cuda", "mps"]
Method = Literal["linear", "field"]
Quality = Literal["draft", "standard", "best"]
Renderer = Literal["tents", "discs", "pytorch3d"]
Preset = Literal["default", "paper"]
Training = Literal["default", "paper", "vae"]
FIELD_PARTS = ("codes", "consistency", "mutual", "settling")
NAMED_REGIONS = ("near", "far", "sky")
Comparison = Literal["side", "wipe"]
PATHS = ("auto", "tour", "orbit", "spiral", "holdout")
NAMED_SIZES = {"landscape": (1920, 1080), "portrait": (1080, 1920), "square": (1080, 1080)}
DEFAULT_WORKSPACE = Path("workspace")
WEIGHTS_FOLDER = Path(__file__).parent / "weights"
FPS = 30
OF_PRESET: Any = None  # stands for a default that other options decide, which takes its place


def _within(option: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        raise UsageError(f"{option} {value} is out of range.", f"Use {low:,} to {high:,}.")


def _one_of(option: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise UsageError(f"{option} {value} is not known.", f"Use one of: {', '.join(choices)}.")


def option_words(values: dict[str, Any], defaults: type) -> list[str]:
    """The command line for those of an options class's values that are not its defaults."""
    words = []
    for option, value in values.items():
        flag = f"--{option.replace('_', '-')}"
        if value != getattr(defaults, option, None):
            several = value if isinstance(value, tuple | list) else [value]
            words += [flag if value is True else f"{flag}={each}" for each in several]
    return words


@dataclass(frozen=True)
class Compute:
    """Where the work runs, and from which files the networks come."""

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
    quality: Quality = OF_PRESET  # standard; draft for a field, which then adds no brushwork
    strength: float = 1.0
    stroke_size: float = 1.0
    keep_colors: bool = False
    blend: tuple[float, ...] = ()  # one weight a style; none: equal
    region: str | None = None  # one of NAMED_REGIONS, or a mask's file
    region_photo: str | None = None  # None: the photo that the mask is named after
    spare: bool = False
    over: str | None = None  # the look that shows where this one does not; None: the photo
    seed: int = 0
    variation: float = 0.0  # of a field's code, in deviations of the style's Gaussian

    def __post_init__(self) -> None:
        _one_of("--method", self.method, get_args(Method))
        if self.quality is OF_PRESET:
            object.__setattr__(self, "quality", "draft" if self.method == "field" else "standard")
        _within("--variation", self.variation, 0, 3)
        if self.variation and self.method != "field":
            raise UsageError("--variation draws a field's code.", "Add --method field.")
        if self.method == "field" and self.quality == "draft" and self.stroke_size != 1:
            raise UsageError(
                "A field has one --stroke-size.", "Leave it out, or add --quality standard."
            )
        _one_of("--quality", self.quality, get_args(Quality))
        _within("--strength", self.strength, 0, 1)
        _within("--stroke-size", self.stroke_size, *limits.STROKE_SIZE)
        _within("--seed", self.seed, 0, 2**31)
        for weight in self.blend:
            _within("--blend", weight, 0, 1_000_000)
        if self.blend and not any(self.blend):
            raise UsageError("Every --blend is 0.", "Give one style a weight above 0.")
        if self.spare and not self.region:
            raise UsageError("--spare has no region to spare.", "Add --region.")
        if self.region_photo and not self.mask_file:
            raise UsageError("--region-photo is for a mask.", "Add --region MASK.png.")

    @property
    def mask_file(self) -> Path | None:
        return Path(self.region) if self.region and self.region not in NAMED_REGIONS else None

    @property
    def decodable(self) -> bool:
        """Whether the decoder alone can paint the look, with no point colours."""
        plain = self.strength == 1 and not self.keep_colors and not self.region
        return plain and self.quality == "draft" and self.method == "linear"

    def shares(self, styles: int) -> list[float]:
        """Each style's part in the blend. They sum to 1."""
        _within("The number of --style options", styles, 1, limits.MAX_BLENDED_STYLES)
        weights = self.blend or (1.0,) * styles
        if len(weights) != styles:
            raise UsageError(
                f"--blend is given {len(weights)} times, and --style {styles}.",
                "Give one --blend for each --style, or none for equal parts.",
            )
        return [weight / sum(weights) for weight in weights]


@dataclass(frozen=True)
class FieldOptions:
    preset: Preset = "default"
    steps: int | None = None  # None: STEPS_A_STYLE for each
    without: tuple[str, ...] = ()  # of FIELD_PARTS, for ablations
    seed: int = 0
    vae: Path | None = None  # None: the bundled one

    STEPS_A_STYLE = 120

    def __post_init__(self) -> None:
        _one_of("--preset", self.preset, get_args(Preset))
        _within("--steps", self.steps, 1, 10_000_000)
        _within("--seed", self.seed, 0, 2**31)
        for part in self.without:
            _one_of("--without", part, FIELD_PARTS)

    @property
    def vae_file(self) -> Path:
        return self.vae or WEIGHTS_FOLDER / "vae.safetensors"

    def steps_for(self, styles: int) -> int:
        return self.steps or self.STEPS_A_STYLE * styles


_CONTRADICTIONS = (
    ("photo", "look"),
    ("photo", "decode"),
    ("photo", "fade_to_photo"),
    ("fade_to", "fade_to_photo"),
    ("decode", "fade_to"),
    ("decode", "fade_to_photo"),
    ("frames", "seconds"),
    ("photo", "compare"),
    *(("depth", other) for other in ("decode", "fade_to", "fade_to_photo", "compare")),
)


@dataclass(frozen=True)
class RenderOptions:
    look: str | None = None  # None: the newest
    photo: bool = False
    decode: bool = False
    path: str = "auto"  # one of PATHS, or a file
    frames: int | None = None  # None: as many as the path takes at an easy pace
    size: tuple[int, int] | None = None  # None: that of the photos
    fps: int | None = None  # None: FPS, or a path file's own
    fade_to: str | None = None
    fade_to_photo: bool = False
    renderer: Renderer | None = None  # None: tents, or what a decoder was trained with
    seconds: float | None = None
    loop: bool = False
    compare: Comparison | None = None
    depth: bool = False

    def __post_init__(self) -> None:
        _within("--fps", self.fps, 1, 240)
        if self.path_file and not self.path_file.is_file():
            raise UsageError(
                f"--path {self.path} is neither a file nor a known path.",
                f"Name a path's file, or one of: {', '.join(PATHS)}.",
            )
        _one_of("--compare", self.compare or "side", get_args(Comparison))
        _within("--seconds", self.seconds, 0.01, limits.FRAMES[1] // (self.fps or FPS))
        _one_of("--renderer", self.renderer or "tents", get_args(Renderer))
        _within("--frames", self.frames, *limits.FRAMES)
        for side in self.size or ():
            _within("--size", side, *limits.OUTPUT_SIDE_PX)
        for first, second in _CONTRADICTIONS:
            if getattr(self, first) and getattr(self, second):
                both = f"--{first} and --{second}".replace("_", "-")
                raise UsageError(f"{both} contradict each other.", "Leave one out.")
        if self.path == "holdout" and (self.fade_to or self.fade_to_photo):
            raise UsageError("--path holdout has no way to fade along.", "Use --path tour.")
        if self.path == "holdout" and (self.frames or self.seconds or self.loop):
            raise UsageError(
                "--path holdout has one frame a held-out photo.",
                "Leave --frames, --seconds and --loop out.",
            )

    @property
    def path_file(self) -> Path | None:
        return None if self.path in PATHS else Path(self.path)


PRESET_VALUES = {
    "default": {"steps": 10_000, "batch": 4, "crop": 128, "learning_rate": 1.5e-3},
    "paper": {"steps": 100_000, "batch": 1, "crop": 256, "learning_rate": 1e-4},
    "vae": {"steps": 2_000, "batch": 128, "crop": 224, "learning_rate": 1e-3},
}


@dataclass(frozen=True)
class TrainOptions:
    preset: Training = "default"
    steps: int = OF_PRESET
    batch: int = OF_PRESET  # of each process
    crop: int = OF_PRESET
    learning_rate: float = OF_PRESET
    seed: int = 0
    save_every: int = 100
    minutes: float | None = None
    compile: bool = False

    def __post_init__(self) -> None:
        _one_of("--preset", self.preset, get_args(Training))
        for name, value in PRESET_VALUES[self.preset].items():
            if getattr(self, name) is OF_PRESET:
                object.__setattr__(self, name, value)
        _within("--steps", self.steps, 1, 100_000_000)
        _within("--batch", self.batch, 1, 1024)
        _within("--crop", self.crop, 32, 1024)
        _within("--learning-rate", self.learning_rate, 1e-8, 1)
        _within("--seed", self.seed, 0, 2**31)
        _within("--save-every", self.save_every, 1, 100_000_000)
        _within("--minutes", self.minutes, 0.001, 10_000_000)
        if self.crop % 8:
            raise UsageError(f"--crop {self.crop} is not a multiple of 8.", "Use 128 or 256.")
