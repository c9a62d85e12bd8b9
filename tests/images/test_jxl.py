import struct

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageCms

from imgsom.images.decode import decode, read_metadata
from tests.images.files import PHOTO, assert_shows, exif_block, failure, saved

# Plain pictures of 12 × 7 pixels from cjxl, with the color that LittleCMS makes of each.
PIXELS = "0802010068004b188b15c2490361be40040067d9220300000000000000000000"
PLAIN_COLORS = {
    "linear": ("ff0a30501050b408" + PIXELS, (202, 152, 133)),
    "cinema P3": ("ff0a305010609afc08" + PIXELS, (145, 57, 35)),
    "D50 white": ("ff0a3050102084cca890e1153702" + PIXELS, (155, 81, 62)),
    "gray gamma": (
        "ff0a30501054a025a6080802010050004b188b15c241014e240000000000000000000000",
        (109, 109, 109),
    ),
    # Here the color is that from which the stored values were computed.
    "PQ": (
        "ff0a30500104e4d1230e07000000800802010068004b188b15c241c31cbe400400f76f6b" + "00" * 11,
        (220, 30, 30),
    ),
}


def box(kind, content):
    return struct.pack(">I4s", len(content) + 8, kind) + content


@pytest.mark.parametrize("space", PLAIN_COLORS)
def test_the_header_states_the_colors(space):
    data, color = PLAIN_COLORS[space]
    picture = decode(bytes.fromhex(data))
    assert (picture.width, picture.height) == (12, 7)
    assert np.abs(np.asarray(picture.image, int) - color).max() <= 2


@pytest.mark.parametrize("size", [(8, 8), (256, 144), (40, 30), (9000, 3), (33, 700)])
@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
def test_the_size_is_known_from_the_header(size, mode):
    image = Image.new(mode, size, "gray")
    picture = decode(saved(image, "JXL", lossless=True))
    assert (picture.width, picture.height) == size
    assert picture.image.tobytes() == image.convert("RGB").tobytes()


@pytest.mark.parametrize(("dtype", "bits"), [("u2", 16), ("u2", 10), ("f4", None)])
def test_deep_samples_are_scaled(dtype, bits):
    light = np.full((8, 8, 3), 0.216 * (2**bits - 1 if bits else 1), dtype)  # stated as linear
    data = imagecodecs.jpegxl_encode(light, lossless=True, bitspersample=bits)
    assert np.abs(np.asarray(decode(bytes(data)).image, int) - 128).max() <= 1


def test_the_first_frame_stands_for_an_animation():
    picture = decode(saved(np.stack([PHOTO, ~np.asarray(PHOTO)]), "JXL"))
    assert picture.has_frames
    assert_shows(picture)


def test_a_repacked_jpeg_keeps_its_profile_orientation_and_facts():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"tXYZ").replace(b"bXYZ", b"rXYZ").replace(b"tXYZ", b"bXYZ")
    stored = Image.merge("RGB", PHOTO.split()[::-1]).rotate(90, expand=True)
    exif = exif_block(6, DateTimeOriginal="2021:03:04 05:06:07")
    jpeg = saved(stored, "JPEG", icc_profile=swapped, exif=exif)
    picture = decode(bytes(imagecodecs.jpegxl_encode_jpeg(jpeg)), 32)
    assert (picture.format, picture.width, picture.taken_at) == ("JXL", 192, "2021-03-04T05:06:07")
    assert_shows(picture)


def test_metadata_may_be_compressed():
    exif = bytes(4) + exif_block(DateTimeOriginal="2021:03:04 05:06:07")[6:]
    packed = box(b"brob", b"Exif" + imagecodecs.brotli_encode(exif))
    data = saved(PHOTO, "JXL", usecontainer=True) + packed
    assert read_metadata(data).taken_at == "2021-03-04T05:06:07"


def test_a_huge_picture_is_refused_from_its_header():
    square = (59_999 << 3 | 0b100) | 1 << 21 | 1 << 24  # an 18-bit height, ratio 1:1, all default
    assert "60000×60000" in failure(b"\xff\x0a" + square.to_bytes(4, "little")).reason
