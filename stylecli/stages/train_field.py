"""`train-field`: one field for several styles, from which `stylize --method field` makes looks."""

from dataclasses import asdict
from pathlib import Path

from stylecli import limits, progress
from stylecli.errors import StyleError
from stylecli.files import digest, file_digest
from stylecli.options import DEFAULT_WORKSPACE, Compute, FieldOptions, option_words
from stylecli.stages.build_cloud import ensure_cloud
from stylecli.stages.fallback import on_any_device
from stylecli.stages.looks import read_painting, resolved, weights_digest
from stylecli.style.library import Styles, find_many
from stylecli.workspace import Record, Workspace


def train_field(
    styles: Styles,
    workspace: str | Path = DEFAULT_WORKSPACE,
    options: FieldOptions = FieldOptions(),
    compute: Compute = Compute(),
    force: bool = False,
) -> Record:
    """`styles` may name folders too. A workspace has one field; looks made from another stay."""
    by_content = {file_digest(f): f for f in find_many(styles, limits.MAX_FIELD_STYLES)}
    files, chosen = list(by_content.values()), asdict(options) | {"vae": None}
    recipe = digest(
        list(by_content), chosen, file_digest(options.vae_file), weights_digest(compute)
    )
    with Workspace(Path(workspace)).locked() as space:
        space.preprocessed()
        current = space.field_status() == "current" and space.manifest["field"]["recipe"] == recipe
        if skipped := current and not force:
            progress.log.info("The field is up to date.")
        else:
            paintings = [read_painting(file) for file in files]

            from stylecli.stages.fields import learn_field

            record = {
                "recipe": recipe,
                "styles": resolved(files),
                "options": chosen | {"vae": options.vae and str(options.vae.resolve())},
                "weights_file": compute.weights and str(compute.weights.resolve()),
            }
            on_any_device(lambda on: learn_field(space, paintings, options, on, record), compute)
    return {
        "path": str(space.field_file),
        "skipped": skipped,
        "styles": [str(file) for file in files],
        "steps": options.steps_for(len(files)),
    }


def current_field(space: Workspace) -> Record:
    """The field's record, with its cloud in place. A stale field is refused."""
    if "field" not in space.manifest:
        raise StyleError(
            f"{space.root} has no field yet.",
            f"Train one with `{space.command('train-field', '--style', 'PAINTINGS')}`.",
        )
    if space.field_status() == "current":
        ensure_cloud(space)
    if (status := space.field_status()) != "current":
        cause = "is older than the scene's cloud" if status == "stale" else "has lost its file"
        raise StyleError(
            f"The field {cause}.", f"Train it again with `{space.command(*field_words(space))}`."
        )
    record: Record = space.manifest["field"]
    return record


def field_words(space: Workspace) -> list[str]:
    record = space.manifest["field"]
    options = record["options"] | {"weights": record["weights_file"]}
    styles = (f"--style={style}" for style in record["styles"])
    return ["train-field", *styles, *option_words(options, FieldOptions)]
