"""All that a file holds beside the pixels that it shows, found by accounting for its every part.

A part is either known to be mere storage, or it is a fact. A file that cannot be taken apart is
one fact as a whole, so only a file with the same bytes holds all that it holds.
"""

import io
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Literal

from PIL import Image
from PIL.ExifTags import IFD, Base
from xxhash import xxh3_128

from imgsom.duplicates.deciding import tags
from imgsom.duplicates.deciding.tags import OTHER_DATA, Fact
from imgsom.identity import hash_stream, open_steady

DEEP, FURTHER, INKS = "more than 8 bits", "further images", "channels other than RGB"
RAW, UNKNOWN = "sensor data", "a structure that imgsom cannot check"

_JPEG_MARKER = re.compile(rb"\xff[^\0\xd0-\xd7\xff]")
# A list of what follows the picture; a thumbnail; the quality at which it was saved.
_JPEG_STORAGE = re.compile(rb"MPF\0|JFXX\0|Ducky\0\x01\0\x04.{4}\0\0\Z", re.DOTALL)
_XMP, _ICC, _PHOTOSHOP = b"http://ns.adobe.com/xap/1.0/\0", b"ICC_PROFILE\0", b"Photoshop 3.0\0"
_PNG_STORAGE = frozenset(b"PLTE IDAT tRNS sRGB cHRM bKGD sBIT hIST tIME iDOT vpAg orNT".split())
_PNG_BOOKKEEPING = re.compile(r"[Ss]oftware|(date|jpeg|png|icc|Thumb):.*")
_SRGB_GAMMA = range(45000, 46000)
_MOST_INFLATED = 64 * 2**20
_HEIF_STORAGE = frozenset(b"hvcC av1C ispe irot imir pasp clap clli a1lx a1op lsel".split())
_ALPHA = (b"urn:mpeg:hevc:2015:auxid:1", b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha")


@dataclass
class Inventory:
    facts: set[Fact] = field(default_factory=set)
    coding: Literal["lossless", "palette", "jpeg", "lossy"] = "lossless"
    orientation: int = 1
    has_exif: bool = False
    shot_size: tuple[int, ...] = ()
    """The sides, shorter first, that EXIF states for a picture that was saved as it was taken."""
    webp_bytes: int = 0
    scans: str | None = None
    """Of a JPEG: the hash of its compressed pixels, and of all that bears on their look."""
    uncompared: set[str] = field(default_factory=set)
    """Kinds of picture data that a comparison of the 8-bit sRGB pixels would not see."""

    def add(self, facts: Iterable[Fact]) -> None:
        self.facts.update(facts)

    def add_exif(self, block: bytes) -> None:
        exif = Image.Exif()
        exif.load(block)
        self.orientation, self.has_exif = exif.get(Base.Orientation, 1), True
        shot = exif.get_ifd(IFD.Exif)
        if shot.get(Base.DateTimeOriginal, "") == exif.get(Base.DateTime):
            sides = Base.ExifImageWidth, Base.ExifImageHeight
            self.shot_size = tuple(sorted(shot.get(side, 0) for side in sides))
        self.add(tags.exif_facts(exif) if exif else tags.opaque("other metadata", block[20:]))

    def lacking_in(self, other: "Inventory") -> list[str]:
        """The topics of the facts that this file holds and the other does not."""
        return sorted({fact.topic for fact in self.facts - other.facts})


def take_inventory(path: Path, is_raw: bool = False) -> Inventory:
    found = Inventory()
    with open_steady(path) as (file, _):
        try:
            if is_raw:
                found.uncompared.add(RAW)
            else:
                _read(file, found)
        except Exception:  # Whatever went wrong, we do not know what the rest of the file holds.
            found.uncompared.add(UNKNOWN)
        if found.uncompared:
            whole = hash_stream(file)
            found.add(Fact(topic, whole) for topic in found.uncompared)
    return found


def _read(file: BinaryIO, found: Inventory) -> None:
    head = file.read(12)
    file.seek(0)
    if head.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        end = _tiff(file, found)
    else:
        readers = {b"\xff\xd8": _jpeg, b"\x89P": _png, b"RI": _webp, b"GI": _gif, b"BM": _bmp}
        end = (_heif if head[4:8] == b"ftyp" else readers[head[:2]])(file.read(), found)
    file.seek(end)
    found.add(tags.opaque("data after the picture, such as a video", file.read()))


# Each reader returns where its format ends.


def _jpeg(data: bytes, found: Inventory) -> int:
    found.coding = "jpeg"
    scans, profile, resources, at = xxh3_128(), b"", b"", 2
    while True:
        start = _JPEG_MARKER.search(data, at).start()  # type: ignore[union-attr]
        scans.update(memoryview(data)[at:start])
        if (marker := data[start + 1]) == 0xD9:
            break
        at = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        body = data[start + 4 : at]
        if marker < 0xE0 or (marker == 0xEE and body.startswith(b"Adobe")):
            scans.update(body)
            if marker in (0xC0, 0xC1, 0xC2):
                found.uncompared.update([DEEP] * (body[0] > 8), [INKS] * (body[5] > 3))
        elif marker == 0xFE:
            found.add(tags.text_facts("comment", body))
        elif body.startswith(b"JFIF\0"):
            unit = {1: 1, 2: 2.54}.get(body[7], 0)
            found.add(tags.density_facts(unit * int.from_bytes(body[8:10])))
        elif body.startswith(b"Exif\0\0"):
            found.add_exif(body)
        elif body.startswith(_XMP):
            found.add(tags.xmp_facts(body.removeprefix(_XMP)))
            scans.update(b"".join(re.findall(rb"tiff:Orientation\W+[2-8]", body)))
        elif body.startswith(_ICC):
            profile += body[len(_ICC) + 2 :]
        elif body.startswith(_PHOTOSHOP):
            resources += body.removeprefix(_PHOTOSHOP)
        elif not _JPEG_STORAGE.match(body):
            found.add(tags.opaque(OTHER_DATA, body))
    found.add([*tags.profile_facts(profile), *tags.photoshop_facts(resources)])
    found.scans = f"{scans.hexdigest()} {found.orientation} {xxh3_128(profile).hexdigest()}"
    return start + 2


def _png(data: bytes, found: Inventory) -> int:
    at = 8
    while True:
        length, kind = struct.unpack_from(">I4s", data, at)
        start, at = at + 8, at + 12 + length
        if kind == b"IEND":
            # ImageMagick repeats the EXIF block as text. Only without the block is that news.
            found.facts -= {fact for fact in found.facts if found.has_exif and _repeats_exif(fact)}
            return at
        if kind in _PNG_STORAGE:
            continue
        body = data[start : start + length]
        if kind == b"IHDR":
            found.uncompared.update([DEEP] * (body[8] > 8))
            found.coding = "palette" if body[9] == 3 else "lossless"
        elif kind in (b"acTL", b"fcTL", b"fdAT"):
            found.uncompared.add(FURTHER)
        elif kind == b"pHYs":
            found.add(tags.density_facts(body[8] * 0.0254 * int.from_bytes(body[:4])))
        elif kind == b"eXIf":
            found.add_exif(body)
        elif kind == b"iCCP":
            found.add(tags.profile_facts(_inflate(body.partition(b"\0")[2][1:])))
        elif kind in (b"tEXt", b"zTXt", b"iTXt"):
            _png_text(kind, body, found)
        elif kind != b"gAMA" or int.from_bytes(body) not in _SRGB_GAMMA:
            found.add([Fact(OTHER_DATA, (kind, body))])


def _png_text(kind: bytes, body: bytes, found: Inventory) -> None:
    keyword, _, text = body.partition(b"\0")
    if kind == b"zTXt":
        text = _inflate(text[1:])
    elif kind == b"iTXt":
        is_compressed, text = text[0], text[2:].split(b"\0", 2)[2]
        text = _inflate(text) if is_compressed else text
    name = keyword.decode("latin-1")
    if name == "XML:com.adobe.xmp":
        found.add(tags.xmp_facts(text))
    elif name == "Raw profile type exif":  # three lines of heading, then hexadecimal
        found.add_exif(bytes.fromhex(text.split(b"\n", 3)[3].decode()))
    elif not _PNG_BOOKKEEPING.fullmatch(name):
        found.add(tags.text_facts(name, text))


def _repeats_exif(fact: Fact) -> bool:
    return isinstance(fact.value, tuple) and str(fact.value[0]).startswith("exif:")


def _inflate(data: bytes) -> bytes:
    stream = zlib.decompressobj()
    inflated = stream.decompress(data, _MOST_INFLATED)
    if not stream.eof:
        raise ValueError("too long, or cut short")
    return inflated


def _webp(data: bytes, found: Inventory) -> int:
    at, end = 12, 8 + int.from_bytes(data[4:8], "little")
    while at < end:
        kind, length = struct.unpack_from("<4sI", data, at)
        body, at = data[at + 8 : at + 8 + length], at + 8 + length + length % 2
        if kind == b"VP8 ":
            found.coding, found.webp_bytes = "lossy", length
        elif kind in (b"ANIM", b"ANMF"):
            found.uncompared.add(FURTHER)
        elif kind == b"EXIF":
            found.add_exif(body)
        elif kind in (b"XMP ", b"XMP\0"):  # ImageMagick writes the second
            found.add(tags.xmp_facts(body))
        elif kind == b"ICCP":
            found.add(tags.profile_facts(body))
        elif kind not in (b"VP8L", b"VP8X", b"ALPH"):
            found.add([Fact(OTHER_DATA, (kind, body))])
    return end


def _gif(data: bytes, found: Inventory) -> int:
    def colors(flags: int) -> int:
        return 3 * 2 ** (flags % 8 + 1) * (flags >> 7)

    found.coding = "palette"
    at, frames = 13 + colors(data[10]), 0
    while data[at] != ord(";"):
        is_frame, label = data[at] == ord(","), data[at + 1]
        at += 11 + colors(data[at + 9]) if is_frame else 2
        parts = []
        while length := data[at]:
            parts.append(data[at + 1 : (at := at + 1 + length)])
        at, frames = at + 1, frames + is_frame
        if not is_frame and label != 0xF9 and parts[0] not in (b"NETSCAPE2.0", b"ImageMagick"):
            found.add(tags.text_facts("comment", b"".join(parts)))
    found.uncompared.update([FURTHER] * (frames > 1))
    return at + 1


def _bmp(data: bytes, found: Inventory) -> int:
    length, start, _, width, height, _, bits, method = struct.unpack_from("<I4xIIiiHHI", data, 2)
    found.coding = "palette" if bits <= 8 else "lossless"
    return length if method else start + (width * bits + 31) // 32 * 4 * abs(height)


def _tiff(file: BinaryIO, found: Inventory) -> int:
    import tifffile

    exif = Image.Exif()
    exif.load_from_fp(file)
    found.add(tags.exif_facts(exif))
    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        found.coding = "lossy" if "JPEG" in page.compression.name else "lossless"  # type: ignore[attr-defined]
        is_ink = page.photometric > 3 and page.photometric != tifffile.PHOTOMETRIC.YCBCR
        found.uncompared.update(
            [FURTHER] * (len(tiff.pages) > 1 or bool(page.subifds)),
            [DEEP] * (page.bitspersample > 8),
            [INKS] * (is_ink or page.extrasamples not in ((), (1,), (2,))),
        )
        table_end = page.offset + tiff.tiff.tagnosize + len(page.tags) * tiff.tiff.tagsize
        return max(
            table_end + tiff.tiff.offsetsize,
            *map(sum, zip(page.dataoffsets, page.databytecounts, strict=True)),
            *(tag.valueoffset + tag.valuebytecount for tag in page.tags.values()),
        )


def _heif(data: bytes, found: Inventory) -> int:
    """HEIC and AVIF: a table of items, of which one is the picture and others may be its tiles."""
    found.coding = "lossy"
    end, meta = 0, {}
    for kind, body, end_of_box in _boxes(data):
        if kind not in (b"ftyp", b"meta", b"mdat", b"free"):
            break
        if kind == b"meta":
            meta = {kind: body for kind, body, _ in _boxes(body[4:])}
        end = end_of_box
    if any(meta[name][0] for name in (b"pitm", b"iref") if name in meta):
        raise ValueError("items are numbered in 32 bits")
    parts_of_picture = {int.from_bytes(meta[b"pitm"][4:])}
    references = [
        (kind, struct.unpack(f">{len(body) // 2}H", body))
        for kind, body, _ in _boxes(meta.get(b"iref", b"")[4:])
    ]
    parts_of_picture.update(ids[0] for kind, ids in references if kind in (b"thmb", b"auxl"))
    for kind, (item, _, *tiles) in references:
        if kind == b"dimg" and item in parts_of_picture:
            parts_of_picture.update(tiles)
    extents = _item_extents(meta[b"iloc"])
    for _, body, _ in _boxes(meta[b"iinf"][8 if meta[b"iinf"][0] else 6 :]):
        item, kind = struct.unpack_from(">4xH2x4s", body)
        if kind in (b"Exif", b"mime"):
            block = b"".join(data[start : start + length] for start, length in extents[item])
            if kind == b"Exif":
                found.add_exif(block[4 + int.from_bytes(block[:4]) :])
            else:
                found.add(tags.xmp_facts(block))
        elif item not in parts_of_picture:
            found.uncompared.add(FURTHER)
    _, properties, _ = next(_boxes(meta[b"iprp"]))
    for kind, body, _ in _boxes(properties):
        _heif_property(kind, body, found)
    return end


def _heif_property(kind: bytes, body: bytes, found: Inventory) -> None:
    if kind == b"pixi":
        found.uncompared.update([DEEP] * (max(body[5:]) > 8))
    elif kind == b"auxC":
        found.uncompared.update(["a depth or gain map"] * (not body[4:].startswith(_ALPHA)))
    elif kind == b"colr" and body.startswith(b"nclx"):
        primaries, curve = struct.unpack_from(">HH", body, 4)
        if primaries not in (1, 2) or curve not in (1, 2, 6, 13):
            found.add([Fact("a color profile", (primaries, curve))])
    elif kind == b"colr":
        found.add(tags.profile_facts(body[4:]))
    elif kind not in _HEIF_STORAGE:
        found.add([Fact(OTHER_DATA, (kind, body))])


def _boxes(data: bytes) -> Iterator[tuple[bytes, bytes, int]]:
    """The type, the body and the end of each box, as far as the data is made of boxes."""
    at = 0
    while at + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        header = 16 if length == 1 else 8
        length = int.from_bytes(data[at + 8 : at + 16]) if length == 1 else length or len(data) - at
        if length < header:
            return
        yield kind, data[at + header : at + length], (at := at + length)


def _item_extents(table: bytes) -> dict[int, list[tuple[int, int]]]:
    """The start and length of each part of the items that are placed by a file offset."""
    stream = io.BytesIO(table[6:])

    def number(size: int) -> int:
        if len(digits := stream.read(size)) < size:
            raise ValueError("the table is cut short")
        return int.from_bytes(digits)

    version, extents = table[0], {}
    (offset, length), (base, index) = divmod(table[4], 16), divmod(table[5], 16)
    for _ in range(number(4 if version == 2 else 2)):
        item, method = number(4 if version == 2 else 2), number(2 if version else 0)
        _, start, count = number(2), number(base), number(2)
        parts = [(number(index), number(offset), number(length)) for _ in range(count)]
        if method == 0:
            extents[item] = [(start + at, size) for _, at, size in parts]
    return extents
