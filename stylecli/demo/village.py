"""What stands in the village, in metres. The ground is y = 0, and up is negative y."""

from typing import NamedTuple

import numpy as np

from stylecli.demo.surfaces import AWNING, HILL, HOUSE, LEAVES, STONE, TILES, WOOD

Colour = tuple[float, float, float]
Place = tuple[float, float]  # x and z


class Solids(NamedTuple):
    """Each is the part of a ball that lies inside all of its planes."""

    balls: np.ndarray  # (N, 4): centre and radius
    spans: np.ndarray  # (N, 2): the range of its planes
    planes: np.ndarray  # (P, 4): inside is where n·p + d < 0
    materials: np.ndarray  # (N,)
    tints: np.ndarray  # (N, 3)


class _Builder:
    def __init__(self) -> None:
        self.balls: list[list[float]] = []
        self.spans: list[tuple[int, int]] = []
        self.planes: list[list[float]] = []
        self.materials: list[int] = []
        self.tints: list[Colour] = []

    def ball(self, at: Place, height: float, radius: float, material: int, tint: Colour) -> None:
        self.balls.append([at[0], -height, at[1], radius])
        self.spans.append((len(self.planes), len(self.planes)))
        self.materials.append(material)
        self.tints.append(tint)

    def prism(
        self,
        at: Place,
        heights: tuple[float, float],
        reaches: list[float],
        turn: float,
        material: int,
        tint: Colour,
        leans: list[float] | None = None,
    ) -> None:
        """Sides at even angles, each `reach` from the axis and leaning in by a share of that."""
        low, high = heights
        radius = float(np.hypot(1.5 * max(reaches), (high - low) / 2))
        self.ball(at, (low + high) / 2, radius, material, tint)
        self.planes += [[0, 1, 0, low], [0, -1, 0, -high]]
        for side, reach in enumerate(reaches):
            angle = turn + 2 * np.pi * side / len(reaches)
            slope = leans[side] * reach / (high - low) if leans else 0
            x, z = np.cos(angle), np.sin(angle)
            plane = np.array([x, -slope, z, -x * at[0] - z * at[1] - reach - slope * low])
            self.planes.append(list(plane / np.hypot(1, slope)))
        self.spans[-1] = (self.spans[-1][0], len(self.planes))

    def house(self, at: Place, size: Colour, turn: float, tint: Colour) -> None:
        width, depth, height = size
        self.prism(at, (0, height), [width / 2, depth / 2] * 2, turn, HOUSE, tint)
        eaves = [width / 2 + 0.3, depth / 2 + 0.3] * 2
        top = height + 0.42 * depth
        self.prism(at, (height, top), eaves, turn, TILES, (0.74, 0.33, 0.2), [0.35, 1] * 2)
        chimney = (at[0] + 0.22 * width * np.cos(turn), at[1] + 0.22 * width * np.sin(turn))
        self.prism(chimney, (height, top + 0.7), [0.3] * 4, turn, STONE, (0.7, 0.55, 0.45))

    def tree(self, at: Place, height: float, tint: Colour, random: np.random.Generator) -> None:
        self.prism(at, (0, 0.6 * height), [0.16] * 6, 0, WOOD, (0.36, 0.26, 0.18))
        for _ in range(26):
            x, y, z = random.normal(size=3).clip(-1.5, 1.5) * 0.13 * height
            radius = random.uniform(0.07, 0.12) * height
            self.ball((at[0] + x, at[1] + z), 0.7 * height + 0.8 * y, radius, LEAVES, tint)

    def cypress(self, at: Place, height: float, random: np.random.Generator) -> None:
        for level in np.linspace(0.06, 0.98, 22):
            x, z = random.normal(size=2) * 0.1
            radius = 0.1 * height * np.sin(np.pi * (0.25 + 0.7 * level))
            self.ball((at[0] + x, at[1] + z), level * height, radius, LEAVES, (0.16, 0.33, 0.17))


def village() -> Solids:
    made, random = _Builder(), np.random.default_rng(4)
    made.house((-10.5, 3.5), (6.6, 5, 5.8), -0.75, (0.93, 0.72, 0.36))
    made.house((-4.6, 8), (6.6, 5, 5.8), -0.2, (0.9, 0.84, 0.72))
    made.house((6.2, 8), (6.6, 5, 3.1), 0.25, (0.86, 0.52, 0.4))
    made.house((11.8, 3), (6.6, 5, 5.8), 0.85, (0.62, 0.74, 0.82))
    made.prism((0.9, 9.5), (0, 9), [1.6] * 4, 0.1, STONE, (0.82, 0.74, 0.6))
    made.prism((0.9, 9.5), (9, 12.6), [1.9] * 4, 0.1, TILES, (0.3, 0.38, 0.48), [1] * 4)
    # A well, and a market stall.
    made.prism((-1, -1), (0, 0.9), [1.0] * 8, 0.2, STONE, (0.72, 0.7, 0.66))
    for x in (-1.85, -0.15):
        made.prism((x, -1), (0.9, 2.3), [0.08] * 4, 0, WOOD, (0.45, 0.3, 0.18))
    made.prism((-1, -1), (2.3, 3.1), [1.3, 1.0] * 2, 0, TILES, (0.62, 0.26, 0.18), [0.2, 1] * 2)
    made.prism((4.6, 1.5), (0, 0.95), [1.3, 0.6] * 2, 0.4, WOOD, (0.6, 0.42, 0.24))
    made.prism((4.6, 1.5), (0.95, 2.2), [0.06] * 4, 0.4, WOOD, (0.45, 0.3, 0.18))
    made.prism((4.6, 1.5), (2.2, 2.9), [1.5] * 6, 0.4, AWNING, (0.8, 0.18, 0.16), [1] * 6)
    for x, z in ((-5.2, 3), (2.4, 5.5), (-3.6, -2.6), (7.6, 0.4)):
        made.prism((x, z), (0, 0.45), [0.36] * 6, x, WOOD, (0.62, 0.36, 0.22))
        made.ball((x, z), 0.7, 0.45, LEAVES, (0.75, 0.36, 0.36) if x < 0 else (0.8, 0.68, 0.2))
    made.tree((-6.8, 0.8), 4.6, (0.36, 0.52, 0.18), random)
    made.tree((11, 11), 8, (0.5, 0.56, 0.2), random)
    made.cypress((4, 12.5), 10, random)
    made.cypress((-9.5, 9.5), 11, random)
    for x, z, radius in ((-60, 60, 50), (-5, 95, 60), (55, 70, 52), (90, 15, 45), (-90, 5, 45)):
        made.ball((x, z), -0.72 * radius, radius, HILL, (0.42, 0.54, 0.3))
    return Solids(
        np.array(made.balls),
        np.array(made.spans),
        np.array(made.planes, float),
        np.array(made.materials),
        np.array(made.tints),
    )
