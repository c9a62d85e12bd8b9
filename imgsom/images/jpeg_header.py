"""A JPEG file opened by Pillow, with the parts of its header that Pillow does not keep."""

import io
import struct
from collections.abc import Iterator
from typing import IO

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

BASELINE_FRAME, HUFFMAN_TREES, START_OF_SCAN, RESTART_INTERVAL = 0xC0, 0xC4, 0xDA, 0xDD
_QUANTIZERS, _EXIF_OR_XMP = 0xDB, 0xE1
_FRAMES = frozenset(range(0xC0, 0xD0)) - {HUFFMAN_TREES, 0xC8, 0xCC}
_WITHOUT_LENGTH = bytes([0, 1, *range(0xD0, 0xDA), 0xFF])


class JpegFile(JpegImageFile):
    segments: dict[int, list[bytes]]
    """What the header holds, by marker."""
    header_bytes: int

    def _open(self) -> None:
        """Pillow is shown a size of 1 × 1, or its own limit would refuse a photo of 200 MP."""
        assert self.fp is not None
        file, self._start, width, height = self.fp, self.fp.read(2), 0, 0
        self.segments = {}
        for marker, data in _segments(file):
            if marker in _FRAMES:
                height, width = struct.unpack_from(">HH", data, 1)
                data = data[:1] + b"\0\1\0\1" + data[5:]
            self.segments.setdefault(marker, []).append(data)
        self.fp = self._header_without(HUFFMAN_TREES, _QUANTIZERS)  # which are seldom needed
        super()._open()
        self.fp, self.header_bytes, self._size = file, file.tell(), (width, height)

    def steps(self) -> np.ndarray:
        """(3, 64): the quantization steps for Y, Cb and Cr. A gray JPEG has one table for all."""
        tables = JpegImageFile(self._header_without(HUFFMAN_TREES, _EXIF_OR_XMP)).quantization
        return np.array(([tables[layer[3]] for layer in self.layer] * 3)[:3], np.float32)

    def _header_without(self, *markers: int) -> io.BytesIO:
        shown = [
            struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data
            for marker, all_of_it in self.segments.items()
            if marker not in markers
            for data in all_of_it
        ]
        return io.BytesIO(self._start + b"".join(shown))

    def getexif(self) -> Image.Exif:
        """Opening asks for this only to find the resolution. See `metadata` for what it costs."""
        return Image.Exif()


def _segments(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Up to the pixels. Stray bytes between segments are passed over, as decoders do."""
    is_marked = False
    while byte := file.read(1):
        if is_marked and byte not in _WITHOUT_LENGTH:
            yield byte[0], file.read(max(int.from_bytes(file.read(2)) - 2, 0))
            if byte[0] == START_OF_SCAN:
                return
        is_marked = byte == b"\xff"
