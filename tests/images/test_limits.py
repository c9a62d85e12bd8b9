import io
import struct
import subprocess
import sys
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from imgsom.errors import PictureError
from imgsom.images.decode import decode
from imgsom.images.limits import MemoryBudget
from tests.images.files import saved

MB = 1_000_000


def claiming(width, height, format, **options):
    """A tiny file whose header states another size."""
    file = io.BytesIO()
    Image.new("RGB", (17, 19), "gray").save(file, format, **options)
    data = file.getvalue()
    if format == "PNG":
        chunk = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
        return data[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[33:]
    if format == "JPEG":
        return data.replace(struct.pack(">HH", 19, 17), struct.pack(">HH", height, width), 1)
    layout = {"GIF": "<HH", "BMP": "<II"}[format]
    return data.replace(struct.pack(layout, 17, 19), struct.pack(layout, width, height))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "GIF", "BMP"])
def test_a_picture_past_the_limit_is_refused_from_its_header(format):
    with pytest.raises(PictureError, match="the limit is 250 MP") as caught:
        decode(claiming(60000, 60000, format), 128)
    assert not caught.value.transient


def test_a_picture_that_needs_too_much_memory_is_refused_from_its_header():
    with pytest.raises(PictureError, match=r"needs 1\.5 GB"):
        decode(claiming(20000, 12400, "JPEG", progressive=True, subsampling=0), 128)


def test_a_picture_longer_than_any_decoder_expects_is_refused_from_its_header():
    with pytest.raises(PictureError, match="1,000,000 pixels a side") as caught:
        decode(claiming(80_000_000, 1, "PNG"), 128)
    assert not caught.value.transient


@pytest.mark.parametrize("size", [(1_000_000, 1), (1, 1_000_000)])
def test_the_longest_strip_is_read_short(size):
    picture = decode(saved(Image.new("L", size, 90), "PNG"), 128)
    assert (picture.width, picture.height) == size
    assert max(picture.image.size) < 33_000
    assert (picture.square(8) == 90).all()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "GIF"])
def test_pillows_own_limit_neither_counts_nor_changes(format, monkeypatch):
    data = saved(Image.new("L", (3000, 2000)), format)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 2_000_000)
    assert decode(data, 128).width == 3000
    assert Image.MAX_IMAGE_PIXELS == 2_000_000


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
def test_a_lack_of_memory_is_not_held_against_a_file(tmp_path):
    """These decoders say that the file is broken when they cannot allocate."""
    image = Image.new("RGB", (4000, 3000))
    (tmp_path / "a").write_bytes(saved(image, "JPEG", progressive=True, subsampling=0))
    (tmp_path / "b").write_bytes(saved(image, "WEBP", lossless=True, method=0))
    script = """if True:
        import resource, sys, PIL.WebPImagePlugin
        from imgsom.images.decode import PictureError, decode
        room = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 2**24
        resource.setrlimit(resource.RLIMIT_AS, (room, room))
        for path in sys.argv[1:]:
            try:
                decode(path, 128)
            except PictureError as error:
                print(error.transient, error.reason)
    """
    command = [sys.executable, "-c", script, *tmp_path.iterdir()]
    assert subprocess.check_output(command, text=True) == "True out of memory\n" * 2


def test_a_200_megapixel_photo_is_read_small():
    picture = decode(claiming(16384, 12288, "JPEG"), 128)
    assert (picture.width, picture.height) == (16384, 12288)
    assert 128 <= picture.image.height <= 3 * 128


def test_threads_stay_within_the_budget_and_an_outsize_claim_runs_alone():
    budget, lock = MemoryBudget(100 * MB), threading.Lock()
    held, seen = [], []

    def work(size):
        with budget.claim(size * MB):
            with lock:
                held.append(size)
                seen.append(list(held))
            time.sleep(0.002)
            with lock:
                held.remove(size)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, [30, 60, 20, 500, 30] * 10))
    assert len(seen) == 50
    assert all(sum(sizes) <= 100 or sizes == [500] for sizes in seen)
