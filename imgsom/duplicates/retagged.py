"""Knowing without decoding that two JPEGs differ only in their metadata, as after tagging."""

from pathlib import Path

from xxhash import xxh3_128_hexdigest

from imgsom.identity import open_steady
from imgsom.images.jpeg import read_header

END_MARKER = b"\xff\xd9"


def pixel_hash(path: Path) -> str:
    """The hash of a JPEG's compressed pixels, without what comes before or after them."""
    with open_steady(path) as (file, _):
        read_header(file)
        data = file.read()
    end = data.rfind(END_MARKER)
    return xxh3_128_hexdigest(memoryview(data)[: end if end > 0 else None])
