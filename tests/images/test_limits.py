import io
import struct
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from imgsom.errors import PictureError
from imgsom.images.decode import decode
from imgsom.images.limits import MemoryBudget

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
    assert not caught.value.passing


def test_a_picture_that_needs_too_much_memory_is_refused_from_its_header():
    with pytest.raises(PictureError, match=r"needs 1\.5 GB"):
        decode(claiming(20000, 12400, "JPEG", progressive=True, subsampling=0), 128)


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
