"""Different pictures that look alike, made by code. No two of one kind are copies."""

from collections.abc import Callable
from random import Random
from string import ascii_lowercase, ascii_uppercase

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

COLORS = ("crimson", "royalblue", "forestgreen", "orange", "purple", "black")


def screenshot(number: int, photo: Image.Image) -> Image.Image:
    """One mail program. Four in a row show one inbox, and differ in a single line."""
    inbox, line = divmod(number, 4)
    image = Image.new("RGB", (1440, 900), "white")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, 1440, 60), "#24477a")
    draw.rectangle((0, 60, 260, 900), "#e8ebf0")
    image.paste(photo.resize((220, 160)), (20, 720))
    for row in range(12):
        _write(draw, (24, 90 + 44 * row), _words(Random(row), 2), 18)
    for row in range(18):
        seed = f"{inbox} {row} {line if row == 7 else 0}"
        draw.line((280, 80 + 44 * row, 1420, 80 + 44 * row), "#d0d0d0")
        _write(draw, (290, 92 + 44 * row), _words(Random(seed), 2 if row == 7 else 12), 17)
    return image


def slide(number: int, photo: Image.Image) -> Image.Image:
    """One template. Four in a row reveal one more bullet each; every other deck shows a photo."""
    deck, bullets = divmod(number, 4)
    random = Random(deck)
    image = Image.new("RGB", (1280, 720), "#fbfaf5")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, 1280, 120), "#7a2430")
    _write(draw, (60, 30), _words(random, 3), 52, "white")
    if deck % 2:
        image.paste(photo.resize((520, 440)), (720, 190))
    for row in range(bullets + 1):
        _write(draw, (70, 200 + 90 * row), "- " + _words(random, 4), 34)
    return image


def scanned_page(number: int, photo: Image.Image) -> Image.Image:
    """Pages of a book, and one form filled in with different words, on noisy paper."""
    random = Random(number)
    image = Image.new("L", (1240, 1754), 238)
    draw = ImageDraw.Draw(image)
    _write(draw, (140, 110), "Annual statement", 46)
    for row in range(34):
        printed = number % 2 and row not in (4, 20)
        _write(draw, (140, 230 + 41 * row), _words(Random(row) if printed else random, 10), 25)
    shift = random.uniform(-4, 4), random.uniform(-4, 4)
    image = image.rotate(
        random.uniform(-0.4, 0.4), Image.Resampling.BILINEAR, translate=shift, fillcolor=238
    )
    return _with_noise(image, number, 4).convert("RGB")


def product(number: int, photo: Image.Image) -> Image.Image:
    """Shaded bottles on white, in a few shapes and colors, with different labels."""
    shape, color = divmod(number, len(COLORS))
    half = 90 + 25 * (shape % 3)
    image = Image.new("RGB", (600, 600), "white")
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((300 - half, 170, 300 + half, 540), 40, COLORS[color])
    draw.rectangle((265, 70, 335, 170), "silver")
    draw.rectangle((320 - half, 290, 280 + half, 420), "ivory")
    _write(draw, (335 - half, 335), _words(Random(shape // 3), 1), 30)
    shade = np.minimum(np.asarray(image) * np.linspace(1.25, 0.7, 600)[:, None], 255)
    shaded = np.where(np.asarray(image).min(axis=2, keepdims=True) == 255, 255, shade)
    return Image.fromarray(shaded.astype(np.uint8)).filter(ImageFilter.GaussianBlur(0.8))


def blank(number: int, photo: Image.Image) -> Image.Image:
    """One-color pictures, and frames of sensor noise taken with the lens cap on."""
    if number % 3 == 0:
        return _with_noise(Image.new("RGB", (640, 480), (6, 6, 6)), number, 4)
    return Image.new("RGB", (640, 480), tuple(Random(number).choices(range(256), k=3)))


def drawing(number: int, photo: Image.Image) -> Image.Image:
    """Black, white or colored icons on transparency: arrows, polygons and letters."""
    variant, kind = divmod(number, 3)
    color = ("black", "white", "crimson")[variant // 8 % 3]
    variant = variant % 8 + variant // 24 * 8
    image = Image.new("RGBA", (256, 256))
    draw = ImageDraw.Draw(image)
    if kind == 0:
        draw.polygon([(30, 105), (140, 105), (140, 60), (225, 128), (140, 196), (140, 151)], color)
        return image.rotate(45 * variant + 7 * (variant // 8), Image.Resampling.BICUBIC)
    if kind == 1:
        draw.regular_polygon((128, 128, 100 - 5 * (variant // 4)), 3 + variant % 4, fill=color)
    else:
        _write(draw, (60, 10), ("bdpqnu" + ascii_uppercase)[variant], 190, color)
    return image


def burst_frame(number: int, photo: Image.Image) -> Image.Image:
    """Shots from a hand-held camera, then from a tripod while something crosses the scene."""
    step, on_tripod = divmod(number, 2)
    width, height = photo.size
    x, y = (0.12, 0.12) if on_tripod else (0.01 + 0.02 * step, 0.07 - 0.015 * step)
    box = x * width, y * height, (x + 0.85) * width, (y + 0.85) * height
    image = photo.resize((round(0.85 * width), round(0.85 * height)), box=box)
    if on_tripod:
        walker = photo.rotate(180).resize((width // 12, height // 5))
        outline = Image.new("L", walker.size)
        ImageDraw.Draw(outline).ellipse((0, 0, *walker.size), 255)
        image.paste(walker, (round(width * (0.3 + 0.03 * step)), height // 2), outline)
    return _with_noise(image, number, 2)


LOOKALIKES: dict[str, Callable[[int, Image.Image], Image.Image]] = {
    "screenshots": screenshot,
    "slides": slide,
    "scanned pages": scanned_page,
    "products on white": product,
    "blanks": blank,
    "drawings on transparency": drawing,
}


def _words(random: Random, count: int) -> str:
    return " ".join(
        "".join(random.choices(ascii_lowercase, k=random.randint(3, 8))) for _ in range(count)
    )


def _write(
    draw: ImageDraw.ImageDraw, corner: tuple[int, int], text: str, size: int, color: str = "#202020"
) -> None:
    draw.text(corner, text, color, ImageFont.load_default(size))


def _with_noise(image: Image.Image, seed: int, sigma: float) -> Image.Image:
    pixels = np.asarray(image)
    noise = np.random.default_rng(seed).normal(0, sigma, pixels.shape)
    return Image.fromarray(np.clip(pixels + noise, 0, 255).astype(np.uint8))
