"""Orientation and capture time from EXIF and XMP, reading only the tags that are needed."""

import io
import re
import struct
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import BinaryIO

from PIL.ExifTags import IFD, Base

EXIF_PREFIX = b"Exif\0\0"

_BYTE_ORDERS = {b"II": "<", b"MM": ">"}
_ENTRY_BYTES = 12
_SHORT = 3
_LONGEST_TEXT = 32
# Plain numbers: looking up an enum's members for every picture is slow.
_ORIENTATION, _EXIF_DIRECTORY = int(Base.Orientation), int(IFD.Exif)
_TAKEN_AT, _SUBSECONDS = int(Base.DateTimeOriginal), int(Base.SubsecTimeOriginal)
_DESCRIPTIVE_TAGS = frozenset(
    map(int, (Base.Make, Base.Model, Base.DateTime, Base.Artist, Base.Copyright, IFD.Exif))
)
_XMP_ORIENTATION = re.compile(rb"tiff:Orientation(?:=[\"']|>)([1-8])")


@dataclass(frozen=True, slots=True)
class Metadata:
    orientation: int = 1
    taken_at: str | None = None
    present: bool = False


NO_METADATA = Metadata()


class Directory:
    """One table of tags in a TIFF structure, which EXIF and most RAW formats use too.

    The first table is read unless `offset` names another. What is unreadable counts as absent.
    """

    def __init__(self, file: BinaryIO, offset: int | None = None) -> None:
        self._file = file
        self.entries: dict[int, tuple[int, int, int, bytes]] = {}
        file.seek(0)
        head = file.read(8)
        with suppress(KeyError, struct.error):
            self._order = order = _BYTE_ORDERS[head[:2]]
            file.seek(offset or struct.unpack(order + "I", head[4:])[0])
            (count,) = struct.unpack(order + "H", file.read(2))
            table = file.read(count * _ENTRY_BYTES)
            table = table[: len(table) - len(table) % _ENTRY_BYTES]
            self.entries = {row[0]: row for row in struct.iter_unpack(order + "HHI4s", table)}

    def number(self, tag: int) -> int | None:
        if tag not in self.entries:
            return None
        _, kind, _, value = self.entries[tag]
        return struct.unpack_from(self._order + ("H" if kind == _SHORT else "I"), value)[0]

    def text(self, tag: int) -> str:
        if tag not in self.entries:
            return ""
        _, _, length, value = self.entries[tag]
        if length > len(value):
            self._file.seek(struct.unpack(self._order + "I", value)[0])
            value = self._file.read(min(length, _LONGEST_TEXT))
        return value[:length].partition(b"\0")[0].decode("ascii", "replace").strip()


def read_metadata(exif: bytes | BinaryIO, xmp: bytes = b"") -> Metadata:
    """Read an EXIF block, or a whole TIFF file. EXIF's orientation overrules that of XMP."""
    if not exif and not xmp:
        return NO_METADATA
    file = io.BytesIO(exif.removeprefix(EXIF_PREFIX)) if isinstance(exif, bytes) else exif
    tags = Directory(file)
    orientation = tags.number(_ORIENTATION)
    if orientation is None and (match := _XMP_ORIENTATION.search(xmp)):
        orientation = int(match[1])
    offset = tags.number(_EXIF_DIRECTORY)
    return Metadata(
        orientation=orientation or 1,
        taken_at=_capture_time(Directory(file, offset) if offset else tags),
        present=bool(xmp) or not _DESCRIPTIVE_TAGS.isdisjoint(tags.entries),
    )


def _capture_time(tags: Directory) -> str | None:
    try:
        time = datetime.fromisoformat(tags.text(_TAKEN_AT).replace(":", "-", 2)).isoformat()
    except ValueError:  # A camera whose clock was never set writes zeros or blanks.
        return None
    fraction = tags.text(_SUBSECONDS)
    return f"{time}.{fraction}" if fraction.isdigit() else time
