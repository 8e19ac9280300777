"""A team that trains one model, each process on its own device."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from stylecli.hardware.team import Team


@dataclass(frozen=True)
class Ranks(Team):
    device: torch.device = field(kw_only=True)

    def shared(self, module: nn.Module) -> nn.Module:
        """Its gradients are averaged over the processes."""
        return DistributedDataParallel(module) if self.count > 1 else module

    def mean(self, values: Tensor) -> Tensor:
        values = values.to(self.device, copy=True)
        if self.count > 1:
            distributed.all_reduce(values)
        return values / self.count


@contextmanager
def joined(device: torch.device) -> Iterator[Ranks]:
    if (team := Team.launched()).count == 1:
        yield Ranks(device=device)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Ranks(team.rank, team.count, device=device)
    finally:
        distributed.destroy_process_group()
