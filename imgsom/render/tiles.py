"""Thumbnails of many files at once."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from PIL import Image, ImageDraw, ImageOps

from imgsom.errors import PictureError
from imgsom.images.decode import Source, decode
from imgsom.render.text import font

PAPER, PLATE, INK, FAINT_INK = "#17181b", "#232529", "#f2f2f0", "#9a9ca3"


def tiles(sources: Iterable[Source], size: tuple[int, int], *, crop: bool) -> list[Image.Image]:
    """Each picture at exactly `size`: cropped to fill it, or whole on a plain ground."""
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda source: _tile(source, size, crop), sources))


def _tile(source: Source, size: tuple[int, int], crop: bool) -> Image.Image:
    try:
        image = decode(source, max(size)).image
    except PictureError:
        blank = Image.new("RGB", size, PLATE)
        middle = size[0] / 2, size[1] / 2
        ImageDraw.Draw(blank).text(middle, "offline", FAINT_INK, font(12), anchor="mm")
        return blank
    if crop:
        return ImageOps.fit(image, size, Image.Resampling.LANCZOS)
    scale = min(size[0] / image.width, size[1] / image.height)
    inner = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    tile = Image.new("RGB", size, PLATE)
    corner = (size[0] - inner[0]) // 2, (size[1] - inner[1]) // 2
    tile.paste(image.resize(inner, Image.Resampling.LANCZOS), corner)
    return tile
