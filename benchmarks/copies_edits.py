"""The twelve edits that turn a photo into a copy."""

from collections.abc import Callable, Sequence
from functools import partial
from io import BytesIO
from math import cos, radians, sin
from random import Random

from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

WORDS = ("summer", "holiday", "morning", "harbor", "family", "archive", "north", "view", "2019")
QUARTER_TURNS = (Image.Transpose.ROTATE_90, Image.Transpose.ROTATE_180, Image.Transpose.ROTATE_270)


def recompress(image: Image.Image, random: Random) -> Image.Image:
    buffer = BytesIO()
    image.save(buffer, "JPEG", quality=25)
    return Image.open(buffer).convert("RGB")


def shrink(image: Image.Image, random: Random) -> Image.Image:
    return image.resize([round(0.45 * side) for side in image.size], Image.Resampling.LANCZOS)


def blur(image: Image.Image, random: Random) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(random.uniform(1, 2) * max(image.size) / 400))


def retone(image: Image.Image, random: Random) -> Image.Image:
    image = ImageEnhance.Brightness(image).enhance(random.uniform(0.7, 1.3))
    image = ImageEnhance.Contrast(image).enhance(random.uniform(0.7, 1.3))
    return ImageEnhance.Color(image).enhance(random.uniform(0.5, 1.5))


def make_gray(image: Image.Image, random: Random) -> Image.Image:
    return image.convert("L").convert("RGB")


def mirror(image: Image.Image, random: Random) -> Image.Image:
    return ImageOps.mirror(image)


def turn(image: Image.Image, random: Random) -> Image.Image:
    return image.transpose(random.choice(QUARTER_TURNS))


def caption(image: Image.Image, random: Random) -> Image.Image:
    """A line of text: bare, outlined, on a dark or a translucent band, or under the picture."""
    width, height = image.size
    style = random.choice(["bare", "outlined", "band", "translucent", "below"])
    band = round(random.uniform(0.09, 0.15) * height)
    top = height if style == "below" else random.choice([0, height - band, height - band])
    canvas = Image.new("RGB", (width, max(height, top + band)))
    canvas.paste(image)
    draw = ImageDraw.Draw(canvas, "RGBA")
    if style in ("band", "translucent"):
        draw.rectangle((0, top, width, top + band), (0, 0, 0, 255 if style == "band" else 140))
    draw.text(
        (width * random.uniform(0.03, 0.2), top + band / 2),
        " ".join(random.sample(WORDS, 3)),
        random.choice(["white", "white", "yellow"]),
        ImageFont.load_default(max(band * 0.6, 8)),
        anchor="lm",
        stroke_width=2 if style == "outlined" else 0,
        stroke_fill="black",
    )
    return canvas


def add_border(image: Image.Image, random: Random) -> Image.Image:
    color = random.choice(["white", "black", "gray", "navy", "beige"])
    return ImageOps.expand(image, round(random.uniform(0.03, 0.12) * max(image.size)), color)


def crop(share: float, image: Image.Image, random: Random) -> Image.Image:
    width, height = (round(share * side) for side in image.size)
    left, top = random.randint(0, image.width - width), random.randint(0, image.height - height)
    return image.crop((left, top, left + width, top + height))


def straighten(image: Image.Image, random: Random) -> Image.Image:
    """Turn by up to 4 degrees. Most editors then crop the empty corners away; some leave them."""
    degrees = random.uniform(1, 4)
    turned = image.rotate(random.choice([-1, 1]) * degrees, Image.Resampling.BICUBIC)
    if random.random() < 0.25:
        return turned
    share = 1 / (cos(radians(degrees)) + sin(radians(degrees)) * max(image.size) / min(image.size))
    x, y = (round((1 - share) * side / 2) + 1 for side in image.size)
    return turned.crop((x, y, image.width - x, image.height - y))


# In the order in which they are applied when combined.
EDITS: dict[str, Callable[[Image.Image, Random], Image.Image]] = {
    "straightened": straighten,
    "cropped to 70%": partial(crop, 0.7),
    "cropped to 90%": partial(crop, 0.9),
    "mirrored": mirror,
    "turned": turn,
    "retoned": retone,
    "gray": make_gray,
    "blurred": blur,
    "captioned": caption,
    "bordered": add_border,
    "shrunk to 45%": shrink,
    "JPEG quality 25": recompress,
}


def apply_edits(image: Image.Image, names: Sequence[str], random: Random) -> Image.Image:
    for name, edit in EDITS.items():
        if name in names:
            image = edit(image, random)
    return image
