import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter
from scipy import ndimage

from imgsom.features import flaws, sobel
from imgsom.features.flaws import exposure, measure_flaws, sharpness
from imgsom.images.decode import decode
from tests.support import FIXTURES

PHOTOS = [FIXTURES / f"{name}-1.jpg" for name in ("astronaut", "cat", "coffee", "tissue")]


def measured(image):
    pixels = decode(image, 128).square(128)
    return measure_flaws(pixels, sobel(pixels))


def flaws_of(image):
    return {name for name, severity in measured(image)._asdict().items() if severity > 1}


def blurred(image, part):
    return image.filter(ImageFilter.GaussianBlur(part * max(image.size)))


def scaled(image, factor):
    return ImageEnhance.Brightness(image).enhance(factor)


def shaken(image, part):
    size = round(part * image.width)
    return Image.fromarray(ndimage.uniform_filter1d(np.asarray(image), size, axis=1))


def washed_out(image, part):
    return Image.blend(image, Image.new("RGB", image.size, "white"), part)


@pytest.mark.parametrize(
    ("flaw", "spoil", "mild", "severe"),
    [
        ("blurred", blurred, 0.007, 0.02),
        ("blurred", shaken, 0.04, 0.08),
        ("dark", scaled, 0.4, 0.1),
        ("bright", scaled, 2.5, 3.5),
        ("bright", washed_out, 0.65, 0.8),
    ],
)
def test_a_spoiled_photo_has_that_flaw_alone_and_worse_is_higher(flaw, spoil, mild, severe):
    for photo in (decode(path).image for path in PHOTOS):
        assert flaws_of(photo) == set()
        assert flaws_of(spoil(photo, mild)) == flaws_of(spoil(photo, severe)) == {flaw}
        less, more = (getattr(measured(spoil(photo, amount)), flaw) for amount in (mild, severe))
        assert less < more


def test_a_picture_with_only_compression_noise_left_is_blurred(tmp_path):
    for path in PHOTOS[:3]:
        blurred(decode(path).image, 0.06).save(tmp_path / "soft.jpg", quality=80)
        assert "blurred" in flaws_of(tmp_path / "soft.jpg")


@pytest.mark.parametrize("level", [0, 4, 128, 255])
@pytest.mark.parametrize("noise", [0, 5])
def test_a_picture_of_nothing_is_blank_and_nothing_else(level, noise):
    light = level * np.linspace(0.9, 1, 400)[:, None, None]
    pixels = light + np.random.default_rng(0).normal(0, noise, (400, 600, 3))
    assert flaws_of(pixels.clip(0, 255).astype(np.uint8)) == {"blank"}


def test_a_lamp_does_not_hide_that_a_room_is_dark():
    room = scaled(decode(PHOTOS[2]).image.resize((400, 300)), 0.2)
    ImageDraw.Draw(room).ellipse((20, 20, 70, 70), "white")
    assert flaws_of(room) == {"dark"}


def test_colors_of_one_brightness_are_not_blank():
    flag = Image.new("RGB", (300, 200), (200, 60, 60))
    flag.paste((60, 131, 60), (0, 0, 150, 200))
    assert "blank" not in flaws_of(flag)


@pytest.mark.parametrize("ground", ["white", "black", "soft"])
@pytest.mark.parametrize("part", [0.3, 0.7])
def test_a_sharp_subject_is_flawless_whatever_its_ground(ground, part):
    for photo in (decode(path).image.resize((400, 400)) for path in PHOTOS[:3]):
        back = blurred(photo, 0.02) if ground == "soft" else Image.new("RGB", photo.size, ground)
        subject = photo.resize((round(400 * part),) * 2)
        mask = Image.new("L", subject.size)
        ImageDraw.Draw(mask).ellipse((0, 0, *subject.size), 255)
        back.paste(subject, (60, 50), mask.filter(ImageFilter.GaussianBlur(1)))
        assert flaws_of(back) == set()


def test_a_page_of_text_is_flawless():
    page = Image.new("RGB", (1240, 1754), "white")
    text = "\n".join(
        f"{n * 7919} lines of a letter, and then some {n} more. " * 2 for n in range(40)
    )
    ImageDraw.Draw(page).text((120, 150), text, "black", font_size=22, spacing=12)
    assert flaws_of(page) == set()


def test_sharpness_agrees_with_scipy():
    gray = np.asarray(decode(PHOTOS[0]).image.convert("L").resize((100, 68)))
    found = []
    for (dy, dx), usual in zip(
        [(0, 1), (1, 0), (1, 1), (1, -1)], flaws.USUAL_SHARPNESS, strict=True
    ):
        energies = []
        for step in (1, 2):
            kernel = np.zeros((5, 5))
            kernel[2, 2] = -2
            kernel[2 + step * dy, 2 + step * dx] = kernel[2 - step * dy, 2 - step * dx] = 1
            squares = ndimage.correlate(gray.astype(float), kernel)[2:-2, 2:-2] ** 2
            energies.append(squares.reshape(8, 8, 8, 12).sum(axis=(1, 3)))
        fine, coarse = energies
        noise = (1 + 0.003 * gray.var()) * gray.size / 64
        found.append((fine / (coarse + 2 * coarse.mean() + noise)).max() / usual)
    assert sharpness(gray) == pytest.approx(min(found), rel=1e-4)


def test_exposure_agrees_with_numpy():
    pixels = decode(scaled(decode(PHOTOS[0]).image, 1.5)).square(128)
    edges = sobel(pixels)
    high, gray, strength = (p[2:-2:2] for p in (pixels.max(axis=2), *edges[:2]))
    colored = np.ptp(pixels, axis=2)[2:-2:2] > 10
    cross = [[0, 0, 1, 0, 0], [0] * 5, [1, 0, 0, 0, 1], [0] * 5, [0, 0, 1, 0, 0]]
    around = ndimage.minimum_filter(edges.gray, footprint=cross, mode="wrap")[2:-2:2]
    light = exposure(pixels, *edges)
    assert light.highlights == pytest.approx(np.mean(high >= 130))
    assert light.shadows == pytest.approx(np.mean(gray <= 150))
    expected = [
        (high >= 253) & (strength > 24) & (strength <= 64),
        (high >= 253) & (strength > 64),
        colored & (high < 235) & (strength > 24) & (around > 190),
        colored & (high >= 215) & (high < 245) & (strength > 8) & (strength <= 64),
        strength / 64,
    ]
    assert light.clipping == pytest.approx(np.mean(expected, axis=(1, 2)), abs=3e-4)
