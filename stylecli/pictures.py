"""Every picture is read here, and comes out upright, in sRGB, 8 bits a channel."""

import io
import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps

from stylecli.errors import StyleError, TooLargeError
from stylecli.limits import MAX_PICTURE_PIXELS

# Pillow's own figure would refuse what phones take.
Image.MAX_IMAGE_PIXELS = MAX_PICTURE_PIXELS


def read_picture(path: Path, max_size: int | None = None, *, upright: bool = True) -> np.ndarray:
    """(H, W, 3) uint8, reduced so that its long side is at most `max_size`.

    `upright=False` keeps the pixels as stored, which is what imported camera models describe.
    """
    return _read(path, _in_srgb, max_size, upright)


def read_mask(path: Path, max_size: int) -> np.ndarray:
    """(H, W) uint8, 255 inside: what is painted on a clear layer, or else what is bright."""

    def inside(picture: Image.Image) -> Image.Image:
        if picture.has_transparency_data:
            opacity = picture.convert("RGBA").getchannel("A")
            if np.asarray(opacity).min() == 0:
                return opacity
        return Image.fromarray(np.asarray(_in_srgb(picture)).max(axis=2))

    mask = _read(path, inside, max_size, True)
    return to_bytes(mask / max(mask.max(), 1))  # a data set's mask may hold only 0 and 1


def _read(
    path: Path, convert: Callable[[Image.Image], Image.Image], max_size: int | None, upright: bool
) -> np.ndarray:
    try:
        with _opened(path) as stored:
            if stored.width * stored.height > MAX_PICTURE_PIXELS:
                raise Image.DecompressionBombError
            scale = min(1.0, max_size / max(stored.size)) if max_size else 1.0
            size = scaled_size(stored.size, scale)
            drafted = stored.draft(None, size)  # JPEG decodes faster at a reduced size
            box = drafted[1] if drafted else None
            picture = convert(stored).resize(size, Image.Resampling.LANCZOS, box)
            picture.info["exif"] = stored.getexif().tobytes()
            return np.array(ImageOps.exif_transpose(picture) if upright else picture)
    except Image.DecompressionBombError as error:
        raise TooLargeError(
            f"{path} has over {MAX_PICTURE_PIXELS:,} pixels.", "Save a smaller copy, and use that."
        ) from error
    except (OSError, ValueError, SyntaxError, EOFError, ImageCms.PyCMSError) as error:
        raise StyleError(
            f"{path} cannot be read as a picture ({error}).",
            "Use a whole JPEG, PNG, WebP, TIFF or HEIC file.",
        ) from error


def _opened(path: Path) -> Image.Image:
    try:
        return Image.open(path)
    except Image.UnidentifiedImageError:
        import pillow_heif  # late: most runs read no HEIC, and training machines may lack it

        pillow_heif.register_heif_opener()
        return Image.open(path)


def _in_srgb(picture: Image.Image) -> Image.Image:
    profile = picture.info.get("icc_profile")
    if picture.mode.startswith("I"):  # Pillow clips 16-bit grey instead of scaling it
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        paper = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(paper, picture.convert("RGBA"))
    if picture.mode != "CMYK" and picture.mode != "L":
        picture = picture.convert("RGB")
    if profile:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        space = {"RGB": "RGB", "CMYK": "CMYK", "GRAY": "L"}.get(source.profile.xcolor_space.strip())
        if space:
            srgb = ImageCms.createProfile("sRGB")
            transform = ImageCms.buildTransform(source, srgb, space, "RGB")
            return transform.apply(picture.convert(space))
    return picture.convert("RGB")


def scaled_size(size: tuple[int, int], scale: float) -> tuple[int, int]:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def resized(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """An 8-bit picture at (width, height)."""
    return np.array(Image.fromarray(picture).resize(size, Image.Resampling.LANCZOS))


def with_area(picture: np.ndarray, pixels: int, min_side: int) -> np.ndarray:
    """The picture scaled to about `pixels`, and stretched if it is thinner than `min_side`."""
    height, width = picture.shape[:2]
    width, height = scaled_size((width, height), math.sqrt(pixels / (width * height)))
    longest = pixels // min_side
    return resized(
        picture, (min(max(width, min_side), longest), min(max(height, min_side), longest))
    )


def to_bytes(colours: np.ndarray) -> np.ndarray:
    """Colours in [0, 1] as 8-bit values."""
    return (np.clip(colours, 0, 1) * 255 + 0.5).astype(np.uint8)


def write_png(path: Path, picture: np.ndarray) -> None:
    Image.fromarray(picture).save(path, "PNG", compress_level=1)
