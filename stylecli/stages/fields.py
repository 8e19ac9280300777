"""A workspace's field: training it with checkpoints, its file, and its colours for a look."""

import time
from contextlib import suppress

import numpy as np
import torch

from stylecli import progress
from stylecli.cloud.points import Cloud
from stylecli.errors import StyleError
from stylecli.field.choosing import field_colours
from stylecli.field.learning import Learning
from stylecli.field.model import Field, fingerprint
from stylecli.files import digest
from stylecli.options import Compute, FieldOptions, StylizeOptions
from stylecli.stages.build_cloud import ensure_cloud
from stylecli.stages.networks import Networks
from stylecli.stages.stored import read_cloud, used_cameras
from stylecli.stages.train_field import field_words
from stylecli.style.encoder import Encoder
from stylecli.style.painter import Paintings
from stylecli.style.vae import load_vae
from stylecli.training.checkpoint import load_checkpoint, save_checkpoint
from stylecli.workspace import Record, Workspace

_SAVE_EVERY_S = 30.0


def learn_field(
    space: Workspace,
    paintings: list[np.ndarray],
    options: FieldOptions,
    compute: Compute,
    record: Record,
) -> None:
    networks = Networks(compute)
    reader = load_vae(options.vae_file, networks.encoder).encoder
    ensure_cloud(space)
    cloud, made_from = read_cloud(space), space.manifest["cloud"]["result"]
    painter, result = networks.painter(space, cloud), digest(record["recipe"], made_from)
    learning = Learning(cloud, used_cameras(space), painter, reader, paintings, options)
    _take_steps(space, learning, result)

    arrays = {name: value.cpu().numpy() for name, value in learning.field.state_dict().items()}
    arrays |= {name: table.astype(np.float16) for name, table in learning.field.tables().items()}
    with space.replacing(space.manifest.get("field"), space.field_file, arrays):
        space.manifest["field"] = record | {
            "input": made_from,
            "result": result,
            "paintings": [fingerprint(painting) for painting in paintings],
            "encoder": networks.encoder.fingerprint,
        }
    space.field_checkpoint_file.unlink(missing_ok=True)


def _take_steps(space: Workspace, learning: Learning, key: str) -> None:
    """Goes on from the checkpoint of an interrupted run with the same `key`."""
    file, done, saved = space.field_checkpoint_file, 0, time.monotonic()
    tables = {name: torch.from_numpy(table) for name, table in learning.field.tables().items()}
    with suppress(StyleError):
        done = load_checkpoint(file, learning, learning.optimisers, key, tables)
        progress.log.info(f"Resuming the field after step {done}.")
    first = 0
    for title, steps in learning.phases():
        left, first = steps[max(done - first, 0) :], first + len(steps)
        for step in progress.track(left, title) if left else ():
            step()
            done += 1
            if time.monotonic() - saved > _SAVE_EVERY_S:
                save_checkpoint(file, learning, learning.optimisers, done, key, tables)
                saved = time.monotonic()


def read_field(space: Workspace, device: torch.device) -> Field:
    record, arrays = (
        space.manifest["field"],
        space.read_arrays(space.field_file, *field_words(space)),
    )
    shape = (len(record["paintings"]), space.manifest["cloud"]["points"])
    field = Field(record["options"]["preset"], *shape)
    for name, table in field.tables().items():
        table[:] = arrays.pop(name)
    field.load_state_dict({name: torch.from_numpy(values) for name, values in arrays.items()})
    return field.to(device)


def colours_from_field(
    space: Workspace,
    cloud: Cloud,
    encoder: Encoder,
    given: Paintings,
    shown: Paintings,
    options: StylizeOptions,
) -> np.ndarray:
    """`shown` are the `given` paintings in the colours that the look is to have."""
    record = space.manifest["field"]
    known = {painting: number for number, painting in enumerate(record["paintings"])}
    numbers = [known.get(fingerprint(painting)) for painting, _ in given]
    if None in numbers and record["encoder"] != encoder.fingerprint:
        raise StyleError(
            "The field was trained with another encoder, and cannot read a new painting.",
            "Give the --weights and --encoder that `train-field` had.",
        )
    if None in numbers:
        progress.log.warning(
            "The field was not trained on this painting, so its code comes from the VAE, and the "
            "look has its colours but not its marks. For those, add it to `train-field`."
        )
    field = read_field(space, encoder.device)
    return field_colours(field, cloud, shown, numbers, encoder, options.variation, options.seed)
