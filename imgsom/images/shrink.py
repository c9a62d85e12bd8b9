"""From any of Pillow's modes and any size to a small 8-bit image, without a full-size copy."""

from collections.abc import Callable, Iterator

import numpy as np
from PIL import Image

Rows = Callable[[int, int], Image.Image]
"""Gives the rows of a picture from `top` up to `bottom`."""

_OPAQUE_MODES = frozenset({"L", "RGB", "CMYK"})
_BAND_PIXELS = 2_000_000
# Averaging blocks is cheap but aliases, so the last part of the way is left to a proper filter.
_HEADROOM = 1.4
_USUAL_WHITES = (1, 255, 65535)
# Highlights in a float picture may be this many times brighter than white.
_OVERSHOOT = 2


def shrink(
    image: Image.Image, side: int | None, *, bits: int = 16, inverted: bool = False
) -> Image.Image:
    """An L, LA, RGB, RGBA or CMYK image whose axes keep at least `side` pixels; maybe `image`.

    `bits` and `inverted` describe gray of more than 8 bits, which Pillow leaves as stored.
    """
    if image.mode in _OPAQUE_MODES and "transparency" not in image.info:
        factor = _factor(image.size, side)
        return image.reduce(factor) if factor > 1 else image

    def rows(top: int, bottom: int) -> Image.Image:
        return image.crop((0, top, image.width, bottom))

    if image.mode[0] not in "IF":
        return shrink_rows(lambda *span: _ordinary(rows(*span)), image.size, side)
    black, white = (0, 2**bits - 1) if image.mode.startswith("I;16") else _levels(rows, image.size)
    if inverted:
        black, white = white, black
    return shrink_rows(lambda *span: _scaled(rows(*span), black, white), image.size, side)


def shrink_rows(rows: Rows, size: tuple[int, int], side: int | None) -> Image.Image:
    """Shrink a picture that is made one band of rows at a time."""
    factor = _factor(size, side)
    width, height = (-(-length // factor) for length in size)
    whole = None
    for top, bottom in _bands(size, factor):
        band = rows(top, bottom).reduce(factor)
        whole = whole or Image.new(band.mode, (width, height))
        whole.paste(band, (0, top // factor))
    assert whole is not None
    return whole


def usual_white(brightest: float) -> float:
    """The value of white in a picture that states none, judged by its brightest value."""
    return next((white for white in _USUAL_WHITES if brightest <= white * _OVERSHOOT), brightest)


def _factor(size: tuple[int, int], side: int | None) -> int:
    return max(1, int(min(size) / (side * _HEADROOM))) if side else 1


def _bands(size: tuple[int, int], multiple: int = 1) -> Iterator[tuple[int, int]]:
    width, height = size
    step = max(1, _BAND_PIXELS // (width * multiple)) * multiple
    return ((top, min(top + step, height)) for top in range(0, height, step))


def _ordinary(band: Image.Image) -> Image.Image:
    is_gray = band.mode in {"1", "L", "LA", "La"}
    if band.has_transparency_data:
        return band.convert("LA" if is_gray else "RGBA")
    return band.convert("L" if is_gray else "RGB")


def _finite(band: Image.Image) -> np.ndarray:
    return np.nan_to_num(np.asarray(band, np.float32), posinf=0, neginf=0)


def _levels(rows: Rows, size: tuple[int, int]) -> tuple[float, float]:
    bands = (_finite(rows(*span)) for span in _bands(size))
    lows, highs = zip(*((float(band.min()), float(band.max())) for band in bands), strict=True)
    low, high = min(lows), max(highs)
    white = usual_white(high)
    is_signed = low < -white / 10 and high > low
    return (low, high) if is_signed else (0, white)


def _scaled(band: Image.Image, black: float, white: float) -> Image.Image:
    values = _finite(band)
    scale = 255 / (white - black)
    gray = Image.fromarray((values * scale + (0.5 - black * scale)).clip(0, 255).astype(np.uint8))
    if "transparency" in band.info:
        gray.putalpha(Image.fromarray(values != band.info["transparency"]))
    return gray
