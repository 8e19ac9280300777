"""The batch of each step. It depends on the step's number alone, so a resumed run is the same."""

import sys
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image
from torch import Tensor
from torch.utils.data import DataLoader

from stylecli.errors import StyleError
from stylecli.files import digest
from stylecli.hardware.parallel import core_count
from stylecli.limits import PICTURE_ENDINGS
from stylecli.pictures import read_picture
from stylecli.style.model import MARGIN_PX
from stylecli.training.media import restyled
from stylecli.training.scenes import TrainingScene

_READ_SIZE = 640
_PAINTING_PX = 224
_CACHED_PICTURES = 2500  # in each loading process, at most 1.2 MB each
_HELD_OUT = (25, 32)  # one painting in so many is kept for validation, and at most so many
_SCENE_SHARE = 6  # one example in so many is from a workspace, when there are photos too


class Batch(NamedTuple):
    pictures: Tensor  # (B, S, S, 3) uint8, with MARGIN_PX of surroundings; photos first
    paintings: Tensor  # (B, P, P, 3) uint8
    projected: Tensor  # (K, h, w, C) float16: the features of the last K pictures
    scene: int  # which scene those show
    seed: int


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
    def __init__(
        self,
        photos: list[Path],
        scenes: list[TrainingScene],
        paintings: list[Path],
        batch: int,
        side: int,
        varied: bool,
    ) -> None:
        every, most = _HELD_OUT
        self.unseen = paintings[every - 1 :: max(every, len(paintings) // most)][:most]
        self.scenes, self._photos = scenes, photos
        self.paintings = [path for path in paintings if path not in self.unseen]
        self._batch, self._side, self._varied = batch, side, varied
        self._read = lru_cache(_CACHED_PICTURES)(lambda path: read_picture(path, _READ_SIZE))
        names = [path.name for path in photos + paintings]
        self.identity = digest(names, [scene.identity for scene in scenes])

    def batches(self, seeds: Sequence[tuple[int, ...]], device: torch.device) -> Iterator[Batch]:
        """Beside a GPU, forked processes prepare them ahead and share the scenes' memory."""
        workers = max(core_count() // torch.cuda.device_count() - 2, 0) if _forks(device) else 0
        loader = DataLoader(
            cast(Any, self),
            batch_size=None,
            sampler=seeds,
            num_workers=workers,
            pin_memory=device.type == "cuda",
            multiprocessing_context="fork" if workers else None,
        )
        return iter(loader)

    def __getitem__(self, seed: tuple[int, ...]) -> Batch:
        random = np.random.default_rng(seed)
        chosen = random.integers(len(self.paintings), size=self._batch)
        return self._examples([self.painting(self.paintings[k], random) for k in chosen], random)

    def validation(self) -> Iterator[Batch]:
        """The same batches every time, of paintings that no step learns from."""
        random = np.random.default_rng(0)
        for first in range(0, len(self.unseen), self._batch):
            paths = [self.unseen[(first + k) % len(self.unseen)] for k in range(self._batch)]
            paintings = [_square(self._read(path), _PAINTING_PX, 1, random) for path in paths]
            yield self._examples(paintings, random)

    def painting(self, path: Path, random: Generator) -> np.ndarray:
        painting = self._read(path)
        if not self._varied:
            return _square(painting, _PAINTING_PX, 1, random)
        if random.random() < 0.25:  # finer marks than the collection's small pictures have
            painting = np.pad(painting, [(0, n) for n in painting.shape[:2]] + [(0, 0)], "reflect")
        return restyled(_square(painting, _PAINTING_PX, random.uniform(0.6, 1), random), random)

    def _examples(self, paintings: list[np.ndarray], random: Generator) -> Batch:
        count, side = len(paintings), self._side + 2 * MARGIN_PX
        scene, viewed = 0, 0
        if self.scenes:
            scene = int(random.integers(len(self.scenes)))
            viewed = -(-count // _SCENE_SHARE) if self._photos else count
        views = [self.scenes[scene].crop(self._side, random) for _ in range(viewed)]
        photos = [self._photos[random.integers(len(self._photos))] for _ in range(count - viewed)]
        pictures = [_square(self._read(p), side, random.uniform(0.6, 1), random) for p in photos]
        parts = (pictures + [view[0] for view in views], paintings, [view[1] for view in views])
        first, second, third = (torch.from_numpy(np.array(part)) for part in parts)
        return Batch(first, second, third, scene, int(random.integers(2**31)))


def _forks(device: torch.device) -> bool:
    return device.type == "cuda" and sys.platform == "linux"


def _square(picture: np.ndarray, side: int, share: float, random: Generator) -> np.ndarray:
    """A random part that is `share` of the short side wide, mirrored half of the time."""
    height, width = picture.shape[:2]
    length = share * min(height, width)
    left, top = random.uniform(0, (width - length, height - length)).tolist()
    box = (left, top, min(left + length, width), min(top + length, height))
    part = Image.fromarray(picture).resize((side, side), Image.Resampling.BICUBIC, box)
    return np.asarray(part)[:, :: random.choice([-1, 1])]
