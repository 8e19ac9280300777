"""`preview`: one view in many styles, on one sheet."""

import math
from pathlib import Path

from stylecli import limits, progress
from stylecli.errors import UsageError
from stylecli.options import DEFAULT_WORKSPACE, Compute
from stylecli.stages.build_cloud import ensure_cloud
from stylecli.stages.fallback import on_any_device
from stylecli.stages.looks import read_painting, weights_digest
from stylecli.style.library import FOLDER, Styles, find_many
from stylecli.workspace import Record, Workspace


def preview(
    styles: Styles = (),
    workspace: str | Path = DEFAULT_WORKSPACE,
    out: str | Path | None = None,
    view: str | None = None,
    compute: Compute = Compute(),
) -> Record:
    """`styles` may name folders too. Without any, the bundled paintings are shown."""
    files = find_many(styles or FOLDER, limits.MAX_PREVIEWED_STYLES)
    sheet = Path(out or Path(workspace) / "preview.png")
    if sheet.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise UsageError(f"--out {sheet} has an unknown ending.", "Use FILE.png or FILE.jpg.")
    if sheet.resolve() in [file.resolve() for file in files]:
        raise UsageError(f"--out {sheet} is one of the paintings.", "Name another file.")
    weights_digest(compute)
    with Workspace(Path(workspace)).locked() as space:
        space.preprocessed()
        on_any_device(lambda on: _draw(space, files, sheet, view, on), compute)
    return {"path": str(sheet), "styles": [str(file) for file in files]}


def _draw(
    space: Workspace, files: list[Path], sheet: Path, view: str | None, compute: Compute
) -> None:
    from stylecli.outputs.sheet import write_sheet
    from stylecli.pictures import to_bytes
    from stylecli.render.holes import draw_whole, frame_bytes
    from stylecli.render.rules import packed
    from stylecli.stages.networks import Networks
    from stylecli.stages.stored import find_view, read_cloud, used_cameras
    from stylecli.style.refinement import PREVIEW, refine_picture

    paintings, cameras = [read_painting(file) for file in files], used_cameras(space)
    camera = find_view(space, view).camera if view else cameras[len(cameras) // 2]
    camera = camera.scaled(min(1.0, (PREVIEW[-1].pixels / camera.pixels) ** 0.5))
    networks = Networks(compute)
    ensure_cloud(space)
    cloud = read_cloud(space)
    painter = networks.painter(space, cloud)
    photo = frame_bytes(draw_whole(painter.splatter, camera, packed(cloud.rgb)))
    tiles = [("photo", photo)]
    for number in progress.track(range(len(files)), "Trying styles"):
        style = [(paintings[number], 1.0)]
        draft = painter.in_style(style).paint(camera)
        painted = refine_picture(photo, draft, style, networks.encoder, PREVIEW)
        tiles.append((files[number].stem, to_bytes(painted)))
    write_sheet(sheet, tiles, columns=math.ceil(math.sqrt(len(tiles))))
