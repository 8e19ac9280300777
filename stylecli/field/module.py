"""The style module: a position and a style's code to a colour."""

import math

import torch
from torch import Tensor, nn

from stylecli.style.vae import CODE_SIZE

BANDS = 10
_LAYERS = 8
_FED = (0, 3)  # the layers that take the position and the code


def fourier(positions: Tensor) -> Tensor:
    """(N, 3) in [-1, 1] to (N, 63)."""
    octaves = math.pi * 2.0 ** torch.arange(BANDS, device=positions.device)
    angles = (positions[..., None] * octaves).flatten(1)
    return torch.cat([positions, angles.sin(), angles.cos()], dim=1)


class StyleModule(nn.Module):
    """Eight fully connected layers. With `guided`, they read the scene's own colour too."""

    def __init__(self, width: int, guided: bool) -> None:
        super().__init__()
        self.guided, fed = guided, 3 * (1 + 2 * BANDS + guided)
        self.layers = nn.ModuleList(
            nn.Linear(width * (k > 0) + fed * (k in _FED), 3 if k == _LAYERS - 1 else width)
            for k in range(_LAYERS)
        )
        for name, weight in self.layers[:-1].named_parameters():
            if name.endswith("weight"):
                nn.init.kaiming_uniform_(weight, nonlinearity="relu")
        # All points of a call share the code, so its columns of those layers are applied once.
        self.coded = nn.Linear(CODE_SIZE, len(_FED) * width, bias=False)

    def forward(self, positions: Tensor, colours: Tensor, code: Tensor) -> Tensor:
        x = fed = torch.cat([fourier(positions), *[8 * (colours - 0.5)] * self.guided], dim=1)
        shifts = dict(zip(_FED, self.coded(code).chunk(len(_FED)), strict=True))
        for k, layer in enumerate(self.layers[:-1]):
            x = layer(torch.cat([x, fed], dim=1) if k == _FED[1] else x)
            x = (x + shifts[k] if k in shifts else x).relu_()
        return self.layers[-1](x)
