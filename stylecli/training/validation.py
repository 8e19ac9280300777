"""Losses on paintings that the model never learned from, and a sheet of what it makes of them."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import torch

from stylecli.hardware.devices import from_batch
from stylecli.outputs.sheet import write_sheet
from stylecli.pictures import resized, to_bytes
from stylecli.style.model import MARGIN_PX
from stylecli.training.data import TrainingData
from stylecli.training.objective import Objective

_SHOWN = 12
_INSIDE = np.s_[MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX]


def validate(objective: Objective, data: TrainingData, sheet: Path) -> dict[str, float]:
    """Empty when there are too few paintings to hold any out."""
    found, tiles = defaultdict(list), []
    with torch.no_grad(), torch.compiler.set_stance("force_eager"):
        for batch in data.validation():
            losses, painted = objective(batch)
            for name, loss in losses.items():
                found[name].append(loss.item())
            for picture, painting, result in zip(*batch[:2], painted, strict=True):
                size = (result.shape[2], result.shape[1])
                tiles.append(("picture", picture.numpy()[_INSIDE]))
                tiles.append(("painting", resized(painting.numpy(), size)))
                tiles.append(("result", to_bytes(from_batch(result[None]))))
    if tiles:
        write_sheet(sheet, tiles[-3 * _SHOWN :], columns=6)
    return {name: round(float(np.mean(values)), 4) for name, values in found.items()}
