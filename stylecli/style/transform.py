"""The linear transformation of a scene's features to a style's statistics (equations 1 and 4)."""

import torch
from torch import Tensor


def matrix_roots(covariance: Tensor, floor: float, steps: int = 18) -> tuple[Tensor, Tensor]:
    """The square root of (B, C, C) `covariance + floor·I`, and its inverse.

    Newton-Schulz iteration, whose gradient stays finite where eigenvalues coincide.
    """
    identity = torch.eye(covariance.shape[-1], device=covariance.device)
    covariance = covariance + floor * identity
    norm = torch.linalg.matrix_norm(covariance, keepdim=True)
    root, inverse = covariance / norm, identity.expand_as(covariance)
    for _ in range(steps):
        update = 1.5 * identity - 0.5 * inverse @ root
        root, inverse = root @ update, update @ inverse
    return root * norm.sqrt(), inverse / norm.sqrt()


def transformation(content_covariance: Tensor, style_covariance: Tensor, floor: float) -> Tensor:
    """T = Tˢ·Tᶜ in closed form: Tᶜ whitens the content, and Tˢ colours it as the style."""
    colouring, _ = matrix_roots(style_covariance, floor)
    _, whitening = matrix_roots(content_covariance, floor)
    return colouring @ whitening


def colour_power(covariance: Tensor, power: float, floor: float = 1e-6) -> Tensor:
    """A power of (B, 3, 3) colour covariances, which are singular for a grey picture."""
    values, vectors = torch.linalg.eigh(covariance.detach().cpu())
    powered = vectors * (values.clamp_min(0) + floor)[:, None] ** power @ vectors.mT
    return powered.to(covariance.device)
