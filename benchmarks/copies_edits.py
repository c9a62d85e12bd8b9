"""The edits that turn a photo into a copy: twelve common ones, and eight hard ones."""

from collections.abc import Callable, Sequence
from functools import partial
from io import BytesIO
from math import cos, radians, sin
from random import Random

from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

WORDS = ("summer", "holiday", "morning", "harbor", "family", "archive", "north", "view", "2019")
STICKER_COLORS = ("red", "gold", "hotpink", "deepskyblue", "limegreen", "white")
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
    return turned if random.random() < 0.25 else _without_corners(turned, degrees)


def _without_corners(image: Image.Image, degrees: float) -> Image.Image:
    share = 1 / (cos(radians(degrees)) + sin(radians(degrees)) * max(image.size) / min(image.size))
    x, y = (round((1 - share) * side / 2) + 1 for side in image.size)
    return image.crop((x, y, image.width - x, image.height - y))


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


def deep_crop(
    least: float, most: float, image: Image.Image, other: Image.Image, random: Random
) -> Image.Image:
    """Half of these keep the picture's shape."""
    across = random.uniform(least, most)
    down = random.choice([across, random.uniform(least, most)])
    width, height = round(across * image.width), round(down * image.height)
    left, top = random.randint(0, image.width - width), random.randint(0, image.height - height)
    return image.crop((left, top, left + width, top + height))


def tilt(image: Image.Image, other: Image.Image, random: Random) -> Image.Image:
    """Turn by 10 to 40 degrees: on a larger canvas, on the same one, or cut to what is filled."""
    degrees, style = random.uniform(10, 40), random.choice(["larger", "same", "cut"])
    turned = image.rotate(
        random.choice([-1, 1]) * degrees,
        Image.Resampling.BICUBIC,
        expand=style == "larger",
        fillcolor=random.choice(["black", "white", "gray"]),
    )
    return _without_corners(turned, degrees) if style == "cut" else turned


def squash(image: Image.Image, other: Image.Image, random: Random) -> Image.Image:
    return image.resize((224, 224), Image.Resampling.BILINEAR)


def screenshot(image: Image.Image, other: Image.Image, random: Random) -> Image.Image:
    """A post on a phone, light or dark, between bars, buttons and lines of text."""
    width = random.choice([540, 720, 1080])
    height, unit = round(width * random.uniform(1.78, 2.2)), width // 24
    ground, ink = random.choice([("white", "#202020"), ("#101014", "#e0e0e0"), ("#f0f0f4", "gray")])
    screen = Image.new("RGB", (width, height), ground)
    draw, font = ImageDraw.Draw(screen), ImageFont.load_default(unit)
    margin = random.choice([0, 0, unit // 2, unit, 2 * unit])
    image = ImageOps.contain(image, (width - 2 * margin, round(0.65 * height)))
    top = random.randint(7 * unit, height - image.height - 6 * unit)
    for y in range(4 * unit, height - 4 * unit, 2 * unit):
        if not top - 2 * unit < y < top + image.height + unit and random.random() < 0.7:
            draw.text((unit, y), " ".join(random.sample(WORDS, random.randint(2, 6))), ink, font)
    draw.rectangle((0, 0, width, 3 * unit), random.choice([ground, "#24477a", "#303030"]))
    draw.text((unit, unit), f"{random.randint(10, 23)}:{random.randint(10, 59)}", "silver", font)
    for x in range(2 * unit, width, 5 * unit):
        draw.ellipse((x, height - 3 * unit, x + 1.5 * unit, height - 1.5 * unit), ink)
    screen.paste(image, ((width - image.width) // 2, top))
    return screen


def collage(image: Image.Image, other: Image.Image, random: Random) -> Image.Image:
    """Beside or above another photo, which takes 40 to 60% of the whole."""
    gap, share = random.choice([0, 0, 8]), random.choice([1, random.uniform(0.67, 1.5)])
    is_beside = random.random() < 0.67
    size = (image.width * share, image.height) if is_beside else (image.width, image.height * share)
    first, second = random.sample([image, ImageOps.fit(other, tuple(map(round, size)))], 2)
    x, y = (first.width + 2 * gap, gap) if is_beside else (gap, first.height + 2 * gap)
    sheet = Image.new("RGB", (x + second.width + gap, y + second.height + gap), "white")
    sheet.paste(first, (gap, gap))
    sheet.paste(second, (x, y))
    return sheet


def sticker(image: Image.Image, other: Image.Image, random: Random) -> Image.Image:
    """A face, a label, a plain shape or a small photo, in a box of 8 to 20% of the picture."""
    image, style = image.copy(), random.choice(["face", "label", "shape", "photo"])
    area, shape = random.uniform(0.08, 0.2) * image.width * image.height, 1 + (style == "label")
    width = min(round((area * shape) ** 0.5), image.width)
    height = min(round((area / shape) ** 0.5), image.height)
    x, y = random.randint(0, image.width - width), random.randint(0, image.height - height)
    box, color = (x, y, x + width, y + height), random.choice(STICKER_COLORS)
    draw = ImageDraw.Draw(image)
    if style == "face":
        draw.ellipse(box, "gold", "black", 2)
        for across in (0.33, 0.67):
            draw.circle((x + across * width, y + 0.38 * height), 0.07 * width, "black")
        mouth = x + 0.25 * width, y + 0.35 * height, x + 0.75 * width, y + 0.8 * height
        draw.arc(mouth, 20, 160, "black", 4)
    elif style == "label":
        draw.rounded_rectangle(box, random.choice([0, height // 5]), color)
        font = ImageFont.load_default(max(height * 0.4, 8))
        draw.text((x + width / 2, y + height / 2), random.choice(WORDS), "black", font, "mm")
    elif style == "shape":
        random.choice([draw.ellipse, draw.rectangle])(box, color)
    else:
        image.paste(other.resize((width, height)), (x, y))
    return image


def faded_crop(image: Image.Image, other: Image.Image, random: Random) -> Image.Image:
    image = ImageOps.mirror(crop(random.uniform(0.6, 0.85), image, random))
    image = ImageEnhance.Color(image).enhance(random.uniform(0.3, 0.7))
    veil = Image.new("RGB", image.size, random.choice(["white", "wheat", "silver"]))
    return Image.blend(image, veil, random.uniform(0.2, 0.45))


# Each takes the photo, and another one that is not in the library.
HARD_EDITS: dict[str, Callable[[Image.Image, Image.Image, Random], Image.Image]] = {
    "cropped to 55–68%": partial(deep_crop, 0.55, 0.68),
    "cropped to 40–52%": partial(deep_crop, 0.40, 0.52),
    "turned by 10° to 40°": tilt,
    "squashed to 224×224": squash,
    "in a phone screenshot": screenshot,
    "half of a collage": collage,
    "under a large sticker": sticker,
    "mirrored, faded crop": faded_crop,
}
