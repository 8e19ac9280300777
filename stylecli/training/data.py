"""Batches of photo crops and described paintings, drawn from folders."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from stylecli.devices import to_batch
from stylecli.errors import StyleError
from stylecli.limits import PICTURE_ENDINGS
from stylecli.pictures import read_picture, resized, scaled_size, with_area
from stylecli.style.encoder import Encoder
from stylecli.style.statistics import Style

PAINTING_PIXELS = 288 * 384
_READ_SIZE = 640
_CACHED_PAINTINGS = 1500  # 1.8 MB each


def pictures_under(folder: Path, option: str) -> list[Path]:
    found = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in PICTURE_ENDINGS and not path.name.startswith(".")
    )
    if not found:
        raise StyleError(f"There are no pictures in {folder}.", f"Give {option} a folder of them.")
    return found


class TrainingData:
    def __init__(self, photos: Path, paintings: Path, encoder: Encoder) -> None:
        self.photos = pictures_under(photos, "--photos")
        self.paintings = pictures_under(paintings, "--paintings")
        self._encoder = encoder
        self._style = lru_cache(_CACHED_PAINTINGS)(self._describe)

    def _describe(self, index: int) -> Style:
        painting = with_area(read_picture(self.paintings[index], _READ_SIZE), PAINTING_PIXELS, 64)
        return Style.of(to_batch(painting, self._encoder.device), self._encoder)

    def styles(self, count: int, random: np.random.Generator) -> Style:
        indices = random.integers(len(self.paintings), size=count)
        return Style.stack([self._style(int(index)) for index in indices])

    def crops(self, count: int, side: int, random: np.random.Generator) -> Tensor:
        crops = []
        for index in random.integers(len(self.photos), size=count):
            photo = read_picture(self.photos[index], _READ_SIZE)
            height, width = photo.shape[:2]
            scale = side * random.uniform(1.2, 2.0) / min(height, width)
            photo = resized(photo, scaled_size((width, height), scale))
            top, left = (random.integers(length - side + 1) for length in photo.shape[:2])
            crop = photo[top : top + side, left : left + side, :][:, :: random.choice([-1, 1])]
            crops.append(to_batch(crop.copy(), self._encoder.device))
        return torch.cat(crops)
