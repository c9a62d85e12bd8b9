"""JPEG XL. imagecodecs gives the pixels and nothing else, so the header is read here."""

import io
from contextlib import suppress
from typing import BinaryIO

import imagecodecs
import numpy as np

from imgsom.images.color import D65, DCI_WHITE, LINEAR_SRGB, SRGB, ColorSpace, from_code_points
from imgsom.images.formats import boxes
from imgsom.images.jpeg import Jpeg
from imgsom.images.limits import PIXEL_MEMORY, check_size
from imgsom.images.metadata import Tags
from imgsom.images.picture import Size, Stored, shrink_array
from imgsom.images.xmp import MOST_XMP_BYTES

_BARE_SIGNATURE = b"\xff\x0a"
_HEADER_BYTES = 4096
_RATIOS = {1: (1, 1), 2: (12, 10), 3: (4, 3), 4: (3, 2), 5: (16, 9), 6: (5, 4), 7: (2, 1)}
_ALPHA, _SPOT_COLOR, _COLOR_FILTER = 0, 2, 5
_GRAY, _XYB = 1, 2
_CUSTOM = 2
_WHITES = {10: (1 / 3, 1 / 3), 11: DCI_WHITE}
# What the decoder may hold for each sample, beside the result.
_LOSSY_BYTES, _LOSSLESS_BYTES = 2, 4


