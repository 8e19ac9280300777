"""Reading and writing what the stages keep in a workspace. docs/workspace.md has the formats."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from stylecli.cloud.points import Cloud, Source
from stylecli.depth.exposure import exposed
from stylecli.depth.maps import DepthMap
from stylecli.errors import StyleError
from stylecli.geometry.camera import Camera
from stylecli.pictures import read_picture
from stylecli.workspace import Record, Workspace

_KEPT_BYTES = 200_000_000  # of decoded photos


@dataclass(frozen=True, eq=False)
class View:
    name: str
    camera: Camera
    gain: np.ndarray  # to the common exposure
    held_out: bool


def write_views(path: Path, views: list[View], world_from_input: np.ndarray) -> None:
    entries = [
        {"name": v.name, "gain": v.gain.tolist(), "held_out": v.held_out, **v.camera.to_json()}
        for v in views
    ]
    data = {"world_from_input": world_from_input.tolist(), "views": entries}
    path.write_text(json.dumps(data), encoding="utf-8")


def parse_views(described: Record) -> list[View]:
    return [
        View(v["name"], Camera.from_json(v), np.array(v["gain"]), v["held_out"])
        for v in described["views"]
    ]


def _from_views_file[T](workspace: Workspace, take: Callable[[Record], T]) -> T:
    try:
        return take(json.loads(workspace.views_file.read_bytes()))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise workspace.damaged(workspace.views_file, *_preprocess_words(workspace)) from error


def world_from_input(workspace: Workspace) -> np.ndarray:
    """The (3, 4) similarity from the frame of the given or reconstructed poses."""
    return _from_views_file(workspace, lambda described: np.array(described["world_from_input"]))


def read_views(workspace: Workspace) -> list[View]:
    return _from_views_file(workspace, parse_views)


def find_view(workspace: Workspace, name: str) -> View:
    """By a photo's name, with or without its folder and ending."""
    views = {view.name: view for view in read_views(workspace)}
    if found := views.get(name) or views.get(Path(name).stem):
        return found
    raise StyleError(
        f"No photo named {name} is in the scene.",
        f"Use the name of a picture in {workspace.image_file(name).parent}.",
    )


def used_cameras(workspace: Workspace) -> list[Camera]:
    return [view.camera for view in read_views(workspace) if not view.held_out]


def read_photo(workspace: Workspace, view: View) -> np.ndarray:
    path = workspace.image_file(view.name)
    try:
        return read_picture(path)
    except StyleError as error:
        raise workspace.damaged(path, *_preprocess_words(workspace)) from error


def read_sources(workspace: Workspace) -> list[Source]:
    """The photos that were not held out."""

    kept: dict[str, np.ndarray] = {}  # the first that fit: passes go through all photos in turn

    def colour(view: View) -> np.ndarray:
        if (photo := kept.get(view.name)) is None:
            photo = read_photo(workspace, view)
            if len(kept) * photo.nbytes < _KEPT_BYTES:
                kept[view.name] = photo
        return exposed(photo, view.gain)

    def depth(view: View) -> DepthMap:
        path = workspace.depth_file(view.name)
        return DepthMap(**workspace.read_arrays(path, *_preprocess_words(workspace)))

    return [
        Source(view.camera, partial(colour, view), partial(depth, view))
        for view in read_views(workspace)
        if not view.held_out
    ]


def read_cloud(workspace: Workspace) -> Cloud:
    return Cloud(**workspace.read_arrays(workspace.cloud_file, "build-cloud"))


def _preprocess_words(workspace: Workspace) -> list[str]:
    record = workspace.preprocessed()
    options = [(f"--{k.replace('_', '-')}", str(v)) for k, v in record["options"].items() if v]
    return ["preprocess", record["source"], *(word for option in options for word in option)]
