"""Single colors: reading and writing them, naming them, and Oklab, where distance looks right."""

import difflib
import re
from collections.abc import Mapping
from functools import cache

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

_HEX = re.compile(r"#?([0-9a-f]{3}|[0-9a-f]{6})")
_THREE_NUMBERS = re.compile(r"([0-9]{1,3})[ ,]+([0-9]{1,3})[ ,]+([0-9]{1,3})")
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


def parse_color(text: str, taught: Mapping[str, RGB] | None = None) -> RGB:
    """Read "#f80", "ff8800", "255,136,0", "255 136 0" or a name, in any case.

    The names in `taught` come before everything else, CSS names included.
    """
    plain = _plain(text)
    own = {_plain(name): rgb for name, rgb in (taught or {}).items()}
    if named := own.get(plain) or css_colors().get(plain.replace(" ", "")):
        return named
    if match := _HEX.fullmatch(plain):
        digits = match[1] if len(match[1]) == 6 else "".join(2 * digit for digit in match[1])
        red, green, blue = bytes.fromhex(digits)
        return red, green, blue
    if match := _THREE_NUMBERS.fullmatch(plain):
        red, green, blue = map(int, match.groups())
        if max(red, green, blue) > 255:
            raise UsageError(f"{plain!r} is not a color: red, green and blue go from 0 to 255.")
        return red, green, blue
    raise _unknown_color(plain[:_LONGEST_QUOTE], [*own, *css_colors()])


def css_name(rgb: ArrayLike) -> str:
    """The CSS name of the color that looks most like `rgb`."""
    names, places = _css_places()
    return names[np.square(places - _naming_place(rgb)).sum(axis=1).argmin()]


@cache
def css_colors() -> Mapping[str, RGB]:
    """The 148 named colors of CSS, in alphabetical order."""
    from PIL import ImageColor  # not at the top: most queries need no Pillow

    triples = {name: ImageColor.getrgb(name) for name in sorted(ImageColor.colormap)}
    return {name: (rgb[0], rgb[1], rgb[2]) for name, rgb in triples.items()}


@cache
def _css_places() -> tuple[list[str], np.ndarray]:
    return list(css_colors()), _naming_place(list(css_colors().values()))


def _naming_place(rgb: ArrayLike) -> np.ndarray:
    """Oklab with less room for lightness, least of all in the dark, where CSS has few names.

    In plain Oklab, nearly black is "midnightblue" and a sage green is "cadetblue".
    """
    place = to_oklab(rgb)
    place[..., 0] = 0.4 * place[..., 0] ** 1.5
    return place


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _unknown_color(text: str, names: list[str]) -> UsageError:
    close = difflib.get_close_matches(text, dict.fromkeys(names), n=3)
    guess = f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
    return UsageError(
        f"{text!r} is not a color.{guess} Give a name, hex such as '#f80', or numbers as 255,136,0."
    )
