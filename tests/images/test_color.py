import struct

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin
from PIL.ExifTags import IFD, Base

from imgsom.images.decode import decode, was_misread
from tests.images.files import PHOTO, assert_shows, saved

# From linear sRGB, as ITU-R BT.2087, SMPTE EG 432-1 and Adobe publish them.
TO_BT2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
TO_P3 = [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]]
TO_ADOBE_RGB = [[0.7152, 0.2848, 0], [0, 1, 0], [0, 0.0412, 0.9588]]
SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
LEVELS = np.asarray(PHOTO) / 255
LIGHT = np.where(LEVELS <= 0.04045, LEVELS / 12.92, ((LEVELS + 0.055) / 1.055) ** 2.4)


def srgb(light):
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def pq(light):
    power = (light * 203 / 10_000) ** (2610 / 16384)
    return ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)


def hlg(light):
    shown = np.maximum(light * 203 / 1000, 1e-9)
    scene = shown * (shown @ [0.2627, 0.678, 0.0593])[..., None] ** (1 / 1.2 - 1)
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


def stored(matrix, curve, light=LIGHT):
    return Image.fromarray(np.rint(255 * curve(light @ np.transpose(matrix))).astype(np.uint8))


def with_code_points(image, format, primaries, transfer):
    if format == "AVIF":
        options = {"primaries": primaries, "transfer": transfer, "speed": 10, "level": 90}
        return bytes(imagecodecs.avif_encode(np.asarray(image), **options))
    if format == "HEIC":
        options = {"color_primaries": primaries, "transfer_characteristics": transfer}
        return saved(image, format, quality=90, chroma=444, **options)
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"cICP", bytes([primaries, transfer, 0, 1]))
    return saved(image, format, pnginfo=chunks)


@pytest.mark.parametrize("format", ["HEIC", "AVIF", "PNG"])
@pytest.mark.parametrize(
    ("matrix", "curve", "code_points"),
    [
        (TO_BT2020, pq, (9, 16)),
        (TO_BT2020, hlg, (9, 18)),
        (TO_P3, srgb, (12, 13)),
        (np.eye(3), srgb, (2, 2)),
    ],
    ids=["PQ", "HLG", "P3", "unspecified"],
)
def test_code_points_state_the_colors(format, matrix, curve, code_points):
    data = with_code_points(stored(matrix, curve), format, *code_points)
    assert_shows(decode(data, 32))
    assert was_misread(data) == (code_points != (2, 2))


def png_stating(image, **chunks):
    info = PngImagePlugin.PngInfo()
    for kind, numbers in chunks.items():
        info.add(kind.encode(), np.rint(np.array(numbers) * 100_000).astype(">u4").tobytes())
    return saved(image, "PNG", pnginfo=info)


def test_a_pngs_gamma_and_primaries_state_the_colors():
    p3 = [0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06]
    assert_shows(decode(png_stating(stored(np.eye(3), lambda light: light), gAMA=[1]), 32))
    assert_shows(decode(png_stating(stored(TO_P3, srgb), gAMA=[1 / 2.2], cHRM=p3), 32), tolerance=2)


@pytest.mark.parametrize(
    "chunks",
    [
        {"gAMA": [1 / 2.2], "cHRM": [0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06]},
        {"gAMA": [0], "cHRM": [0] * 8},
        {"gAMA": [400], "cHRM": [0.3] * 8},
    ],
)
def test_a_png_that_states_srgb_or_nonsense_is_left_as_it_is(chunks):
    assert decode(png_stating(PHOTO, **chunks)).image.tobytes() == PHOTO.tobytes()


def test_highlights_keep_their_order_and_hue_and_the_rest_its_level():
    light = np.array([[0.05, 0.2, 0.5, 1, 2, 4, 10]])[..., None] * [1, 0.5, 0.25]
    data = with_code_points(stored(TO_BT2020, pq, light), "PNG", 9, 16)
    red, green, blue = np.asarray(decode(data).image, int)[0].T
    assert np.abs(red[:3] - 255 * srgb(light[0, :3, 0])).max() <= 3
    assert (np.diff(red) > 0).all()
    assert np.abs(np.array([red[-1], green[-1], blue[-1]]) - [255, 188, 137]).max() <= 4


def test_an_hdr_profile_is_read_by_its_code_points():
    tag = b"cicp\0\0\0\0" + bytes([9, 16, 0, 1])
    profile = SRGB_PROFILE[:128] + struct.pack(">I4sII", 1, b"cicp", 144, len(tag)) + tag
    assert_shows(decode(saved(stored(TO_BT2020, pq), "PNG", icc_profile=profile), 32))


def camera_exif(color_space, interoperability):
    exif = Image.Exif()
    exif[IFD.Exif] = {Base.ColorSpace: color_space, IFD.Interop: {1: interoperability}}
    return exif.tobytes()


def test_exif_states_adobe_rgb_where_no_profile_says_otherwise():
    adobe = stored(TO_ADOBE_RGB, lambda light: light ** (256 / 563))
    assert_shows(decode(saved(adobe, "JPEG", exif=camera_exif(65535, "R03")), 32))
    assert_shows(decode(saved(adobe, "JPEG", exif=camera_exif(2, "R98")), 32))
    assert_shows(decode(saved(PHOTO, "JPEG", exif=camera_exif(65535, "R98")), 32))
    converted = saved(PHOTO, "JPEG", exif=camera_exif(65535, "R03"), icc_profile=SRGB_PROFILE)
    assert_shows(decode(converted, 32))
    assert was_misread(saved(adobe, "JPEG", exif=camera_exif(65535, "R03")))
    assert not was_misread(converted)
