"""Naming looks, and finding the one that a command means."""

import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from stylecli.errors import StyleError, UsageError
from stylecli.files import file_digest
from stylecli.options import Compute, StylizeOptions, option_words
from stylecli.stages.build_cloud import ensure_cloud
from stylecli.workspace import Workspace

if TYPE_CHECKING:
    import numpy as np

_UNSAFE = re.compile(r'[\\/:*?"<>|\x00-\x1f]|^\.')
_LONGEST_NAME = 60
_KEPT_PAINTING_PX = 1024


def check_name(name: str) -> None:
    if not name.strip() or _UNSAFE.search(name) or len(name) > _LONGEST_NAME:
        raise UsageError(
            f"--name {name!r} cannot name a look.",
            f'Use up to {_LONGEST_NAME} characters, with no leading dot and none of \\/:*?"<>|.',
        )


def name_look(space: Workspace, options: StylizeOptions, files: list[Path], content: str) -> str:
    """The user's name, or the files'. Another painting's look of that name is not replaced."""
    # Some file systems do not tell upper case from lower.
    known = {name.casefold(): name for name in space.manifest["looks"]}
    if options.name:
        return known.get(options.name.casefold(), options.name)
    stem = "+".join([*filter(None, [options.over]), *(file.stem for file in files)])
    stem += "-field" * (options.method == "field")
    if options.region:
        stem += f"-{'except-' * options.spare}{Path(options.region).stem}"
    name = stem = _UNSAFE.sub("_", stem)[: _LONGEST_NAME - 4]
    number = 1
    while name.casefold() in known:
        record = space.manifest["looks"][taken := known[name.casefold()]]
        same = record["paintings"] == content or record["styles"] == resolved(files)
        if same and taken != options.over:
            return taken
        number += 1
        name = f"{stem}-{number}"
    return name


def resolved(files: list[Path]) -> list[str]:
    return [str(file.resolve()) for file in files]


def look_options(space: Workspace, name: str) -> StylizeOptions:
    stored = space.manifest["looks"][name]["options"]
    return StylizeOptions(name, **stored | {"blend": tuple(stored["blend"])})


def refuse_decoding(options: StylizeOptions) -> None:
    if not options.decodable:
        raise StyleError(
            f"The look {options.name or 'asked for'} exists only as point colours, "
            "so it cannot be decoded.",
            "Leave --decode out, or use a look made with --quality draft and no --strength, "
            "--keep-colors, --region or --method field.",
        )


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
    """`rgb` has the points' colours. docs/workspace.md lists the rest."""
    return space.read_arrays(space.look_file(name), *_stylize_words(space, name))


def paintings_of(look: "dict[str, np.ndarray]") -> "list[tuple[np.ndarray, float]]":
    """Each with its share. A look keeps them, so that the user's files are not needed again."""
    return [(look[f"painting_{k}"], float(share)) for k, share in enumerate(look["shares"])]


def compute_for(space: Workspace, name: str, compute: Compute) -> Compute:
    """With the weights that made the look, unless others are asked for."""
    own = space.manifest["looks"][name]["weights_file"]
    return compute if compute.weights or not own else replace(compute, weights=Path(own))


def _stylize_words(space: Workspace, name: str) -> list[str]:
    record = space.manifest["looks"][name]
    options = asdict(look_options(space, name)) | {"weights": record["weights_file"]}
    styles = (f"--style={style}" for style in record["styles"])
    return ["stylize", *styles, *option_words(options, StylizeOptions)]


def weights_digest(compute: Compute) -> str:
    if not compute.weights_file.is_file():
        raise StyleError(
            f"The weights file {compute.weights_file} does not exist.",
            "Give --weights a file that `stylecli train` wrote.",
        )
    return file_digest(compute.weights_file)


def read_painting(file: Path) -> "np.ndarray":
    from stylecli.pictures import read_picture

    return read_picture(file, _KEPT_PAINTING_PX)
