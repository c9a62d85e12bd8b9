"""From a decoder's pixels to a `Picture`: small, 8-bit, upright, in sRGB and opaque."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from PIL import Image, ImageStat

from imgsom.images.color import ADOBE_RGB, Colors, to_srgb
from imgsom.images.metadata import Metadata, Tags

Size = tuple[int, int]
Span = tuple[float, float]
"""The values of black and white."""

BAND_PIXELS = 2_000_000

_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = frozenset({5, 6, 7, 8})
_OPAQUE_MODES = frozenset({"L", "RGB", "CMYK"})
_WITHOUT_ALPHA = {"RGBA": "RGB", "LA": "L"}
_WHITE, _CHARCOAL = (255, 255, 255), (64, 64, 64)
# Art that is on average less than this many levels darker than white would vanish on white.
_LEAST_INK = 20
# Averaging blocks is cheap but aliases, so the last part of the way is left to a proper filter.
_HEADROOM = 1.4
# A strip too thin to shrink is squashed to this length, or it would stay in memory whole.
_LONGEST_SHRUNK = 32768
_USUAL_WHITES = (1, 255, 65535)
# Highlights in a float picture may be this many times brighter than white.
_OVERSHOOT = 2


@dataclass(frozen=True, slots=True)
class Picture:
    """What a file shows. `width` and `height` are its full size; `image` may be smaller."""

    image: Image.Image
    """Mode RGB, upright, in sRGB, with any transparency composited."""
    alpha: Image.Image | None
    """Mode L, of the size of `image`; None for an opaque picture."""
    width: int
    height: int
    format: str
    damaged: bool = False
    """The file ends early, and `image` is the part that could be read."""
    metadata: Metadata = field(default_factory=Metadata)
    has_frames: bool = False
    """The file holds further frames, pages or pictures. Previews and gain maps do not count."""

    @property
    def taken_at(self) -> str | None:
        return self.metadata.taken_at

    @property
    def has_metadata(self) -> bool:
        return self.metadata.present

    def square(self, side: int) -> np.ndarray:
        """The picture squashed to (side, side, 3) uint8, C-contiguous and writable."""
        from imgsom.images.resample import resampled  # loads numba, which thumbnails do not need

        return resampled(self.image, (side, side))


class Stored(NamedTuple):
    """A picture as its file has it, apart from being shrunk."""

    image: Image.Image
    """Mode L, LA, RGB, RGBA or CMYK."""
    size: Size
    orientation: int = 1
    colors: Colors = None
    damaged: bool = False
    has_frames: bool = False


class Reader(Protocol):
    """The decoder of one format, for one file. Making it reads the header alone."""

    tags: Tags

    def read(self, side: int | None) -> Stored: ...


def finish(stored: Stored, format: str, tags: Tags) -> Picture:
    image = stored.image
    if stored.orientation in _TO_UPRIGHT:
        image = image.transpose(_TO_UPRIGHT[stored.orientation])
    width, height = stored.size[::-1] if stored.orientation in _SIDEWAYS else stored.size
    image, alpha = _split_alpha(image)
    colors = stored.colors or (ADOBE_RGB if image.mode == "RGB" and tags.is_adobe_rgb() else None)
    image = to_srgb(image, colors)
    if alpha:
        image = _composite(image, alpha)
    # A stale orientation or profile would be applied again by whoever saves or decodes the image.
    image.info = {}
    metadata = tags.metadata()
    return Picture(image, alpha, width, height, format, stored.damaged, metadata, stored.has_frames)


def shrink(image: Image.Image, side: int | None) -> Image.Image:
    """From any of Pillow's modes to a new image for `Stored`, whose axes keep `side` pixels."""
    if image.mode in _OPAQUE_MODES and "transparency" not in image.info:
        return image.reduce(_factors(image.size, side))

    def rows(top: int, bottom: int) -> Image.Image:
        return image.crop((0, top, image.width, bottom))

    def deep_gray(top: int, bottom: int) -> Image.Image:
        values = np.asarray(rows(top, bottom))
        gray = Image.fromarray(to_bytes(values, *span))
        if "transparency" in image.info:
            gray.putalpha(Image.fromarray(values != image.info["transparency"]))
        return gray

    if image.mode[0] not in "IF":
        return shrink_rows(rows, image.size, side)
    span = levels(np.asarray(rows(*band)) for band in bands(image.size))
    return shrink_rows(deep_gray, image.size, side)


