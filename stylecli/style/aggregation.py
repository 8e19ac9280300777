"""Point cloud aggregation: an evenly spread summary of a cloud, however unevenly it was shot."""

from itertools import pairwise

import torch.nn.functional as F
from torch import Tensor, nn

from stylecli.style.grouping import Groups


class SetAbstraction(nn.Module):
    """An MLP over each member's features and offset from its centre, then the group's maximum."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.before = nn.Sequential(
            nn.Linear(inputs, outputs), nn.ReLU(), nn.Linear(outputs, outputs)
        )
        self.offset = nn.Linear(3, outputs, bias=False)
        self.after = nn.Sequential(nn.ReLU(), nn.Linear(outputs, outputs))

    def forward(self, features: Tensor, groups: Groups) -> Tensor:
        """(P, B, C) to (Q, B, C').

        The offset's term is linear, so the centre's share of it can be taken off after the
        maximum. Each point then passes the MLP once, not once for every group that it is in.
        """
        placed = self.offset(groups.positions)[:, None]
        lifted = self.before(features) + placed
        pooled = F.embedding_bag(groups.members, lifted.flatten(1), mode="max")
        return self.after(pooled.unflatten(1, lifted.shape[1:]) - placed[groups.centres])


class Aggregation(nn.Module):
    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.stages = nn.ModuleList(SetAbstraction(*pair) for pair in pairwise(widths))

    def forward(self, features: Tensor, levels: list[Groups]) -> Tensor:
        """(B, P, C) features of clouds that share their geometry, to (B, Q, C')."""
        features = features.transpose(0, 1)
        for stage, groups in zip(self.stages, levels, strict=True):
            features = stage(features, groups)
        return features.transpose(0, 1)
