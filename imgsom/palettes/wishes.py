"""Score stored palettes against the colors that a search asks for, with NumPy alone."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from imgsom.color import FULL_SHARE, RGB, parse_color, to_oklab
from imgsom.errors import UsageError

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


class Family(NamedTuple):
    """The ranges of the shades that go by one name. Saturation is chroma over lightness."""

    lightness: tuple[float, float]
    saturation: tuple[float, float]
    hue: tuple[float, float] = (0, 360)


# The eleven basic color words of English. CSS gives each one point, and not always a typical one:
# its yellow is greener than nearly any yellow thing, and its brown is a red. Model-drawn ranges.
EVERYDAY_NAMES = {
    "red": Family((0.38, 0.68), (0.29, 1), (17, 33)),
    "orange": Family((0.66, 0.83), (0.20, 1), (47, 68)),
    "yellow": Family((0.76, 1), (0.19, 1), (86, 106)),
    "green": Family((0.33, 0.92), (0.12, 1), (127, 165)),
    "blue": Family((0.28, 0.82), (0.12, 1), (230, 272)),
    "purple": Family((0.30, 0.70), (0.17, 1), (297, 332)),
    "pink": Family((0.67, 0.90), (0.08, 1), (338, 372)),
    "brown": Family((0.32, 0.56), (0.11, 0.27), (45, 75)),
    "black": Family((0, 0.22), (0, 0.04)),
    "gray": Family((0.45, 0.78), (0, 0.015)),
    "white": Family((0.90, 1), (0, 0.01)),
}
EVERYDAY_NAMES["grey"] = EVERYDAY_NAMES["gray"]
FAMILY_TOLERANCES = (0.06, 0.035, 8.0)  # beyond the ranges of lightness, saturation and hue
DARK = 0.4  # below this lightness, dividing by it would make a faint tint look saturated
TYPICAL_BONUS = 0.15  # within a family, a shade counts less by this times its distance from CSS's

# Around a single color. As in CIE94, the more chroma it has, the less a difference shows.
LIGHTNESS_TOLERANCE = 0.12
NEUTRAL_TOLERANCE = 0.025
CHROMA_SLOPE, HUE_SLOPE = 0.2, 0.1


def likeness(oklab: np.ndarray, rgb: RGB, family: str | None = None) -> np.ndarray:
    """For colors (3, n) in Oklab, 1 where they are `rgb` or of its `family`, falling toward 0.

    It never reaches 0, so that when nothing matches, the nearest colors still come first.
    """
    target = to_oklab(rgb)
    if family is None:
        return _falloff(_squared_distance_to_color(oklab, target))
    offsets = np.sqrt(np.square(oklab - target[:, None]).sum(axis=0))
    belonging = _falloff(_squared_distance_to_family(oklab, EVERYDAY_NAMES[family]))
    return belonging * (1 - TYPICAL_BONUS * offsets)


def _falloff(squared: np.ndarray) -> np.ndarray:
    """Flat near 0, so that shades count in full, then steep, so that a large backdrop does not."""
    return 1 / (1 + squared * squared * squared)


def _squared_distance_to_color(oklab: np.ndarray, target: np.ndarray) -> np.ndarray:
    lightness, a, b = oklab - target[:, None]
    target_chroma = _chroma(target)
    chroma_squared = np.square(_chroma(oklab) - target_chroma)
    hue_squared = np.maximum(a * a + b * b - chroma_squared, 0)
    return (
        np.square(lightness / LIGHTNESS_TOLERANCE)
        + chroma_squared / (NEUTRAL_TOLERANCE + CHROMA_SLOPE * target_chroma) ** 2
        + hue_squared / (NEUTRAL_TOLERANCE + HUE_SLOPE * target_chroma) ** 2
    )


def _squared_distance_to_family(oklab: np.ndarray, family: Family) -> np.ndarray:
    lightness, a, b = oklab
    saturation = _chroma(oklab) / np.maximum(lightness, DARK)
    hue = np.degrees(np.arctan2(b, a))
    hue += 360 * np.rint((sum(family.hue) / 2 - hue) / 360)  # the turn nearest to the range
    squared = np.zeros_like(lightness)
    for value, limits, tolerance in zip(
        (lightness, saturation, hue), family, FAMILY_TOLERANCES, strict=True
    ):
        squared += np.square((value - value.clip(*limits)) / tolerance)
    return squared


def _chroma(oklab: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(oklab[1]) + np.square(oklab[2]))
