import math
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio

from imgsom.color import PALETTE_ENTRY, parse_color, to_oklab
from imgsom.errors import ImgsomError, UsageError
from imgsom.images.decode import decode
from imgsom.palettes.quantize import PaperSettings, collection_palette, picture_palette, rebuilt
from imgsom.records import Swatch
from imgsom.som import Lattice

FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.fixture(scope="module")
def photo():
    return decode(FIXTURES / "astronaut-1.jpg")


def rgb_of(palette):
    return [parse_color(swatch.hex) for swatch in palette.colors]


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (1, 5), (4, 4), (11, 11), (17, 17)])
def test_the_psnr_and_shares_are_those_of_the_rebuilt_picture(photo, shape):
    palette = picture_palette(photo, shape)
    image = rebuilt(photo, palette)
    counts = {rgb: count for count, rgb in image.getcolors(1000)}
    pixels = photo.width * photo.height

    assert palette.grid.shape == (*shape, 3)
    assert len(palette.colors) == math.prod(shape)
    assert [s.share for s in palette.colors] == [counts[rgb] / pixels for rgb in rgb_of(palette)]
    expected = peak_signal_noise_ratio(np.asarray(photo.image), np.asarray(image))
    assert palette.psnr == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize(("size", "shape"), [(1, (1, 1)), (5, (1, 5)), (12, (3, 4)), (13, (1, 13))])
def test_a_number_asks_for_that_many_colors(photo, size, shape):
    palette = picture_palette(photo, size)
    assert (len(palette.colors), palette.grid.shape[:2]) == (size, shape)


def test_the_default_beats_the_plain_rule_and_pillow(photo):
    palette = picture_palette(photo, (11, 11))
    pillows = photo.image.quantize(121, kmeans=1).convert("RGB")
    assert palette.psnr > picture_palette(photo, (11, 11), paper=PaperSettings(epochs=5)).psnr
    assert palette.psnr > peak_signal_noise_ratio(np.asarray(photo.image), np.asarray(pillows))


def test_the_paper_s_rule_beats_kohonen_s_at_equal_settings():
    small = decode(decode(FIXTURES / "astronaut-1.jpg").square(128))
    mfd, kohonen = (
        picture_palette(small, (11, 11), rule, paper=PaperSettings()) for rule in ("mfd", "kohonen")
    )
    assert mfd.psnr > kohonen.psnr


def test_neighbors_on_the_map_look_alike(photo):
    colors = picture_palette(photo, (11, 11)).grid.reshape(-1, 3).astype(float)
    gaps = np.linalg.norm(colors[:, None] - colors, axis=2)
    assert gaps[Lattice((11, 11), wrap=True).adjacency].mean() < gaps.mean() / 2


def test_the_seed_decides_the_result(photo):
    first, again, other = (picture_palette(photo, seed=seed) for seed in (1, 1, 2))
    assert first == again
    assert first != other


@pytest.mark.parametrize("paper", [None, PaperSettings()])
@pytest.mark.parametrize("size", [(1, 1), (40, 30)])
def test_a_white_picture_has_one_color_which_is_white(size, paper):
    palette = picture_palette(decode(Image.new("RGB", size, "white")), paper=paper)
    assert palette.colors == (Swatch("#ffffff", 1, "white"),)
    assert palette.psnr == math.inf


def test_colors_one_level_apart_stay_apart():
    ramp = np.arange(100, 200, dtype=np.uint8)[None]
    assert picture_palette(decode(ramp), (10, 10)).psnr == math.inf


def test_transparent_pixels_are_left_out_and_stay_clear():
    logo = Image.new("RGBA", (20, 20), (0, 255, 0, 0))
    logo.paste((255, 255, 255, 255), (0, 0, 5, 5))
    palette = picture_palette(decode(logo))
    assert palette.colors == (Swatch("#ffffff", 1, "white"),)
    assert rebuilt(decode(logo), palette).getchannel("A") == logo.getchannel("A")


def test_a_shaded_noisy_accent_is_kept():
    random, accent = np.random.default_rng(0), (30, 200, 60)
    for path in FIXTURES.glob("*-1.jpg"):
        pixels = decode(path).square(224)
        shading = np.linspace(0.93, 1.07, 10)[:, None, None]
        pixels[50:60, 50:60] = (accent * shading + random.normal(0, 6, (10, 10, 3))).clip(0, 255)
        colors = to_oklab(rgb_of(picture_palette(decode(pixels))))
        assert np.linalg.norm(colors - to_oklab(accent), axis=1).min() <= 0.05, path.name


@pytest.mark.parametrize("rule", ["mfd", "kohonen"])
def test_a_collection_s_shares_count_every_picture_alike(rule):
    entries = np.zeros((2, 16), PALETTE_ENTRY)
    entries[0, 0] = ((255, 0, 0), 65535)
    entries[1, :2] = [((255, 0, 0), 32767), ((0, 0, 255), 32768)]
    palette = collection_palette(entries, (5, 5), rule)
    assert {s.hex: round(s.share, 3) for s in palette.colors} == {"#ff0000": 0.75, "#0000ff": 0.25}
    assert palette.psnr is None


def test_an_empty_collection_is_explained():
    with pytest.raises(ImgsomError, match="no pictures"):
        collection_palette(np.zeros((0, 16), PALETTE_ENTRY))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": (0, 4)}, "shape"),
        ({"size": 10**6}, "4,096"),
        ({"size": (10**6, 10**6)}, "4,096"),
        ({"rule": "hebb"}, "hebb"),
        ({"seed": -1}, "seed"),
        ({"paper": PaperSettings(rate=3)}, "rate"),
    ],
)
def test_impossible_options_are_refused(photo, options, message):
    with pytest.raises(UsageError, match=message):
        picture_palette(photo, **options)
