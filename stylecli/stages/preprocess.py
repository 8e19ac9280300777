"""`preprocess`: photos or a video to posed, undistorted photos with dense depth."""

from dataclasses import asdict
from pathlib import Path

from stylecli import progress
from stylecli.capture.discover import Capture, check_count, discover
from stylecli.errors import StyleError
from stylecli.files import digest, file_digest, scratch_folder
from stylecli.options import DEFAULT_WORKSPACE, PreprocessOptions
from stylecli.workspace import PREPROCESSED, Record, Workspace, write_arrays


def preprocess(
    source: str | Path,
    workspace: str | Path = DEFAULT_WORKSPACE,
    options: PreprocessOptions = PreprocessOptions(),
    force: bool = False,
) -> Record:
    capture = discover(Path(source))
    space = Workspace(Path(workspace), may_be_new=True)
    _refuse_own_files(capture, space)
    wanted = {"input": capture.fingerprint(), "options": asdict(options)}
    with space.locked():
        record = space.manifest.get("preprocess", {})
        skipped = not force and wanted.items() <= record.items() and _is_whole(space, record)
        if skipped:
            progress.log.info("The photos are already preprocessed.")
            record["source"] = str(Path(source).resolve())
            space.save()
        else:
            if not force:
                _refuse_another_place(space, Path(source), wanted["input"])
            space.save()  # marks the folder as ours before anything else is put in it
            with scratch_folder(space.root) as made:
                summary = _make(capture, options, made, space.root / "logs")
                result = digest(wanted, file_digest(made / "views.json"))
                record = wanted | {"source": str(Path(source).resolve()), "result": result}
                space.replace_preprocessed(made, record := record | {"summary": summary})
    return {"path": str(space.root), "skipped": skipped, **record["summary"]}


def _refuse_own_files(capture: Capture, space: Workspace) -> None:
    replaced = {(space.root / name).resolve() for name in PREPROCESSED}
    if any(replaced.intersection(path.resolve().parents) for path in capture.media):
        raise StyleError(
            f"The input lies inside {space.root}, where the results would replace it.",
            "Give -w another folder.",
        )


def _refuse_another_place(space: Workspace, source: Path, fingerprint: object) -> None:
    """A forgotten -w must not cost the scene that the workspace's looks are painted on."""
    record = space.manifest.get("preprocess")
    if not record or fingerprint == record["input"] or str(source.resolve()) == record["source"]:
        return
    if looks := [name for name in space.manifest["looks"] if space.look_status(name) == "current"]:
        raise StyleError(
            f"{space.root} holds looks of other photos ({record['source']}): {', '.join(looks)}.",
            "Give -w a new folder. To replace that scene instead, run `preprocess` with --force.",
        )


def _is_whole(space: Workspace, record: Record) -> bool:
    summary = record["summary"]
    files = [space.root / name for name in PREPROCESSED]
    files += [space.image_file(name) for name in summary["placed"]]
    files += [space.depth_file(n) for n in summary["placed"] if n not in summary["held_out"]]
    return all(file.exists() for file in files)


def _make(capture: Capture, options: PreprocessOptions, made: Path, logs: Path) -> Record:
    # Imported here, so that a run with nothing to do answers at once.
    from stylecli.capture import pinhole, sfm
    from stylecli.capture.photos import unique_names, working_copies
    from stylecli.capture.posed import given_cameras
    from stylecli.capture.video import extract_frames
    from stylecli.depth.exposure import exposure_gains, gain_between
    from stylecli.depth.stereo import Stereo
    from stylecli.pictures import read_picture
    from stylecli.stages.stored import View, write_views

    scratch, images = made / "scratch", made / "images"
    for folder in (scratch, images):
        folder.mkdir()
    pictures, origin = capture.media, capture.root
    if capture.kind == "video":
        pictures, origin = extract_frames(pictures[0], options.max_size, scratch), pictures[0]
    with sfm.colmap_log(logs):
        photos, left_out = working_copies(
            pictures, given_cameras(capture), options.max_size, scratch
        )
        check_count(len(photos), origin, capture.kind)
        posed = pinhole.undistort_all(sfm.reconstruct(photos, scratch), photos, images)
        pinhole.write_colmap_model(posed, made / "sparse" / "0")
    if unplaced := [photo.name for photo in photos if photo.name not in posed.names]:
        progress.log.warning(f"Left out, as they do not fit the others: {', '.join(unplaced)}.")

    held_out = [name for i, name in enumerate(unique_names(pictures)) if options.holds_out(i)]
    used = [i for i, name in enumerate(posed.names) if name not in held_out]
    if len(used) < 2:
        raise StyleError("--holdout leaves fewer than two photos.", "Give it a larger number.")
    scene, names = posed.scene.only(used), [posed.names[i] for i in used]
    gains = exposure_gains(scene)
    given = [posed.given_depths[i] for i in used]
    stereo = Stereo(scene, gains, lambda i: read_picture(images / f"{names[i]}.png"), given)
    for name, found in zip(names, stereo.depth_maps(), strict=True):
        write_arrays(made / "depth" / f"{name}.npz", **vars(found))

    known = dict(zip(used, gains, strict=True))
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
