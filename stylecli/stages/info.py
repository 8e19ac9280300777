"""`info`: what a workspace holds, and what in it is stale."""

from pathlib import Path

from stylecli.capture.discover import discover
from stylecli.errors import StyleError
from stylecli.options import DEFAULT_WORKSPACE
from stylecli.workspace import FORMAT_KEY, Record, Workspace


def info(workspace: str | Path = DEFAULT_WORKSPACE) -> Record:
    space = Workspace(Path(workspace))
    manifest = space.manifest
    photos: Record = {"status": "missing"}
    if record := manifest.get("preprocess"):
        photos = {"status": _photo_status(record), "source": record["source"]}
        photos |= {"options": record["options"], **record["summary"]}
    return {
        "path": str(space.root),
        "format": manifest[FORMAT_KEY],
        "preprocess": photos,
        "cloud": {
            "status": space.cloud_status(),
            "points": manifest.get("cloud", {}).get("points"),
        },
        "field": {
            "status": space.field_status(),
            "styles": manifest.get("field", {}).get("styles", []),
        },
        "looks": {
            name: {"status": space.look_status(name), "styles": look["styles"], **look["options"]}
            for name, look in manifest["looks"].items()
        },
        "newest_look": next(reversed(manifest["looks"]), None),
    }


def _photo_status(record: Record) -> str:
    """A workspace needs its input no more, so one that has gone makes nothing stale."""
    try:
        changed = discover(Path(record["source"])).fingerprint() != record["input"]
    except (StyleError, OSError):
        return "current"
    return "stale" if changed else "current"
