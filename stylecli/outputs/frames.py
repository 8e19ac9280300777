"""Frames as PNG files in a folder that may hold the user's own files too."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from stylecli.errors import StyleError
from stylecli.files import clear_partials, scratch_folder
from stylecli.pictures import write_png


def write_frames(
    frames: Iterable[np.ndarray],
    names: list[str],
    folder: Path,
    earlier: set[str],
    claim: Callable[[list[Path]], None],
) -> list[Path]:
    """Replaces the `earlier` files, which a render wrote, once every frame is made.

    `claim` hears of the new files before they are moved in, so that a kill leaves none unknown.
    """
    files = [folder / name for name in names]
    for file in files:
        if file.exists() and file.name not in earlier:
            raise StyleError(
                f"{file} exists, and is not a frame that this workspace rendered.",
                "Give --out another folder, or move that file away.",
            )
    clear_partials(folder, names[0])
    with scratch_folder(folder, names[0]) as made:
        for file, frame in zip(files, frames, strict=True):
            write_png(made / file.name, frame)
        claim([made / name for name in names])
        for file in files:
            os.replace(made / file.name, file)
    for name in earlier - {file.name for file in files}:
        (folder / name).unlink()
    return files
