"""The training loop: steps, checkpoints and the log."""

import json
import time
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from stylecli import progress
from stylecli.errors import StyleError
from stylecli.files import digest
from stylecli.options import TrainOptions
from stylecli.style.encoder import Encoder
from stylecli.style.model import StyleModel
from stylecli.style.weights import save_model
from stylecli.training.checkpoint import load_checkpoint, save_checkpoint
from stylecli.training.data import Batch, TrainingData
from stylecli.training.objective import Objective
from stylecli.training.presets import RECIPES
from stylecli.training.ranks import Ranks
from stylecli.training.validation import validate

WEIGHTS_FILE = "model.safetensors"
CHECKPOINT_FILE = "checkpoint.safetensors"
LOG_FILE = "losses.jsonl"
SHEET_FILE = "samples.jpg"


@dataclass
class Run:
    model: StyleModel
    encoder: Encoder
    data: TrainingData
    folder: Path
    options: TrainOptions  # with the preset's values filled in
    ranks: Ranks

    def __post_init__(self) -> None:
        options = self.options
        self._recipe = RECIPES[options.preset]
        self._optimisers = self._recipe.optimisers(self.model)
        self._identity = digest(
            self.data.identity, options.preset, options.seed, self.encoder.fingerprint
        )
        self._started = time.monotonic()

    def fit(self) -> int:
        """Train up to the options' steps, going on from the checkpoint. Returns steps done."""
        options, ranks, done = self.options, self.ranks, self._resume()
        seeds = [(options.seed, ranks.rank, step) for step in range(done, options.steps)]
        batches, samples = (
            self.data.batches(seeds, ranks.device),
            [s.sample for s in self.data.scenes],
        )
        objective, recent = None, []
        for step in progress.track(range(done, options.steps), "Training"):
            phase = self._recipe.phase(step, options.steps)
            if objective is None or type(objective) is not phase:
                objective = phase(self.model, self.encoder, samples, options.compile)
                shared = ranks.shared(objective)
            recent.append(self._step(shared, phase.weights, next(batches), step))
            done, late = step + 1, self._out_of_time()
            ends = done == options.steps or self._recipe.phase(done, options.steps) is not phase
            if done % options.save_every == 0 or ends or late:
                self._save(objective, done, ranks.mean(torch.stack(recent).mean(0)))
                recent.clear()
            if late:
                break
        return done

    def _resume(self) -> int:
        checkpoint, done = self.folder / CHECKPOINT_FILE, 0
        if checkpoint.exists():
            done = load_checkpoint(checkpoint, self.model, self._optimisers, self._identity)
        steps = torch.tensor([done]).float()
        if self.ranks.mean((self.ranks.mean(steps).cpu() - steps).abs()).item() > 0.01:
            raise StyleError(
                "The machines hold different checkpoints.",
                f"Put {self.folder} on a disk that they share, or copy it from the first to all.",
            )
        if done and self.ranks.leads:
            progress.log.info(f"Resuming after step {done}.")
            save_model(self.model, self.folder / WEIGHTS_FILE)  # a kill may have parted the two
        return done

    def _out_of_time(self) -> bool:
        if not (minutes := self.options.minutes):
            return False
        late = time.monotonic() - self._started > 60 * minutes
        # All stop at the same step, or the others would wait for ever.
        return late if self.ranks.count == 1 else bool(self.ranks.mean(torch.tensor(float(late))))

    def _step(
        self, objective: nn.Module, weights: dict[str, float], batch: Batch, step: int
    ) -> Tensor:
        """Nothing here reads a value back, so a GPU is never left waiting."""
        losses, _ = objective(batch)
        self.model.zero_grad()
        torch.stack([weight * losses[name] for name, weight in weights.items()]).sum().backward()
        learning = [p for p in self.model.parameters() if p.grad is not None]
        nn.utils.clip_grad_norm_(learning, self._recipe.most_gradient)
        for gradient in (p.grad for p in learning if p.grad is not None):
            gradient.nan_to_num_(0, 0, 0)
        rate = self.options.learning_rate * self._recipe.schedule(step, self.options.steps)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate
            optimiser.step()
        return torch.stack([losses[name].detach() for name in weights])

    def _save(self, objective: Objective, done: int, means: Tensor) -> None:
        if not self.ranks.leads:
            return
        folder = self.folder
        save_checkpoint(
            folder / CHECKPOINT_FILE, self.model, self._optimisers, done, self._identity
        )
        save_model(self.model, folder / WEIGHTS_FILE)
        line = {
            "step": done,
            "seconds": round(time.monotonic() - self._started, 1),
            **{k: round(v, 4) for k, v in zip(objective.weights, means.tolist(), strict=True)},
            "validation": validate(objective, self.data, folder / SHEET_FILE),
        }
        with (folder / LOG_FILE).open("a", encoding="utf-8") as log:
            print(json.dumps(line), file=log)
