"""Files made from a photo: those that hold nothing of their own, and those that do."""

import io
import subprocess
from collections.abc import Callable
from pathlib import Path
from random import Random

import numpy as np
import pillow_heif
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont
from scipy import ndimage
from skimage.transform import resize

Made = tuple[bytes, str]  # a file's bytes, and the ending of its name
Maker = Callable[[Image.Image, Random], Made]
Edit = Callable[[Image.Image, Random], Image.Image]

FILTERS = (Image.Resampling.LANCZOS, Image.Resampling.BICUBIC, Image.Resampling.BILINEAR)


def saved(image: Image.Image, ending: str = "jpg", **options: object) -> Made:
    buffer = io.BytesIO()
    if ending == "heic":
        pillow_heif.from_pillow(image).save(buffer, enc_params={"preset": "ultrafast"}, **options)
    else:
        image.save(buffer, {"jpg": "JPEG", "tif": "TIFF"}.get(ending, ending), **options)
    return buffer.getvalue(), ending


def resaved(image: Image.Image, quality: int) -> Image.Image:
    return Image.open(io.BytesIO(saved(image, quality=quality)[0])).convert("RGB")


def scaled(image: Image.Image, factor: float, random: Random) -> Image.Image:
    """By one of Pillow's filters, or by scikit-image, which imgsom does not imitate."""
    width, height = (max(1, round(factor * side)) for side in image.size)
    if random.random() < 0.6:
        return image.resize((width, height), random.choice(FILTERS))
    smooths = factor < 0.5 or (factor < 1 and random.random() < 0.5)  # phones often do not
    pixels = 255 * resize(np.asarray(image), (height, width), mode="edge", anti_aliasing=smooths)
    return Image.fromarray(pixels.round().astype(np.uint8))


def thumbnail(image: Image.Image, random: Random) -> Made:
    image = image.copy()
    image.thumbnail((side := random.choice([96, 128, 160, 200]), side))
    return saved(image, random.choice(["jpg", "jpg", "png", "webp"]))


def forwarded(image: Image.Image, random: Random) -> Made:
    sent = resaved(scaled(image, random.uniform(0.5, 0.9), random), random.randint(70, 85))
    return saved(sent, quality=random.randint(65, 85))


REDUNDANT: dict[str, Maker] = {
    "saved again, coarser": lambda image, random: saved(image, quality=random.randint(30, 74)),
    "saved again, finer": lambda image, random: saved(
        image, quality=random.randint(91, 100), subsampling=random.choice([0, 2])
    ),
    "saved again twice": lambda image, random: saved(
        resaved(image, 5 * random.randint(5, 14)), quality=90
    ),
    "sent by messenger": lambda image, random: saved(
        scaled(image, random.uniform(0.4, 0.9), random), quality=random.randint(55, 85)
    ),
    "sent on again": forwarded,
    "thumbnail": thumbnail,
    "PNG, TIFF or BMP": lambda image, random: saved(image, random.choice(["png", "tif", "bmp"])),
    "WebP": lambda image, random: saved(image, "webp", quality=random.randint(60, 95)),
    "AVIF": lambda image, random: saved(image, "avif", quality=random.randint(50, 90), speed=10),
    "HEIC": lambda image, random: saved(image, "heic", quality=random.randint(45, 80)),
    "GIF": lambda image, random: saved(image, "gif"),
    "enlarged": lambda image, random: saved(
        scaled(image, random.choice([1.25, 1.5, 2, 3]), random), quality=random.randint(80, 95)
    ),
    "enlarged as PNG": lambda image, random: saved(
        scaled(image, random.choice([1.5, 2]), random), "png", compress_level=1
    ),
}

# Commands, where `size` is a share, `side` as many pixels, and `quality` lies between 70 and 92.
PROGRAMS = {
    "ImageMagick, converted": "convert {photo} -strip -quality {quality} {copy}",
    "ImageMagick, shrunk": "convert {photo} -strip -resize {size:.0%} -quality {quality} {copy}",
    "ImageMagick, enlarged": "convert {photo} -strip -resize 150% -quality {quality} {copy}",
    "ImageMagick, thumbnail": "convert {photo} -thumbnail 128x128 -strip {copy}",
    "libvips, converted": "vips copy {photo} {copy}[strip,Q={quality}]",
    "libvips, shrunk": "vips resize {photo} {copy}[strip,Q={quality}] {size}",
    "libvips, thumbnail": "vips thumbnail {photo} {copy}[strip] {side}",
}


