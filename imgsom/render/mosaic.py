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
    wide = max(36, min(120, _WIDEST // (2 * max(rows, cols))))
    high = wide * 3 // 4
    width, height = 2 * wide + _SEAM, 2 * high + _SEAM
    across, down = width + _GAP, height + _CAPTION + _GAP
    page = Image.new("RGB", (cols * across + _GAP, rows * down + _GAP), PAPER)
    draw = ImageDraw.Draw(page)
    paths = [match.path for cell in cells for match in cell.typical[:TYPICAL]]
    pictures = iter(tiles(paths, (wide, high), crop=True))
    for cell in cells:
        x, y = _GAP + cell.neuron.col * across, _GAP + cell.neuron.row * down
        draw.rectangle((x, y, x + width - 1, y + height + _CAPTION - 1), PLATE)
        for place in range(len(cell.typical[:TYPICAL])):
            row, col = divmod(place, 2)
            page.paste(next(pictures), (x + col * (wide + _SEAM), y + row * (high + _SEAM)))
        middle, count = y + height + _CAPTION / 2, f"{cell.count:,}"
        room = width - font(_TEXT).getlength(count) - 18
        title = fitted(cell.label or str(cell.neuron), _TEXT, room)
        draw.text(
            (x + 6, middle), title, INK if cell.label else FAINT_INK, font(_TEXT), anchor="lm"
        )
        draw.text((x + width - 6, middle), count, FAINT_INK, font(_TEXT), anchor="rm")
    return page
