import errno
import io
import os
import subprocess
import sys

import imagecodecs
import numpy as np
import pillow_heif
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from imgsom.images.decode import decode, thumbnail
from tests.images.files import (
    GRAY,
    PHOTO,
    PHOTO_PATH,
    assert_shows,
    exif_block,
    failure,
    saved,
    tiff,
)

FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "HEIC", "JXL", "TIFF", "GIF", "BMP"]
# How a camera stores a picture that it tags with each orientation.
STORED_AS = {
    1: lambda pixels: pixels,
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels, -1),
}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", ["photo.JPG", "photo.nef"])
def test_content_decides_the_format(format, name, tmp_path):
    (tmp_path / name).write_bytes(saved(PHOTO, format))
    picture = decode(tmp_path / name, 32)
    assert (picture.format, picture.width, picture.height) == (format, 192, 128)
    assert 32 <= picture.image.height <= 96
    assert picture.alpha is None
    assert not picture.damaged
    assert_shows(picture)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "HEIC", "TIFF"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_a_picture_is_turned_upright_exactly_once(format, orientation):
    stored = Image.fromarray(STORED_AS[orientation](np.asarray(PHOTO)))
    picture = decode(saved(stored, format, exif=exif_block(orientation)), 32)
    assert (picture.width, picture.height) == PHOTO.size
    assert_shows(picture)
    assert_shows(decode(picture.image))


def test_xmp_orientation_counts_only_where_exif_has_none():
    xmp = b'<rdf:Description tiff:Orientation="6"/>'
    assert_shows(decode(saved(PHOTO.rotate(90, expand=True), "JPEG", xmp=xmp)))
    assert_shows(decode(saved(PHOTO, "JPEG", xmp=xmp, exif=exif_block(1))))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "HEIC"])
def test_capture_time_keeps_its_fraction(format):
    exif = exif_block(DateTimeOriginal="2021:03:04 05:06:07", SubsecTimeOriginal="042")
    picture = decode(saved(PHOTO, format, exif=exif))
    assert (picture.taken_at, picture.has_metadata) == ("2021-03-04T05:06:07.042", True)


def test_an_unset_clock_or_no_exif_gives_no_time():
    unset = exif_block(DateTimeOriginal="0000:00:00 00:00:00")
    assert decode(saved(PHOTO, "JPEG", exif=unset)).taken_at is None
    bare = decode(saved(PHOTO, "JPEG"))
    assert (bare.taken_at, bare.has_metadata) == (None, False)


@settings(derandomize=True, deadline=None)
@given(st.integers(6, 80), st.binary(max_size=8))
def test_broken_exif_does_not_cost_the_picture(position, junk):
    exif = exif_block(DateTimeOriginal="2021:03:04 05:06:07")
    picture = decode(saved(PHOTO, "JPEG", exif=exif[:position] + junk + exif[position + 4 :]), 16)
    assert picture.width * picture.height == 192 * 128


@pytest.mark.parametrize(
    "data",
    [
        saved(Image.fromarray(GRAY * np.uint16(257)), "PNG"),
        tiff(GRAY * np.uint16(257), byteorder=">"),
        tiff(~(GRAY * np.uint16(257)), photometric="miniswhite"),
        tiff(GRAY / np.float32(255)),
        tiff(np.where(np.indices(GRAY.shape).sum(0), GRAY, np.nan).astype(np.float32)),
        saved(PHOTO.convert("L").convert("1"), "PNG"),
    ],
    ids=["16-bit", "big-endian", "inverted", "float", "float-with-nan", "dithered"],
)
def test_gray_of_any_depth_is_scaled(data):
    assert_shows(decode(data, 32), Image.fromarray(GRAY))


def test_a_deep_gray_heic_is_scaled():
    file = io.BytesIO()
    pillow_heif.from_pillow(Image.fromarray(GRAY * np.uint16(257))).save(file)
    assert_shows(decode(file, 32), Image.fromarray(GRAY))


@pytest.mark.parametrize(("mode", "format"), [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("LAB", "TIFF")])
def test_other_color_models_become_rgb(mode, format):
    assert_shows(decode(saved(PHOTO.convert(mode), format), 32))


def test_a_profile_is_applied_whatever_it_calls_itself():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"tXYZ").replace(b"bXYZ", b"rXYZ").replace(b"tXYZ", b"bXYZ")
    stored = Image.merge("RGB", PHOTO.split()[::-1])
    for format in ("JPEG", "PNG"):
        assert_shows(decode(saved(stored, format, icc_profile=swapped), 32))
    for harmless in (srgb, b"not a profile"):
        assert decode(saved(PHOTO, "PNG", icc_profile=harmless)).image.tobytes() == PHOTO.tobytes()


