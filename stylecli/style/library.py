"""The bundled paintings, and finding the one that the user means."""

import json
from collections.abc import Sequence
from pathlib import Path

from stylecli.errors import StyleError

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


def find_styles(styles: Styles) -> list[Path]:
    return [find_style(s) for s in ([styles] if isinstance(styles, str | Path) else styles)]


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
