"""What a copy holds, and so whether it is spare."""

import io
import os
import shutil
import sqlite3
import struct
from contextlib import closing
from pathlib import Path
from random import Random

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, ImageDraw, ImageEnhance, ImageFilter
from PIL.PngImagePlugin import PngInfo
from scipy.fft import dctn
from skimage.transform import rescale

from benchmarks.keepers_copies import ENHANCEMENTS, REDUNDANT, SLIGHT_EDITS, saved
from imgsom import Library
from imgsom.duplicates.deciding import comparison
from imgsom.duplicates.deciding.coefficients import coefficients
from imgsom.duplicates.deciding.comparison import compare_files
from imgsom.duplicates.deciding.versions import Version
from tests.support import FIXTURES

ORIGINAL = (FIXTURES / "astronaut-1.jpg").read_bytes()
PHOTO = Image.open(io.BytesIO(ORIGINAL)).convert("RGB")
XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF '
    b'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description rdf:about="" '
    b'xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:new="urn:new:" %s</rdf:RDF></x:xmpmeta>'
)
RATED = XMP % b'xmp:Rating="5"/>'


def with_segment(marker, body):
    return ORIGINAL[:2] + struct.pack(">BBH", 255, marker, len(body) + 2) + body + ORIGINAL[2:]


def with_xmp(packet):
    return with_segment(0xE1, b"http://ns.adobe.com/xap/1.0/\0" + packet)


def exif(directory, tags):
    block = Image.Exif()
    (block.get_ifd(directory) if directory else block).update(tags)
    return block.tobytes()


def png(kind, body):
    info = PngInfo()
    info.add(kind, body)
    return saved(PHOTO, "png", pnginfo=info, compress_level=1)[0]


def tiff(pixels, **options):
    tifffile.imwrite(buffer := io.BytesIO(), pixels, photometric="rgb", **options)
    return buffer.getvalue()


def two_pictures_in_a_heic():
    heif = pillow_heif.from_pillow(PHOTO)
    heif.add_from_pillow(PHOTO.reduce(4))
    heif.save(buffer := io.BytesIO(), enc_params={"preset": "ultrafast"})
    return buffer.getvalue()


def animation(ending):
    frames = {"save_all": True, "append_images": [PHOTO.rotate(180)]}
    return saved(PHOTO, ending, **frames)[0]


def cut_out():
    image = PHOTO.convert("RGBA")
    image.putpixel((0, 0), (0, 0, 0, 0))
    return saved(image, "png", compress_level=1)[0]


GPS = exif(0x8825, {1: "N", 2: (10.0, 30.0, 0.0)})
IPTC = b"Photoshop 3.0\08BIM\4\4\0\0\0\0\0\x0a\x1c\2\x19\0\5beach"
PIXELS = np.asarray(PHOTO)
HOLDING = [
    ("a location", lambda: with_segment(0xE1, GPS)),
    ("a location", lambda: saved(PHOTO, "webp", exif=GPS)[0]),
    ("a location", lambda: saved(PHOTO, "heic", exif=GPS)[0]),
    ("a location", lambda: saved(PHOTO, "png", exif=GPS)[0]),
    ("a capture time", lambda: with_segment(0xE1, exif(0x8769, {0x9003: "2021:06:05 14:30:10"}))),
    ("other metadata", lambda: with_segment(0xE1, exif(None, {0xC7B5: "an unknown tag"}))),
    ("a rating", lambda: with_xmp(RATED)),
    ("a rating", lambda: saved(PHOTO, "avif", xmp=RATED, speed=10)[0]),
    ("other metadata", lambda: with_xmp(XMP % b'new:Mood="calm"/>')),
    ("other metadata", lambda: with_xmp(b"<broken")),
    ("keywords", lambda: with_segment(0xED, IPTC)),
    ("a caption", lambda: with_segment(0xFE, b"Grandmother, 1962")),
    ("a caption", lambda: saved(PHOTO, "gif", comment="Grandmother")[0]),
    ("a caption", lambda: tiff(PIXELS, description="Grandmother", metadata=None)),
    ("other metadata", lambda: png(b"tEXt", b"parameters\0a prompt, seed 5")),
    ("other data", lambda: png(b"mkBF", b"layers")),
    ("other data", lambda: with_segment(0xEB, b"JP signed credentials")),
    ("data after the picture", lambda: ORIGINAL + b"\0\0\0\x18ftypmp42"),
    *(
        ("data after the picture", lambda ending=ending: saved(PHOTO, ending)[0] + b"an archive")
        for ending in ("png", "webp", "bmp", "tif", "heic", "gif")
    ),
    ("more than 8 bits", lambda: tiff(PIXELS.astype(np.uint16) * 257)),
    ("channels other than RGB", lambda: saved(PHOTO.convert("CMYK"), quality=95)[0]),
    ("further images", two_pictures_in_a_heic),
    *(("further images", lambda e=ending: animation(e)) for ending in ("tif", "webp", "png")),
    ("a look of its own", cut_out),
]
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
TURNED = PHOTO.transpose(Image.Transpose.ROTATE_90)
HOLDING_NOTHING = {
    "an encoder's name": lambda: with_segment(0xFE, b"Created with GIMP"),
    "the program's name": lambda: with_xmp(XMP % b'xmp:CreatorTool="Editor 2"/>'),
    "padding": lambda: ORIGINAL + bytes(100),
    "an sRGB profile": lambda: saved(PHOTO.reduce(2), icc_profile=SRGB)[0],
    "an opaque alpha channel": lambda: saved(PHOTO.convert("RGBA"), "png", compress_level=1)[0],
    "an orientation": lambda: saved(TURNED, exif=exif(None, {0x112: 6}))[0],
    "progressive scans": lambda: saved(PHOTO, progressive=True)[0],
}


