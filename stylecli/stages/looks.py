"""Naming looks, and finding the one that a command means."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from stylecli.errors import StyleError, UsageError
from stylecli.options import Compute
from stylecli.stages.build_cloud import ensure_cloud
from stylecli.workspace import Workspace

if TYPE_CHECKING:
    import numpy as np

_UNSAFE = re.compile(r'[\\/:*?"<>|\x00-\x1f]|^\.')
_LONGEST_NAME = 60


def check_name(name: str) -> None:
    if not name.strip() or _UNSAFE.search(name) or len(name) > _LONGEST_NAME:
        raise UsageError(
            f"--name {name!r} cannot name a look.",
            f'Use up to {_LONGEST_NAME} characters, with no leading dot and none of \\/:*?"<>|.',
        )


def name_look(space: Workspace, wanted: str | None, painting: Path, content: str) -> str:
    """The user's name, or the file's. Another painting's look of that name is not replaced."""
    # Some file systems do not tell upper case from lower.
    known = {name.casefold(): name for name in space.manifest["looks"]}
    if wanted:
        return known.get(wanted.casefold(), wanted)
    name = stem = _UNSAFE.sub("_", painting.stem)[: _LONGEST_NAME - 4]
    number = 1
    while name.casefold() in known:
        record = space.manifest["looks"][known[name.casefold()]]
        if record["painting"] == content or record["style"] == str(painting.resolve()):
            return known[name.casefold()]
        number += 1
        name = f"{stem}-{number}"
    return name


def current_look(space: Workspace, name: str | None) -> str:
    """The named or newest look, with its cloud in place. A stale look is refused."""
    space.preprocessed()
    looks = space.manifest["looks"]
    if not looks:
        raise StyleError(
            f"{space.root} has no look yet.",
            f"Make one with `{space.command('stylize', '--style', 'vangogh')}`.",
        )
    name = name or next(reversed(looks))
    if name not in looks:
        raise StyleError(f"There is no look named {name}.", f"Use one of: {', '.join(looks)}.")
    if space.look_status(name) == "current":
        ensure_cloud(space)
    if (status := space.look_status(name)) != "current":
        cause = "is older than the scene's cloud" if status == "stale" else "has lost its file"
        raise StyleError(
            f"The look {name} {cause}.",
            f"Remake it with `{space.command(*_stylize_words(space, name))}`.",
        )
    return name


def read_look(space: Workspace, name: str) -> "dict[str, np.ndarray]":
    """`rgb`, the points' colours; and `painting`, so that the user's file is not needed again."""
    return space.read_arrays(space.look_file(name), *_stylize_words(space, name))


def compute_for(space: Workspace, name: str, compute: Compute) -> Compute:
    """With the weights that made the look, unless others are asked for."""
    own = space.manifest["looks"][name]["weights_file"]
    return compute if compute.weights or not own else replace(compute, weights=Path(own))


def _stylize_words(space: Workspace, name: str) -> list[str]:
    record = space.manifest["looks"][name]
    weights = ["--weights", record["weights_file"]] if record["weights_file"] else []
    quality = ["--quality", record["options"]["quality"]]
    return ["stylize", "--style", record["style"], f"--name={name}", *quality, *weights]
