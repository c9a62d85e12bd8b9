"""The map as a picture, and as one page to send to someone: no script, and no folder's name."""

from collections.abc import Iterator, Sequence
from html import escape

from PIL import Image, ImageDraw

from imgsom.records import Cell, Match
from imgsom.render.gallery import data_uri
from imgsom.render.text import fitted, font
from imgsom.render.tiles import FAINT_INK, INK, PAPER, PLATE, tiles
from imgsom.text import plural, printable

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
        title = fitted(cell.label or _unnamed(cell), _TEXT, room)
        draw.text(
            (x + 6, middle), title, INK if cell.label else FAINT_INK, font(_TEXT), anchor="lm"
        )
        draw.text((x + width - 6, middle), count, FAINT_INK, font(_TEXT), anchor="rm")
    return page


TILE = (240, 180)
# About 12 KB each. On a large map every neuron shows fewer, so that the page still fits in a mail.
MOST_PICTURES = 600

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
# A neuron opens by becoming the :target, so each picture is in the file only once.
_STYLE = """
:root { color-scheme: light dark; font: 14px/1.4 system-ui, sans-serif;
  --paper: light-dark(#f7f6f3, #141517); --faint: light-dark(#66676c, #9a9ca3) }
body { margin: 0 auto; padding: 1.5rem; max-width: 100rem; background: var(--paper) }
h1 { margin: 0; font-size: 1.4rem } p { margin: 0 0 1.25rem; color: var(--faint) }
main { display: grid; gap: 14px 10px;
  grid-template-columns: repeat(var(--columns), minmax(5.5rem, 1fr)) }
section { position: relative } section:empty { background: #8881; border-radius: 4px }
.pictures { display: grid; grid-template: 1fr 1fr / 2fr 1fr; gap: 1px; aspect-ratio: 16 / 9;
  overflow: hidden; border-radius: 4px 4px 0 0 }
figure { margin: 0; min-width: 0; min-height: 0 }
img { display: block; width: 100%; height: 100%; object-fit: cover }
figure:first-child { grid-row: span 2 } figure:only-child { grid-column: span 2 }
figure:nth-child(2):last-child { grid-row: span 2 }
figure:nth-child(n + 4), figcaption, .close { display: none }
.colors { display: flex; height: 5px } .colors i { flex: 1 }
h2 { display: flex; gap: .5em; margin: 3px 0 0; font-size: .9rem; font-weight: 500 }
h2 a { flex: 1; color: inherit; text-decoration: none; overflow: hidden; white-space: nowrap;
  text-overflow: ellipsis }
h2 a::after { content: ""; position: absolute; inset: 0 }
h2 small, .unnamed, figcaption { color: var(--faint); font-size: inherit; font-weight: 400 }
:target .neuron { position: fixed; inset: 0; z-index: 1; overflow: auto; display: flex;
  flex-direction: column; gap: 1rem; padding: 2rem max(1.5rem, 50vw - 32rem);
  background: var(--paper) }
:target h2 { order: -1; font-size: 1.4rem } :target h2 a::after { content: none }
:target .close { display: block; order: -2; color: inherit } :target .colors { flex: none }
:target .pictures { flex: none; aspect-ratio: auto; gap: 1rem;
  grid-template: none / repeat(auto-fill, minmax(12rem, 1fr)) }
:target .pictures figure { display: block; grid-area: auto } :target img { height: auto }
:target figcaption { display: block; overflow-wrap: anywhere }
"""


def map_page(cells: Sequence[Cell]) -> str:
    each = max(1, MOST_PICTURES // max(1, sum(cell.count > 0 for cell in cells)))
    paths = [match.path for cell in cells for match in cell.typical[:each]]
    sources = map(data_uri, tiles(paths, TILE, crop=True))
    sections = "".join(_section(cell, cell.typical[:each], sources) for cell in cells)
    title = f"A map of {plural(sum(cell.count for cell in cells), 'picture')}"
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>"
        "<p>Pictures that look alike lie close together. Open a group to see its most typical.</p>"
        f'<main style="--columns:{cells[-1].neuron.col + 1}">{sections}</main></html>\n'
    )


def _section(cell: Cell, shown: Sequence[Match], sources: Iterator[str]) -> str:
    if not cell.count:
        return "<section></section>"
    anchor = "n{}-{}".format(*cell.neuron)
    figures = "".join(_figure(match, next(sources)) for match in shown)
    colors = "".join(f'<i style="background:{color}"></i>' for color in cell.colors)
    name = _text(cell.label or "") or f'<span class="unnamed">{_text(_unnamed(cell))}</span>'
    return (
        f'<section id="{anchor}"><div class="neuron"><div class="pictures">{figures}</div>'
        f'<div class="colors">{colors}</div>'
        f'<h2><a href="#{anchor}">{name}</a><small>{cell.count:,}</small></h2>'
        '<a class="close" href="#map">← The whole map</a></div></section>'
    )


def _unnamed(cell: Cell) -> str:
    return f"{cell.suggestion}?" if cell.suggestion else str(cell.neuron)


def _figure(match: Match, source: str) -> str:
    caption = _text(match.path.name)
    return f'<figure><img src="{source}" alt=""><figcaption>{caption}</figcaption></figure>'


def _text(text: str) -> str:
    return escape(printable(text))
