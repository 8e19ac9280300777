"""Writing files whole or not at all, and telling whether they changed."""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PARTIAL = ".stylecli-partial-"


@contextmanager
def scratch_folder(parent: Path, purpose: str = "") -> Iterator[Path]:
    """A hidden folder on the same file system as `parent`, removed afterwards."""
    parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=_PARTIAL + digest(purpose), dir=parent))
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A temporary path with the same name, which replaces `path` if the block succeeds."""
    with scratch_folder(path.parent, path.name) as folder:
        partial = folder / path.name
        yield partial
        os.replace(partial, path)


def clear_partials(parent: Path, purpose: str | None = None) -> None:
    """Removes the scratch folders that killed commands left: all, or those for one purpose."""
    for leftover in parent.glob(f"{_PARTIAL}{'' if purpose is None else digest(purpose)}*"):
        shutil.rmtree(leftover, ignore_errors=True)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


def digest(*values: object) -> str:
    """A short fingerprint of JSON values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts img2 before img10."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name
