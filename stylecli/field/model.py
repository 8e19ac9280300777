"""A scene's field: the module, and each trained style's Gaussian, palette and marks."""

import hashlib
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from stylecli.field import grid
from stylecli.field.module import StyleModule
from stylecli.options import Preset
from stylecli.style.decoder import PALETTE_FLOOR
from stylecli.style.statistics import Moments, Style
from stylecli.style.transform import matrix_roots
from stylecli.style.vae import CODE_SIZE, LAYER, CodeReader, summary

_WIDTHS = {"default": 64, "paper": 256}
_POINTS_AT_ONCE = 8192
_ROUNDS = 6


def fingerprint(painting: np.ndarray) -> str:
    """A field knows its paintings by their pixels, wherever their files have gone."""
    return hashlib.sha256(painting.tobytes()).hexdigest()[:24]


@dataclass(frozen=True)
class Choice:
    """A place in the space of styles."""

    code: Tensor  # (32,)
    marks: np.ndarray  # (K,): how much of each trained style's grid shows
    palette: Tensor  # (4, 3): the root of the colours' covariance, then their mean


def palette_of(colours: Moments) -> Tensor:
    return torch.cat([matrix_roots(colours.covariance, PALETTE_FLOOR)[0][0], colours.mean])


class Field(nn.Module):
    """The paper's preset is the module alone, with a sigmoid.

    The default adds a grid for each style, and paints in the units of the style's palette.
    """

    means: Tensor
    deviations: Tensor
    palettes: Tensor
    frame: Tensor  # the radius within which space is not contracted, and pixels in a unit of it

    def __init__(self, preset: Preset, styles: int, points: int) -> None:
        super().__init__()
        self.sharp = preset == "default"
        self.module = StyleModule(_WIDTHS[preset], guided=self.sharp)
        self.reader = CodeReader().requires_grad_(False)
        # The kernels work on these, so they stay on the CPU.
        self.grids = [grid.blank_levels(points) for _ in range(styles * self.sharp)]
        for name in ("means", "deviations"):
            self.register_buffer(name, torch.zeros(styles, CODE_SIZE))
        self.register_buffer("palettes", torch.zeros(styles, 4, 3))
        self.register_buffer("frame", torch.ones(2))

    def tables(self) -> dict[str, np.ndarray]:
        """Views of the grids' values."""
        levels = ((k, j, t) for k, each in enumerate(self.grids) for j, t in enumerate(each))
        return {f"grid.{style}.{level}": table[:, :3] for style, level, table in levels}

    def gaussian(self, style: Style) -> tuple[Tensor, Tensor]:
        mean, deviation = self.reader(summary(style.layers[LAYER]))
        return mean[0], deviation[0]

    def trained(self, number: int, code: Tensor | None = None) -> Choice:
        code = self.means[number] if code is None else code
        return Choice(code, np.eye(len(self.means))[number], self.palettes[number])

    def moved(self, choice: Choice, step: Tensor) -> Choice:
        """Palette and marks follow the code as far as it moves towards other trained styles."""
        towards = step.cpu() @ torch.linalg.pinv((self.means - self.means.mean(0)).cpu(), rtol=1e-3)
        palette = choice.palette + torch.tensordot(towards.to(step), self.palettes, 1)
        return Choice(choice.code + step, choice.marks + towards.numpy(), palette)

    def contracted(self, xyz: np.ndarray) -> np.ndarray:
        """All of space in a ball of radius 2, as in Mip-NeRF 360."""
        xyz = xyz / np.float32(self.frame[0].item())
        lengths = np.sqrt(np.einsum("nc,nc->n", xyz, xyz)).clip(1)[:, None]
        return xyz * ((2 - 1 / lengths) / lengths)

    def forward(self, at: np.ndarray, colours: np.ndarray, choice: Choice) -> Tensor:
        """The (N, 3) colours at `contracted` positions, where the scene has `colours`."""
        given = torch.tensor(np.hstack([at / 2, colours]), device=choice.code.device)
        parts = given.split(_POINTS_AT_ONCE if given.is_cpu else 64 * _POINTS_AT_ONCE)
        values = torch.cat([self.module(p[:, :3], p[:, 3:], choice.code) for p in parts])
        if not self.sharp:
            return values.sigmoid()
        for number in np.flatnonzero(choice.marks):
            marks = torch.from_numpy(grid.read(self.grids[number], self._in_pixels(at)))
            values = values + choice.marks[number] * marks.to(values)
        return torch.addmm(choice.palette[3], values, choice.palette[:3])

    def correct(self, number: int, at: np.ndarray, errors: Tensor, exactly: bool) -> None:
        """Moves one style's grid so that its colours change by (N, 3) `errors`.

        Rays lie farther apart than the finest cells, so only the points are fitted `exactly`.
        """
        root = self.palettes[number, None, :3]
        whitened = errors @ matrix_roots(root @ root, 1e-4)[1][0]
        levels, rounds = (self.grids[number], _ROUNDS) if exactly else (self.grids[number][:-1], 1)
        grid.fit(levels, self._in_pixels(at), whitened.cpu().numpy(), rounds)

    def _in_pixels(self, at: np.ndarray) -> np.ndarray:
        return at * np.float32(self.frame.prod().item())
