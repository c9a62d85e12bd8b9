import io
from random import Random

import imagecodecs
import numpy as np
import pytest
from PIL import Image

from imgsom.errors import PictureError
from imgsom.images.block_means import block_means
from imgsom.images.decode import decode
from imgsom.images.jpeg_header import JpegFile
from tests.images.files import PHOTO, saved

NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (130, 197, 3), np.uint8))


def ours(data):
    return block_means(JpegFile(io.BytesIO(data)), data)


def libjpegs(data):
    image = Image.open(io.BytesIO(data))
    image.draft(None, (1, 1))
    return image


def assert_alike(first, second):
    """Halved colors go through a transform, which libjpeg rounds twice."""
    difference = np.abs(np.asarray(first, int) - np.asarray(second, int))
    assert difference.max() <= 2
    assert difference.mean() < 0.05


@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"quality": 5},
        {"quality": 100},
        {"optimize": True},
        {"restart_marker_blocks": 1},
        {"restart_marker_rows": 1, "quality": 97},
    ],
    ids=str,
)
def test_gives_what_libjpeg_gives_at_an_eighth(subsampling, options):
    for image in (PHOTO, NOISE, PHOTO.resize((281, 105))):
        data = saved(image, "JPEG", subsampling=subsampling, **options)
        assert_alike(ours(data), libjpegs(data))


def test_colors_halved_downward_and_bytes_behind_the_end():
    data = bytes(imagecodecs.jpeg8_encode(np.asarray(NOISE), subsampling="440"))
    assert_alike(ours(data + b"\xff\xd8 a video \0"), libjpegs(data))


@pytest.mark.parametrize(
    "data",
    [
        saved(PHOTO, "JPEG", progressive=True),
        saved(PHOTO, "JPEG", keep_rgb=True),
        saved(PHOTO.convert("L"), "JPEG"),
        saved(PHOTO.convert("CMYK"), "JPEG"),
        saved(PHOTO, "JPEG")[:-900],
        saved(PHOTO, "JPEG")[:-900] + bytes(900),
        saved(PHOTO, "JPEG")[:-900] + b"\xff\xd9",
    ],
    ids=["progressive", "RGB", "gray", "CMYK", "cut", "zeroed", "cut and closed"],
)
def test_leaves_the_unusual_and_the_broken_to_libjpeg(data):
    assert ours(data) is None
    assert decode(data, 8, with_numba=True) == decode(data, 8)


@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}], ids=str)
def test_a_file_with_altered_bytes_fares_as_with_libjpeg(options):
    def outcome(data, **how):
        try:
            picture = decode(data, 8, **how)
        except PictureError as error:
            return error.reason
        return picture.damaged, picture.image.size

    random, sound = Random(0), saved(PHOTO, "JPEG", **options)
    header = sound.index(b"\xff\xda") + 14
    for reach in [header, len(sound)] * 100:
        data = bytearray(sound)
        data[random.randrange(reach)] = random.randrange(256)
        assert outcome(bytes(data), with_numba=True) == outcome(bytes(data))


def test_damage_between_restart_markers_is_left_to_libjpeg_which_finds_its_way_again():
    data = saved(PHOTO, "JPEG", restart_marker_rows=1)
    at = data.index(b"\xff\xd2")
    assert ours(data[: at - 60] + data[at:]) is None
