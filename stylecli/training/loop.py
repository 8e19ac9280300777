"""The training loop. A step's randomness depends on its number, so a resumed run is the same."""

import json
import time
from pathlib import Path

import numpy as np
import torch
from torch.optim import AdamW, Muon, Optimizer

from stylecli import progress
from stylecli.files import digest
from stylecli.options import TrainOptions
from stylecli.style.encoder import Encoder
from stylecli.style.model import MARGIN_PX, Architecture, StyleModel
from stylecli.training.checkpoint import load_checkpoint, save_checkpoint
from stylecli.training.data import TrainingData
from stylecli.training.objective import WEIGHTS, training_losses

WEIGHTS_FILE = "model.safetensors"
CHECKPOINT_FILE = "checkpoint.safetensors"
LOG_FILE = "losses.jsonl"
_WARM_UP_STEPS = 30


def _optimisers(model: StyleModel) -> list[Optimizer]:
    kernels = [p for name, p in model.named_parameters() if name.endswith("kernel")]
    others = [p for name, p in model.named_parameters() if not name.endswith("kernel")]
    return [
        Muon(kernels, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
        AdamW(others, betas=(0.9, 0.99), weight_decay=0.02),
    ]


def _schedule(step: int, steps: int) -> float:
    """Warm up, hold, and fall to zero over the second half."""
    return min((step + 1) / _WARM_UP_STEPS, 1.0, 2 * (1 - step / steps))


def fit(data: TrainingData, encoder: Encoder, folder: Path, options: TrainOptions) -> int:
    """Train up to `options.steps`, going on from the folder's checkpoint. Returns steps done."""
    torch.manual_seed(options.seed)
    model = StyleModel(Architecture(), encoder.fingerprint).to(encoder.device)
    optimisers = _optimisers(model)
    names = [path.name for path in data.photos + data.paintings]
    recipe = digest(names, options.seed, encoder.fingerprint)
    checkpoint = folder / CHECKPOINT_FILE
    done = load_checkpoint(checkpoint, model, optimisers, recipe) if checkpoint.exists() else 0
    if done:
        progress.log.info(f"Resuming after step {done}.")
        model.save(folder / WEIGHTS_FILE)  # a kill may have come between the two files

    started = time.monotonic()
    recent = []
    for step in progress.track(range(done, options.steps), "Training"):
        recent.append(_step(model, encoder, optimisers, data, step, options))
        done = step + 1
        out_of_time = options.minutes and time.monotonic() - started > 60 * options.minutes
        if done % options.save_every == 0 or done == options.steps or out_of_time:
            save_checkpoint(checkpoint, model, optimisers, done, recipe)
            model.save(folder / WEIGHTS_FILE)
            means = {name: round(float(np.mean([r[name] for r in recent])), 4) for name in WEIGHTS}
            with (folder / LOG_FILE).open("a", encoding="utf-8") as log:
                print(json.dumps({"step": done} | means), file=log)
            recent.clear()
        if out_of_time:
            break
    return done


def _step(
    model: StyleModel,
    encoder: Encoder,
    optimisers: list[Optimizer],
    data: TrainingData,
    step: int,
    options: TrainOptions,
) -> dict[str, float]:
    random = np.random.default_rng([options.seed, step])
    generator = torch.manual_seed(int(random.integers(2**31)))  # the global one: dropout uses it
    crops = data.crops(options.batch, options.crop + 2 * MARGIN_PX, random)
    losses = training_losses(model, encoder, crops, data.styles(options.batch, random), generator)
    model.zero_grad()
    torch.stack([WEIGHTS[name] * loss for name, loss in losses.items()]).sum().backward()
    if torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0).isfinite():
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = options.learning_rate * _schedule(step, options.steps)
            optimiser.step()
    return {name: loss.item() for name, loss in losses.items()}
