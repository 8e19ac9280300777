"""`export`: a look as points, splats, a mesh or a web page."""

from pathlib import Path

from stylecli.errors import UsageError
from stylecli.options import DEFAULT_WORKSPACE, RenderOptions
from stylecli.stages.build_cloud import ensure_cloud
from stylecli.stages.looks import current_look, read_look
from stylecli.workspace import Record, Workspace

_KINDS = {".ply": "points", ".glb": "mesh", ".html": "page"}


def export(
    out: str | Path,
    workspace: str | Path = DEFAULT_WORKSPACE,
    look: str | None = None,
    photo: bool = False,
    splats: bool = False,
    path: str = RenderOptions.path,
) -> Record:
    """`path` is the one that a page plays."""
    file, options = Path(out), RenderOptions(look, photo, path=path, loop=True)
    if not (kind := _KINDS.get(file.suffix.lower())):
        raise UsageError(f"--out {out} has an unknown ending.", "Use .ply, .glb or .html.")
    if splats and kind != "points":
        raise UsageError(f"--splats cannot be written to {out}.", "Use --out FILE.ply.")
    kind = "splats" if splats else kind
    with Workspace(Path(workspace)).locked() as space:
        look = None if photo else current_look(space, look)
        ensure_cloud(space)
        _write(space, look, kind, options, file)
    return {"path": str(file), "look": look, "kind": kind}


def _write(
    space: Workspace, look: str | None, kind: str, options: RenderOptions, file: Path
) -> None:
    import numpy as np

    from stylecli.cloud.thinning import Points
    from stylecli.outputs import ply
    from stylecli.stages.stored import read_cloud, used_cameras

    cloud = read_cloud(space)
    points = Points(cloud.xyz, read_look(space, look)["rgb"] if look else cloud.rgb, cloud.spacing)
    if kind == "splats":
        ply.write_splats(points, file)
    elif kind == "points":  # with the sky's shell, a viewer would open on a speck at its centre
        ply.write_points(points.only(~cloud.sky), file)
    elif kind == "mesh":
        from stylecli.outputs.mesh import write_mesh

        eyes = np.array([camera.position for camera in used_cameras(space)])
        write_mesh(points.only(~cloud.sky), eyes[cloud.photo[~cloud.sky]], file)
    else:
        from stylecli.outputs.page import write_page
        from stylecli.stages.directing import direct

        plan = direct(space, cloud, options)
        write_page(points, plan.cameras, len(plan.cameras) / plan.fps, file.stem, file)
