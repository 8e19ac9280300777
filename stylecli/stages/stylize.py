"""`stylize`: paint the cloud in a painting's style, and keep the result as a look."""

from dataclasses import asdict, replace
from pathlib import Path

from stylecli import progress
from stylecli.errors import StyleError, UsageError
from stylecli.files import digest, file_digest
from stylecli.options import DEFAULT_WORKSPACE, NAMED_REGIONS, Compute, StylizeOptions
from stylecli.stages.fallback import on_any_device
from stylecli.stages.looks import (
    check_name,
    current_look,
    name_look,
    read_painting,
    resolved,
    weights_digest,
)
from stylecli.stages.train_field import current_field
from stylecli.style.library import Styles, find_styles
from stylecli.workspace import Record, Workspace


def stylize(
    style: Styles,
    workspace: str | Path = DEFAULT_WORKSPACE,
    options: StylizeOptions = StylizeOptions(),
    compute: Compute = Compute(),
    force: bool = False,
) -> Record:
    if options.name is not None:
        check_name(options.name)
    files = find_styles(style)
    shares = options.shares(len(files))
    paintings = digest([file_digest(file) for file in files])
    brush = (options.quality, float(options.stroke_size), options.keep_colors, options.seed)
    # All that the strokes depend on. Where and how strongly they show is quick to change.
    strokes = digest(paintings, shares, weights_digest(compute), options.method, brush)
    where = (_region_identity(options), options.region_photo, options.spare)
    source: Record = {
        "styles": resolved(files),
        "options": _recorded(options),
        "weights_file": compute.weights and str(compute.weights.resolve()),
    }
    with Workspace(Path(workspace)).locked() as space:
        space.preprocessed()
        if options.method == "field":
            strokes = digest(strokes, current_field(space)["result"], float(options.variation))
        looks = space.manifest["looks"]
        name = name_look(space, options, files, paintings)
        if name == options.over:
            raise UsageError(f"The look {name} cannot lie over itself.", "Give it another --name.")
        under = options.over and looks[current_look(space, options.over)]["result"]
        recipe = digest(strokes, float(options.strength), where, under)
        current = space.look_status(name) == "current" and looks[name]["recipe"] == recipe
        picture = space.comparison_file(name)
        if skipped := current and picture.exists() and not force:
            progress.log.info(f"The look {name} is up to date.")
            looks[name] = looks.pop(name) | source  # the last in the manifest is the newest
            space.save()
        else:
            read = list(zip(map(read_painting, files), shares, strict=True))

            from stylecli.stages.painting import make_look, write_comparison

            arrays = on_any_device(
                lambda on: make_look(space, read, options, on, strokes, reuse=not force), compute
            )
            cloud = space.manifest["cloud"]["result"]
            with space.replacing(looks.get(name), space.look_file(name), arrays):
                write_comparison(space, arrays["rgb"], name)
                looks.pop(name, None)
                looks[name] = source | {
                    "input": cloud,
                    "result": digest(recipe, cloud),
                    "recipe": recipe,
                    "strokes": strokes,
                    "paintings": paintings,
                }
    progress.log.info(f"Before and after: {picture}")
    path = str(space.look_file(name))
    return {"path": path, "skipped": skipped, "look": name, "picture": str(picture)}


def _recorded(options: StylizeOptions) -> Record:
    if options.mask_file:
        options = replace(options, region=str(options.mask_file.resolve()))
    return {key: value for key, value in asdict(options).items() if key != "name"}


def _region_identity(options: StylizeOptions) -> str | None:
    if not (mask := options.mask_file):
        return options.region
    if not mask.is_file():
        raise StyleError(
            f"--region {mask} is neither a file nor a known region.",
            f"Name a mask's file, or one of: {', '.join(NAMED_REGIONS)}.",
        )
    return digest(file_digest(mask), mask.stem)  # its name says which photo it is for
