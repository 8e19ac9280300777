"""`train`: the feed-forward model's weights, from folders of photos and paintings."""

from pathlib import Path

from stylecli.errors import StyleError
from stylecli.options import Compute, TrainOptions
from stylecli.workspace import Record


def train(
    photos: str | Path,
    paintings: str | Path,
    out: str | Path,
    options: TrainOptions = TrainOptions(),
    compute: Compute = Compute(),
) -> Record:
    from stylecli.devices import resolve_device
    from stylecli.style.encoder import Encoder
    from stylecli.training.data import TrainingData
    from stylecli.training.loop import CHECKPOINT_FILE, WEIGHTS_FILE, fit

    folder = Path(out)
    if (folder / WEIGHTS_FILE).exists() and not (folder / CHECKPOINT_FILE).exists():
        raise StyleError(
            f"{folder} holds weights but no checkpoint, so training would replace them.",
            "Give --out a new folder.",
        )
    encoder = Encoder(compute.encoder, resolve_device(compute.device))
    steps = fit(TrainingData(Path(photos), Path(paintings), encoder), encoder, folder, options)
    return {"path": str(folder / WEIGHTS_FILE), "steps": steps, "finished": steps >= options.steps}
