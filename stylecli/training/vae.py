"""Pre-training the style VAE. Describing the paintings takes minutes, and the rest seconds."""

import numpy as np
import torch
from torch import Tensor

from stylecli import progress
from stylecli.hardware.devices import to_batch
from stylecli.options import TrainOptions
from stylecli.style.encoder import Encoder
from stylecli.style.statistics import Moments, inner_rows
from stylecli.style.vae import LAYER, StyleVae, summary
from stylecli.training.data import TrainingData
from stylecli.training.presets import hold_and_fall

_KL_WEIGHT = 0.1
_VARIANTS = 2  # of each painting


@torch.no_grad()
def _described(painting: np.ndarray, encoder: Encoder) -> Tensor:
    maps = encoder(to_batch(np.ascontiguousarray(painting), encoder.device), [LAYER])
    return summary(Moments.of(inner_rows(maps[LAYER]).float()))


def fit_vae(
    data: TrainingData, encoder: Encoder, options: TrainOptions
) -> tuple[StyleVae, float | None]:
    """The VAE, and the share of the held-out paintings' variance that its codes lose."""
    random, paths = np.random.default_rng(options.seed), data.paintings * _VARIANTS + data.unseen
    paintings = (data.painting(path, random) for path in progress.track(paths, "Reading paintings"))
    summaries = torch.cat([_described(painting, encoder) for painting in paintings])
    seen, unseen = summaries.tensor_split([len(paths) - len(data.unseen)])
    generator = torch.manual_seed(options.seed)
    vae = StyleVae().to(encoder.device)
    vae.encoder.centre, vae.encoder.spread = seen.mean(0), seen.std(0) + 0.05
    optimiser = torch.optim.AdamW(vae.parameters(), weight_decay=0.1, fused=True)
    for step in progress.track(range(options.steps), "Training"):
        optimiser.param_groups[0]["lr"] = options.learning_rate * hold_and_fall(step, options.steps)
        lost, divergence = vae(seen[random.integers(len(seen), size=options.batch)], generator)
        optimiser.zero_grad()
        (lost + _KL_WEIGHT * divergence).backward()
        optimiser.step()
    return vae, vae(unseen, generator)[0].item() if len(unseen) else None
