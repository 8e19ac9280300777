"""Working copies of the photos, each with what is known of its lens."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pycolmap
from PIL import ExifTags, Image

from stylecli import progress
from stylecli.capture.blur import blurred, sharpness
from stylecli.capture.posed import GivenCamera, Lens
from stylecli.errors import StyleError, TooLargeError
from stylecli.files import digest, file_digest
from stylecli.hardware.parallel import threaded
from stylecli.pictures import read_picture

_DIAGONAL_35MM = 43.27
_GUESSED_FOCAL = 0.85  # of the long side: between a phone's main lens and a compact camera's
_TURNS_LEFT = {3: 2, 6: 3, 8: 1}  # by EXIF orientation


@dataclass(frozen=True, eq=False)
class Photo:
    name: str  # unique, and safe as a file name
    original: Path
    file: Path  # at working size, not yet undistorted
    lens: pycolmap.Camera
    lens_key: str  # equal for photos that one camera took at one zoom
    given: GivenCamera | None = None
    turns_left: int = 0  # quarter turns that would make a photo with a given camera upright

    def pixels(self) -> np.ndarray:
        return read_picture(self.file)


def working_copies(
    pictures: list[Path],
    given: dict[Path, GivenCamera],
    max_size: int,
    folder: Path,
    sharp_only: bool = False,
) -> tuple[list[Photo], dict[str, str]]:
    """The usable photos, and why each of the others was left out."""
    names, sharp = unique_names(pictures), dict[str, float]()

    def load(number: int) -> tuple[Photo, str] | str:
        path = pictures[number]
        if given and path not in given:
            return "no camera is given for it"
        try:
            pixels = read_picture(path, max_size, upright=not given)
        except TooLargeError:
            raise
        except StyleError:
            return "it is damaged or not a picture"
        sharp[names[number]] = sharpness(pixels) if sharp_only else 1.0
        file = folder / f"{number:05}.ppm"
        Image.fromarray(pixels).save(file)
        size = (pixels.shape[1], pixels.shape[0])
        return _described(names[number], path, file, size, given.get(path)), file_digest(file)

    photos: dict[str, Photo] = {}
    left_out = {}
    for number, result in enumerate(threaded(load, range(len(pictures)), "Reading photos")):
        if isinstance(result, str):
            left_out[names[number]] = result
        elif result[1] in photos:
            left_out[names[number]] = f"it is a copy of {photos[result[1]].name}"
        else:
            photos[result[1]] = result[0]
    usable = list(photos.values())
    for number in blurred([sharp[photo.name] for photo in usable]):
        left_out[usable[number].name] = "it is blurred"
    for name, reason in left_out.items():
        progress.log.warning(f"Left out {name}: {reason}.")
    return [photo for photo in usable if photo.name not in left_out], left_out


def unique_names(pictures: list[Path]) -> list[str]:
    """The files' stems, numbered where they would collide on any file system."""
    stems = Counter(path.stem.casefold() for path in pictures)
    taken: set[str] = set()
    names = []
    for path in pictures:
        name, number = path.stem, 1
        while name.casefold() in taken or (number > 1 and name.casefold() in stems):
            number += 1
            name = f"{path.stem}-{number}"
        taken.add(name.casefold())
        names.append(name)
    return names


def _described(
    name: str, original: Path, file: Path, size: tuple[int, int], given: GivenCamera | None
) -> Photo:
    with Image.open(original) as stored:
        exif = stored.getexif()
        settings = exif.get_ifd(ExifTags.IFD.Exif)
    if given:
        turns = _TURNS_LEFT.get(exif.get(ExifTags.Base.Orientation, 1), 0)
        lens = _resized_lens(given.lens, size, original)
        return Photo(name, original, file, lens, digest(repr(given.lens), size), given, turns)
    equivalent_mm = settings.get(ExifTags.Base.FocalLengthIn35mmFilm, 0)
    known = isinstance(equivalent_mm, int) and equivalent_mm > 0
    focal = _GUESSED_FOCAL * max(size)
    if known:
        focal = equivalent_mm / _DIAGONAL_35MM * np.hypot(*size)
    lens = pycolmap.Camera.create_from_model_name(0, "SIMPLE_RADIAL", focal, *size)
    lens.has_prior_focal_length = known
    zoom = [settings.get(ExifTags.Base[tag]) for tag in ("FocalLength", "DigitalZoomRatio")]
    key = digest(size, repr([exif.get(ExifTags.Base.Model), equivalent_mm, zoom]))
    return Photo(name, original, file, lens, key)


def _resized_lens(lens: Lens, size: tuple[int, int], original: Path) -> pycolmap.Camera:
    width, height = lens.size
    if abs(width * size[1] / (height * size[0]) - 1) > 0.02:
        raise StyleError(
            f"{original} has another shape than its camera, which is for {width}×{height} pixels.",
            "Use the photos that the cameras were made for, or name the folder of photos itself.",
        )
    camera = pycolmap.Camera(model=lens.model, width=width, height=height, params=lens.parameters)
    camera.rescale(*size)
    camera.has_prior_focal_length = True
    return camera
