"""A long job's steps, with each photo's result in a file.

So memory does not grow with the photos, a stopped job goes on from the last finished one, and
several processes can divide a step.
"""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np

from stylecli.hardware.parallel import threaded
from stylecli.hardware.team import Team
from stylecli.workspace import write_arrays

Arrays = dict[str, np.ndarray]


class Shelf:
    def __init__(self, folder: Path, team: Team) -> None:
        self._folder, self._team = folder, team

    def fill(self, files: list[Path], work: Callable[[int], Arrays], title: str | None) -> None:
        """Makes those that do not exist yet, and waits for the other processes."""
        missing = [k for k in self._team.share(len(files)) if not files[k].exists()]
        if missing:
            list(threaded(lambda k: write_arrays(files[k], **work(k)), missing, title))
        self._team.wait()

    def step(
        self, name: str, count: int, work: Callable[[int], Arrays], title: str | None = None
    ) -> Callable[[int], Arrays]:
        """Returns what reads a result."""
        files = [self._folder / name / f"{number}.npz" for number in range(count)]
        self.fill([] if self._spent(name).exists() else files, work, title)

        def read(number: int) -> Arrays:
            with np.load(files[number]) as arrays:
                return dict(arrays)

        return read

    def drop(self, name: str) -> None:
        """Frees the disk of a step that no unfinished one reads. It will not be done again."""
        if self._team.leads:
            self._spent(name).touch()
            shutil.rmtree(self._folder / name, ignore_errors=True)

    def _spent(self, name: str) -> Path:
        return self._folder / f"{name}.spent"
