"""From paintings to a place in a field's space of styles, and the points' colours there."""

import numpy as np
import torch

from stylecli.cloud.points import Cloud
from stylecli.field.model import Choice, Field, palette_of
from stylecli.style.encoder import Encoder
from stylecli.style.painter import Paintings, describe


@torch.no_grad()
def field_colours(
    field: Field,
    cloud: Cloud,
    paintings: Paintings,
    numbers: list[int | None],
    encoder: Encoder,
    variation: float = 0.0,
    seed: int = 0,
) -> np.ndarray:
    """(N, 3) float32. `numbers` say which trained style each painting is, if it is one.

    Another painting gets its own code and palette, and the marks of the nearest trained style.
    """
    code = deviation = torch.zeros_like(field.means[0])
    marks, palette = np.zeros(len(field.means)), torch.zeros_like(field.palettes[0])
    for (painting, share), number in zip(paintings, numbers, strict=True):
        style = describe([(painting, 1.0)], encoder)
        if number is None:
            mean, spread = field.gaussian(style)
            number = int((field.means - mean).norm(dim=1).argmin())
        else:
            mean, spread = field.means[number], field.deviations[number]
        code, deviation = code + share * mean, deviation + share * spread
        marks[number] += share
        palette += share * palette_of(style.colour)
    choice = Choice(code, marks, palette)
    if variation:
        noise = torch.randn(len(code), generator=torch.Generator().manual_seed(seed))
        choice = field.moved(choice, variation * deviation * noise.to(code))
    colours = field(field.contracted(cloud.xyz), cloud.rgb / np.float32(255), choice)
    return colours.clamp(0, 1).cpu().numpy()
