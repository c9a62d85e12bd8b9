"""The tiny JPEG that a camera puts into a file's header. Getting it takes no decoding."""

import re
from functools import lru_cache
from pathlib import Path

from PIL import Image
from PIL.ExifTags import Base

from imgsom.identity import open_steady
from imgsom.images.metadata import Tags

_HEAD_BYTES = 70_000  # EXIF is one of the first segments, and a segment has at most 64 KiB
_EXIF_SEGMENT = re.compile(rb"\xff\xe1(..)(?=Exif\0\0)", re.DOTALL)
_START, _END = b"\xff\xd8", b"\xff\xd9"


def exif_thumbnail(path: Path, upright_size: tuple[int, int]) -> bytes | None:
    """Editors may leave an old one in, so there is none for a picture that was cut or turned."""
    with open_steady(path) as (file, _):
        head = file.read(_HEAD_BYTES)
    if not (segment := _EXIF_SEGMENT.search(head)):
        return None
    exif = head[segment.end() : segment.start(1) + int.from_bytes(segment[1])]
    tags, start, end = Tags(exif), exif.rfind(_START + b"\xff"), exif.rfind(_END)
    as_taken = tuple(map(tags.capture.number, (Base.ExifImageWidth, Base.ExifImageHeight)))
    if not 0 <= start < end or as_taken[:: -1 if tags.orientation() > 4 else 1] != upright_size:
        return None
    return _START + _segment_of(tags.orientation()) + exif[start + len(_START) : end] + _END


@lru_cache(8)
def _segment_of(orientation: int) -> bytes:
    (exif := Image.Exif())[Base.Orientation] = orientation if orientation <= 8 else 1
    return b"\xff\xe1" + (len(data := exif.tobytes()) + 2).to_bytes(2) + data
