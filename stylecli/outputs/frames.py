"""Frames as PNG files in a folder that may hold the user's own files too."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from stylecli.errors import StyleError
from stylecli.files import scratch_folder
from stylecli.pictures import write_png


def write_frames(
    frames: Iterable[np.ndarray], names: list[str], folder: Path, earlier: set[str]
) -> list[Path]:
    """Replaces the `earlier` files, which a render wrote, once every frame is made."""
    files = [folder / name for name in names]
    for file in files:
        if file.exists() and file.name not in earlier:
            raise StyleError(
                f"{file} exists, and is not a frame that this workspace rendered.",
                "Give --out another folder, or move that file away.",
            )
    with scratch_folder(folder) as made:
        for file, frame in zip(files, frames, strict=True):
            write_png(made / file.name, frame)
        for file in files:
            os.replace(made / file.name, file)
    for name in earlier - {file.name for file in files}:
        (folder / name).unlink()
    return files
