"""JPEG, the format of nearly every picture: one pass over the header, one call to libjpeg.

`Image.open` parses every table and EXIF tag in Python and then feeds the decoder 64 kB at a
time. All of that holds or takes the GIL, which is what limits indexing on many cores.
"""

import io
import struct
from dataclasses import dataclass, field
from typing import BinaryIO

from PIL import Image

from imgsom.images.limits import PIXEL_MEMORY, Unreadable, check_size
from imgsom.images.metadata import EXIF_PREFIX, IPTC_RESOURCE, Tags, photoshop_resource
from imgsom.images.picture import Picture, finish
from imgsom.images.shrink import shrink

_APP1, _APP2, _APP13, _START_OF_SCAN = 0xE1, 0xE2, 0xED, 0xDA
_FRAMES = frozenset({0xC0, 0xC1, 0xC2, 0xC3, 0xC9, 0xCA})
_PROGRESSIVE_FRAMES = frozenset({0xC2, 0xCA})
_LOSSLESS_FRAME = 0xC3
_NOT_SEGMENTS = frozenset({0x00, 0x01, 0xFF, *range(0xD0, 0xDA)})
_MOST_STRAY_BYTES = 100_000
_XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0"
_ICC_PREFIX = b"ICC_PROFILE\0"
_END_MARKER = b"\xff\xd9"
_NOISE = bytes(range(1, 255))

_MODES = {1: "L", 3: "RGB", 4: "CMYK"}
_SCALES = (8, 4, 2)


@dataclass(slots=True)
class Header:
    size: tuple[int, int] = (0, 0)
    mode: str = ""
    frame: int = 0
    samplings: bytes = b""
    """For each channel, its horizontal and vertical sampling rate in half a byte each."""
    has_many_scans: bool = False
    exif: bytes = b""
    xmp: bytes = b""
    iptc: bytes = b""
    profile_chunks: list[bytes] = field(default_factory=list)

    def profile(self) -> bytes:
        # A chunk starts with its number and the count of chunks.
        return b"".join([chunk[2:] for chunk in sorted(self.profile_chunks)])

    def tags(self) -> Tags:
        return Tags(self.exif, self.xmp, self.iptc)


def read_jpeg(file: BinaryIO, side: int | None) -> Picture:
    header = read_header(file)
    image, damaged = read_pixels(file, header, side)
    tags = header.tags()
    facts = tags.metadata(), tags.orientation(), header.profile()
    return finish(image, header.size, "JPEG", *facts, damaged=damaged)


def read_header(file: BinaryIO) -> Header:
    header = Header()
    file.seek(2)
    while True:
        marker, body = _next_segment(file)
        if marker == _APP1:
            if body.startswith(EXIF_PREFIX):
                header.exif = header.exif or body
            elif body.startswith(_XMP_PREFIX):
                header.xmp = body[len(_XMP_PREFIX) :]
        elif marker == _APP2 and body.startswith(_ICC_PREFIX):
            header.profile_chunks.append(body[len(_ICC_PREFIX) :])
        elif marker == _APP13:
            header.iptc = header.iptc or photoshop_resource(body, IPTC_RESOURCE)
        elif marker in _FRAMES:
            bits, height, width, channels = struct.unpack_from(">BHHB", body)
            if bits != 8:
                raise Unreadable("a JPEG that is not 8-bit is not supported")
            header.size, header.mode = (width, height), _MODES[channels]
            header.frame, header.samplings = marker, body[7::3]
        elif marker == _START_OF_SCAN:
            check_size(header.size)
            lacks_channels = body[0] < len(header.samplings)
            header.has_many_scans = lacks_channels or header.frame in _PROGRESSIVE_FRAMES
            return header


def _next_segment(file: BinaryIO) -> tuple[int, bytes]:
    for _ in range(_MOST_STRAY_BYTES):
        lead, marker, high, low = file.read(4)
        if lead == 0xFF and marker not in _NOT_SEGMENTS:
            return marker, file.read(max(0, (high << 8 | low) - 2))
        file.seek(-3, io.SEEK_CUR)
    raise ValueError("no marker found")


def read_pixels(file: BinaryIO, header: Header, side: int | None) -> tuple[Image.Image, bool]:
    """The shrunk image as stored, and whether the file is cut short."""
    scale = _scale(header, min(header.size) // side if side else 1)
    file.seek(0)
    # An interrupted copy can leave zeros in place of the rest.
    data = file.read().rstrip(b"\0")
    with PIXEL_MEMORY.claim(_memory(header, scale)):
        try:
            return shrink(_decompress(data, header, scale), side), False
        except ValueError:
            pass  # Leaving the handler frees the half-decoded image.
        image = shrink(_decompress(data + _END_MARKER, header, scale), side)
    return image, _lacks_pixels(data, header)


def _lacks_pixels(data: bytes, header: Header) -> bool:
    """Whether more than the end marker is missing: then noise that follows turns into pixels."""
    # The last scans of a progressive file leave no trace at the smallest scales.
    scale = _scale(header, 2 if header.has_many_scans else 8)
    with PIXEL_MEMORY.claim(_memory(header, scale)):
        try:
            plain, noisy = (
                _decompress(data + tail + _END_MARKER, header, scale).histogram()
                for tail in (b"", _NOISE)
            )
        except ValueError:
            return True
    return plain != noisy


def _scale(header: Header, most: int) -> int:
    if header.frame != _LOSSLESS_FRAME:
        for scale in _SCALES:
            if scale <= most:
                return scale
    return 1


def _memory(header: Header, scale: int) -> int:
    pixels = header.size[0] * header.size[1]
    output = 4 * pixels // scale**2
    if not header.has_many_scans:
        return output
    # Between scans libjpeg keeps every coefficient, in two bytes, whatever the scale.
    blocks = [(sampling >> 4) * (sampling & 15) for sampling in header.samplings]
    return output + 2 * pixels * sum(blocks) // max(blocks)


def _decompress(data: bytes, header: Header, scale: int) -> Image.Image:
    width, height = header.size
    size = -(-width // scale), -(-height // scale)
    # Adobe stores inks inverted, and everyone else follows.
    stored_mode = "CMYK;I" if header.mode == "CMYK" else header.mode
    return Image.frombytes(header.mode, size, data, "jpeg", stored_mode, "", scale, 0)
