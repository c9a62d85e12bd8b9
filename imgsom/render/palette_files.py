"""A palette as text for other programs. Colors come largest share first."""

from imgsom.color import parse_color
from imgsom.records import Palette
from imgsom.render.swatches import percent


def as_css(palette: Palette) -> str:
    """Custom properties `--color-1`, `--color-2` and so on."""
    lines = (
        f"  --color-{rank}: {swatch.hex}; /* {swatch.name}, {percent(swatch.share)} */\n"
        for rank, swatch in enumerate(palette.colors, start=1)
    )
    return f":root {{\n{''.join(lines)}}}\n"


def as_gpl(palette: Palette, name: str) -> str:
    """A GIMP palette, which Inkscape and Krita read too."""
    one_line = "".join(letter if letter.isprintable() else " " for letter in name)
    lines = (
        " ".join(f"{level:3d}" for level in parse_color(swatch.hex)) + f"\t{swatch.name}\n"
        for swatch in palette.colors
    )
    return f"GIMP Palette\nName: {one_line}\n#\n{''.join(lines)}"
