"""`preprocess`: photos or a video to posed, undistorted photos with dense depth."""

import json
from dataclasses import asdict
from pathlib import Path

from stylecli import __version__, progress
from stylecli.capture.discover import Capture, discover
from stylecli.errors import StyleError
from stylecli.files import digest, file_digest, whole_file
from stylecli.hardware.gpu import device_kind
from stylecli.hardware.team import Team
from stylecli.options import DEFAULT_WORKSPACE, Compute, PreprocessOptions
from stylecli.stages.fallback import on_any_device
from stylecli.workspace import PREPROCESSED, Record, Workspace


def preprocess(
    source: str | Path,
    workspace: str | Path = DEFAULT_WORKSPACE,
    options: PreprocessOptions = PreprocessOptions(),
    force: bool = False,
    compute: Compute = Compute(),
) -> Record:
    team = Team.launched()
    team.wait()  # so that none still needs the lock for an earlier stage
    if not team.leads:
        return _help(Path(workspace), team, compute)
    capture = discover(Path(source))
    space = Workspace(Path(workspace), may_be_new=True)
    _refuse_own_files(capture, space)
    wanted = {"input": capture.fingerprint(), "options": asdict(options)}
    where = {"source": str(Path(source).resolve())}
    with space.locked():
        record, made = space.manifest.get("preprocess", {}), space.unfinished_folder
        skipped = not force and wanted.items() <= record.items() and _is_whole(space, record)
        if skipped:
            progress.log.info("The photos are already preprocessed.")
            record |= where
        else:
            if not force:
                _refuse_another_place(space, Path(source), wanted["input"])
            space.save()  # marks the folder as ours before anything else is put in it
            record = _make(space, capture, options, wanted, team, compute) | where
            space.replace_preprocessed(made, record)
        space.save()
        space.clear_unfinished()
    return team.told({"path": str(space.root), "skipped": skipped, **record["summary"]})


def _help(root: Path, team: Team, compute: Compute) -> Record:
    """A follower hears of the folder to measure depth in, if there is one, and then the result."""
    if isinstance(told := team.told(), str):
        from stylecli.stages.reconstruction import measure_depth

        measure_depth(root / told, team, device_kind(compute.device))
        return team.told()
    return told


def _refuse_own_files(capture: Capture, space: Workspace) -> None:
    replaced = {
        (space.root / name).resolve() for name in (*PREPROCESSED, space.unfinished_folder.name)
    }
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
    if looks := space.current_looks():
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


def _make(
    space: Workspace,
    capture: Capture,
    options: PreprocessOptions,
    wanted: Record,
    team: Team,
    compute: Compute,
) -> Record:
    """Goes on from what an interrupted run with the same input and options has left."""
    # Imported here, so that a run with nothing to do answers at once.
    from stylecli.stages.reconstruction import measure_depth, place_cameras

    made, device = space.unfinished_folder, device_kind(compute.device)
    posed, measured = made / f"{digest(wanted, __version__)}.json", made / "measured"
    if posed.exists():
        progress.log.info("Resuming with the cameras already placed.")
    else:
        space.clear_unfinished()
        try:
            summary = place_cameras(capture, options, made, space.root / "logs")
        except BaseException:
            space.clear_unfinished()
            raise
        record = {"result": digest(wanted, file_digest(made / "views.json")), "summary": summary}
        with whole_file(posed) as partial:
            partial.write_text(json.dumps(wanted | record), encoding="utf-8")
    if not measured.exists():
        team.told(made.name)
        if team.count > 1:
            measure_depth(made, team, device)
        else:
            on_any_device(lambda on: measure_depth(made, team, device_kind(on.device)), compute)
        measured.touch()
    return json.loads(posed.read_bytes())
