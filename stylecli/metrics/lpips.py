"""LPIPS (Zhang et al. 2018) on VGG-16, averaged over a mask."""

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor

from stylecli.options import WEIGHTS_FOLDER
from stylecli.style.encoder import Encoder

LAST_LAYER = "relu5_3"


class Lpips:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        heads = load_file(WEIGHTS_FOLDER / "lpips.safetensors")
        self._heads = {name: head.to(encoder.device).view(-1, 1, 1) for name, head in heads.items()}

    def features(self, picture: Tensor) -> dict[str, Tensor]:
        """Of (1, 3, H, W) in [0, 1]. LPIPS's own input scaling equals the encoder's."""
        maps = self._encoder(picture, list(self._heads))
        return {
            name: x / (torch.linalg.vector_norm(x, dim=1, keepdim=True) + 1e-10)
            for name, x in maps.items()
        }

    def distance(
        self, first: dict[str, Tensor], second: dict[str, Tensor], mask: Tensor | None = None
    ) -> float:
        total = 0.0
        for name, head in self._heads.items():
            spatial = ((first[name] - second[name]).square_() * head).sum(1, keepdim=True)
            if mask is not None:
                spatial = F.interpolate(spatial, mask.shape[2:], mode="bilinear")[mask]
            total += spatial.mean().item()
        return total
