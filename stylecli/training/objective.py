"""What one training step asks of the model."""

import torch
import torch.nn.functional as F
from torch import Tensor

from stylecli.style import losses
from stylecli.style.encoder import Encoder
from stylecli.style.model import CELL_PX, MARGIN_PX, StyleModel
from stylecli.style.statistics import FEATURE_LAYER, STYLE_LAYERS, Style, rows

WEIGHTS = {
    "style": 1.5,
    "matching": 1.0,
    "content": 0.17,
    "tone": 0.25,
    "palette": 0.5,
    "gamut": 3.0,
}


def _inside(maps: Tensor, margin: int) -> Tensor:
    return maps[..., margin:-margin, margin:-margin]


def _as_projected(features: Tensor, generator: torch.Generator) -> Tensor:
    """Blur by a random amount, as carrying features to points and back to a view does."""
    amount = torch.rand(len(features), 1, 1, 1, generator=generator).to(features.device)
    padded = F.pad(features, (1, 1, 1, 1), mode="replicate")
    blurred = F.avg_pool2d(F.avg_pool2d(padded, 2, stride=1), 2, stride=1)
    return torch.lerp(features, blurred, amount)


def training_losses(
    model: StyleModel, encoder: Encoder, crops: Tensor, style: Style, generator: torch.Generator
) -> dict[str, Tensor]:
    """Unweighted losses for crops that have MARGIN_PX of real surroundings on every side."""
    with torch.no_grad():
        photo = encoder(crops, [FEATURE_LAYER, losses.CONTENT_LAYER])
    colours = _inside(crops, MARGIN_PX)
    compressed = model.compress(_inside(photo[FEATURE_LAYER], MARGIN_PX // CELL_PX))
    features = model.with_grain(compressed, generator)
    brush = model.brush(rows(features), rows(colours), style)
    painted = model.paint(_as_projected(features, generator), colours, brush)
    maps = encoder(painted, STYLE_LAYERS)
    layout = _inside(photo[losses.CONTENT_LAYER], MARGIN_PX // (2 * CELL_PX))
    return {
        "style": losses.moment_distances(maps, style).mean(),
        "matching": losses.matching_loss(maps[FEATURE_LAYER], style).mean(),
        "content": losses.content_loss(maps[losses.CONTENT_LAYER], layout).mean(),
        "tone": losses.tone_loss(painted, colours, style).mean(),
        "palette": losses.palette_loss(painted, style, generator).mean(),
        "gamut": (painted - painted.detach().clamp(0, 1)).abs().mean(),
    }