def made_by(command: str, photo: Path, scratch: Path, random: Random) -> Made:
    ending, size = random.choice(["jpg", "jpg", "webp"]), random.uniform(0.3, 0.9)
    copy, side = scratch / f"copy.{ending}", round(size * max(Image.open(photo).size))
    values = {"size": size, "side": side, "quality": random.randint(70, 92)}
    words = [word.format(photo=photo, copy=copy, **values) for word in command.split()]
    subprocess.run(words, check=True, capture_output=True)
    return copy.read_bytes(), ending


def _spot(image: Image.Image, random: Random, side: int) -> tuple[int, int, int, int]:
    left, top = (round(random.uniform(0.3, 0.7) * (length - side)) for length in image.size)
    return left, top, left + side, top + side


def _pixels(change: Callable[[np.ndarray, Random], np.ndarray]) -> Edit:
    def edit(image: Image.Image, random: Random) -> Image.Image:
        changed = change(np.asarray(image, np.float32), random)
        return Image.fromarray(changed.round().clip(0, 255).astype(np.uint8))

    return edit


def dot(image: Image.Image, random: Random) -> Image.Image:
    image, box = image.copy(), _spot(image, random, 5)
    is_light = image.crop(box).convert("L").resize((1, 1)).getpixel((0, 0)) > 128
    ImageDraw.Draw(image).ellipse(box, "navy" if is_light else "yellow")
    return image


def watermark(image: Image.Image, random: Random) -> Image.Image:
    image, box = image.copy(), _spot(image, random, 60)
    is_light = image.crop(box).convert("L").resize((1, 1)).getpixel((0, 0)) > 128
    ink = (0, 0, 0, 64) if is_light else (255, 255, 255, 64)
    ImageDraw.Draw(image, "RGBA").text(box[:2], "(c) 2021", ink, ImageFont.load_default(16))
    return image


def healed(image: Image.Image, random: Random) -> Image.Image:
    image, (left, top, right, bottom) = image.copy(), _spot(image, random, 14)
    image.paste(image.crop((left + 20, top, right + 20, bottom)), (left, top))
    return image


def face_blurred(image: Image.Image, random: Random) -> Image.Image:
    image, box = image.copy(), _spot(image, random, 40)
    image.paste(image.crop(box).filter(ImageFilter.GaussianBlur(4)), box)
    return image


def _vignette(pixels: np.ndarray, random: Random) -> np.ndarray:
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in pixels.shape[:2]), indexing="ij")
    return pixels * (1 - 0.05 * (x * x + y * y))[..., None]


def _grain(pixels: np.ndarray, random: Random) -> np.ndarray:
    return (
        pixels
        + np.random.default_rng(random.getrandbits(32)).normal(0, 4, pixels.shape[:2])[..., None]
    )


SLIGHT_EDITS: dict[str, Edit] = {
    "2% brighter": _pixels(lambda pixels, _: pixels * 1.02),
    "warmer by 3 levels": _pixels(lambda pixels, _: pixels + np.array([3, 0, -3])),
    "5% more contrast": lambda image, _: ImageEnhance.Contrast(image).enhance(1.05),
    "15% more color": lambda image, _: ImageEnhance.Color(image).enhance(1.15),
    "a faint vignette": _pixels(_vignette),
    "sharpened": lambda image, _: image.filter(ImageFilter.UnsharpMask(2, 80)),
    "denoised": lambda image, _: image.filter(ImageFilter.MedianFilter(3)),
    "grain": _pixels(_grain),
    "moved by a pixel": _pixels(
        lambda pixels, _: ndimage.shift(pixels, (0, 1, 0), order=0, mode="nearest")
    ),
    "cropped by 1%": lambda image, _: image.crop(
        (image.width // 100 + 1, image.height // 100 + 1, *image.size)
    ),
    "a dot of 5 pixels": dot,
    "a faint watermark": watermark,
    "a spot healed": healed,
    "a face blurred": face_blurred,
}


def _enlarged(edit: Edit) -> Edit:
    return lambda image, random: edit(scaled(image, random.choice([1.5, 2]), random), random)


# Edits that pass for more detail, so that the original looks like a copy of them.
ENHANCEMENTS: dict[str, Edit] = {
    "grain": SLIGHT_EDITS["grain"],
    "faint grain": lambda image, random: Image.blend(
        image, SLIGHT_EDITS["grain"](image, random), 0.5
    ),
    "enlarged, with grain": _enlarged(SLIGHT_EDITS["grain"]),
    "enlarged and sharpened": _enlarged(SLIGHT_EDITS["sharpened"]),
}
