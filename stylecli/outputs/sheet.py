"""Labelled pictures side by side."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from stylecli.files import whole_file

_LABEL_PX = 28
_GAP_PX = 6


def write_sheet(path: Path, tiles: list[tuple[str, np.ndarray]], columns: int) -> None:
    """The (H, W, 3) uint8 tiles are all of one size."""
    height, width = tiles[0][1].shape[:2]
    across, down = width + _GAP_PX, height + _LABEL_PX
    sheet = Image.new(
        "RGB", (columns * across - _GAP_PX, -(-len(tiles) // columns) * down), "white"
    )
    for number, (label, picture) in enumerate(tiles):
        tile = Image.new("RGB", (width, down), "white")
        tile.paste(Image.fromarray(picture))
        font = ImageFont.load_default(0.6 * _LABEL_PX)
        ImageDraw.Draw(tile).text((4, height + 3), label, "black", font)
        sheet.paste(tile, (number % columns * across, number // columns * down))
    with whole_file(path) as partial:
        sheet.save(partial, compress_level=1, quality=88)
