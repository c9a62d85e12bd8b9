"""Single colors: Oklab, where distance looks right, how alike two colors are, and their names.

There is one vocabulary: everyday words, each a range of shades, and the rest of CSS's names.
A color is called by the name whose search likes it best, so that its name always finds it.
"""

import difflib
import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from imgsom.errors import UsageError

RGB = tuple[int, int, int]

# One color of a stored palette. A picture's shares sum to about FULL_SHARE; unused ones are 0.
PALETTE_ENTRY = np.dtype([("rgb", "u1", 3), ("share", "<u2")])
FULL_SHARE = 65535

# The sRGB curve (IEC 61966-2-1): the light that each of the 256 levels stands for.
_LEVELS = np.arange(256) / 255
LINEAR_LIGHT = np.where(
    _LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4
).astype(np.float32)
_LEVEL_BORDERS = (LINEAR_LIGHT[:-1] + LINEAR_LIGHT[1:]) / 2

# Björn Ottosson's Oklab: linear light to cone responses, and their cube roots to L, a, b.
LIGHT_TO_CONES = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ],
    dtype=np.float32,
)
CONES_TO_OKLAB = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ],
    dtype=np.float32,
)


class Family(NamedTuple):
    """The shades that go by one word, as ranges in Oklab. Saturation is chroma over lightness."""

    typical: str
    lightness: tuple[float, float]
    saturation: tuple[float, float]
    hue: tuple[float, float] = (0, 360)


# CSS gives each word one point, and not always a typical one: its yellow is greener than nearly
# any yellow thing, and its brown is a red. Model-drawn ranges.
FAMILIES = {
    "red": Family("#c62f2a", (0.38, 0.68), (0.28, 1), (17, 33)),
    "maroon": Family("#661c22", (0.21, 0.42), (0.10, 1), (0, 30)),
    "orange": Family("#e8822e", (0.64, 0.83), (0.17, 1), (45, 70)),
    "yellow": Family("#ecc83a", (0.76, 1), (0.16, 1), (86, 110)),
    "olive": Family("#6b6a2e", (0.26, 0.63), (0.08, 1), (92, 118)),
    "lime": Family("#9ccb3b", (0.70, 0.94), (0.18, 1), (120, 143)),
    "green": Family("#3f7535", (0.28, 0.92), (0.09, 1), (127, 165)),
    "teal": Family("#1f7f86", (0.28, 0.66), (0.10, 1), (180, 215)),
    "turquoise": Family("#3cc4c0", (0.70, 0.90), (0.09, 1), (175, 210)),
    "sky blue": Family("#7fb2e0", (0.70, 0.88), (0.06, 1), (222, 258)),
    "blue": Family("#2c5cb0", (0.28, 0.82), (0.11, 1), (227, 276)),
    "navy": Family("#1b2850", (0.18, 0.36), (0.10, 1), (245, 282)),
    "purple": Family("#6f4397", (0.26, 0.72), (0.13, 1), (290, 332)),
    "lavender": Family("#b8a9e0", (0.64, 0.94), (0.028, 0.16), (283, 305)),
    "mauve": Family("#96708c", (0.38, 0.72), (0.07, 0.14), (292, 378)),
    "wine": Family("#7a2250", (0.24, 0.52), (0.14, 1), (338, 364)),
    "magenta": Family("#d6259b", (0.52, 0.72), (0.30, 1), (325, 356)),
    "pink": Family("#e283ab", (0.67, 0.90), (0.08, 1), (338, 372)),
    "brown": Family("#6e4a2d", (0.24, 0.58), (0.08, 0.27), (38, 78)),
    "sand": Family("#d2b88f", (0.68, 0.88), (0.05, 0.11), (68, 95)),
    "white": Family("#ffffff", (0.88, 1), (0, 0.015)),
    "gray": Family("#8b8c8e", (0.45, 0.80), (0, 0.02)),
    "charcoal": Family("#36383b", (0.28, 0.40), (0, 0.04)),
    "black": Family("#000000", (0, 0.22), (0, 0.07)),
}

