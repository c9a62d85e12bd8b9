import io
import os
import struct
import sys
from base64 import b64decode

import numpy as np
import pytest
from PIL import Image, ImageOps
from PIL.ExifTags import IFD, Base
from playwright.sync_api import expect

from imgsom.web.thumbnails import Thumbnails, as_jpeg


def test_an_edited_file_is_never_shown_stale(client, photos, id_of):
    def thumbnail():
        address = f"pictures/{id_of('cat-1.jpg')}"
        stamp = client.get(address).json()["picture"]["stamp"]
        return client.get(f"{address}/jpeg/small?stamp={stamp}").content

    path = photos / "cat-1.jpg"
    assert thumbnail() == thumbnail() == as_jpeg(path, 320)
    status = path.stat()
    path.write_bytes((photos / "rocket-1.jpg").read_bytes().ljust(status.st_size))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert thumbnail() == as_jpeg(photos / "rocket-1.jpg", 320)


def test_the_first_thumbnails_come_with_the_results_if_they_are_quick(client, library, photos):
    Image.open(photos / "cat-2.jpg").resize((1500, 1000)).save(photos / "cat-2.jpg")
    library.index()
    (small,) = client.get("search?name=cat").json()["thumbnails"]
    assert (small["place"], content(small["inline"])) == (0, as_jpeg(photos / "cat-1.jpg", 560))
    (photos / "cat-1.jpg").write_text("no picture any more")
    assert client.get("search?name=cat").json()["thumbnails"] == []


def content(url):
    return b64decode(url.split(",")[1])


def save_as_a_camera(path, image, orientation, size=(1600, 1200)):
    """With EXIF that has a thumbnail, and gives the size as 1600 × 1200."""

    def table(entries, following=0):
        rows = (struct.pack("<HHII", tag, 4, 1, value) for tag, value in entries.items())
        return struct.pack("<H", 2) + b"".join(rows) + struct.pack("<I", following)

    image.resize((160, 120)).save(tiny := io.BytesIO(), "JPEG")
    tables = (
        table({Base.Orientation: orientation, IFD.Exif: 38}, following=68),
        table({Base.ExifImageWidth: 1600, Base.ExifImageHeight: 1200}),
        table({Base.JpegIFOffset: 98, Base.JpegIFByteCount: tiny.tell()}),
    )
    exif = b"".join([b"Exif\0\0II*\0\x08\0\0\0", *tables, tiny.getvalue(), bytes(500)])
    image.resize(size).save(path, exif=exif)


def test_a_camera_s_own_thumbnail_comes_upright_unless_it_may_be_stale(client, library, photos):
    cat = Image.open(photos / "cat-1.jpg")
    save_as_a_camera(photos / "shot cropped.jpg", cat, 1, size=(1200, 1200))
    save_as_a_camera(photos / "shot turned.jpg", cat, 6)
    library.index()
    (only,) = client.get("search?name=shot").json()["thumbnails"]
    rough = ImageOps.exif_transpose(Image.open(io.BytesIO(content(only["rough"]))))
    whole = ImageOps.exif_transpose(Image.open(photos / "shot turned.jpg")).resize((120, 160))
    assert only["place"] == 1
    assert np.abs(np.asarray(rough, int) - whole).mean() < 8


def test_the_page_shows_it_until_the_sharp_one_covers_it(page, visit, library, photos):
    save_as_a_camera(photos / "shot.jpg", Image.open(photos / "cat-1.jpg"), 6)
    library.index()
    visit("pictures?name=shot")
    rough, sharp = page.locator(".rough"), page.locator(".rough + img")
    expect(rough).to_have_js_property("naturalHeight", 160)
    expect(sharp).to_have_js_property("naturalHeight", 320)
    assert rough.bounding_box() == sharp.bounding_box()


def test_a_large_photo_fills_its_thumbnail(photos):
    for size in [(4000, 3000), (2000, 3000)]:
        Image.open(photos / "cat-1.jpg").resize(size).save(photo := io.BytesIO(), "JPEG")
        for side in (320, 560):
            assert 0.88 * side < max(Image.open(io.BytesIO(as_jpeg(photo, side))).size) <= side


def test_the_thinnest_picture_has_a_thumbnail():
    assert Image.open(io.BytesIO(as_jpeg(Image.new("RGB", (4000, 1)), 320))).size == (320, 1)


def test_the_cache_stays_within_its_bound_across_runs(cache, photos):
    for side in (100, 110):
        thumbnails = Thumbnails(cache, capacity=40_000)
        for path in photos.iterdir():
            thumbnails.get(path, side)
            assert 0 < sum(entry.stat().st_size for entry in cache.iterdir()) <= 40_000


def test_a_second_request_comes_from_the_cache(cache, photos):
    Thumbnails(cache).get(photos / "cat-1.jpg", 100)
    (entry,) = cache.iterdir()
    entry.write_bytes(b"kept")
    assert Thumbnails(cache).get(photos / "cat-1.jpg", 100) == b"kept"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_other_users_cannot_read_the_cache(cache, photos):
    Thumbnails(cache).get(photos / "cat-1.jpg", 100)
    assert [path.stat().st_mode & 0o077 for path in (cache, *cache.iterdir())] == [0, 0]


def test_pictures_show_without_a_usable_cache(cache, photos):
    cache.write_text("in the way")
    assert Thumbnails(cache).get(photos / "cat-1.jpg", 100) == as_jpeg(photos / "cat-1.jpg", 100)
