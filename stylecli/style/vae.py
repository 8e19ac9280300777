"""The style VAE: a painting's relu4_1 means and deviations, to a Gaussian over codes."""

from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn

from stylecli.style.encoder import Encoder
from stylecli.style.statistics import Moments
from stylecli.style.weights import check_encoder, reading, save_weights

CODE_SIZE = 32
LAYER = "relu4_1"
_INPUTS = 1024
_WIDTH = 512


def summary(moments: Moments) -> Tensor:
    """(B, 1024). On a log scale, or the busiest paintings would take all the codes."""
    return torch.cat([moments.mean, moments.deviation], dim=1).log1p()


def _four_layers(inputs: int, outputs: int) -> nn.Sequential:
    sizes = pairwise((inputs, _WIDTH, _WIDTH, _WIDTH, outputs))
    return nn.Sequential(*[part for pair in sizes for part in (nn.Linear(*pair), nn.ReLU())][:-1])


class CodeReader(nn.Module):
    """The VAE's encoder, which is all that a field needs of it."""

    centre: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.layers = _four_layers(_INPUTS, 2 * CODE_SIZE)
        self.register_buffer("centre", torch.zeros(_INPUTS))
        self.register_buffer("spread", torch.ones(_INPUTS))

    def standard(self, summaries: Tensor) -> Tensor:
        return (summaries - self.centre) / self.spread

    def forward(self, summaries: Tensor) -> tuple[Tensor, Tensor]:
        """The (B, 32) means and deviations."""
        mean, log_deviation = self.layers(self.standard(summaries)).chunk(2, dim=1)
        return mean, log_deviation.clamp(-6, 2).exp()


class StyleVae(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.decoder = CodeReader(), _four_layers(CODE_SIZE, _INPUTS)

    def forward(self, summaries: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """The share of the variance that a drawn code loses, and each dimension's mean KL."""
        mean, deviation = self.encoder(summaries)
        code = mean + deviation * torch.randn(mean.shape, generator=generator).to(mean)
        lost = (self.decoder(code) - self.encoder.standard(summaries)).square().mean()
        return lost, ((mean.square() + deviation.square() - 1) / 2 - deviation.log()).mean()


def save_vae(vae: StyleVae, encoder: Encoder, path: Path) -> None:
    save_weights(vae, {"encoder": encoder.fingerprint}, path)


def load_vae(path: Path, encoder: Encoder) -> StyleVae:
    remedy = "Give --vae a file that `stylecli train --preset vae` wrote with this encoder."
    with reading(path, remedy) as (description, tensors):
        (vae := StyleVae()).load_state_dict(tensors)
        check_encoder(path, description["encoder"], encoder, remedy)
    return vae.to(encoder.device).requires_grad_(False)