@pytest.mark.parametrize(("mode", "format"), [("RGBA", "PNG"), ("LA", "PNG"), ("RGBA", "GIF")])
def test_hidden_colors_give_way_to_white(mode, format):
    image = PHOTO.convert(mode)
    image.paste(Image.new("RGBA", (96, 128), (0, 255, 0, 0)).convert(mode))
    expected = image.convert("RGB")
    expected.paste("white", (0, 0, 96, 128))
    picture = decode(saved(image, format), 32)
    assert_shows(picture, expected)
    assert picture.alpha.size == picture.image.size
    assert np.mean(picture.alpha) == pytest.approx(255 / 2)


def test_white_art_on_transparency_stays_visible():
    logo = Image.new("RGBA", (64, 64), (255, 255, 255, 0))
    logo.paste("white", (20, 20, 40, 40))
    pixels = decode(saved(logo, "PNG")).square(64)
    assert pixels[30, 30].min() - pixels[0, 0].max() > 128


@pytest.mark.parametrize("format", ["GIF", "WEBP", "PNG", "MPO", "TIFF"])
def test_the_first_frame_stands_for_all(format):
    data = saved(PHOTO, format, save_all=True, append_images=[ImageOps.invert(PHOTO)])
    picture = decode(data, 32)
    assert_shows(picture)
    assert picture.has_frames == (format != "MPO")  # whose second picture is of no stated kind
    assert not decode(saved(PHOTO, format), 32).has_frames


def test_a_gif_cut_anywhere_behind_its_first_frame_still_shows_that():
    options = {"save_all": True, "append_images": [ImageOps.invert(PHOTO)], "duration": 50}
    data = saved(PHOTO, "GIF", **options)
    second = data.rindex(b"\0!\xf9\4") + 1
    for end in [*range(second, second + 24), second + 400]:
        assert_shows(decode(data[:end], 32))


def test_a_stereo_pair_and_a_heic_of_several_pictures_have_frames():
    options = {"save_all": True, "append_images": [PHOTO]}
    assert decode(saved(PHOTO, "HEIC", **options), 32).has_frames
    mpo = bytearray(saved(PHOTO, "MPO", **options))
    entries = mpo.index(b"\0\0\3\0", mpo.index(b"MPF\0") + 50)
    mpo[entries : entries + 4] = mpo[entries + 16 : entries + 20] = b"\2\0\2\0"
    assert decode(bytes(mpo), 32).has_frames


def test_a_png_may_hold_megabytes_of_text():
    text = PngImagePlugin.PngInfo()
    text.add_text("history", "x" * 3_000_000, zip=True)
    assert_shows(decode(saved(PHOTO, "PNG", pnginfo=text)))


def test_a_heic_preview_is_used_only_when_large_enough():
    data = saved(PHOTO.resize((768, 512)), "HEIC", thumbnails=[150])
    small, large = decode(data, 96), decode(data, 128)
    assert small.image.size == (150, 100)
    assert large.image.height >= 128
    assert (small.width, small.height) == (768, 512)
    assert_shows(small)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("side", [None, 16])
