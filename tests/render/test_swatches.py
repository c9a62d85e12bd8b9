import io

import numpy as np
import pytest
from PIL.GimpPaletteFile import GimpPaletteFile

from imgsom.records import Palette, Swatch
from imgsom.render.palette_files import as_ase, as_css, as_gpl
from imgsom.render.swatches import draw_color_map

PALETTE = Palette(
    (Swatch("#008080", 0.9996, "teal"), Swatch("#ff0800", 0.0004, "red")),
    psnr=None,
    grid=np.uint8([[[255, 8, 0], [0, 128, 128]]]),
)


@pytest.mark.parametrize("shape", [(1, 2), (4, 4), (25, 25), (1, 4096)])
def test_each_node_is_a_square_of_its_color(shape):
    grid = np.random.default_rng(0).integers(0, 256, (*shape, 3), dtype=np.uint8)
    pixels = np.asarray(draw_color_map(Palette((), None, grid)))
    square = len(pixels) // shape[0]
    assert np.array_equal(pixels[::square, ::square], grid)


def test_large_squares_are_labeled():
    assert len(draw_color_map(PALETTE).getcolors(10_000)) > 2


def test_css_has_one_variable_for_each_color():
    assert as_css(PALETTE).splitlines() == [
        ":root {",
        "  --color-1: #008080; /* teal, 100.0% */",
        "  --color-2: #ff0800; /* red, <0.1% */",
        "}",
    ]


def test_a_gimp_palette_reads_back_whatever_its_name():
    text = as_gpl(PALETTE, "two\n1 2 3\udcff")
    colors, _ = GimpPaletteFile(io.BytesIO(text.encode())).getpalette()
    assert list(colors) == [0, 128, 128, 255, 8, 0]


def test_an_adobe_palette_has_the_bytes_that_the_format_asks_for():
    teal = Palette(PALETTE.colors[:1], None, PALETTE.grid)
    assert as_ase(teal, "😀\udcff") == b"".join(
        [
            b"ASEF" + bytes.fromhex("0001 0000 00000003"),
            bytes.fromhex("c001 0000001c 000d") + "😀  (imgsom)\0".encode("utf-16-be"),
            bytes.fromhex("0001 0000002e 000d") + "teal #008080\0".encode("utf-16-be"),
            b"RGB " + bytes.fromhex("00000000 3f008081 3f008081 0002"),
            bytes.fromhex("c002 00000000"),
        ]
    )
