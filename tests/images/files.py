"""One photo, and ways to save it and to check what comes back."""

import io
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image
from PIL.ExifTags import IFD, Base

from imgsom.errors import PictureError
from imgsom.images.decode import decode

PHOTO_PATH = Path(__file__).parents[2] / "fixtures" / "coffee-1.jpg"
PHOTO = Image.open(PHOTO_PATH).resize((192, 128))
GRAY = np.asarray(PHOTO.convert("L"))


def saved(image, format, **options):
    file = io.BytesIO()
    if format == "JXL":
        return bytes(imagecodecs.jpegxl_encode(np.asarray(image), effort=1, **options))
    if format == "HEIC":
        pillow_heif.register_heif_opener()
        format, options = "HEIF", {"enc_params": {"preset": "ultrafast"}, **options}
    image.save(file, format, **({"speed": 10} if format == "AVIF" else {}), **options)
    return file.getvalue()


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def exif_block(orientation=1, **capture):
    exif = Image.Exif()
    exif[Base.Orientation] = orientation
    if capture:
        exif[IFD.Exif] = {Base[name]: value for name, value in capture.items()}
    return exif.tobytes()


def assert_shows(picture, expected=PHOTO, tolerance=5):
    seen, wanted = (
        np.asarray(image.convert("RGB").resize((6, 6), Image.Resampling.BILINEAR), int)
        for image in (picture.image, expected)
    )
    assert picture.image.mode == "RGB"
    assert np.abs(seen - wanted).max() <= tolerance


def failure(source, **options):
    with pytest.raises(PictureError) as caught:
        decode(source, 32, **options)
    return caught.value
