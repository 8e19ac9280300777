"""`train`: the feed-forward model's weights, from paintings and from photos or workspaces."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from stylecli.errors import StyleError, UsageError
from stylecli.options import Compute, TrainOptions
from stylecli.workspace import Record

if TYPE_CHECKING:
    import torch

    from stylecli.style.encoder import Encoder
    from stylecli.style.model import StyleModel


def train(
    photos: str | Path | None,
    paintings: str | Path,
    out: str | Path,
    options: TrainOptions = TrainOptions(),
    compute: Compute = Compute(),
    scenes: Sequence[str | Path] = (),
) -> Record:
    """`scenes` are workspaces. A new run starts from `compute.weights` if that is given."""
    if options.preset == "vae":
        return _train_vae(Path(paintings), Path(out) / "vae.safetensors", options, compute)
    if photos is None and not scenes:
        raise UsageError("There is nothing to learn to paint.", "Give --photos, --scene or both.")

    from stylecli.hardware.devices import resolve_device
    from stylecli.training.data import TrainingData, pictures_under
    from stylecli.training.loop import CHECKPOINT_FILE, WEIGHTS_FILE, Run
    from stylecli.training.presets import RECIPES
    from stylecli.training.ranks import joined
    from stylecli.training.scenes import TrainingScene

    folder, recipe = Path(out), RECIPES[options.preset]
    if (folder / WEIGHTS_FILE).exists() and not (folder / CHECKPOINT_FILE).exists():
        raise StyleError(
            f"{folder} holds weights but no checkpoint, so training would replace them.",
            "Give --out a new folder.",
        )
    photo_files = [] if photos is None else pictures_under(Path(photos), "--photos")
    painting_files = pictures_under(Path(paintings), "--paintings")
    with joined(resolve_device(compute.device)) as ranks:
        model, encoder = _first_model(options, compute, ranks.device, recipe.deepest_layer)
        clouds = [TrainingScene(Path(s), model, encoder, recipe.real_photos) for s in scenes]
        sizes = (options.batch, options.crop)
        data = TrainingData(photo_files, clouds, painting_files, *sizes, recipe.varied_paintings)
        steps = Run(model, encoder, data, folder, options, ranks).fit()
    return {"path": str(folder / WEIGHTS_FILE), "steps": steps, "finished": steps >= options.steps}


def _train_vae(paintings: Path, file: Path, options: TrainOptions, compute: Compute) -> Record:
    """For the encoder that `compute`'s weights have."""
    if file.exists():
        raise StyleError(
            f"{file} exists, and training would replace it.", "Give --out a new folder."
        )

    from stylecli.stages.networks import Networks
    from stylecli.style.vae import save_vae
    from stylecli.training.data import TrainingData, pictures_under
    from stylecli.training.vae import fit_vae

    files, encoder = pictures_under(paintings, "--paintings"), Networks(compute).encoder
    vae, lost = fit_vae(TrainingData([], [], files, 1, options.crop, True), encoder, options)
    save_vae(vae, encoder, file)
    return {"path": str(file), "steps": options.steps, "finished": True, "validation": lost}


def _first_model(
    options: TrainOptions, compute: Compute, device: "torch.device", last: str
) -> "tuple[StyleModel, Encoder]":
    import torch

    from stylecli.style.architecture import PRESETS
    from stylecli.style.encoder import Encoder
    from stylecli.style.model import StyleModel
    from stylecli.style.weights import load_model

    architecture = PRESETS[options.preset]
    if compute.weights is None:
        encoder = Encoder(compute.encoder, device, last, kind=architecture.encoder)
        torch.manual_seed(options.seed)
        return StyleModel(architecture, encoder.fingerprint).to(device), encoder
    model, encoder = load_model(compute.weights, compute.encoder, device, last)
    if model.architecture != architecture:
        raise StyleError(
            f"{compute.weights} has another architecture than --preset {options.preset}.",
            "Give the preset that it was trained with, or leave --weights out.",
        )
    return model, encoder