# Distances between colors are in tolerances. Beyond this many, a color is another one.
_REACH = 1.5
_NEARLY_BLACK = 0.28  # below this lightness, a screen shows less and less of a tint
_FAMILY_TOLERANCES = (0.05, 0.028, 6.5)  # beyond the ranges of lightness, saturation and hue
_CLEAR_HUE = 0.07  # with less chroma than this, a level or two of RGB turns the hue far
_ATYPICAL = 0.15  # tolerances for each unit of Oklab between a shade and the typical one
_DARK = 0.4  # below this lightness, dividing by it would make a faint tint look saturated
# Around a single color, lightness is forgiven most, since light and shade change it on every
# object. As in CIE94, the more chroma the color has, the less a difference shows.
_LIGHTNESS_TOLERANCE, _NEUTRAL_TOLERANCE = 0.12, 0.025
_CHROMA_SLOPE, _HUE_SLOPE = 0.2, 0.1

_HEX = re.compile(r"#?([0-9a-f]{3}|[0-9a-f]{6})")
_THREE_NUMBERS = re.compile(r"(?:rgb ?\( ?)?([0-9]{1,3})[ ,]+([0-9]{1,3})[ ,]+([0-9]{1,3}) ?\)?")
_LONGEST_QUOTE = 60


def to_oklab(rgb: ArrayLike) -> np.ndarray:
    """sRGB levels (..., 3) in 0..255 to Oklab (..., 3) float32. Black and white lie 1 apart."""
    light = LINEAR_LIGHT[np.asarray(rgb, dtype=np.uint8)]
    return np.cbrt(light @ LIGHT_TO_CONES.T) @ CONES_TO_OKLAB.T


def from_oklab(oklab: ArrayLike) -> np.ndarray:
    """Oklab (..., 3) to sRGB levels (..., 3) uint8, clipped to what a screen can show."""
    cones = (np.asarray(oklab) @ np.linalg.inv(CONES_TO_OKLAB).T) ** 3
    light = cones @ np.linalg.inv(LIGHT_TO_CONES).T
    return np.searchsorted(_LEVEL_BORDERS, light).astype(np.uint8)


def to_hex(rgb: ArrayLike) -> str:
    """(255, 136, 0) to "#ff8800"."""
    return "#" + np.asarray(rgb, dtype=np.uint8).tobytes().hex()


def likeness(oklab: np.ndarray, rgb: RGB, family: str | None = None) -> np.ndarray:
    """How much colors (3, n) in Oklab count as `rgb`, or as its `family`: from 1 down to 0.

    The peak is sharp, so that a large area of a roughly right color does not win.
    """
    if family is None:
        distance = _distance_between(oklab, to_oklab(rgb)[:, None])
    else:
        distance = _distance_to_family(oklab, FAMILIES[family])
    return np.square(1 - distance / 2) * (distance <= _REACH)


def color_name(rgb: ArrayLike) -> str:
    return color_names(np.reshape(rgb, (1, 3)))[0]


def color_names(colors: np.ndarray) -> list[str]:
    """The word for each of (n, 3) colors."""
    oklab = to_oklab(colors).T
    names, places = _single_names()
    distances = [_distance_to_family(oklab, family) for family in FAMILIES.values()]
    distances += list(_distance_between(oklab[:, None], places[:, :, None]))
    words = [*FAMILIES, *names]
    return [words[nearest] for nearest in np.argmin(distances, axis=0)]


def family_named(name: str) -> str | None:
    """The key in `FAMILIES` that `name` is a spelling of, if any."""
    return next((word for word in FAMILIES if _spelling(word) == _spelling(name)), None)


def parse_color(text: str, taught: Mapping[str, RGB] | None = None) -> RGB:
    """Read "#f80", "ff8800", "255,136,0", "255 136 0", "rgb(255, 136, 0)" or a name, in any case.

    The names in `taught` come before everything else.
    """
    if rgb := find_color(text, taught):
        return rgb
    text = _plain(text)[:_LONGEST_QUOTE]
    known = dict.fromkeys([*map(_plain, taught or ()), *named_colors()])
    close = difflib.get_close_matches(text, known, n=3)
    guess = f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
    raise UsageError(
        f"{text!r} is not a color.{guess} Give a name, hex such as '#f80', or numbers as 255,136,0."
    )


