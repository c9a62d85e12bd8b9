"""A picture of the color map: its line of nodes winding down the page, with their names."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw

from imgsom.color import RGB, from_oklab, to_hex, to_oklab
from imgsom.render.text import fitted, font

_PAPER, _INK, _FAINT_INK, _RIM = "#f7f5f1", "#1f1d1b", "#85807a", "#d6d2cb"
_FEWEST_COLUMNS = 10
_COLUMN, _ROW, _MARGIN = 108, 132, 76
_RIBBON, _PLAIN_NODE, _NAMED_NODE, _HALO = 7, 20, 31, 4
_NAME_SIZE, _HEX_SIZE = 16, 12
_DABS_A_LINK = 96
# Pillow draws shapes with hard edges, so the picture is drawn large and then shrunk.
_ZOOM = 2


def draw_color_map(nodes: Sequence[tuple[RGB, str | None]]) -> Image.Image:
    """Draw (color, name) pairs in the map's order. Named nodes are the large ones."""
    columns = max(1, min(len(nodes), max(_FEWEST_COLUMNS, math.isqrt(len(nodes)))))
    rows = max(1, math.ceil(len(nodes) / columns))
    size = 2 * _MARGIN + columns * _COLUMN, _MARGIN + rows * _ROW
    page = Image.new("RGB", (size[0] * _ZOOM, size[1] * _ZOOM), _PAPER)
    draw = ImageDraw.Draw(page)
    centers = [_center(place, columns) for place in range(len(nodes))]
    for ends, colors in zip(pairwise(centers), pairwise(rgb for rgb, _ in nodes), strict=True):
        for point, rgb in zip(_link(*ends, size[0] / 2), _blend(*colors), strict=True):
            _disk(draw, point, _RIBBON, to_hex(rgb))
    for center, (rgb, name) in zip(centers, nodes, strict=True):
        _node(draw, center, rgb, name)
    return page.reduce(_ZOOM)


def _center(place: int, columns: int) -> complex:
    """A node's place on the page, as x + yi. Every other row runs backward."""
    row, column = divmod(place, columns)
    column = columns - 1 - column if row % 2 else column
    return complex(_MARGIN + (column + 0.5) * _COLUMN, _MARGIN + row * _ROW)


def _link(start: complex, end: complex, middle_x: float) -> np.ndarray:
    """Points on a straight line within a row, or on a bend from one row's end to the next."""
    along = np.linspace(0, 1, _DABS_A_LINK)
    if start.imag == end.imag:
        return start + (end - start) * along
    outward = math.copysign(_MARGIN + _COLUMN / 6, start.real - middle_x)
    angle = np.pi * along
    return start + outward * np.sin(angle) + (end - start) * (1 - np.cos(angle)) / 2


def _blend(first: RGB, second: RGB) -> np.ndarray:
    return from_oklab(np.linspace(to_oklab(first), to_oklab(second), _DABS_A_LINK))


def _node(draw: ImageDraw.ImageDraw, center: complex, rgb: RGB, name: str | None) -> None:
    radius = _NAMED_NODE if name else _PLAIN_NODE
    _disk(draw, center, radius + _HALO, _PAPER)
    _disk(draw, center, radius + 1, _RIM)
    _disk(draw, center, radius, to_hex(rgb))
    below = center + 1j * (radius + _HALO + _NAME_SIZE)
    if name:
        _caption(draw, below, name, _NAME_SIZE, _INK)
        below += 1j * _NAME_SIZE
    _caption(draw, below, to_hex(rgb), _HEX_SIZE, _FAINT_INK)


def _disk(draw: ImageDraw.ImageDraw, center: complex, radius: int, color: str) -> None:
    draw.circle((center.real * _ZOOM, center.imag * _ZOOM), radius * _ZOOM, color)


def _caption(draw: ImageDraw.ImageDraw, base: complex, text: str, size: int, color: str) -> None:
    text = fitted(text, size * _ZOOM, (_COLUMN - _HALO) * _ZOOM)
    draw.text((base.real * _ZOOM, base.imag * _ZOOM), text, color, font(size * _ZOOM), anchor="ms")
