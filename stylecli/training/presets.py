"""How each preset learns: its phases, optimisers and schedule."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import nn
from torch.optim import Adam, AdamW, Optimizer

from stylecli.style.model import StyleModel
from stylecli.training.muon import Muon
from stylecli.training.objective import Objective, Painting, Reconstruction, Transformation

_WARM_UP_STEPS = 50


@dataclass(frozen=True)
class Recipe:
    phases: tuple[type[Objective], ...]  # each takes an equal share of the steps
    optimisers: Callable[[StyleModel], list[Optimizer]]
    schedule: Callable[[int, int], float]  # the share of the learning rate at a step of so many
    most_gradient: float
    deepest_layer: str
    varied_paintings: bool
    real_photos: bool  # whether a workspace's views are compared with its photos

    def phase(self, step: int, steps: int) -> type[Objective]:
        return self.phases[step * len(self.phases) // steps]


def muon_and_adam(model: nn.Module) -> list[Optimizer]:
    kernels = [p for name, p in model.named_parameters() if name.endswith("kernel")]
    others = [p for name, p in model.named_parameters() if not name.endswith("kernel")]
    return [
        Muon(kernels, weight_decay=0.05),
        AdamW(others, betas=(0.9, 0.99), weight_decay=0.05),
    ]


def hold_and_fall(step: int, steps: int) -> float:
    return min((step + 1) / _WARM_UP_STEPS, 1.0, 1.5 * (1 - step / steps))


RECIPES = {
    "default": Recipe((Painting,), muon_and_adam, hold_and_fall, 1.0, "relu4_1", True, False),
    "paper": Recipe(
        phases=(Reconstruction, Transformation),
        optimisers=lambda model: [Adam(model.parameters(), betas=(0.9, 0.9999))],
        schedule=lambda step, steps: 1.0,
        most_gradient=float("inf"),
        deepest_layer="relu5_2",
        varied_paintings=False,
        real_photos=True,
    ),
}
