"""`build-cloud`: depth maps to one fused cloud, with colours and features."""

from dataclasses import asdict
from pathlib import Path

from stylecli import progress
from stylecli.options import DEFAULT_WORKSPACE, CloudOptions, Compute
from stylecli.stages.fallback import on_any_device
from stylecli.workspace import Record, Workspace


def build_cloud(
    workspace: str | Path = DEFAULT_WORKSPACE,
    options: CloudOptions | None = None,
    compute: Compute = Compute(),
    force: bool = False,
) -> Record:
    """Without `options`, those of the workspace's last cloud stay."""
    with Workspace(Path(workspace)).locked() as space:
        space.preprocessed()
        options = options or _last_options(space)
        current = space.cloud_status() == "current" and options == _last_options(space)
        if skipped := current and not force and space.features_file.exists():
            progress.log.info("The cloud is up to date.")
        else:
            from stylecli.stages.networks import Networks
            from stylecli.stages.stored import read_cloud

            def make(compute: Compute) -> None:
                networks = Networks(compute)  # first: with no encoder, nothing is changed
                if force or not current:
                    _build(space, options)
                networks.features(space, read_cloud(space))

            on_any_device(make, compute)
        points = space.manifest["cloud"]["points"]
    return {"path": str(space.cloud_file), "skipped": skipped, "points": points}


def ensure_cloud(space: Workspace) -> None:
    """For the stages that need a cloud. The workspace is locked."""
    space.preprocessed()
    if (status := space.cloud_status()) != "current":
        progress.log.info(f"The cloud is {status}; building it first.")
        _build(space, _last_options(space))


def _last_options(space: Workspace) -> CloudOptions:
    return CloudOptions(**space.manifest.get("cloud", {}).get("options", {}))


def _build(space: Workspace, options: CloudOptions) -> None:
    from stylecli.cloud.build import build
    from stylecli.stages.stored import read_sources

    cloud = build(read_sources(space), options.max_points)
    with space.replacing(space.manifest.get("cloud"), space.cloud_file, cloud.arrays()):
        space.manifest["cloud"] = {
            "input": space.preprocessed()["result"],
            "options": asdict(options),
            "result": cloud.fingerprint(),
            "points": len(cloud),
        }
