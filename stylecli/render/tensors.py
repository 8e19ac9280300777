"""What the splatters on a torch device share."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor


class TensorMap(ABC):
    """Tensors give tensors, which stay on the device. Arrays give arrays."""

    nearest: Tensor  # (H, W): `depth`, on the device

    @abstractmethod
    def _draw(self, values: Tensor) -> Tensor: ...

    @abstractmethod
    def _gather(self, picture: Tensor) -> tuple[Tensor, Tensor]: ...

    @cached_property
    def depth(self) -> np.ndarray:
        return self.nearest.cpu().numpy()

    def draw(self, values: Any) -> Any:
        picture = self._draw(torch.as_tensor(values, device=self.nearest.device).contiguous())
        return picture.cpu().numpy() if isinstance(values, np.ndarray) else picture

    def gather(self, picture: Any) -> tuple[Any, Any]:
        index, sums = self._gather(torch.as_tensor(picture, device=self.nearest.device))
        if isinstance(picture, np.ndarray):
            return index.int().cpu().numpy(), sums.cpu().numpy()
        return index, sums
