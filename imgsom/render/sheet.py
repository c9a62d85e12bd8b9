"""Contact sheets: a query beside its matches."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image, ImageDraw

from imgsom.errors import UsageError
from imgsom.images.decode import Source
from imgsom.render.text import fitted, font
from imgsom.render.tiles import FAINT_INK, INK, PAPER, tiles

MOST_PICTURES = 1000
_TILE = (220, 165)
_GAP, _CAPTION, _TEXT = 10, 24, 13
_ACCENT = "#ffb454"


class Shown(NamedTuple):
    source: Source
    title: str = ""
    note: str = ""


def draw_sheet(
    strips: Sequence[tuple[Shown | None, Sequence[Shown]]], columns: int = 5, captions: bool = True
) -> Image.Image:
    """For each strip, its lead picture on the left if it has one, and the others in rows."""
    if sum(len(others) + 1 for _, others in strips) > MOST_PICTURES:
        raise UsageError(f"A sheet holds up to {MOST_PICTURES} pictures. Ask for fewer with -k.")
    placed, row = [], 0
    for lead, others in strips:
        placed += [(lead, row, 0, True)] if lead else []
        for index, shown in enumerate(others):
            placed.append((shown, row + index // columns, bool(lead) + index % columns, False))
        row += max(1, math.ceil(len(others) / columns))
    across, down = _TILE[0] + _GAP, _TILE[1] + _CAPTION * captions + _GAP
    width = max((col + 1 for _, _, col, _ in placed), default=1)
    page = Image.new("RGB", (width * across + _GAP, row * down + _GAP), PAPER)
    draw = ImageDraw.Draw(page)
    pictures = tiles([shown.source for shown, *_ in placed], _TILE, crop=not captions)
    for (shown, row, col, is_lead), picture in zip(placed, pictures, strict=True):
        x, y = _GAP + col * across, _GAP + row * down
        page.paste(picture, (x, y))
        if is_lead:
            draw.rectangle((x - 4, y - 4, x + _TILE[0] + 3, y + _TILE[1] + 3), None, _ACCENT, 4)
        if captions:
            middle, face = y + _TILE[1] + _CAPTION / 2 + 3, font(_TEXT)
            title = fitted(shown.title, _TEXT, _TILE[0] - face.getlength(shown.note) - 8)
            draw.text((x, middle), title, _ACCENT if is_lead else INK, face, anchor="lm")
            draw.text((x + _TILE[0], middle), shown.note, FAINT_INK, face, anchor="rm")
    return page
