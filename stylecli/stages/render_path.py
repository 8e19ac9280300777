"""`render-path`: a look along a camera path, as a video or as pictures."""

from dataclasses import asdict
from pathlib import Path

from stylecli import progress
from stylecli.errors import UsageError
from stylecli.files import digest, file_digest
from stylecli.hardware.team import Team
from stylecli.options import DEFAULT_WORKSPACE, Compute, RenderOptions
from stylecli.stages.build_cloud import ensure_cloud
from stylecli.stages.fallback import on_any_device
from stylecli.stages.looks import (
    compute_for,
    current_look,
    look_options,
    refuse_decoding,
    weights_digest,
)
from stylecli.stages.output import Output
from stylecli.workspace import Record, Workspace


def render_path(
    out: str | Path,
    workspace: str | Path = DEFAULT_WORKSPACE,
    options: RenderOptions = RenderOptions(),
    compute: Compute = Compute(),
    force: bool = False,
    save_path: str | Path | None = None,
) -> Record:
    """`save_path` gets the cameras, as nerfstudio's camera_path.json."""
    output, team = Output.parse(out, options), Team.launched()
    if save_path and Path(save_path).exists() and not force:
        raise UsageError(f"--save-path {save_path} exists.", "Name a new file, or add --force.")
    team.wait()  # so that none still needs the lock for an earlier stage
    if not team.leads:
        return _help(Path(workspace), output, options, team)
    with Workspace(Path(workspace)).locked() as space:
        look = None if options.photo or options.depth else current_look(space, options.look)
        looks = [look]  # a second is faded to; None is the photo
        if options.fade_to or options.fade_to_photo:
            looks.append(options.fade_to and current_look(space, options.fade_to))
        ensure_cloud(space)
        if look and options.decode:
            refuse_decoding(look_options(space, look))
            compute = compute_for(space, look, compute)
        key = digest(
            [
                (space.manifest["looks"][k] if k else space.manifest["cloud"])["result"]
                for k in looks
            ],
            space.preprocessed()["result"],
            asdict(options) | {"look": look},
            options.path_file and [file_digest(f) for f in path_inputs(options.path_file)],
            options.decode and weights_digest(compute),
        )
        record = space.manifest["renders"].get(str(output.path.resolve()), {"files": {}})
        ours = output.unchanged(record["files"]) | output.unchanged(record.get("former", {}))
        current = record.get("key") == key and ours == record["files"]
        if skipped := current and not force and not save_path:
            progress.log.info(f"{output.path} is up to date.")
            summary = record["summary"]
        else:

            def render(compute: Compute) -> Record:
                return _render(space, output, looks, options, compute, key, ours, save_path, team)

            repeatable = output.kind != "stream" and team.count == 1
            summary = on_any_device(render, compute) if repeatable else render(compute)
    return team.told({"path": str(output.path), "skipped": skipped, **summary})


def _help(root: Path, output: Output, options: RenderOptions, team: Team) -> Record:
    """A follower hears what to render, if anything, and then the result."""
    if isinstance(told := team.told(), tuple):
        from stylecli.stages.shots import Shots

        shots = Shots(Workspace(root), told[0], options, told[1], output.usual_px)
        team.send(shots.frames(team.share(len(shots.plan.cameras))))
        return team.told()
    return told


def _render(
    space: Workspace,
    output: Output,
    looks: list[str | None],
    options: RenderOptions,
    compute: Compute,
    key: str,
    ours: dict[str, str],
    save_path: str | Path | None,
    team: Team,
) -> Record:
    from stylecli.stages.path_files import write_camera_path
    from stylecli.stages.shots import Shots

    def note(files: list[Path], **more: object) -> None:
        digests = {file.name: file_digest(file) for file in files}
        space.manifest["renders"][str(output.path.resolve())] = {"files": digests, **more}
        space.save()

    team.told((looks, compute))
    shots = Shots(space, looks, options, compute, output.usual_px)
    plan, count = shots.plan, len(shots.plan.cameras)
    summary: Record = {"look": looks[0], "camera_path": plan.kind, "frames": count}
    summary |= {"size": list(shots.size), "fps": plan.fps}
    frames = team.merged(shots.frames(team.share(count)), count)
    files = output.write(shots, frames, set(ours), lambda new: note(new, former=ours))
    if save_path:
        write_camera_path(space, plan.cameras, plan.fps, Path(save_path))
    if files:
        note(files, key=key, summary=summary)
    return summary


def path_inputs(file: Path) -> list[Path]:
    """A path's file, and any beside it that relates nerfstudio's frame to the data's."""
    return [file, *file.parent.glob("dataparser_transforms.json")]
