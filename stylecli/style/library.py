"""The bundled paintings, and finding the one that the user means."""

import json
from collections.abc import Sequence
from pathlib import Path

from stylecli.errors import StyleError, UsageError
from stylecli.files import natural_key
from stylecli.limits import PICTURE_ENDINGS

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the checkout's `assets` inside the package.
FOLDER = (_PACKAGE if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent) / "assets" / "styles"

Styles = str | Path | Sequence[str | Path]


def bundled_styles() -> list[dict[str, str]]:
    credits = json.loads((FOLDER / "credits.json").read_bytes())
    return [
        {"name": name, **credit, "path": str(FOLDER / f"{name}.jpg")}
        for name, credit in credits.items()
    ]


def _listed(styles: Styles) -> Sequence[str | Path]:
    return [styles] if isinstance(styles, str | Path) else styles


def find_styles(styles: Styles) -> list[Path]:
    return [find_style(style) for style in _listed(styles)]


def find_many(styles: Styles, most: int) -> list[Path]:
    """A folder stands for the pictures in it."""
    files = []
    for style in _listed(styles):
        if not Path(style).is_dir():
            files.append(find_style(style))
            continue
        found = [f for f in Path(style).glob("[!.]*") if f.suffix.lower() in PICTURE_ENDINGS]
        files += sorted(found, key=lambda file: natural_key(file.name))
    if not 0 < len(files) <= most:
        raise UsageError(f"--style names {len(files)} paintings.", f"Name 1 to {most}.")
    return files


def find_style(style: str | Path) -> Path:
    """A local file, or else the bundled painting of that name, with or without its ending."""
    if Path(style).is_file():
        return Path(style)
    bundled = {entry["name"]: Path(entry["path"]) for entry in bundled_styles()}
    if found := bundled.get(str(style).removesuffix(".jpg")):
        return found
    raise StyleError(
        f"The style {style} is neither a file nor a bundled painting.",
        f"Name a picture file, or one of: {', '.join(bundled)}.",
    )
