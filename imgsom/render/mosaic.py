"""The picture of the map: each neuron as a square of its most typical photos."""

from collections.abc import Sequence

from PIL import Image, ImageDraw

from imgsom.records import Cell
from imgsom.render.text import fitted, font
from imgsom.render.tiles import FAINT_INK, INK, PAPER, PLATE, tiles

TYPICAL = 4
_WIDEST = 4000
_GAP, _SEAM, _CAPTION, _TEXT = 10, 2, 24, 13


def draw_map(cells: Sequence[Cell]) -> Image.Image:
    rows, cols = (place + 1 for place in cells[-1].neuron)
    half = max(36, min(100, _WIDEST // (2 * max(rows, cols))))
    side = 2 * half + _SEAM
    across, down = side + _GAP, side + _CAPTION + _GAP
    page = Image.new("RGB", (cols * across + _GAP, rows * down + _GAP), PAPER)
    draw = ImageDraw.Draw(page)
    paths = [match.path for cell in cells for match in cell.typical[:TYPICAL]]
    pictures = iter(tiles(paths, (half, half), crop=True))
    for cell in cells:
        x, y = _GAP + cell.neuron.col * across, _GAP + cell.neuron.row * down
        draw.rectangle((x, y, x + side - 1, y + side + _CAPTION - 1), PLATE)
        for place in range(len(cell.typical[:TYPICAL])):
            row, col = divmod(place, 2)
            page.paste(next(pictures), (x + col * (half + _SEAM), y + row * (half + _SEAM)))
        middle, count = y + side + _CAPTION / 2, f"{cell.count:,}"
        room = side - font(_TEXT).getlength(count) - 18
        title = fitted(cell.label or str(cell.neuron), _TEXT, room)
        draw.text(
            (x + 6, middle), title, INK if cell.label else FAINT_INK, font(_TEXT), anchor="lm"
        )
        draw.text((x + side - 6, middle), count, FAINT_INK, font(_TEXT), anchor="rm")
    return page
