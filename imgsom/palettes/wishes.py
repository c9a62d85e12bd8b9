"""Score stored palettes against the colors that a search asks for, with NumPy alone."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from imgsom.color import FULL_SHARE, RGB, parse_color, to_oklab
from imgsom.errors import UsageError
from imgsom.palettes.likeness import EVERYDAY_NAMES, likeness

LEVELS = 64  # a channel, in the tables that a query looks colors up in
TOLERATED_SHARE = 0.02  # of an unwanted color, unless the wish names another
MOST_WISHES = 16  # a stored palette has no more colors

_SHARE = re.compile(r"(?P<color>.*):\s*(?P<share>[^:]*)", re.DOTALL)
_PERCENT = re.compile(r"([0-9]+(?:\.[0-9]*)?|\.[0-9]+) ?%")
_AFTER_A_SHARE = re.compile(r"(?<=%)[ ,]+(?=[^ ,])")


@dataclass(frozen=True)
class ColorWish:
    rgb: RGB
    share: float | None = None
    """The part of the picture, in 0..1. None asks for as much as possible."""
    family: str | None = None
    """An everyday name such as "red", which stands for all the shades that people call so."""


def parse_wishes(texts: Sequence[str], taught: Mapping[str, RGB]) -> list[ColorWish]:
    """Read wishes such as "teal", "#f80:20%" or "teal:60% orange:20%"."""
    parts = [part for text in texts for part in _AFTER_A_SHARE.split(text.strip())]
    if len(parts) > MOST_WISHES:
        raise UsageError(f"A search takes up to {MOST_WISHES} colors, not {len(parts)}.")
    own = {name.casefold() for name in taught}
    wishes = []
    for part in parts:
        match = None if part.casefold() in own else _SHARE.fullmatch(part)
        color, share = (match["color"], _parse_share(match["share"])) if match else (part, None)
        name = color.strip().casefold()
        family = name if name in EVERYDAY_NAMES and name not in own else None
        wishes.append(ColorWish(parse_color(color, taught), share, family))
    return wishes


def color_scorer(
    wanted: Sequence[ColorWish], unwanted: Sequence[ColorWish] = ()
) -> Callable[[np.ndarray], np.ndarray]:
    """A function from palettes (n, 16) PALETTE_ENTRY to scores (n,) float32 in 0..1, best highest.

    The wanted colors combine as a geometric mean, so a picture needs all of them. An unwanted
    color halves the score where it covers its wish's share, and soon ends it beyond that.
    """
    total = sum(wish.share or 0 for wish in wanted)
    if round(total, 6) > 1:
        raise UsageError(f"The colors' shares add up to {total:.0%}. Keep them within 100%.")
    tables = {wish: _table(wish) for wish in [*wanted, *unwanted]}

    def score(palettes: np.ndarray) -> np.ndarray:
        cells = _cells(palettes["rgb"])
        shares = palettes["share"].astype(np.float32)
        covered = {
            wish: np.einsum("ij,ij->i", table.take(cells), shares) for wish, table in tables.items()
        }
        scores = np.ones(len(palettes), np.float32)
        for wish in wanted:
            scores *= _fit(covered[wish], wish.share) ** (1 / len(wanted))
        for wish in unwanted:
            scores /= 1 + np.square(np.square(covered[wish] / (wish.share or TOLERATED_SHARE)))
        return np.minimum(scores, 1)

    return score


def _parse_share(text: str) -> float:
    match = _PERCENT.fullmatch(text)
    if not match or not 0.01 <= float(match[1]) <= 100:
        raise UsageError(f"{text[:20]!r} is not a share. Give 0.01% to 100%, as in teal:60%.")
    return float(match[1]) / 100


def _fit(covered: np.ndarray, share: float | None) -> np.ndarray:
    if share is None:
        return np.sqrt(covered)
    return np.minimum(covered, share) / np.maximum(covered, share)


def _table(wish: ColorWish) -> np.ndarray:
    """For each cell of the RGB cube, how much one unit of a stored share counts toward `wish`."""
    return likeness(_cell_colors(), wish.rgb, wish.family) / np.float32(FULL_SHARE)


@cache
def _cell_colors() -> np.ndarray:
    """Oklab (3, cells). The levels reach both ends, so that pure colors match exactly."""
    levels = np.rint(np.linspace(0, 255, LEVELS)).astype(np.uint8)
    cube = np.stack(np.meshgrid(levels, levels, levels, indexing="ij"), axis=-1)
    return np.ascontiguousarray(to_oklab(cube.reshape(-1, 3)).T)


def _cells(rgb: np.ndarray) -> np.ndarray:
    cells = np.zeros(rgb.shape[:-1], np.int32)
    for channel in range(3):
        cells *= LEVELS
        cells += rgb[..., channel].copy() // (256 // LEVELS)
    return cells.astype(np.intp)