def shrink_array(pixels: np.ndarray, side: int | None, span: Span | None = None) -> Image.Image:
    """Shrink (height, width, 1 to 4 channels) numbers of any type."""
    size = pixels.shape[1], pixels.shape[0]
    black, white = span or levels(pixels[top:bottom] for top, bottom in bands(size))
    pixels = pixels[..., 0] if pixels.shape[2] == 1 else pixels
    return shrink_rows(
        lambda top, bottom: Image.fromarray(to_bytes(pixels[top:bottom], black, white)), size, side
    )


def shrink_rows(
    rows: Callable[[int, int], Image.Image], size: Size, side: int | None
) -> Image.Image:
    """Shrink a picture that `rows(top, bottom)` makes band by band, with no full-size copy."""
    across, down = _factors(size, side)
    whole = None
    for top, bottom in bands(size, down):
        band = _ordinary(rows(top, bottom)).reduce((across, down))
        whole = whole or Image.new(band.mode, (band.width, -(-size[1] // down)))
        whole.paste(band, (0, top // down))
    assert whole is not None
    return whole


def bands(size: Size, multiple: int = 1) -> Iterator[tuple[int, int]]:
    width, height = size
    step = max(1, BAND_PIXELS // (width * multiple)) * multiple
    return ((top, min(top + step, height)) for top in range(0, height, step))


def levels(parts: Iterator[np.ndarray]) -> Span:
    """Black and white of a picture. Where its type does not fix them, its values tell."""
    low, high, lit, bright = np.inf, -np.inf, 0, 0
    for part in parts:
        if part.dtype.kind == "u" and part.itemsize <= 2:
            return 0, np.iinfo(part.dtype).max
        values = _finite(part)
        low, high = min(low, float(values.min())), max(high, float(values.max()))
        lit, bright = lit + int((values > 0).sum()), bright + int((values > 1).sum())
    # The highlights of an HDR picture may lie far above 1, but most of it does not.
    fitting = (white for white in _USUAL_WHITES if high <= white * _OVERSHOOT)
    white = 1 if bright < lit / 2 else next(fitting, high)
    is_signed = low < -white / 10 and high > low
    return (low, high) if is_signed else (0, white)


def to_bytes(values: np.ndarray, black: float, white: float) -> np.ndarray:
    if values.dtype == bool:
        return values * np.uint8(255)
    if values.dtype.kind == "u" and (black, white) == (0, np.iinfo(values.dtype).max):
        return values if values.itemsize == 1 else (values >> 8 * values.itemsize - 8).astype("u1")
    scale = 255 / (white - black)
    return (_finite(values) * scale + (0.5 - black * scale)).clip(0, 255).astype(np.uint8)


def _finite(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)


def _factors(size: Size, side: int | None) -> Size:
    if not side:
        return 1, 1
    factor = int(min(size) / (side * _HEADROOM))
    return max(factor, -(-size[0] // _LONGEST_SHRUNK)), max(factor, -(-size[1] // _LONGEST_SHRUNK))


def _ordinary(band: Image.Image) -> Image.Image:
    is_gray = band.mode in {"1", "L", "LA", "La"}
    if band.has_transparency_data:
        return band.convert("LA" if is_gray else "RGBA")
    return band if band.mode in _OPAQUE_MODES else band.convert("L" if is_gray else "RGB")


def _split_alpha(image: Image.Image) -> tuple[Image.Image, Image.Image | None]:
    if image.mode not in _WITHOUT_ALPHA:
        return image, None
    alpha = image.getchannel("A")
    is_opaque = alpha.getextrema() == (255, 255)
    return image.convert(_WITHOUT_ALPHA[image.mode]), None if is_opaque else alpha


def _composite(image: Image.Image, alpha: Image.Image) -> Image.Image:
    on_white = Image.composite(image, Image.new("RGB", image.size, _WHITE), alpha)
    ink = 255 - min(ImageStat.Stat(on_white).mean)
    coverage = ImageStat.Stat(alpha).mean[0] / 255
    if ink >= _LEAST_INK * coverage:
        return on_white
    return Image.composite(image, Image.new("RGB", image.size, _CHARCOAL), alpha)
