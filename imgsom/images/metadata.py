"""What a file's header says of its picture: EXIF, XMP and IPTC, as far as imgsom needs them.

EXIF is read here and not by Pillow, which decodes every tag in Python: for a camera's block that
holds the GIL for a fifth of the time that indexing a web-size picture takes.
"""

import io
import re
import struct
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import BinaryIO

from PIL.ExifTags import IFD, Base, Interop

from imgsom.images.xmp import MOST_XMP_BYTES, Xmp, distinct_keywords, iso_time, read_xmp

IPTC_RESOURCE = 1028  # among those of Photoshop

_EXIF_PREFIX = b"Exif\0\0"
_BYTE_ORDERS = {b"II": "<", b"MM": ">"}
_BIG_TIFF_MARKS = frozenset({b"II+\0", b"MM\0+"})
_NUMBER_FORMATS = {1: "B", 3: "H", 16: "Q", 18: "Q"}
_FOUR_BYTE_TYPES = frozenset({4, 13})
_MOST_TAGS = 4096
_LONGEST_TEXT = 100
# Plain numbers: looking up an enum's members for every picture is slow.
_ORIENTATION, _EXIF_DIRECTORY = int(Base.Orientation), int(IFD.Exif)
_MAKE, _MODEL, _XMP, _IPTC = int(Base.Make), int(Base.Model), int(Base.XMLPacket), int(Base.IPTCNAA)
_TAKEN_AT, _SUBSECONDS = int(Base.DateTimeOriginal), int(Base.SubsecTimeOriginal)
_COLOR_SPACE, _UNCALIBRATED = int(Base.ColorSpace), 65535
_DESCRIPTIVE_TAGS = frozenset(
    map(int, (Base.Make, Base.Model, Base.DateTime, Base.Artist, Base.Copyright, IFD.Exif))
)
_SENSOR_DATA = frozenset({32803, 34892})  # A color filter array, and linear RAW.
_XMP_ORIENTATION = re.compile(rb"tiff:Orientation(?:=[\"']|>)([1-8])")
_IPTC_FIELD = re.compile(rb"\x1c(..)([\0-\x7f].)", re.DOTALL)
_IPTC_KEYWORD = b"\2\x19"
# Brands whose maker goes by another name, or that are spelled in a way of their own.
_BRANDS = {name.lower(): name for name in ("Kodak", "Pentax", "Minolta", "HP", "GoPro", "OnePlus")}
_LEGAL_FORM = re.compile(
    r",|\s(?:co|corp|corporation|company|inc|ltd|ag|a/s|gmbh|imaging|optical|camera|computer"
    r"|digital|electronics?|electric|photo|techwin|technology|mobile|global)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Metadata:
    """The facts in a file's header."""

    taken_at: str | None = None
    """The capture time as ISO 8601 text, in the camera's local time."""
    camera: str | None = None
    """Make and model, such as "Nikon D3100"."""
    keywords: tuple[str, ...] = ()
    present: bool = False
    """The file holds XMP, IPTC, or EXIF that says more than how to show it."""


class Directory:
    """One table of tags in a TIFF structure, which EXIF and most RAW formats use too.

    The first table is read unless `offset` names another. What is unreadable counts as absent.
    """

    def __init__(self, source: bytes | BinaryIO, offset: int | None = None) -> None:
        self.entries: dict[int, tuple[int, int, int, bytes]] = {}
        if not source:
            return
        file = (
            io.BytesIO(source.removeprefix(_EXIF_PREFIX)) if isinstance(source, bytes) else source
        )
        self._file, self._length = file, file.seek(0, io.SEEK_END)
        head = self._read(0, 16)
        is_big = head[:4] in _BIG_TIFF_MARKS
        counter, row, row_bytes = ("Q", "HHQ8s", 20) if is_big else ("H", "HHI4s", 12)
        with suppress(KeyError, struct.error):
            self._order = order = _BYTE_ORDERS[head[:2]]
            self._pointer = order + ("Q" if is_big else "I")
            offset = offset or struct.unpack_from(self._pointer, head, 8 if is_big else 4)[0]
            (count,) = struct.unpack(order + counter, self._read(offset, 8 if is_big else 2))
            table = file.read(min(count, _MOST_TAGS) * row_bytes)
            table = table[: len(table) - len(table) % row_bytes]
            self.entries = {entry[0]: entry for entry in struct.iter_unpack(order + row, table)}

    def number(self, tag: int) -> int | None:
        if tag not in self.entries:
            return None
        _, kind, _, value = self.entries[tag]
        layout = self._order + _NUMBER_FORMATS.get(kind, "I")
        return struct.unpack_from(layout, value.ljust(8, b"\0"))[0]

    def block(self, tag: int, most: int = MOST_XMP_BYTES) -> bytes:
        if tag not in self.entries:
            return b""
        _, kind, length, value = self.entries[tag]
        length *= 4 if kind in _FOUR_BYTE_TYPES else 1
        if length <= len(value):
            return value[:length]
        return self._read(struct.unpack(self._pointer, value)[0], min(length, most))

    def text(self, tag: int) -> str:
        return self.block(tag, _LONGEST_TEXT).partition(b"\0")[0].decode(errors="replace").strip()

    def child(self, tag: int) -> "Directory | None":
        offset = self.number(tag)
        return Directory(self._file, offset) if offset else None

    def children(self, tag: int, most: int) -> list["Directory"]:
        """The tables that a tag lists, in a structure that is no BigTIFF."""
        offsets = self.block(tag, 4 * most)
        rows = (
            struct.iter_unpack(self._order + "I", offsets[: len(offsets) & ~3]) if offsets else ()
        )
        return [Directory(self._file, offset) for (offset,) in rows]

    def _read(self, offset: int, length: int) -> bytes:
        self._file.seek(min(offset, self._length))
        return self._file.read(length)


class Tags:
    """A file's blocks of metadata. `exif` may be a whole TIFF file, with XMP and IPTC inside."""

    def __init__(self, exif: bytes | BinaryIO = b"", xmp: bytes = b"", iptc: bytes = b"") -> None:
        self.main = Directory(exif)
        self.capture = self.main.child(_EXIF_DIRECTORY) or self.main
        self.xmp = xmp or self.main.block(_XMP)
        self.iptc = iptc or self.main.block(_IPTC)

    def orientation(self) -> int:
        """EXIF's orientation overrules that of XMP."""
        orientation = self.main.number(_ORIENTATION)
        if orientation is None and (match := _XMP_ORIENTATION.search(self.xmp)):
            return int(match[1])
        return orientation or 1

    def is_adobe_rgb(self) -> bool:
        """Cameras say so without a profile: by the DCF's option "R03", or by a 2 of their own."""
        space = self.capture.number(_COLOR_SPACE)
        if space == _UNCALIBRATED and (interoperability := self.capture.child(IFD.Interop)):
            return interoperability.text(Interop.InteropIndex) == "R03"
        return space == 2

    def has_sensor_data(self) -> bool:
        """Whether a TIFF file is a camera's RAW, whose first picture is at best a preview."""
        tables = [self.main, *self.main.children(Base.SubIFDs, most=8)]
        return Base.DNGVersion in self.main.entries or any(
            table.number(Base.PhotometricInterpretation) in _SENSOR_DATA for table in tables
        )

    def metadata(self) -> Metadata:
        if not (self.main.entries or self.xmp or self.iptc):
            return _NO_METADATA
        xmp = read_xmp(self.xmp) if self.xmp else _NO_XMP
        return Metadata(
            self._capture_time() or xmp.taken_at,
            _camera(self.main.text(_MAKE), self.main.text(_MODEL)) or _camera(xmp.make, xmp.model),
            distinct_keywords([*xmp.keywords, *_iptc_keywords(self.iptc)]),
            bool(self.xmp or self.iptc) or not _DESCRIPTIVE_TAGS.isdisjoint(self.main.entries),
        )

    def _capture_time(self) -> str | None:
        time = iso_time(self.capture.text(_TAKEN_AT) or self.main.text(_TAKEN_AT))
        fraction = self.capture.text(_SUBSECONDS)
        return f"{time[:19]}.{fraction}" if time and fraction.isdecimal() else time


_NO_METADATA, _NO_XMP = Metadata(), Xmp()


def loose_xmp(data: bytes) -> bytes:
    """The packet in a format whose structure is not read: XMP is made to be found by scanning."""
    start = data.find(b"<x:xmpmeta")
    return data[start:] if start >= 0 else b""


@lru_cache(maxsize=64)
def _camera(make: str, model: str) -> str | None:
    """As people say it: "NIKON CORPORATION" and "NIKON D3100" make "Nikon D3100"."""
    maker = _LEGAL_FORM.split(make[:_LONGEST_TEXT])[0].split()
    words = model[:_LONGEST_TEXT].split()
    if not words:
        return " ".join(map(_brand, maker)) or None
    first = re.split(r"[-_]", words[0])[0].lower()
    if first in _BRANDS or any(words[0].lower().startswith(word.lower()) for word in maker[:1]):
        return " ".join([_brand(words[0]), *words[1:]])
    return " ".join([*map(_brand, maker), *words])


def _brand(word: str) -> str:
    """Words of up to three letters are initials, such as DJI."""
    is_one_case = word.isalpha() and len(word) > 3 and (word.isupper() or word.islower())
    return _BRANDS.get(word.lower(), word.title() if is_one_case else word)


def _iptc_keywords(block: bytes) -> list[str]:
    words, at = [], 0
    while field := _IPTC_FIELD.search(block, at):
        at = field.end() + int.from_bytes(field[2])
        if field[1] == _IPTC_KEYWORD:
            word = block[field.end() : at].rstrip(b"\0")
            # Many programs write UTF-8 without declaring it. What is not UTF-8 is older.
            try:
                words.append(word.decode())
            except UnicodeDecodeError:
                words.append(word.decode("cp1252", "replace"))
    return words
