"""The two factors of T = Tˢ·Tᶜ, which moves a scene's features to a style's (equations 1, 4)."""

import torch
from torch import Tensor, nn

from stylecli.style.statistics import Moments

_BOTTLENECK = 64
_ROUNDING = 2e-4  # of a covariance's norm: more than summing in float32 takes off an eigenvalue
_MOST_CORRECTION = 0.1  # of each entry of a correction, beside the identity's 1


def matrix_roots(covariance: Tensor, floor: float, steps: int = 15) -> tuple[Tensor, Tensor]:
    """The square root of (B, C, C) `covariance + floor·I`, and its inverse.

    The root colours and the inverse whitens. Newton-Schulz iteration has a finite gradient where
    eigenvalues coincide, and never makes a GPU wait. It would diverge on an eigenvalue that
    rounding left negative, as a grey picture's can be, so it runs on a shifted matrix.
    """
    identity = torch.eye(covariance.shape[-1], device=covariance.device)
    covariance = covariance + floor * identity
    norm = torch.linalg.matrix_norm(covariance, keepdim=True)
    root, inverse = covariance / norm + _ROUNDING * identity, identity.expand_as(covariance)
    for _ in range(steps):
        update = torch.baddbmm(identity, inverse, root, beta=1.5, alpha=-0.5)
        root, inverse = root.bmm(update), update.bmm(inverse)
    inverse = inverse / norm.sqrt()
    return covariance @ inverse, inverse


class Factor(nn.Module):
    """Tˢ or Tᶜ, by fully connected layers from the covariance of learned features."""

    def __init__(self, channels: int, corrects: bool) -> None:
        super().__init__()
        entries, self.corrects = channels**2, corrects
        self.layers = nn.Sequential(nn.Linear(entries, entries))
        if corrects:
            last = nn.Linear(_BOTTLENECK, entries, bias=False)
            nn.init.zeros_(last.weight)
            self.layers = nn.Sequential(
                nn.LayerNorm(entries, elementwise_affine=False),
                nn.Linear(entries, _BOTTLENECK),
                nn.Tanh(),
                last,
                nn.Tanh(),
            )

    def forward(self, features: Tensor, closed_form: Tensor) -> Tensor:
        """From (B, N, C) features. A correction starts as the identity."""
        covariance = Moments.of(features).covariance
        learned = self.layers(covariance.flatten(1)).view_as(covariance)
        return closed_form + _MOST_CORRECTION * learned @ closed_form if self.corrects else learned
