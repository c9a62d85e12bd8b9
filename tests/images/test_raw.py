import io

import numpy as np
import pytest
import tifffile
from PIL import Image
from PIL.ExifTags import Base

from imgsom.errors import PictureError
from imgsom.images.decode import decode

XYZ_TO_SRGB = [32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570]
RED, GREEN, BLUE = range(3)


def dng(preview_shape=(64, 96), orientation=1, jpeg_bytes=0):
    """The sensor saw a red top left corner on gray. The preview has a blue one."""
    scene = np.full((256, 384, 3), 20000, np.uint16)
    scene[:128, :192, 1:] = 1000
    rows, columns = np.indices(scene.shape[:2])
    mosaic = scene[rows, columns, rows % 2 + columns % 2]
    preview = np.full((*preview_shape, 3), 128, np.uint8)
    preview[: preview_shape[0] // 2, : preview_shape[1] // 2] = (0, 0, 255)
    camera = [
        (Base.Make, "s", 0, "Test"),
        (Base.Model, "s", 0, "Camera"),
        (Base.Orientation, "H", 1, orientation),
        (Base.DateTimeOriginal, "s", 0, "2020:01:02 03:04:05"),
        (Base.DNGVersion, "B", 4, (1, 4, 0, 0)),
        (Base.ColorMatrix1, "2i", 9, [part for value in XYZ_TO_SRGB for part in (value, 10000)]),
        (Base.AsShotNeutral, "2I", 3, [1] * 6),
    ]
    sensor = [(Base.CFARepeatPatternDim, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(preview, photometric="rgb", subfiletype=1, subifds=1, extratags=camera)
        writer.write(mosaic, photometric="cfa", extratags=sensor)
    if jpeg_bytes:
        compress_preview(file, preview, jpeg_bytes)
    return file.getvalue()


def compress_preview(file, preview, most_bytes):
    """Put a JPEG in place of the first picture, as most cameras have it."""
    jpeg = io.BytesIO()
    Image.fromarray(preview).save(jpeg, "JPEG")
    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        page.tags["Compression"].overwrite(7)
        page.tags["StripByteCounts"].overwrite(min(jpeg.tell(), most_bytes))
        file.seek(page.dataoffsets[0])
        file.write(jpeg.getvalue())


def marked_corner(picture):
    """The row and column of the corner that has a color, and that color."""
    corners = picture.square(4)[::3, ::3].astype(int)
    row, column = np.unravel_index(np.ptp(corners, axis=2).argmax(), (2, 2))
    return row, column, corners[row, column].argmax()


@pytest.mark.parametrize(("side", "color"), [(64, BLUE), (128, RED), (None, RED)])
@pytest.mark.parametrize(
    ("orientation", "corner", "size"),
    [
        (1, (0, 0), (384, 256)),
        (3, (1, 1), (384, 256)),
        (6, (0, 1), (256, 384)),
        (8, (1, 0), (256, 384)),
    ],
)
def test_the_preview_serves_when_large_enough_and_both_come_upright(
    side, color, orientation, corner, size
):
    picture = decode(dng(orientation=orientation), side, name="misnamed.jpg")
    assert (picture.format, picture.width, picture.height) == ("RAW", *size)
    assert picture.taken_at == "2020-01-02T03:04:05"
    assert marked_corner(picture) == (*corner, color)


def test_a_jpeg_preview_is_turned_upright_and_a_broken_one_is_passed_over():
    assert marked_corner(decode(dng(orientation=6, jpeg_bytes=10_000), 64)) == (0, 1, BLUE)
    assert marked_corner(decode(dng(orientation=6, jpeg_bytes=700), 64)) == (0, 1, RED)


def test_a_preview_that_is_upright_already_is_not_turned_again():
    picture = decode(dng(preview_shape=(96, 64), orientation=6), 64)
    assert (picture.width, picture.height) == (256, 384)
    assert marked_corner(picture) == (0, 0, BLUE)


def test_a_small_preview_of_another_shape_is_passed_over():
    assert marked_corner(decode(dng(preview_shape=(120, 160)), 64)) == (0, 0, RED)


def test_half_a_raw_file_is_refused():
    data = dng()
    with pytest.raises(PictureError, match="damaged"):
        decode(data[: len(data) // 2], 128)
