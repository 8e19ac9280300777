"""The Muon optimiser (Jordan et al. 2024): momentum, made nearly orthogonal before each step.

PyTorch's own always works in bfloat16, which takes seconds a step on a CPU that lacks it.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from stylecli.hardware.devices import fast_dtype

_MOMENTUM = 0.95
_POLYNOMIAL = (3.4445, -4.775, 2.0315)  # five rounds take any singular value close to 1
_LIKE_ADAM = 0.2  # the RMS of a step, so that both optimisers take one learning rate


def _orthogonal(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    x = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-7)
    x, (first, third, fifth) = x.to(fast_dtype(x.device)), _POLYNOMIAL
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=third, alpha=fifth), x, beta=first
        )
    return x.float()


class Muon(Optimizer):
    def __init__(self, matrices: list[torch.nn.Parameter], weight_decay: float) -> None:
        alike = defaultdict(list)  # matrices of one shape take their step together
        for matrix in matrices:
            alike[matrix.shape].append(matrix)
        groups = [{"params": group} for group in alike.values()]
        super().__init__(groups, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            matrices, rate = group["params"], group["lr"]
            gradients, state = torch.stack([m.grad for m in matrices]), self.state[matrices[0]]
            if not state:
                state["momentum"] = torch.zeros_like(gradients)
            ahead = gradients.lerp(state["momentum"].lerp_(gradients, 1 - _MOMENTUM), _MOMENTUM)
            steps = _orthogonal(ahead) * (-rate * _LIKE_ADAM * max(ahead.shape[1:]) ** 0.5)
            for matrix, step in zip(matrices, steps, strict=True):
                torch.add(step, matrix, alpha=1 - rate * group["weight_decay"], out=matrix)