@pytest.fixture
def holds(tmp_path):
    """What a file holds that another lacks."""

    def holds(data, keeper=ORIGINAL):
        paths = tmp_path / "keeper", tmp_path / "copy"
        for path, content in zip(paths, (keeper, data), strict=True):
            path.write_bytes(content)
        return list(compare_files(*map(Version, paths)).second_holds)

    return holds


@pytest.mark.parametrize(("topic", "make"), HOLDING)
def test_a_copy_holds_whatever_its_keeper_lacks(topic, make, holds):
    assert any(said.startswith(topic) for said in holds(make()))


@pytest.mark.parametrize("kind", HOLDING_NOTHING)
def test_how_a_file_is_stored_is_nothing_to_lose(kind, holds):
    assert holds(HOLDING_NOTHING[kind]()) == []


@pytest.mark.parametrize("kind", SLIGHT_EDITS)
def test_the_slightest_edit_is_a_look_of_its_own(kind, holds):
    assert "a look of its own" in holds(saved(SLIGHT_EDITS[kind](PHOTO, Random(0)), quality=90)[0])


def test_a_coarser_export_of_the_same_source_is_spare(holds):
    sky = np.linspace((90, 140, 220), (200, 215, 235), 96)[:, None].repeat(PHOTO.width, axis=1)
    source = Image.fromarray(np.vstack([sky.astype(np.uint8), PIXELS]))
    assert holds(saved(source, quality=60)[0], saved(source, quality=88)[0]) == []


@pytest.mark.parametrize("ending", ["png", "tif"])
def test_a_cut_out_holds_the_background_under_its_transparency(ending, holds):
    ImageDraw.Draw(mask := Image.new("L", PHOTO.size)).ellipse((20, 20, 150, 150), 255)
    (cut_out := PHOTO.copy()).putalpha(mask)
    emptied = saved(Image.composite(cut_out, Image.new("RGBA", PHOTO.size), mask), "png")[0]
    whole = saved(cut_out, ending)[0]
    assert holds(whole, emptied) == ["colors under its transparency"]
    assert holds(emptied, whole) == holds(whole, saved(cut_out, "png", compress_level=1)[0]) == []


def test_one_pixel_tells_two_lossless_files_apart(holds):
    image = PHOTO.copy()
    image.putpixel((9, 9), tuple(level ^ 1 for level in image.getpixel((9, 9))))
    assert holds(saved(image, "bmp")[0], saved(PHOTO, "tif")[0]) == ["a look of its own"]