def test_a_jpeg_is_damaged_only_when_pixels_are_missing(progressive, side):
    data = saved(PHOTO, "JPEG", progressive=progressive)
    half = data[: len(data) // 2]
    assert decode(half, side).damaged
    assert decode(half + bytes(len(data)), side).damaged
    for whole in (data[:-2], data + b"a video"):
        assert not decode(whole, side).damaged
        assert_shows(decode(whole, side))


def test_the_jpeg_path_gives_the_pixels_that_pillow_does():
    with Image.open(PHOTO_PATH) as image:
        assert decode(PHOTO_PATH).image.tobytes() == image.tobytes()
    data = saved(PHOTO, "JPEG")
    assert_shows(decode(data.replace(b"\xff\xc0", b"stray\xff\xff\xc0", 1)))


@pytest.mark.parametrize("format", FORMATS[1:])
def test_half_a_file_is_refused_for_good(format):
    data = saved(PHOTO, format)
    error = failure(data[: len(data) // 2], name="half")
    assert str(error).startswith("Cannot read half: damaged")
    assert not error.transient


def test_what_is_no_picture_is_refused_for_good(tmp_path):
    assert failure(b"").reason == "the file is empty"
    assert failure(b"%!PS-Adobe-3.0", name="a.jpg").reason == "not a picture in a known format"
    assert failure(tmp_path).reason == "not a regular file"
    assert "shape (2, 2, 7)" in failure(np.zeros((2, 2, 7))).reason


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe_does_not_hang(tmp_path):
    os.mkfifo(tmp_path / "x.jpg")
    assert failure(tmp_path / "x.jpg").reason == "not a regular file"


def test_a_failure_outside_the_file_is_transient(tmp_path):
    class FailingDisk(io.BytesIO):
        def read(self, size=-1):
            raise OSError(errno.EIO, "")

    assert failure(tmp_path / "gone.jpg").transient
    assert failure(FailingDisk(b"bytes")).transient


@pytest.mark.parametrize(
    ("format", "module"),
    [
        ("HEIC", "_pillow_heif"),
        ("WEBP", "PIL._webp"),
        ("AVIF", "PIL._avif"),
        ("TIFF", "tifffile"),
        ("JXL", "imagecodecs._jpegxl"),
        ("TIFF", "imagecodecs._imcd"),
    ],
)
def test_a_broken_install_is_not_held_against_a_file(format, module):
    script = f"""if True:
        import sys
        sys.modules["{module}"] = None
        from imgsom.images.decode import PictureError, decode
        try:
            decode(sys.stdin.buffer.read())
        except PictureError as error:
            print(error.transient, error.reason)
    """
    data = saved(PHOTO, format, **({"compression": "tiff_lzw"} if format == "TIFF" else {}))
    result = subprocess.run([sys.executable, "-c", script], input=data, capture_output=True)
    assert result.stdout.startswith(b"True its decoder cannot be loaded")


def test_an_error_that_the_caller_is_handling_does_not_excuse_a_file():
    try:
        raise MemoryError
    except MemoryError:
        assert not failure(saved(PHOTO, "PNG")[:500]).transient


def test_a_lossless_jpeg_is_read_whole():
    data = imagecodecs.jpeg8_encode(np.asarray(PHOTO), lossless=True, bitspersample=8)
    assert_shows(decode(data, 32))


@pytest.mark.parametrize("size", [(1, 1), (20000, 300), (3, 5000)])
@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_any_shape_makes_a_square(size, format):
    picture = decode(saved(Image.new("RGB", size, (200, 30, 90)), format), 128)
    pixels = picture.square(128)
    assert (picture.width, picture.height) == size
    assert (pixels.shape, pixels.dtype) == ((128, 128, 3), np.uint8)
    assert pixels.flags.c_contiguous
    assert pixels.flags.writeable
    assert np.abs(pixels - np.array([200, 30, 90])).max() <= 2


def test_fine_stripes_do_not_alias():
    stripes = np.indices((190, 190))[1] % 2 * np.uint8(255)
    assert decode(stripes, 128).square(128).std() < 20


def test_shrinking_in_bands_leaves_no_seams():
    large = PHOTO.resize((2101, 1403)).convert("P")
    assert decode(large, 128).image.tobytes() == large.convert("RGB").reduce(7).tobytes()


@pytest.mark.parametrize(
    "source",
    [
        PHOTO,
        np.asarray(PHOTO),
        np.asarray(PHOTO.convert("RGBA")),
        np.asarray(PHOTO) / 255,
        np.asarray(PHOTO, int),
        np.asarray(PHOTO) * np.uint16(257),
        io.BytesIO(saved(PHOTO, "PNG")),
    ],
    ids=["image", "uint8", "rgba", "float", "int", "uint16", "file"],
)
def test_images_arrays_and_open_files_are_sources_too(source):
    assert decode(source).image.tobytes() == PHOTO.tobytes()


def test_the_callers_image_and_file_are_left_alone():
    file = io.BytesIO(saved(PHOTO.rotate(90, expand=True), "TIFF", exif=exif_block(6)))
    assert_shows(decode(file))
    assert_shows(decode(Image.open(file)))
    image = PHOTO.copy()
    assert thumbnail(image, 96).size == (96, 64)
    assert image == PHOTO


def test_a_jpeg_loads_no_other_decoder_and_broken_files_print_nothing(tmp_path):
    broken = bytearray(saved(PHOTO, "TIFF", compression="tiff_adobe_deflate"))
    broken[100:400] = bytes(300)
    (tmp_path / "strip").write_bytes(broken)
    (tmp_path / "tags").write_bytes(saved(PHOTO, "TIFF")[:60])
    (tmp_path / "exif").write_bytes(saved(PHOTO, "JPEG", exif=exif_block()[:20]))
    script = """if True:
        import contextlib, sys
        from imgsom.images.limits import tune_decoders
        tune_decoders()
        assert "PIL" not in sys.modules
        from imgsom.images.decode import PictureError, decode
        decode(sys.argv[1], 128)
        print(*{"rawpy", "pillow_heif", "PIL.ImageCms", "PIL.TiffImagePlugin"} & set(sys.modules))
        for path in sys.argv[2:]:
            with contextlib.suppress(PictureError):
                decode(path)
    """
    command = [sys.executable, "-c", script, PHOTO_PATH, *tmp_path.iterdir()]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (result.stdout.strip(), result.stderr) == ("", "")
