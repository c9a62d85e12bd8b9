"""The single decoder: a file, bytes or an array in, an upright sRGB picture out."""

import io
import os
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps

from imgsom.errors import PictureError

Source = str | os.PathLike[str] | bytes | BinaryIO | Image.Image | np.ndarray


@dataclass(frozen=True)
class Picture:
    image: Image.Image
    alpha: Image.Image | None
    width: int
    height: int
    format: str
    damaged: bool = False
    taken_at: str | None = None
    has_metadata: bool = False

    def square(self, side: int) -> np.ndarray:
        return np.array(self.image.resize((side, side), Image.Resampling.BILINEAR))


def decode(source: Source, side: int | None = None, *, name: str = "") -> Picture:
    try:
        if isinstance(source, np.ndarray):
            image = Image.fromarray(source)
        elif isinstance(source, Image.Image):
            image = source
        else:
            image = Image.open(io.BytesIO(source) if isinstance(source, bytes) else source)
        (width, height), kind, exif = image.size, image.format or "", image.getexif()
        if exif.get(274, 1) > 4:
            width, height = height, width
        if side and image is not source:
            image.draft("RGB", (side, side))
        image = ImageOps.exif_transpose(image)
        alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
        image = image.convert("RGB")
        if alpha:
            image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    except (OSError, ValueError, SyntaxError) as error:
        raise PictureError(name or "the picture", "not a readable picture") from error
    return Picture(image, alpha, width, height, kind, has_metadata=bool(exif))


def thumbnail(source: Source, side: int) -> Image.Image:
    image = decode(source, side).image
    image.thumbnail((side, side))
    return image