@pytest.mark.parametrize(("ending", "quality"), [("jpg", 75), ("jpg", 95), ("heic", 60)])
def test_a_second_shot_that_differs_only_in_its_noise_is_not_spare(ending, quality, holds):
    noise = np.random.default_rng(0).normal(0, 2, (2, *PIXELS.shape))
    shots = (Image.fromarray(shot) for shot in (PIXELS + noise).clip(0, 255).astype(np.uint8))
    assert holds(*(saved(shot, ending, quality=quality)[0] for shot in shots))


def test_the_same_words_in_another_form_are_the_same_words(holds):
    as_element = XMP % b"><xmp:Rating>5</xmp:Rating></rdf:Description>"
    assert holds(saved(PHOTO, "webp", xmp=as_element)[0], with_xmp(RATED)) == []
    assert holds(with_xmp(XMP % b'xmp:Rating="4"/>'), with_xmp(RATED)) == ["a rating"]


def test_deep_files_that_look_alike_in_8_bits_both_stay(holds):
    deep = PIXELS.astype(np.uint16) * 257
    assert holds(tiff(deep ^ 1), tiff(deep)) == ["more than 8 bits"]


def test_coefficients_agree_with_scipy():
    plane = np.random.default_rng(0).integers(0, 256, (16, 24), np.uint8)
    blocks = [plane[y : y + 8, x : x + 8] for y in (0, 8) for x in (0, 8, 16)]
    expected = [dctn(block, norm="ortho").ravel() for block in blocks]
    assert np.allclose(coefficients(plane), expected, atol=1e-3)


@pytest.mark.parametrize("strength", [1.5, 4])
@pytest.mark.parametrize("quality", [50, 75])
def test_an_original_is_not_spare_for_a_grainy_edit_of_it(strength, quality, holds):
    original = saved(PHOTO.crop((3, 3, *PHOTO.size)), quality=quality)[0]
    edit = grainy(Image.open(io.BytesIO(original)), strength)
    assert holds(original, keeper=saved(edit, quality=92)[0])


@pytest.mark.parametrize("kind", ENHANCEMENTS)
@pytest.mark.parametrize(
    ("ending", "edit_ending"), [("webp", "jpg"), ("webp", "webp"), ("gif", "png")]
)
def test_an_original_of_any_format_is_not_spare_for_its_enhancement(
    kind, ending, edit_ending, holds
):
    original = saved(PHOTO.crop((3, 3, *PHOTO.size)), ending, quality=75)[0]
    edit = ENHANCEMENTS[kind](Image.open(io.BytesIO(original)).convert("RGB"), Random(0))
    assert holds(original, keeper=saved(edit, edit_ending, quality=92, compress_level=1)[0])


@pytest.mark.parametrize("ending", ["jpg", "png"])
def test_a_webp_is_spare_for_the_file_that_it_was_made_from(ending, holds):
    keeper = saved(PHOTO.crop((3, 3, *PHOTO.size)), ending, quality=92, compress_level=1)[0]
    assert holds(saved(Image.open(io.BytesIO(keeper)), "webp", quality=85)[0], keeper) == []


