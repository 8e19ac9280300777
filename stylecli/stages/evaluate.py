"""`evaluate`: how steady and how stylized a look is, beside two baselines."""

import json
from contextlib import suppress
from pathlib import Path

from stylecli import __version__, progress
from stylecli.files import digest, whole_file
from stylecli.options import DEFAULT_WORKSPACE, Compute, RenderOptions
from stylecli.stages.looks import compute_for, current_look, paintings_of, read_look
from stylecli.stages.stylize import weights_digest
from stylecli.workspace import Record, Workspace


def evaluate(
    workspace: str | Path = DEFAULT_WORKSPACE,
    look: str | None = None,
    compute: Compute = Compute(),
    force: bool = False,
) -> Record:
    with Workspace(Path(workspace)).locked() as space:
        look = current_look(space, look)
        compute = compute_for(space, look, compute)
        results = (space.manifest["looks"][look]["result"], space.preprocessed()["result"])
        key = digest(results, weights_digest(compute), __version__)
        file = space.root / "evaluations" / f"{look}.json"
        kept: Record = {}
        with suppress(OSError, ValueError):
            kept = json.loads(file.read_bytes())
        if skipped := not force and kept.get("key") == key:
            progress.log.info(f"The look {look} is already evaluated.")
        else:
            kept = {"key": key, "results": _measure(space, look, compute)}
            with whole_file(file) as partial:
                partial.write_text(json.dumps(kept, indent=1), encoding="utf-8")
    return {"path": str(file), "skipped": skipped, "look": look, **kept["results"]}


def _measure(space: Workspace, name: str, compute: Compute) -> Record:
    from stylecli.metrics import protocol
    from stylecli.metrics.lpips import LAST_LAYER
    from stylecli.render import make_splatter
    from stylecli.render.rules import packed
    from stylecli.stages.networks import Networks
    from stylecli.stages.shots import Shots
    from stylecli.stages.stored import read_cloud, read_photo, read_views, used_cameras
    from stylecli.style.encoder import Encoder
    from stylecli.style.painter import describe

    networks = Networks(compute)
    device = networks.encoder.device
    model, encoder = networks.model, networks.encoder
    # LPIPS is defined on VGG-16, whichever encoder the model has.
    judge = Encoder(compute.encoder if encoder.kind == "vgg16" else None, device, LAST_LAYER, True)
    cloud, look = read_cloud(space), read_look(space, name)
    splatter = protocol.Remembering(make_splatter(cloud.xyz, cloud.spacing, device.type))
    style = describe(paintings_of(look), judge)
    photo = protocol.drawing(splatter, packed(cloud.rgb), device)
    own_style = describe(paintings_of(look), encoder)
    drawings: dict[str, protocol.Drawing] = {
        "look": protocol.drawing(splatter, packed(look["rgb"]), device),
        "photo": photo,
        "per_frame": lambda camera: model.paint_alone(photo(camera), [own_style], encoder),
    }
    sets = protocol.frame_sets(used_cameras(space))
    found = protocol.measure_videos(splatter, sets, drawings, style, photo, judge)
    results = found.pop("look") | {"baselines": found}
    if views := [view for view in read_views(space) if view.held_out]:
        shots = Shots(space, [None], RenderOptions(photo=True, path="holdout"), compute)
        pairs = zip(shots.frames(), (read_photo(space, view) for view in views), strict=True)
        results["holdout"] = protocol.measure_holdout(pairs, judge)
    return results
