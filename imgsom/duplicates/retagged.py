"""Knowing without decoding that two JPEGs differ only in their metadata, as after tagging."""

from pathlib import Path

from xxhash import xxh3_128

from imgsom.identity import open_steady

METADATA_MARKERS = {*range(0xE0, 0xF0), 0xFE}  # APP0 to APP15, and comments
SCAN_MARKER, END_MARKER = b"\xff\xda", b"\xff\xd9"


def pixel_hash(path: Path) -> str:
    """The hash of a JPEG's tables and compressed pixels, without its metadata or its trailer."""
    with open_steady(path) as (file, _):
        data = file.read()
    digest, view, start = xxh3_128(), memoryview(data), 2
    while start + 4 < len(data) and not data.startswith(SCAN_MARKER, start):
        end = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        if data[start + 1] not in METADATA_MARKERS:
            digest.update(view[start:end])
        start = end
    end = data.rfind(END_MARKER, start)
    digest.update(view[start:end] if end > 0 else view)
    return digest.hexdigest()
