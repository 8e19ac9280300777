"""The shapes that a model can have. A weights file records its own."""

from dataclasses import dataclass
from typing import Literal

Vgg = Literal["vgg16", "vgg19"]

CELL_PX = 4  # picture pixels along one cell of the encoder's features
SIZE_STEP_PX = 8  # the decoders take sizes that are multiples of this


@dataclass(frozen=True)
class Architecture:
    encoder: Vgg = "vgg16"
    # Whether Tˢ and Tᶜ are learned corrections to the closed form, or learned from nothing.
    closed_form: bool = True
    # A U-Net reads features that discs project at full size; the compact decoder, tents at a
    # quarter of it.
    decoder: Literal["compact", "unet"] = "compact"
    widths: tuple[int, ...] = (160, 96, 48, 24)  # channels at an eighth, ..., full size
    compressed: int = 32
    # Channels of noise that ride on the points with the features. A flat surface, such as the
    # sky, has no features of its own for the decoder to make brush marks from.
    grain: int = 4

    @property
    def channels(self) -> int:
        return self.compressed + self.grain

    @property
    def cell_px(self) -> int:
        """Picture pixels along one cell of projected features."""
        return 1 if self.decoder == "unet" else CELL_PX


PRESETS = {
    "default": Architecture(),
    "paper": Architecture("vgg19", False, "unet", (512, 256, 256, 256), grain=0),
}
