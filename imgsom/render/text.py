"""Text on pictures."""

from functools import cache

from PIL import ImageFont

from imgsom.text import printable

# Pillow's own font has little beyond ASCII, so one of the system's comes first.
_FONTS = ("DejaVuSans.ttf", "Arial Unicode.ttf", "segoeui.ttf", "NotoSans-Regular.ttf")


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    for name in _FONTS:
        try:
            return ImageFont.truetype(name, size)
        except OSError:
            continue
    return ImageFont.load_default(size)


def fitted(text: str, size: int, width: float) -> str:
    """`text` on one line, cut short to at most `width` pixels."""
    text = printable(text)[: int(width)]
    while len(text) > 1 and font(size).getlength(text) > width:
        text = text[:-2].rstrip() + "…"
    return text
