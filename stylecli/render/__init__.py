"""The splatter: fast kernels, their plain twin, and hole filling."""

import numpy as np

from stylecli.render.rules import Splatter


def make_splatter(xyz: np.ndarray, spacing: np.ndarray, device: str) -> Splatter:
    """`device` is a resolved one: cpu, cuda or mps."""
    if device == "cpu":
        from stylecli.render.fast import FastSplatter

        return FastSplatter(xyz, spacing)
    from stylecli.render.plain import PlainSplatter

    return PlainSplatter(xyz, spacing, device)
