"""A picture as the fine check sees it: gray, at a modest size, with a rough map of its colors."""

from dataclasses import dataclass, replace
from math import sqrt
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from imgsom.duplicates.alignment import smooth
from imgsom.features.fingerprint import content_box
from imgsom.images.decode import Picture, decode

PHOTO_PIXELS = 76_800  # 320 x 240
GRAPHIC_PIXELS = 1_300_000  # enough to read the text of a page or a screen
SMALLEST_SIDE = 16
COLOR_CELL = 8  # pixels of a photo to a pixel of its color map
PLAIN_LEVELS = 9  # gray levels that pass for one color
PLAIN = 0.5  # with this share in two shades, a picture is judged like a page or a product
SOLID = 0.9
SCREEN_FORMATS = {"PNG", "GIF", "BMP"}

GLANCE_SIDE, GLANCE_COLOR_CELL = 128, 8
RESAVED_LEVELS, RESAVED_COLOR_LEVELS = 12, 10  # what saving again stays under


@dataclass(frozen=True)
class Detail:
    gray: np.ndarray  # (height, width) uint8
    colors: np.ndarray  # (3, rows, columns) float32: Y, Cb and Cr, the last two centered on 0
    box: np.ndarray  # left, top, right and bottom inside any border, from 0 to 1
    size: np.ndarray  # the full width and height
    plain_share: float  # how much of it has one of its two commonest gray levels
    is_printed: bool  # text or line art on a plain ground, as on a page, a slide or a screen
    is_transparent: bool
    taken_at: str | None
    has_frames: bool  # an animation, or several pages: the first says nothing of the rest

    @property
    def inner(self) -> tuple[slice, slice]:
        """The rows and columns of the box."""
        left, top, right, bottom = np.rint(self.box * (self.gray.shape[::-1] * 2)).astype(int)
        return slice(top, bottom), slice(left, right)

    def with_pixels(self, gray: np.ndarray) -> "Detail":
        """The same picture at another size, with its box on whole pixels again."""
        sides = gray.shape[::-1] * 2
        return replace(self, gray=gray, box=np.rint(self.box * sides) / sides)

    def with_border(self) -> "Detail":
        return replace(self, box=np.array([0.0, 0.0, 1.0, 1.0]))


class Glance(NamedTuple):
    """A photo squashed to a small square, which is enough to know it when it was saved again."""

    gray: np.ndarray
    colors: np.ndarray
    detail_power: float

    def agreement(self, other: "Glance") -> float:
        """About the correlation of their fine detail, or 0 if any one spot differs."""
        difference = self.gray.astype(np.float32) - other.gray
        recoloring = self.colors.astype(np.int16) - other.colors
        if abs(difference).max() > RESAVED_LEVELS or abs(recoloring).max() > RESAVED_COLOR_LEVELS:
            return 0.0
        return float(1 - np.vdot(difference, difference) / (2 * self.detail_power + 1))


def read_picture(path: Path, pixels: int = PHOTO_PIXELS) -> Picture:
    return decode(path, round(0.75 * sqrt(pixels)))


def glance_at(picture: Picture) -> Glance | None:
    """None where a glance would miss what matters: small print, or the other frames."""
    small = Image.fromarray(picture.square(GLANCE_SIDE))
    gray = np.asarray(small.convert("L"))
    if picture.has_frames or plain_share(gray) >= PLAIN:
        return None
    detail = gray - smooth(gray, 1, 2)
    return Glance(gray, np.asarray(small.reduce(GLANCE_COLOR_CELL)), float(np.vdot(detail, detail)))


def detail_of(picture: Picture, pixels: int = PHOTO_PIXELS) -> Detail:
    image = picture.image
    gray = image.convert("L")
    if (scale := sqrt(pixels / (image.width * image.height))) < 0.8:
        gray = gray.resize(_scaled(image, scale), Image.Resampling.HAMMING)
    elif min(image.size) < SMALLEST_SIDE:
        gray = gray.resize(_scaled(image, 1))
    cell = max(3, round(COLOR_CELL * sqrt(image.width * image.height / PHOTO_PIXELS)))
    small = image.reduce(cell, (0, 0, *image.size))
    levels, counts = np.array(gray), np.array(gray.histogram())
    is_ground = _ground_levels(counts)
    plain = float(counts[is_ground].sum() / levels.size)
    return Detail(
        levels,
        _color_map(small, image.width / cell, image.height / cell),
        np.array(content_box(levels)) / (gray.size * 2),
        np.array([picture.width, picture.height], float),
        plain,
        plain >= PLAIN
        and (picture.format in SCREEN_FORMATS or _is_mostly_strokes(levels, is_ground)),
        picture.alpha is not None and picture.alpha.getextrema()[0] == 0,
        picture.taken_at,
        picture.has_frames,
    )


def plain_share(levels: np.ndarray) -> float:
    """How many of these gray levels belong to their two commonest shades."""
    counts = np.bincount(levels.astype(np.uint8).ravel(), minlength=256)
    return float(counts[_ground_levels(counts)].sum() / levels.size)


def _scaled(image: Image.Image, scale: float) -> tuple[int, int]:
    width, height = (max(SMALLEST_SIDE, round(side * scale)) for side in image.size)
    return width, height


def _color_map(small: Image.Image, width: float, height: float) -> np.ndarray:
    # The last cells are partly filled, so the map is cut to where the picture ends.
    size = max(2, round(width)), max(2, round(height))
    small = small.resize(size, Image.Resampling.BILINEAR, (0, 0, width, height))
    colors = np.asarray(small.convert("YCbCr"), np.float32) - np.array([0, 128, 128], np.float32)
    return smooth(colors.transpose(2, 0, 1), 1)


def _ground_levels(counts: np.ndarray) -> np.ndarray:
    """Which of the 256 levels belong to the two commonest shades."""
    shades = np.convolve(counts, np.ones(PLAIN_LEVELS), "same")
    from_first = abs(np.arange(256) - shades.argmax())
    from_second = abs(np.arange(256) - (shades * (from_first >= 2 * PLAIN_LEVELS)).argmax())
    return np.minimum(from_first, from_second) <= PLAIN_LEVELS // 2


def _is_mostly_strokes(gray: np.ndarray, is_ground: np.ndarray) -> bool:
    """Whether most of what stands on the ground is thin, with ground close by."""
    marked = ~is_ground.take(gray)
    reach = max(1, round(sqrt(gray.size / PHOTO_PIXELS)))
    solid = smooth(marked, reach, 2 * reach, 3 * reach) > SOLID
    return bool(np.count_nonzero(solid) <= np.count_nonzero(marked) / 3)
