"""Contact sheets, with examples beside their matches, and mood boards of pictures alone."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from imgsom.errors import ImgsomError, UsageError
from imgsom.images.decode import Source
from imgsom.records import Match
from imgsom.render.gallery import shown_score
from imgsom.render.text import fitted, font
from imgsom.render.tiles import FAINT_INK, INK, PAPER, tiles, tiles_of_height

MOST_PICTURES = 1000
_TILE = (220, 165)
_GAP, _CAPTION, _TEXT = 10, 24, 13
_FEWEST_COLUMNS = 5
_ACCENT = "#ffb454"
_BOARD_ASPECT = 1.5
_BOARD_HEIGHT, _BOARD_ROW_HEIGHTS = 1400, (120, 480)


class Shown(NamedTuple):
    source: Source
    title: str = ""
    note: str = ""


Strip = tuple[Shown | list[Shown] | None, Sequence[Shown]]
"""The example or examples, if any, and the pictures that were found."""


def draw_matches(
    results: Sequence[tuple[list[Shown], Sequence[Match]]], plain: bool
) -> Image.Image:
    """Each query's examples and matches: a contact sheet, or with `plain` one mood board."""
    _check_count(sum(len(examples) + len(matches) for examples, matches in results))
    strips = [(examples, list(map(_shown, matches))) for examples, matches in results]
    if not plain:
        return draw_sheet(strips)
    sources = (one.source for examples, others in strips for one in (*examples, *others))
    return draw_board(list(dict.fromkeys(sources)))


def _shown(match: Match) -> Shown:
    return Shown(match.path, match.path.name, shown_score(match))


def draw_sheet(
    strips: Sequence[Strip], columns: int | None = None, captions: bool = True
) -> Image.Image:
    """For each strip, its examples framed on the left, and the others in rows."""
    placed, row = [], 0
    for examples, others in strips:
        leads = [examples] if isinstance(examples, Shown) else examples or []
        wide = columns or max(_FEWEST_COLUMNS, math.ceil(math.sqrt(len(others))))
        rows = max(1, math.ceil(len(others) / wide), math.isqrt(len(leads)))
        indent = math.ceil(len(leads) / rows)
        placed += [(one, row + n % rows, n // rows, True) for n, one in enumerate(leads)]
        placed += [(one, row + n // wide, indent + n % wide, False) for n, one in enumerate(others)]
        row += rows
    _check_count(len(placed))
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


def draw_board(sources: Sequence[Source]) -> Image.Image:
    """One or more pictures in order, uncropped and without text, in rows that fill the width."""
    _check_count(len(sources))
    height = int(np.clip(_BOARD_HEIGHT / math.sqrt(len(sources)), *_BOARD_ROW_HEIGHTS))
    rows = _even_rows(tiles_of_height(sources, height))
    # Rows only shrink to the narrowest, as enlarging would blur them.
    width = min(sum(tile.width + _GAP for tile in row) for row in rows)
    scales = [(width - _GAP * len(row)) / sum(tile.width for tile in row) for row in rows]
    heights = [round(height * scale) for scale in scales]
    page = Image.new("RGB", (width + _GAP, sum(heights) + _GAP * (len(rows) + 1)), PAPER)
    y = _GAP
    for row, scale, row_height in zip(rows, scales, heights, strict=True):
        ends = np.rint(scale * np.cumsum([0, *(tile.width for tile in row)])).astype(int).tolist()
        for n, tile in enumerate(row):
            fitted_tile = tile.resize((ends[n + 1] - ends[n], row_height), Image.Resampling.LANCZOS)
            page.paste(fitted_tile, (ends[n] + _GAP * (n + 1), y))
        y += row_height + _GAP
    return page


def _even_rows(pictures: list[Image.Image]) -> list[list[Image.Image]]:
    """Were they all in one line that is cut into equal parts, the part that holds each middle."""
    widths = np.array([picture.width for picture in pictures])
    count = max(1, round(math.sqrt(widths.sum() / pictures[0].height / _BOARD_ASPECT)))
    parts = (widths.cumsum() - widths / 2) * count // widths.sum()
    return [[pictures[n] for n in np.flatnonzero(parts == part)] for part in np.unique(parts)]


def _check_count(pictures: int) -> None:
    if not pictures:
        raise ImgsomError("There are no pictures to draw. Widen the search.")
    if pictures > MOST_PICTURES:
        raise UsageError(f"A sheet holds up to {MOST_PICTURES:,} pictures. Ask for fewer with -k.")
