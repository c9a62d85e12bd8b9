import io
import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image
from PIL.ExifTags import Base
from skimage.color import rgb2lab

from imgsom.images.decode import decode, read_metadata
from tests.images.files import GRAY, PHOTO, assert_shows, failure, saved, tiff

RGB = np.asarray(PHOTO)
DEEP = RGB * np.uint16(257)
ALPHA = np.broadcast_to(np.linspace(0, 255, 192).astype(np.uint8), GRAY.shape)
ON_WHITE = Image.composite(PHOTO, Image.new("RGB", PHOTO.size, "white"), Image.fromarray(ALPHA))
LAB = rgb2lab(RGB)
DEEP_LAB = (LAB * (655.35, 256, 256)).astype(np.int32)
PLANAR = {"photometric": "rgb", "planarconfig": "separate"}


def with_glints(pixels):
    pixels[::40, ::40] = 900
    return pixels


def twelve_bit(pixels):
    """Two samples in three bytes. The header is written for as many bytes, and then put right."""
    first, second = (pixels.reshape(len(pixels), -1, 2).astype(np.uint32) * 4095 // 255).T
    packed = (first << 12 | second).T.astype(">u4", order="C")[..., None].view(np.uint8)[..., 1:]
    file = io.BytesIO(tiff(packed.reshape(len(pixels), -1, 3), photometric="rgb"))
    with tifffile.TiffFile(file) as written:
        written.pages.first.tags["BitsPerSample"].overwrite((12, 12, 12))
        written.pages.first.tags["ImageWidth"].overwrite(pixels.shape[1])
    return file.getvalue()


TIFFS = {
    "planar": lambda: tiff(DEEP.transpose(2, 0, 1), **PLANAR),
    "planar strips": lambda: tiff(
        DEEP.transpose(2, 0, 1), **PLANAR, compression="lzw", predictor=True, rowsperstrip=7
    ),
    "tiles": lambda: tiff(RGB, tile=(48, 80), compression="zstd"),
    "big-endian BigTIFF": lambda: tiff(DEEP, bigtiff=True, byteorder=">"),
    "12-bit": lambda: twelve_bit(RGB),
    "half float": lambda: tiff((RGB / 255).astype(np.float16), photometric="rgb"),
    "float HDR": lambda: tiff(with_glints(RGB / np.float32(255)), photometric="rgb"),
    "float to 255": lambda: tiff(RGB.astype(np.float64), photometric="rgb"),
    "spare channel": lambda: tiff(np.dstack([RGB, ALPHA]), extrasamples=["unspecified"]),
    "JPEG": lambda: tiff(RGB, compression="jpeg"),
    "JPEG with shared tables": lambda: saved(PHOTO, "TIFF", compression="jpeg"),
    "YCbCr": lambda: saved(PHOTO.convert("YCbCr"), "TIFF", compression="tiff_lzw"),
    "palette": lambda: saved(PHOTO.quantize(), "TIFF"),
    "float Lab": lambda: tiff(LAB.astype(np.float32), photometric="cielab"),
    "Lab called signed": lambda: tiff(DEEP_LAB.astype(np.int16), photometric="cielab"),
    "ICC Lab": lambda: tiff(
        np.add(DEEP_LAB, (0, 2**15, 2**15)).astype(np.uint16), photometric="icclab"
    ),
}


@pytest.mark.parametrize("kind", TIFFS)
def test_a_tiff_of_any_kind_shows_its_picture(kind):
    picture = decode(TIFFS[kind](), 32)
    assert (picture.format, picture.width, picture.height) == ("TIFF", *PHOTO.size)
    assert_shows(picture)


@pytest.mark.parametrize("layout", [{}, {"tile": (400, 256)}, {"rowsperstrip": 333}])
def test_bands_of_a_large_tiff_join_without_seams(layout):
    large = np.asarray(PHOTO.resize((2101, 1403), Image.Resampling.NEAREST))
    compression = "packbits" if layout else None
    data = tiff(large.transpose(2, 0, 1), **PLANAR, compression=compression, **layout)
    assert decode(data).image.tobytes() == large.tobytes()


def test_a_tiff_may_have_alpha_beside_any_channels():
    def shown(colors, photometric, kind="unassalpha"):
        return decode(
            tiff(
                np.dstack([colors, ALPHA]) * np.uint16(257),
                photometric=photometric,
                extrasamples=[kind],
            )
        )

    assert_shows(shown(GRAY, "minisblack"), ON_WHITE.convert("L"))
    assert_shows(shown(np.asarray(PHOTO.convert("CMYK")), "separated"), ON_WHITE)
    multiplied = (RGB * (ALPHA[..., None] / 255)).astype(np.uint8)
    assert_shows(shown(multiplied, "rgb", "assocalpha"), ON_WHITE)


@pytest.mark.parametrize("place", ["before", "after", "above"])
def test_a_thumbnail_is_neither_the_picture_nor_a_second_page(place):
    file = io.BytesIO()
    small = {
        "data": RGB[::8, ::8] // 2,
        "subfiletype": 1,
        "extratags": [(Base.Make, "s", 0, "Acme")],
    }
    small["subifds"] = 1 if place == "above" else None
    with tifffile.TiffWriter(file) as writer:
        for page in [{"data": RGB}, small] if place == "after" else [small, {"data": RGB}]:
            writer.write(**page)
    picture = decode(file, 32)
    assert (picture.format, picture.width, picture.has_frames) == ("TIFF", 192, False)
    assert_shows(picture)


def psd(pixels, model=3, *, version=1, packed=False, layers=0, resources=None, palette=b""):
    """Photoshop's format, with a count of layers in place of the layers."""
    planes = np.atleast_3d(pixels).transpose(2, 0, 1).astype(pixels.dtype.newbyteorder(">"))
    rows = [row.tobytes() for plane in planes for row in plane]
    if packed:
        rows = [imagecodecs.packbits_encode(row) for row in rows]
        rows = [len(row).to_bytes(2 * version) for row in rows] + rows

    def sized(block, length=4):
        return len(block).to_bytes(length) + block

    blocks = b"".join(
        struct.pack(">4sH4s", b"8BIM", number, b"\2ab\0") + sized(block) + bytes(len(block) % 2)
        for number, block in (resources or {}).items()
    )
    head = struct.pack(">4sH6xHIIHH", b"8BPS", version, *planes.shape, 8 * planes.itemsize, model)
    layer_section = sized(sized(layers.to_bytes(2, signed=True), 4 * version), 4 * version)
    return (
        head + sized(palette) + sized(blocks) + layer_section + packed.to_bytes(2) + b"".join(rows)
    )


INDEXED = PHOTO.quantize()
PSDS = {
    "8-bit": lambda: psd(RGB),
    "packed": lambda: psd(RGB, packed=True),
    "16-bit PSB": lambda: psd(DEEP, version=2, packed=True),
    "32-bit": lambda: psd((RGB / np.float32(255)) ** 2.2),
    "CMYK": lambda: psd(~np.asarray(PHOTO.convert("CMYK")), 4),
    "Lab": lambda: psd(np.dstack(PHOTO.convert("LAB").split()), 9),
    "indexed": lambda: psd(
        np.asarray(INDEXED), 2, palette=np.uint8(INDEXED.getpalette()).reshape(-1, 3).T.tobytes()
    ),
    "saved selection": lambda: psd(np.dstack([RGB, ALPHA]), layers=2, packed=True),
}


@pytest.mark.parametrize("kind", PSDS)
def test_a_psd_of_any_kind_shows_its_flattened_picture(kind):
    picture = decode(PSDS[kind](), 32)
    assert (picture.format, picture.width, picture.alpha) == ("PSD", 192, None)
    assert_shows(picture, tolerance=8 if kind == "32-bit" else 5)


def test_a_psd_is_read_as_pillow_reads_it():
    data = psd(RGB, packed=True, resources={1000: b"odd"})
    assert decode(data).image.tobytes() == Image.open(io.BytesIO(data)).tobytes()


def test_a_transparent_psd_is_not_blended_with_white_twice():
    picture = decode(psd(np.dstack([ON_WHITE, ALPHA]), layers=-1))
    assert_shows(picture, ON_WHITE)
    assert picture.alpha.tobytes() == ALPHA.tobytes()


def test_a_psd_has_facts_and_may_lack_its_picture():
    exif = Image.Exif()
    exif[Base.Model] = "X100"
    resources = {1028: b"\x1c\2\x19\0\3dog", 1058: exif.tobytes()[6:]}
    facts = read_metadata(psd(RGB, resources=resources))
    assert (facts.camera, facts.keywords) == ("X100", ("dog",))
    assert "Maximize Compatibility" in failure(psd(RGB, resources={1057: b"\0\0\0\1\0"})).reason
    assert failure(psd(RGB)[:-10]).reason.startswith("damaged")
