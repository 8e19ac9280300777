"""More styles from each painting: other colours, and other ways of making marks.

Collections are mostly smooth oils, and people bring prints, drawings and posters too.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageFilter
from scipy import ndimage
from scipy.spatial.transform import Rotation

from stylecli.pictures import to_bytes


def restyled(painting: np.ndarray, random: Generator) -> np.ndarray:
    """Of a square uint8 picture."""
    picture = Image.fromarray(painting)
    if random.random() < 0.5:
        strength = int(random.uniform(50, 300))
        picture = picture.filter(ImageFilter.UnsharpMask(random.uniform(0.7, 2.5), strength, 0))
    colours = np.asarray(picture, np.float32) / 255
    if random.random() < 0.6:
        colours = _recoloured(colours, random)
    medium = list(_MEDIA)[random.choice(len(_MEDIA), p=list(_MEDIA.values()))]
    return to_bytes(medium(colours, random))


def _recoloured(colours: np.ndarray, random: Generator) -> np.ndarray:
    hue = Rotation.from_rotvec(np.full(3, random.uniform(-np.pi, np.pi) / 3**0.5)).as_matrix()
    grey = np.full((3, 3), 1 / 3)
    matrix = grey + random.uniform(0.6, 2.2) * (hue - grey)
    mean = colours.mean((0, 1))
    contrast = min(random.uniform(0.12, 0.32) / (colours.std() + 1e-3), 3)
    level = mean @ matrix + random.uniform(0.35, 0.65) - mean.mean()
    return np.clip((colours - mean) @ np.float32(contrast * matrix) + np.float32(level), 0, 1)


def _tone(colours: np.ndarray) -> np.ndarray:
    grey = colours @ np.full(3, 1 / 3, np.float32)
    return (grey - grey.mean()) / (grey.std() + 1e-3)


def _field(side: int, cells: int, random: Generator) -> np.ndarray:
    """Smooth noise with a deviation of about 1."""
    coarse = Image.fromarray(random.standard_normal((cells, cells), np.float32))
    return np.asarray(coarse.resize((side, side), Image.Resampling.BICUBIC))


def _on_paper(ink: np.ndarray, random: Generator) -> np.ndarray:
    """`ink` is positive where the paper is covered."""
    paper = random.uniform(0.72, 1) + random.choice([0, 0.05]) * np.array([1, 0.2, -1.2])
    cover = (0.5 + 0.5 * np.tanh(ink))[..., None]
    return paper + cover * (random.uniform(0, 0.3) - paper)


def _grey(colours: np.ndarray, random: Generator) -> np.ndarray:
    return _on_paper(-random.uniform(0.5, 1) * _tone(colours) - random.uniform(0, 0.8), random)


def _drawn(colours: np.ndarray, random: Generator) -> np.ndarray:
    """Lines where the picture is darker than its surroundings."""
    tone, width = _tone(colours), random.uniform(0.4, 1.2)
    lines = ndimage.gaussian_filter(tone, 1.7 * width) - ndimage.gaussian_filter(tone, width)
    lines /= np.abs(lines).mean() + 1e-4
    ink = lines - random.uniform(0, 0.8) * tone - random.uniform(0, 1.2)
    return _on_paper(random.uniform(0.4, 1.5) * ink, random)


def _hatched(colours: np.ndarray, random: Generator) -> np.ndarray:
    """Parallel lines that swell in the shadows, and turn from one area to the next."""
    side, tone = len(colours), ndimage.gaussian_filter(_tone(colours), 0.6)
    areas = ndimage.uniform_filter(tone, 7) + _field(side, 8, random)
    angle = random.uniform(0, np.pi, 8).astype(np.float32)[np.floor(areas).astype(int) % 8]
    down, across = np.indices((side, side), np.float32)
    along = across * np.cos(angle) + down * np.sin(angle) + 2 * _field(side, 10, random)
    lines = np.sin(along * np.float32(2 * np.pi / random.uniform(2.6, 7)))
    ink = lines - random.uniform(0.6, 1.5) * tone - random.uniform(0, 0.9)
    return _on_paper(random.uniform(0.6, 2) * ink, random)


def _outlined(areas: np.ndarray, colours: np.ndarray, random: Generator) -> np.ndarray:
    edge = ndimage.maximum_filter(areas, random.integers(2, 4)) != areas
    cover = random.random() ** 0.5 * ndimage.gaussian_filter(edge.astype(np.float32), 0.5)
    return colours + cover[..., None] * (random.choice([0.05, 0.2, 0.8]) - colours)


def _flat(colours: np.ndarray, random: Generator) -> np.ndarray:
    """Areas of a few plain colours, as in a poster."""
    picture = Image.fromarray(to_bytes(colours))
    picture = picture.filter(ImageFilter.GaussianBlur(random.uniform(1, 5)))
    areas = picture.quantize(int(random.integers(4, 12)), Image.Quantize.FASTOCTREE)
    return _outlined(np.asarray(areas), np.asarray(areas.convert("RGB")) / 255, random)


def _tiled(colours: np.ndarray, random: Generator) -> np.ndarray:
    """Rows of small blocks, each of one colour."""
    side, size, bend = len(colours), np.exp(random.uniform(1.6, 3.4)), random.uniform(0, 5)
    down, across = (a + bend * _field(side, 9, random) for a in np.indices((side, side)))
    row = np.floor(down / size).astype(int) % 64
    column = np.floor(across / size / random.uniform(0.8, 1.6, 64)[row] + random.random(64)[row])
    areas = 64 * row + column.astype(int) % 64
    blocks = np.zeros((64 * 64, 3), np.float32)
    blocks[areas] = colours
    blocks += random.normal(0, 0.05, (len(blocks), 1))
    return _outlined(areas, 0.8 * blocks[areas] + 0.2 * colours, random)


_MEDIA: dict[Callable[[np.ndarray, Generator], np.ndarray], float] = {
    lambda colours, _: colours: 0.7,
    _grey: 0.05,
    _drawn: 0.07,
    _hatched: 0.08,
    _flat: 0.05,
    _tiled: 0.05,
}
