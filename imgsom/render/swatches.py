"""A palette's color map as a picture: one square for each node, labeled where there is room."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from imgsom.color import to_hex, to_oklab
from imgsom.records import Palette

SIDE = 1000  # about; the squares are whole pixels
LARGEST_SQUARE = 160
ROOM_FOR_HEX, ROOM_FOR_NAME = 70, 140
FONT_SIZE, MARGIN = 14, 7
LIGHT = 0.62  # in Oklab; above it, black text is easier to read than white


def draw_color_map(palette: Palette) -> Image.Image:
    rows, cols, _ = palette.grid.shape
    square = int(np.clip(SIDE // max(rows, cols), 1, LARGEST_SQUARE))
    image = Image.fromarray(palette.grid.repeat(square, axis=0).repeat(square, axis=1))
    if square < ROOM_FOR_HEX:
        return image
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(FONT_SIZE)
    unlabeled = {swatch.hex: swatch for swatch in palette.colors}
    for row, col in np.ndindex(rows, cols):
        rgb = palette.grid[row, col]
        if swatch := unlabeled.pop(to_hex(rgb), None):
            lines = [swatch.name] if square >= ROOM_FOR_NAME else []
            text = "\n".join([*lines, swatch.hex, percent(swatch.share)])
            corner = (col * square + MARGIN, (row + 1) * square - MARGIN)
            pen.text(corner, text, _ink_on(rgb), font, anchor="ld")
    return image


def _ink_on(rgb: np.ndarray) -> str:
    return "black" if to_oklab(rgb)[0] > LIGHT else "white"


def percent(share: float) -> str:
    """A share as text. A small accent does not read as nothing."""
    return f"{share:.1%}" if share >= 0.001 else "<0.1%"