class Jxl:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._was_jpeg = file, False
        head = file.read(_HEADER_BYTES)
        blocks: dict[bytes, bytes] = {}
        if not head.startswith(_BARE_SIGNATURE):
            head = b""
            for kind, length in boxes(file):
                if kind in {b"jxlc", b"jxlp"} and len(head) < _HEADER_BYTES:
                    head += file.read(min(length, _HEADER_BYTES))[4 * (kind == b"jxlp") :]
                elif kind in {b"Exif", b"xml "}:
                    blocks[kind] = file.read(min(length, MOST_XMP_BYTES))
                elif kind == b"brob" and (inner := file.read(4)) in {b"Exif", b"xml "}:
                    blocks[inner] = blocks.get(inner) or _unpacked(file.read(max(0, length - 4)))
                self._was_jpeg |= kind == b"jbrd"
        self._header = _Header(head)
        exif = blocks.get(b"Exif", b"")
        self.tags = Tags(exif[4 + int.from_bytes(exif[:4]) :], blocks.get(b"xml ", b""))

    def read(self, side: int | None) -> Stored:
        header = self._header
        check_size(header.size)
        samples = header.size[0] * header.size[1] * header.channels
        self._file.seek(0)
        data = self._file.read()
        if self._was_jpeg:  # The JPEG gives up its profile, and can be decoded small.
            with suppress(imagecodecs.JpegxlError):
                with PIXEL_MEMORY.claim(samples * _LOSSLESS_BYTES):
                    jpeg = io.BytesIO(imagecodecs.jpegxl_decode_jpeg(data, numthreads=1))
                return Jpeg(jpeg).read(side)._replace(orientation=header.orientation)
        working_bytes = _LOSSY_BYTES if header.is_lossy else _LOSSLESS_BYTES
        with PIXEL_MEMORY.claim(samples * (working_bytes + -(-header.bits // 8))):
            pixels = imagecodecs.jpegxl_decode(data, 0, keeporientation=True, numthreads=1)
            if pixels.shape[1::-1] != header.size:  # gray, with further planes behind it
                pixels = pixels[0]
            white = 1 if pixels.dtype.kind == "f" else 2**header.bits - 1
            image = shrink_array(np.atleast_3d(pixels), side, (0, white))
            del pixels
        colors = header.colors
        return Stored(image, header.size, header.orientation, colors, has_frames=header.has_frames)


def _unpacked(box: bytes) -> bytes:
    try:
        return bytes(imagecodecs.brotli_decode(box, out=MOST_XMP_BYTES))
    except imagecodecs.BrotliError:
        return b""


class _Header:
    """The fields at the start of a codestream, in the order of ISO/IEC 18181-1."""

    def __init__(self, head: bytes) -> None:
        if not head.startswith(_BARE_SIGNATURE):
            raise ValueError("no codestream")
        self._unread = int.from_bytes(head[2:], "little")
        self.size = self._size()
        self.orientation, self.has_frames, self.bits, self.channels = 1, False, 8, 3
        self.colors, self.is_lossy = SRGB, True
        if self._take(1):  # all is at its default
            return
        if self._take(1):
            self._read_presentation()
        self.bits = self._bit_depth()
        self._take(1)  # whether 16 bits suffice while decoding
        for _ in range(self._choice((0, 0), (1, 0), (2, 4), (1, 12))):
            self._skip_channel()
            self.channels += 1
        self.is_lossy = bool(self._take(1))
        self._read_colors()

    def _take(self, count: int) -> int:
        value, self._unread = self._unread & ((1 << count) - 1), self._unread >> count
        return value

    def _choice(self, *forms: tuple[int, int]) -> int:
        """A number in one of four forms, each an offset and a count of bits."""
        offset, count = forms[self._take(2)]
        return offset + self._take(count)

    def _enum(self) -> int:
        return self._choice((0, 0), (1, 0), (2, 4), (18, 6))

    def _size(self) -> Size:
        is_small = self._take(1)

        def side() -> int:
            forms = (1, 9), (1, 13), (1, 18), (1, 30)
            return 8 * (1 + self._take(5)) if is_small else self._choice(*forms)

        height, ratio = side(), _RATIOS.get(self._take(3))
        return height * ratio[0] // ratio[1] if ratio else side(), height

    def _read_presentation(self) -> None:
        self.orientation = 1 + self._take(3)
        if self._take(1):  # the size to show it at
            self._size()
        if self._take(1):  # the size of a preview
            in_eights = (16, 0), (32, 0), (1, 5), (33, 9)
            forms = in_eights if self._take(1) else ((1, 6), (65, 8), (321, 10), (1345, 12))
            self._choice(*forms)
            if not self._take(3):
                self._choice(*forms)
        self.has_frames = bool(self._take(1))
        if self.has_frames:  # the rate as a fraction, the loops, and whether it has time codes
            self._choice((100, 0), (1000, 0), (1, 10), (1, 30))
            self._choice((1, 0), (1001, 0), (1, 8), (1, 10))
            self._choice((0, 0), (0, 3), (0, 16), (0, 32))
            self._take(1)

    def _bit_depth(self) -> int:
        if not self._take(1):
            return self._choice((8, 0), (10, 0), (12, 0), (1, 6))
        bits = self._choice((32, 0), (16, 0), (24, 0), (1, 6))
        self._take(4)  # of which the exponent has this many
        return bits

    def _skip_channel(self) -> None:
        if self._take(1):  # plain alpha
            return
        kind = self._enum()
        self._bit_depth()
        self._choice((0, 0), (3, 0), (4, 0), (1, 3))  # how much smaller it is
        self._take(8 * self._choice((0, 0), (0, 4), (16, 5), (48, 10)))  # its name
        self._take({_ALPHA: 1, _SPOT_COLOR: 64}.get(kind, 0))
        if kind == _COLOR_FILTER:
            self._choice((1, 0), (0, 2), (3, 4), (19, 8))

    def _read_colors(self) -> None:
        if self._take(1):  # sRGB
            return
        has_profile, model = self._take(1), self._enum()
        self.channels -= 2 * (model == _GRAY)
        if has_profile or model == _XYB:
            # The decoder leaves a profile aside: lossy pixels come linear, others as stored.
            self.colors = LINEAR_SRGB if self.is_lossy else SRGB
            return
        code = self._enum()
        white = self._coordinates(2) if code == _CUSTOM else _WHITES.get(code, D65)
        code = 1 if model == _GRAY else self._enum()
        named = from_code_points(code, 0).primaries
        primaries = self._coordinates(6) if code == _CUSTOM else named
        has_gamma = self._take(1)
        transfer = 1e7 / self._take(24) if has_gamma else from_code_points(0, self._enum()).transfer
        self.colors = ColorSpace(transfer, primaries, white)

    def _coordinates(self, count: int) -> tuple[float, ...]:
        forms = (0, 19), (524288, 19), (1048576, 20), (2097152, 21)
        packed = [self._choice(*forms) for _ in range(count)]
        return tuple((~(value >> 1) if value & 1 else value >> 1) / 1e6 for value in packed)
