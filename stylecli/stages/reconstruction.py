"""The work of `preprocess`, in a folder of its own that outlasts an interruption."""

import json
import shutil
from pathlib import Path

import numpy as np

from stylecli import progress
from stylecli.capture import pinhole, sfm
from stylecli.capture.discover import Capture, check_count
from stylecli.capture.photos import unique_names, working_copies
from stylecli.capture.posed import given_cameras
from stylecli.capture.video import extract_frames
from stylecli.depth.exposure import exposure_gains, gain_between
from stylecli.depth.stereo import Stereo
from stylecli.errors import StyleError
from stylecli.geometry.sparse import SparseScene
from stylecli.hardware.team import Team
from stylecli.options import PreprocessOptions
from stylecli.pictures import read_picture
from stylecli.shelf import Shelf
from stylecli.stages.stored import View, parse_views, write_views
from stylecli.workspace import Record, write_arrays


def place_cameras(capture: Capture, options: PreprocessOptions, made: Path, logs: Path) -> Record:
    """Writes all but the depth, and returns the summary."""
    scratch, images = made / "scratch", made / "images"
    for folder in (scratch, images, made / "given"):
        folder.mkdir(parents=True)
    pictures, origin = capture.media, capture.root
    if video := capture.kind == "video":
        pictures, origin = extract_frames(pictures[0], options.max_size, scratch), pictures[0]
    with sfm.colmap_log(logs):
        given = given_cameras(capture)
        photos, left_out = working_copies(pictures, given, options.max_size, scratch, not video)
        check_count(len(photos), origin, capture.kind)
        model = sfm.reconstruct(photos, scratch)
        posed = pinhole.undistort_all(model, photos, images, made / "given")
        pinhole.write_colmap_model(posed, made / "sparse" / "0")
    shutil.rmtree(scratch)
    if unplaced := [photo.name for photo in photos if photo.name not in posed.names]:
        progress.log.warning(f"Left out, as they do not fit the others: {', '.join(unplaced)}.")

    held_out = [name for i, name in enumerate(unique_names(pictures)) if options.holds_out(i)]
    used = [i for i, name in enumerate(posed.names) if name not in held_out]
    if len(used) < 2:
        raise StyleError("--holdout leaves fewer than two photos.", "Give it a larger number.")
    scene = posed.scene.only(used)
    write_arrays(made / "scene.npz", **scene.arrays())
    known = dict(zip(used, exposure_gains(scene), strict=True))
    views = [
        View(name, sighting.camera, gain_between(known, i), held_out=i not in known)
        for i, (name, sighting) in enumerate(zip(posed.names, posed.scene.sightings, strict=True))
    ]
    write_views(made / "views.json", views, posed.world_from_input)
    return {
        "kind": capture.kind,
        "images_found": len(pictures),
        "images_registered": len(views),
        "placed": posed.names,
        "held_out": [view.name for view in views if view.held_out],
        "left_out": left_out | dict.fromkeys(unplaced, "it does not fit the others"),
    }


def measure_depth(made: Path, team: Team, device: str) -> None:
    """Every process of the team calls this."""
    described = json.loads((made / "views.json").read_bytes())
    views = [view for view in parse_views(described) if not view.held_out]
    with np.load(made / "scene.npz") as arrays:
        scene = SparseScene.of(dict(arrays), [view.camera for view in views])
    scale = np.cbrt(np.linalg.det(np.array(described["world_from_input"])[:, :3]))

    def picture(number: int) -> np.ndarray:
        return read_picture(made / "images" / f"{views[number].name}.png")

    def given(number: int) -> np.ndarray | None:
        file = made / "given" / f"{views[number].name}.npy"
        return np.load(file) * np.float32(scale) if file.exists() else None

    gains, shelf = np.array([view.gain for view in views]), Shelf(made / "rounds", team)
    stereo = Stereo(scene, gains, picture, given, shelf, device)
    stereo.write([made / "depth" / f"{view.name}.npz" for view in views])
