"""How much a color counts as the one that was asked for.

Distances here are in tolerances: at 1, a color counts half. They are built from Oklab's lightness,
chroma and hue, and forgive lightness most, since light and shade change it on every object.
"""

from typing import NamedTuple

import numpy as np

from imgsom.color import RGB, to_oklab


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
