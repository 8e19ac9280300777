"""`stylize`: paint the cloud in a painting's style, and keep the result as a look."""

from pathlib import Path
from typing import TYPE_CHECKING

from stylecli import progress
from stylecli.errors import StyleError
from stylecli.files import digest, file_digest
from stylecli.options import DEFAULT_WORKSPACE, Compute, StylizeOptions
from stylecli.stages.build_cloud import ensure_cloud
from stylecli.stages.looks import check_name, name_look
from stylecli.style.library import find_style
from stylecli.workspace import Record, Workspace, write_arrays

if TYPE_CHECKING:
    import numpy as np

_KEPT_PAINTING_PX = 1024


def stylize(
    style: str | Path,
    workspace: str | Path = DEFAULT_WORKSPACE,
    options: StylizeOptions = StylizeOptions(),
    compute: Compute = Compute(),
    force: bool = False,
) -> Record:
    if options.name is not None:
        check_name(options.name)
    file = find_style(style)
    wanted: Record = {
        "painting": file_digest(file),
        "weights": weights_digest(compute),
        "options": {"method": options.method, "quality": options.quality},
    }
    with Workspace(Path(workspace)).locked() as space:
        space.preprocessed()
        looks = space.manifest["looks"]
        name = name_look(space, options.name, file, wanted["painting"])
        current = space.look_status(name) == "current" and wanted.items() <= looks[name].items()
        if skipped := current and not force:
            progress.log.info(f"The look {name} is up to date.")
        else:
            colours, painting = _paint(space, file, compute)
            if name in looks:  # a kill must not leave the old record on the new file
                looks[name]["input"] = None
                space.save()
            write_arrays(space.look_file(name), rgb=colours, painting=painting)
        cloud = space.manifest["cloud"]["result"]
        looks.pop(name, None)  # the last in the manifest is the newest
        looks[name] = wanted | {
            "input": cloud,
            "result": digest(wanted, cloud),
            "style": str(file.resolve()),
            "weights_file": compute.weights and str(compute.weights.resolve()),
        }
        space.save()
    return {"path": str(space.look_file(name)), "skipped": skipped, "look": name}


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


def _paint(space: Workspace, file: Path, compute: Compute) -> "tuple[np.ndarray, np.ndarray]":
    painting = read_painting(file)

    from stylecli.geometry.paths import viewpoints
    from stylecli.pictures import to_bytes
    from stylecli.stages.networks import Networks
    from stylecli.stages.stored import read_cloud, used_cameras
    from stylecli.style.baking import bake

    networks = Networks(compute)
    ensure_cloud(space)
    cloud = read_cloud(space)
    painter = networks.painter(space, cloud, painting)
    return to_bytes(bake(cloud, painter, viewpoints(used_cameras(space)))), painting
