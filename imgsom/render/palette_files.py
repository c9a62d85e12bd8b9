"""A palette as a file for other programs. Colors come largest share first."""

import struct

from imgsom.color import parse_color
from imgsom.records import Palette
from imgsom.render.swatches import percent

_ASE_COLOR, _ASE_GROUP_START, _ASE_GROUP_END = 0x0001, 0xC001, 0xC002
_ASE_PROCESS_COLOR = 2  # neither a global nor a spot color


def as_css(palette: Palette) -> str:
    """Custom properties `--color-1`, `--color-2` and so on."""
    lines = (
        f"  --color-{rank}: {swatch.hex}; /* {swatch.name}, {percent(swatch.share)} */\n"
        for rank, swatch in enumerate(palette.colors, start=1)
    )
    return f":root {{\n{''.join(lines)}}}\n"


def as_gpl(palette: Palette, name: str) -> str:
    """A GIMP palette, which Inkscape and Krita read too."""
    lines = (
        " ".join(f"{level:3d}" for level in parse_color(swatch.hex)) + f"\t{swatch.name}\n"
        for swatch in palette.colors
    )
    return f"GIMP Palette\nName: {_one_line(name)}\n#\n{''.join(lines)}"


def as_ase(palette: Palette, name: str) -> bytes:
    """Adobe Swatch Exchange, as one group. Adobe's programs want each swatch's name to differ."""
    blocks = [(_ASE_GROUP_START, _ase_text(f"{_one_line(name)} (imgsom)"))]
    for swatch in palette.colors:
        levels = (level / 255 for level in parse_color(swatch.hex))
        color = struct.pack(">4s3fH", b"RGB ", *levels, _ASE_PROCESS_COLOR)
        blocks.append((_ASE_COLOR, _ase_text(f"{swatch.name} {swatch.hex}") + color))
    blocks.append((_ASE_GROUP_END, b""))
    header = struct.pack(">4sHHI", b"ASEF", 1, 0, len(blocks))
    return header + b"".join(struct.pack(">HI", kind, len(data)) + data for kind, data in blocks)


def _ase_text(text: str) -> bytes:
    data = f"{text}\0".encode("utf-16-be")
    return struct.pack(">H", len(data) // 2) + data


def _one_line(name: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in name)
