"""The splatter: kernels for a CPU and for CUDA, their plain twin, the paper's discs, and hole
filling.
"""

import numpy as np

from stylecli.errors import StyleError
from stylecli.hardware import gpu
from stylecli.render.rules import DISC_RULES, Held, Projector, Splatter

_NUMBA_DEVICE = "cpu"


def held(values: np.ndarray, device: str) -> Held:
    """Packed values where a device's splatter reads them. What it makes of them stays there."""
    if device == _NUMBA_DEVICE:
        return values
    import torch

    return torch.tensor(values, device=device)


def make_splatter(xyz: np.ndarray, spacing: np.ndarray, device: str) -> Splatter:
    """`device` is a resolved one: cpu, cuda or mps."""
    if device == _NUMBA_DEVICE:
        from stylecli.render.fast import FastSplatter

        return FastSplatter(xyz, spacing)
    if gpu.has_triton(device):
        from stylecli.render.cuda import CudaSplatter

        return CudaSplatter(xyz, spacing, device)
    from stylecli.render.plain import PlainSplatter

    return PlainSplatter(xyz, spacing, device)


def make_projector(xyz: np.ndarray, spacing: np.ndarray, device: str, renderer: str) -> Projector:
    """For drawing only, by any of the renderers. Points with no spacing are left out."""
    if renderer == "tents":
        return make_splatter(xyz, spacing, device)
    device = "cpu" if device == "mps" else device  # neither way of drawing discs runs there
    if renderer == "discs":
        from stylecli.render.discs import DiscSplatter

        return DiscSplatter(xyz, spacing > 0, device)
    try:
        from stylecli.render.reference import ReferenceSplatter
    except ImportError as error:
        raise StyleError(
            f"PyTorch3D cannot be imported ({error}).",
            "Build it for your PyTorch with `pip install --no-build-isolation "
            "git+https://github.com/facebookresearch/pytorch3d`, "
            "or use --renderer discs, which draws the same picture.",
        ) from error
    return ReferenceSplatter(xyz, spacing > 0, device, DISC_RULES)
