"""One HTML file that shows groups of copies side by side. It needs no other file and no script."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from imgsom.errors import PictureError
from imgsom.images.decode import thumbnail
from imgsom.render.gallery import data_uri
from imgsom.system import Threads
from imgsom.text import printable

THUMBNAIL_SIDE = 320
# A browser stays quick with this many pictures, at about 20 KB each.
MOST_TILES, MOST_TILES_A_ROW = 3000, 24

STYLE = """
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }
body { margin: 2rem auto; padding: 0 1.5rem; max-width: 90rem }
h1 { margin: 0 } h2 { font-size: 1rem; margin: 0 0 .75rem }
section { border-top: 1px solid #8884; padding: 1.25rem 0; content-visibility: auto }
.row { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fill, minmax(15rem, 1fr)) }
figure { margin: 0; overflow-wrap: anywhere }
.picture { display: grid; place-items: center; height: 12rem; background: #8882 }
img { max-width: 100%; max-height: 12rem }
figcaption { margin-top: .5rem } small { display: block; opacity: .75 }
b { padding: .1em .5em; border-radius: 1em; color: #fff; background: #9a5b00; font-size: .85em }
em { display: block; font-style: normal; margin: .2em 0 }
em.holds { font-weight: 600 } em.spare { color: light-dark(#b42318, #ff9b8f) }
b.keep { background: #1a7f37 } b.series { background: #0b5cad } b.unchecked { background: #666 }
"""


@dataclass(frozen=True)
class Tile:
    path: Path
    role: str  # keep, identical, edited, series or unchecked
    note: str
    verdict: str  # "spare", or what it holds
    facts: str


@dataclass(frozen=True)
class Row:
    heading: str
    tiles: Sequence[Tile]


def copies_report(summary: str, rows: Sequence[Row]) -> str:
    shown, room = [], MOST_TILES
    for row in rows:
        if (room := room - min(len(row.tiles), MOST_TILES_A_ROW)) < 0:
            break
        shown.append(row)
    with Threads(4) as pool:
        sections = "".join(pool.map(_section, shown))
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Copies</title>'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<style>{STYLE}</style><h1>Copies</h1><p>{escape(summary)}</p>"
        f"{sections}{_more(len(rows) - len(shown), 'groups')}</html>"
    )


def _section(row: Row) -> str:
    figures = "".join(_figure(tile) for tile in row.tiles[:MOST_TILES_A_ROW])
    more = _more(len(row.tiles) - MOST_TILES_A_ROW, "files")
    return (
        f'<section><h2>{escape(row.heading)}</h2><div class="row">{figures}</div>{more}</section>'
    )


def _figure(tile: Tile) -> str:
    role, kind = escape(tile.role), "spare" if tile.verdict.startswith("spare") else "holds"
    return (
        f'<figure><a class="picture" href="{escape(tile.path.as_uri())}">{_picture(tile.path)}</a>'
        f'<figcaption><b class="{role}">{role}</b> {escape(tile.note)}'
        f'<em class="{kind}">{escape(printable(tile.verdict))}</em>'
        f"<small>{escape(tile.facts)}</small><small>{escape(printable(tile.path))}</small>"
        "</figcaption></figure>"
    )


def _picture(path: Path) -> str:
    try:
        source = data_uri(thumbnail(path, THUMBNAIL_SIDE), quality=80)
    except PictureError:
        return "Cannot be shown"
    return f'<img alt="{escape(printable(path.name))}" src="{source}">'


def _more(count: int, things: str) -> str:
    return f"<p>And {count:,} more {things}, which --format csv lists.</p>" if count > 0 else ""
