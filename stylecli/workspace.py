"""The workspace folder: its manifest, its files, and which of them are stale.

Each stage's record names the `result` of the stage before it that it was made from. A record
whose input is no longer that result is stale.
"""

import json
import os
import shlex
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from stylecli import progress
from stylecli.errors import StyleError
from stylecli.files import clear_partials, scratch_folder, whole_file
from stylecli.options import DEFAULT_WORKSPACE

if TYPE_CHECKING:
    import numpy as np

FORMAT = 1
FORMAT_KEY = "stylecli_workspace"
MANIFEST = "manifest.json"
PREPROCESSED = ("images", "sparse", "depth", "views.json")
_LOCK = ".stylecli-lock"

Record = dict[str, Any]
Status = Literal["current", "stale", "missing"]


class Workspace:
    def __init__(self, root: Path, may_be_new: bool = False) -> None:
        self.root = root
        self.cloud_file = root / "cloud.npz"
        self.features_file = root / "features.npz"
        self.refinement_file = root / "refinement.npz"
        self.field_file = root / "field.npz"
        self.field_checkpoint_file = root / "field-checkpoint.safetensors"
        self.unfinished_folder = root / ".stylecli-preprocessing"
        self.views_file = root / "views.json"
        if not may_be_new and not (root / MANIFEST).exists():
            raise StyleError(
                f"There is no workspace at {root}.",
                f"Make one with `{self.command('preprocess', 'PHOTOS')}`, or name yours with -w.",
            )
        self.manifest = self._read_manifest()

    def image_file(self, name: str) -> Path:
        return self.root / "images" / f"{name}.png"

    def depth_file(self, name: str) -> Path:
        return self.root / "depth" / f"{name}.npz"

    def look_file(self, name: str) -> Path:
        return self.root / "looks" / f"{name}.npz"

    def comparison_file(self, name: str) -> Path:
        return self.root / "looks" / f"{name}.png"

    def command(self, *words: str) -> str:
        """A command for this workspace, to be pasted into a shell."""
        where = [] if self.root == DEFAULT_WORKSPACE else ["-w", str(self.root)]
        return shlex.join(["stylecli", *words, *where])

    def _read_manifest(self) -> Record:
        path = self.root / MANIFEST
        foreign = StyleError(
            f"{self.root} holds other files and is not a workspace.",
            "Give -w a new or empty folder.",
        )
        if not path.exists():
            if self.root.is_file() or any(self.root.glob("[!.]*")):
                raise foreign
            return {FORMAT_KEY: FORMAT, "looks": {}, "renders": {}}
        try:
            manifest = json.loads(path.read_bytes())
        except ValueError as error:
            raise StyleError(
                f"{path} is damaged.", "Restore it from a copy, or give -w a new folder."
            ) from error
        if not isinstance(manifest, dict) or FORMAT_KEY not in manifest:
            raise foreign
        if manifest[FORMAT_KEY] > FORMAT:
            raise StyleError(f"{self.root} was made by a newer stylecli.", "Upgrade stylecli.")
        return manifest

    def save(self) -> None:
        with whole_file(self.root / MANIFEST) as partial:
            partial.write_text(json.dumps(self.manifest, indent=1), encoding="utf-8")

    @contextmanager
    def locked(self) -> Iterator["Workspace"]:
        """One command at a time. What a killed command left half-written is cleared here."""
        from filelock import FileLock, Timeout

        self.root.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.root / _LOCK)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            progress.log.info(f"Waiting for another command that uses {self.root}.")
            lock.acquire()
        try:
            for folder in (self.root, *self.root.glob("*/")):
                clear_partials(folder)
            self.manifest = self._read_manifest()
            yield self
        finally:
            lock.release()

    def replace_preprocessed(self, made: Path, record: Record) -> None:
        """Move a finished folder's results in. Until the end, the manifest promises none."""
        self.manifest.pop("preprocess", None)
        self.save()
        for name in PREPROCESSED:
            if (made / name).exists():  # or else an interrupted call has moved it
                if (self.root / name).exists():
                    os.replace(self.root / name, made / f"old-{name}")
                os.replace(made / name, self.root / name)
        self.manifest["preprocess"] = record
        self.save()

    def clear_unfinished(self) -> None:
        """At one stroke, so that no part of it is taken for the whole."""
        if self.unfinished_folder.exists():
            with scratch_folder(self.root) as folder:
                os.replace(self.unfinished_folder, folder / "spent")

    def preprocessed(self) -> Record:
        if "preprocess" not in self.manifest:
            raise StyleError(
                f"{self.root} holds no preprocessed photos.",
                f"Run `{self.command('preprocess', 'PHOTOS')}` first.",
            )
        record: Record = self.manifest["preprocess"]
        return record

    def cloud_status(self) -> Status:
        if "cloud" not in self.manifest or not self.cloud_file.exists():
            return "missing"
        result = self.manifest.get("preprocess", {}).get("result")
        return "current" if self.manifest["cloud"]["input"] == result else "stale"

    def look_status(self, name: str) -> Status:
        return self._status_on_cloud(self.manifest["looks"].get(name), self.look_file(name))

    def field_status(self) -> Status:
        return self._status_on_cloud(self.manifest.get("field"), self.field_file)

    def _status_on_cloud(self, record: Record | None, file: Path) -> Status:
        if record is None or not file.exists():
            return "missing"
        current = record["input"] == self.manifest.get("cloud", {}).get("result")
        return "current" if current and self.cloud_status() != "stale" else "stale"

    def current_looks(self) -> list[str]:
        """From the oldest to the newest."""
        return [name for name in self.manifest["looks"] if self.look_status(name) == "current"]

    @contextmanager
    def replacing(
        self, record: Record | None, file: Path, arrays: dict[str, Any]
    ) -> Iterator[None]:
        """Writes a file, and the block its new record. A kill between leaves the old one stale."""
        import numpy as np

        with whole_file(file) as partial:
            np.savez(partial, **arrays)
            if record:
                record["input"] = None
                self.save()
        yield
        self.save()

    def damaged(self, path: Path, *remake: str) -> StyleError:
        return StyleError(
            f"{path} is damaged or missing.",
            f"Remake it with `{self.command(*remake, '--force')}`.",
        )

    def read_arrays(self, path: Path, *remake: str) -> "dict[str, np.ndarray]":
        import numpy as np

        try:
            with path.open("rb") as file, np.load(file) as arrays:
                return dict(arrays)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise self.damaged(path, *remake) from error


def write_arrays(path: Path, **arrays: Any) -> None:
    import numpy as np

    with whole_file(path) as partial:
        np.savez(partial, **arrays)
