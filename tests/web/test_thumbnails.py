import io
import os
import sys
from base64 import b64decode

import pytest
from PIL import Image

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
    small, large = client.get("search?name=cat").json()["thumbnails"]
    assert (b64decode(small.split(",")[1]), large) == (as_jpeg(photos / "cat-1.jpg", 560), None)
    (photos / "cat-1.jpg").write_text("no picture any more")
    assert client.get("search?name=cat").json()["thumbnails"] == [None, None]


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