def grainy(image, strength):
    grain = np.random.default_rng(0).normal(0, strength, (image.height, image.width, 1))
    return Image.fromarray((np.asarray(image) + grain).round().clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize("softness", [1, 6, 40])
@pytest.mark.parametrize("zoom", [1, 2])
def test_a_smooth_original_is_not_spare_for_its_enhancement(softness, zoom, holds):
    original = saved(PHOTO.filter(ImageFilter.GaussianBlur(softness)), quality=75)[0]
    large = Image.open(io.BytesIO(original)).resize([zoom * side for side in PHOTO.size])
    edit = grainy(large.filter(ImageFilter.UnsharpMask(2, 30, 0)), 2)
    assert holds(original, keeper=saved(edit, quality=92)[0])


def test_a_file_as_the_camera_wrote_it_stays_beside_its_upscale(holds):
    def shot(image, saved_at):
        block = Image.Exif()
        block[0x132] = saved_at
        block.get_ifd(0x8769).update({0x9003: taken, 0xA002: image.width, 0xA003: image.height})
        return saved(image, exif=block, quality=90)[0]

    taken, later = "2021:06:05 14:30:10", "2024:01:01 10:00:00"
    small = Image.open(io.BytesIO(shot(PHOTO, later))).reduce(2)
    assert holds(shot(small, taken), keeper=shot(PHOTO, later)) == ["the first generation"]
    assert holds(shot(small, later), keeper=shot(PHOTO, taken)) == []


def test_a_file_as_the_camera_wrote_it_needs_no_other_proof(holds):
    block, soft = Image.Exif(), PHOTO.filter(ImageFilter.GaussianBlur(2))
    block[0x132] = taken = "2021:06:05 14:30:10"
    block.get_ifd(0x8769).update({0x9003: taken, 0xA002: soft.width, 0xA003: soft.height})
    copy = saved(soft.resize([side * 7 // 8 for side in soft.size]), "webp", quality=95)[0]
    assert holds(copy, keeper=saved(soft, quality=95)[0]) == ["the first generation"]
    assert holds(copy, keeper=saved(soft, quality=95, exif=block)[0]) == []


def test_more_color_shows_in_a_pale_picture(holds):
    pale = ImageEnhance.Color(PHOTO).enhance(0.15)
    keeper = saved(pale, quality=95)[0]
    for strength, held in ((1, []), (1.15, ["a look of its own"])):
        copy = ImageEnhance.Color(Image.open(io.BytesIO(keeper))).enhance(strength)
        assert holds(saved(copy, "webp", quality=80)[0], keeper) == held


def test_a_screenshot_covers_its_jpeg(holds):
    page = Image.new("RGB", (400, 300), "white")
    for line in range(14):
        ImageDraw.Draw(page).text(
            (9, 21 * line), f"Item {line}: {7**line} " * 4, "black", font_size=15
        )
    smaller = page.resize((320, 240), Image.Resampling.HAMMING)
    assert holds(saved(smaller, quality=80)[0], saved(page, "png")[0]) == []


@pytest.mark.parametrize("place", [(30, 20), (300, 230), (610, 420)])
def test_a_wallpaper_with_one_word_covers_its_smaller_copy(place, holds):
    wallpaper = Image.new("RGB", (960, 540))
    ImageDraw.Draw(wallpaper).text(place, "Breathe", "white", font_size=90)
    smaller = wallpaper.resize((640, 360), Image.Resampling.LANCZOS)
    assert holds(saved(smaller, quality=85)[0], saved(wallpaper, "png")[0]) == []


def test_pixel_art_is_not_spare_for_its_enlargement(holds):
    sprite = Image.fromarray(np.random.default_rng(1).integers(0, 4, (32, 32, 3), np.uint8) * 80)
    large = sprite.resize((256, 256), Image.Resampling.NEAREST)
    assert holds(saved(sprite, "png")[0], keeper=saved(large, "png")[0])


@pytest.mark.parametrize("kind", ["sharpened", "denoised", "grain", "a face blurred"])
def test_shrinking_does_not_hide_an_edit(kind, holds):
    edit = SLIGHT_EDITS[kind](PHOTO, Random(0))
    edit.thumbnail((0.6 * edit.width, edit.height))
    assert holds(saved(edit, quality=85)[0]) == ["a look of its own"]


@pytest.mark.parametrize(("order", "gamma"), [(1, 1), (3, 1), (1, 2.2)])
def test_a_copy_that_another_program_shrank_is_spare(order, gamma, holds):
    light = rescale(
        (PIXELS / 255) ** gamma, 0.55, order, "edge", anti_aliasing=gamma > 1, channel_axis=2
    )
    image = Image.fromarray((255 * light.clip(0) ** (1 / gamma)).round().astype(np.uint8))
    assert holds(saved(image, quality=85)[0]) == []


def test_the_original_is_kept_and_all_that_was_made_of_it_goes(tmp_path, folder, monkeypatch):
    for number, make in enumerate(REDUNDANT.values()):
        data, ending = make(PHOTO, Random(1))
        (folder / f"{number}.{ending}").write_bytes(data)
    (folder / "z copy (1).jpg").write_bytes(ORIGINAL)
    with Library(tmp_path / "imgsom.db") as library:
        library.index(folder)
        (group,) = library.duplicates()
        monkeypatch.setattr(comparison, "Version", None)  # the comparisons are remembered
        assert library.duplicates() == [group]
    assert group.keep.path.name == "z copy (1).jpg"
    assert [copy.holds for copy in group.copies] == [()] * len(REDUNDANT)


def tag_in_the_file_system(path):
    try:
        os.setxattr(path, "user.xdg.tags", b"family")
    except (OSError, AttributeError):
        pytest.skip("this file system keeps no tags")


def in_a_lightroom_catalog(path):
    (path.parents[2] / "Lightroom").mkdir()
    with closing(sqlite3.connect(path.parents[2] / "Lightroom/All.lrcat")) as catalog:
        catalog.executescript("""
            CREATE TABLE AgLibraryRootFolder AS SELECT 1 id_local, 'D:/Old/set/' absolutePath;
            CREATE TABLE AgLibraryFolder AS SELECT 2 id_local, 1 rootFolder, 'images/' pathFromRoot;
            CREATE TABLE AgLibraryFile AS SELECT 3 id_local, 2 folder, 'my cat.jpg' idx_filename;
        """)


def beside(name, text="words", encoding="utf-8"):
    def make(path):
        (path.parent / name).parent.mkdir(parents=True, exist_ok=True)
        (path.parent / name).write_text(text, encoding)

    return make


TIES = [
    *(
        (f"its companion {Path(name).name}", beside(name))
        for name in (
            "MY CAT.unheard-of",
            "my cat.jpg.json",
            "../labels/my cat.txt",
            "../label_2/my cat.txt",
            "my cat_mask.npy",
            "../RAW/my cat.CR2",
            "raw/my cat.nef",
            "../NEF/my cat.nef",
            "../MOV/my cat.mov",
        )
    ),
    ("its companion my cat.jpg.cos", beside("CaptureOne/Settings153/my cat.jpg.cos")),
    ("a place near Rohdaten/my cat.arw", beside("../Rohdaten/my cat.arw")),
    ("a place near set/my cat.dng", beside("../my cat.dng")),
    ("a place near notes/my cat.jpg.txt", beside("notes/my cat.jpg.txt")),
    ("a place in notes.md", beside("../notes.md", "See ![it](./images/my%20cat.jpg).")),
    ("a place in a.css", beside("../css/a.css", "url(../images/my%20cat.jpg)")),
    ("a place in index.html", beside("../index.html", '<img src="/images/my cat.jpg">')),
    ("a place in labels.csv", beside("../labels.csv", "file,label\nimages/my cat.jpg,cat")),
    ("a place in all.json", beside("../annotations/all.json", '[{"file_name": "my cat.jpg"}]')),
    ("a place in a folder that .git keeps track of", beside("../.git/HEAD")),
    ("a place in a folder that hugo.toml keeps track of", beside("../hugo.toml")),
    ("a place in a.tex", beside("../a.tex", r"\includegraphics[width=3cm]{images/my cat}")),
    ("a place in a.htm", beside("a.htm", '<img src="my cat.jpg">', "utf-16")),
    ("a place in All.lrcat", in_a_lightroom_catalog),
    ("a hard link", lambda path: os.link(path, path.parents[3] / "elsewhere")),
    ("a link to it", lambda path: (path.parent / "shortcut").symlink_to(path)),
    ("a link to it", lambda path: (path.parents[2] / "best.jpg").symlink_to(path)),
    ("tags in the file system", tag_in_the_file_system),
]


@pytest.mark.parametrize(("said", "tie"), TIES)
def test_a_copy_stays_for_what_depends_on_it(said, tie, empty_library, folder, save, photo):
    save(photo("cat-1").reduce(2), "cat.jpg")
    copy = save(photo("cat-1").reduce(4), "set/images/my cat.jpg")
    empty_library.index(folder)
    tie(copy)
    empty_library.index(folder)
    (group,) = empty_library.duplicates()
    assert [copy.holds for copy in group.copies] == [(said,)]


@pytest.mark.parametrize(
    ("name", "other", "is_spare"),
    [
        ("a(1).jpg", "a.jpg(1).json", False),
        ("a" * 50 + ".jpg", "a" * 46 + ".json", False),
        ("frame_0002.jpg", "notes", False),
        ("shot.0002.jpg", "notes", False),
        ("hero@2x.jpg", "notes", False),
        ("hero.jpg", "hero@2x.svg", False),
        ("drawable-mdpi/hero.jpg", "notes", False),
        ("train/ab12.jpg", "../train.csv", False),
        ("train/ab13.jpg", "../train.csv", True),
        ("cover.jpg", "01.flac", False),
        ("cover.jpg", "notes", True),
    ],
)
def test_a_name_may_tie_a_copy_to_its_folder(name, other, is_spare, empty_library, folder, save):
    save(PHOTO.reduce(2), "photo.jpg")
    beside(other, "id,label\nab12,cat\n")(save(PHOTO.reduce(4), f"set/{name}"))
    empty_library.index(folder)
    assert [copy.spare for copy in empty_library.duplicates()[0].copies] == [is_spare]


def test_a_raw_with_its_own_jpeg_holds_no_other(empty_library, folder, save):
    beside("a.cr2")(save(PHOTO.reduce(2), "raw/a.jpg"))
    save(PHOTO.reduce(4), "mail/a.jpg")
    empty_library.index(folder)
    assert [copy.spare for copy in empty_library.duplicates()[0].copies] == [True]


def test_a_raw_outside_the_indexed_folder_holds_its_jpeg(empty_library, folder, save):
    save(PHOTO.reduce(2), "best.jpg")
    beside("../RAW/a.cr2")(save(PHOTO.reduce(4), "a.jpg"))
    empty_library.index(folder)
    (copy,) = empty_library.duplicates()[0].copies
    assert copy.holds == ("its companion a.cr2",)


def test_a_file_that_only_tells_of_a_copy_does_not_hold_it(empty_library, folder, save):
    save(PHOTO.reduce(2), "photo.jpg")
    copy = save(PHOTO.reduce(4), "set/a.jpg")
    beside("../list.txt", f"{copy}\n")(copy)
    beside("../report.txt", "group  kind  score\n1  edited  set/a.jpg")(copy)
    beside("SHA256SUMS", "0123  a.jpg")(copy)
    beside("../other/page.html", '<img src="a.jpg">')(copy)
    (folder / "other/a.jpg").touch()
    empty_library.index(folder)
    assert [copy.spare for copy in empty_library.duplicates()[0].copies] == [True]


def test_nothing_leaves_another_programs_library(empty_library, folder, save, photo, tmp_path):
    for place in ("originals/1", "resources/derivatives"):
        save(photo("cat-1").reduce(2), f"Photos.photoslibrary/{place}/cat.jpg")
    shutil.copy(save(photo("cat-1"), "cat.jpg"), folder / "Photos.photoslibrary/originals/a.jpg")
    assert empty_library.index(folder).added == 3
    empty_library.keep(folder / "cat.jpg")
    plan = empty_library.plan_move(empty_library.duplicates(also="edits"), tmp_path / "aside")
    assert (plan.moves, len(plan.held)) == ((), 2)


@pytest.mark.parametrize("zoom", [1.5, 4, 9])
@pytest.mark.parametrize("softness", [0, 0.4])
@pytest.mark.parametrize("name", ["cat-1.jpg", "rocket-1.jpg"])
def test_a_picture_leads_its_enlargement_by_any_filter(tmp_path, name, softness, zoom):
    photo = Image.open(FIXTURES / name)
    size, off_grid = (round(zoom * side) for side in photo.size), (0.3, 0.3, *photo.size)
    large = photo.resize(tuple(size), Image.Resampling.BICUBIC, off_grid)
    large.filter(ImageFilter.GaussianBlur(softness * zoom)).save(tmp_path / "large.jpg", quality=92)
    compared = compare_files(Version(FIXTURES / name), Version(tmp_path / "large.jpg"))
    assert compared.lead > 0
    assert compared.first_holds


@pytest.mark.parametrize("quality", [72, 78, 82, 85])
def test_a_jpeg_leads_a_save_at_nearly_its_own_quality(quality, holds):
    original = saved(PHOTO.crop((3, 3, *PHOTO.size)), quality=75)[0]
    again = saved(Image.open(io.BytesIO(original)), quality=quality, subsampling=0)[0]
    assert holds(again, keeper=original) == []
    assert holds(original, keeper=again)