def find_color(text: str, taught: Mapping[str, RGB] | None = None) -> RGB | None:
    """Like `parse_color`, but None for text that is not written as a color."""
    plain = _plain(text)
    own = {_plain(name): rgb for name, rgb in (taught or {}).items()}
    if named := own.get(plain) or named_colors().get(_spelling(plain)):
        return named
    if match := _HEX.fullmatch(plain):
        return _from_hex(match[1] if len(match[1]) == 6 else "".join(2 * d for d in match[1]))
    if match := _THREE_NUMBERS.fullmatch(plain):
        red, green, blue = map(int, match.groups())
        if max(red, green, blue) > 255:
            raise UsageError(f"{plain!r} is not a color: red, green and blue go from 0 to 255.")
        return red, green, blue
    return None


@cache
def named_colors() -> Mapping[str, RGB]:
    """Every name, without spaces, and its one value: CSS's, where it has one that fits the word."""
    from PIL import ImageColor  # not at the top: most queries need no Pillow

    css = {_spelling(name): ImageColor.getrgb(name) for name in sorted(ImageColor.colormap)}
    del css["brown"]
    words = {_spelling(word): _from_hex(family.typical) for word, family in FAMILIES.items()}
    return words | {name: (rgb[0], rgb[1], rgb[2]) for name, rgb in css.items()}


@cache
def _single_names() -> tuple[list[str], np.ndarray]:
    """The names that stand for one color, and those colors (3, n) in Oklab."""
    taken = {find_color(word) for word in FAMILIES}
    single = {name: rgb for name, rgb in named_colors().items() if rgb not in taken}
    return list(single), to_oklab(list(single.values())).T


def _distance_between(oklab: np.ndarray, target: np.ndarray) -> np.ndarray:
    oklab, target = _as_seen(oklab), _as_seen(target)
    target_chroma = _chroma(target)
    chroma_squared = np.square(_chroma(oklab) - target_chroma)
    hue_squared = np.maximum(np.square(oklab[1:] - target[1:]).sum(axis=0) - chroma_squared, 0)
    return np.sqrt(
        np.square((_toe(oklab[0]) - _toe(target[0])) / _LIGHTNESS_TOLERANCE)
        + chroma_squared / (_NEUTRAL_TOLERANCE + _CHROMA_SLOPE * target_chroma) ** 2
        + hue_squared / (_NEUTRAL_TOLERANCE + _HUE_SLOPE * target_chroma) ** 2
    )


def _distance_to_family(oklab: np.ndarray, family: Family) -> np.ndarray:
    lightness, a, b = oklab = _as_seen(oklab)
    chroma = _chroma(oklab)
    saturation = chroma / np.maximum(lightness, _DARK)
    hue = np.degrees(np.arctan2(b, a))
    hue += 360 * np.rint((sum(family.hue) / 2 - hue) / 360)  # the turn nearest to the range
    beyond = (
        lightness - lightness.clip(*family.lightness),
        saturation - saturation.clip(*family.saturation),
        (hue - hue.clip(*family.hue)) * np.minimum(chroma / _CLEAR_HUE, 1),
    )
    squared = sum(np.square(x / most) for x, most in zip(beyond, _FAMILY_TOLERANCES, strict=True))
    typical = to_oklab(_from_hex(family.typical))[:, None]
    return np.sqrt(squared + _ATYPICAL**2 * np.square(oklab - typical).sum(axis=0))


def _as_seen(oklab: np.ndarray) -> np.ndarray:
    visible = np.square(np.minimum(oklab[0] / _NEARLY_BLACK, 1))
    return np.concatenate([oklab[:1], oklab[1:] * visible])


def _toe(lightness: np.ndarray) -> np.ndarray:
    """Ottosson's correction, which draws the darkest shades together as a screen does."""
    k1, k2 = 0.206, 0.03
    scaled = (1 + k1) / (1 + k2) * lightness
    return (scaled - k1 + np.sqrt(np.square(scaled - k1) + 4 * k2 * scaled)) / 2


def _chroma(oklab: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(oklab[1]) + np.square(oklab[2]))


def _from_hex(text: str) -> RGB:
    red, green, blue = bytes.fromhex(text.removeprefix("#"))
    return red, green, blue


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _spelling(name: str) -> str:
    return "".join(name.casefold().split()).replace("grey", "gray")
