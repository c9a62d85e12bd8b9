"""Thumbnails of many files at once."""

from collections.abc import Iterable

from PIL import Image, ImageDraw, ImageOps

from imgsom.errors import PictureError
from imgsom.images.decode import Source, decode
from imgsom.render.text import font
from imgsom.system import Threads

PAPER, PLATE, INK, FAINT_INK = "#17181b", "#232529", "#f2f2f0", "#9a9ca3"
_LONGEST = 2.5  # times the shorter side


def tiles(sources: Iterable[Source], size: tuple[int, int], *, crop: bool) -> list[Image.Image]:
    """Each picture at exactly `size`: cropped to fill it, or whole on a plain ground."""
    with Threads() as pool:
        return list(pool.map(lambda source: _tile(source, size, crop), sources))


def tiles_of_height(sources: Iterable[Source], height: int) -> list[Image.Image]:
    """Each picture in its own proportions. Only the ends of a long strip are cut off."""

    def tile(source: Source) -> Image.Image:
        image = _shrunk(source, (height, height))
        aspect = min(max(image.width / image.height, 1 / _LONGEST), _LONGEST)
        return ImageOps.fit(image, (round(aspect * height), height), Image.Resampling.LANCZOS)

    with Threads() as pool:
        return list(pool.map(tile, sources))


def _shrunk(source: Source, size: tuple[int, int]) -> Image.Image:
    """The picture with pixels enough for `size`, or a plate of that size in its place."""
    try:
        return decode(source, max(size)).image
    except PictureError:
        blank = Image.new("RGB", size, PLATE)
        middle = size[0] / 2, size[1] / 2
        ImageDraw.Draw(blank).text(middle, "offline", FAINT_INK, font(12), anchor="mm")
        return blank


def _tile(source: Source, size: tuple[int, int], crop: bool) -> Image.Image:
    image = _shrunk(source, size)
    if crop:
        return ImageOps.fit(image, size, Image.Resampling.LANCZOS)
    scale = min(size[0] / image.width, size[1] / image.height)
    inner = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    tile = Image.new("RGB", size, PLATE)
    corner = (size[0] - inner[0]) // 2, (size[1] - inner[1]) // 2
    tile.paste(image.resize(inner, Image.Resampling.LANCZOS), corner)
    return tile
