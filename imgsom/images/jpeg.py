"""JPEG files: whole or cut short, and at no more than the size that is needed."""

import io
import math
from contextlib import suppress
from typing import BinaryIO

from PIL import Image

from imgsom.images.color import Colors
from imgsom.images.jpeg_header import START_OF_SCAN, JpegFile
from imgsom.images.limits import PIXEL_MEMORY, check_size
from imgsom.images.metadata import IPTC_RESOURCE, Directory, Tags
from imgsom.images.picture import Stored, shrink

_END_MARKER = b"\xff\xd9"
_NOISE = bytes(range(1, 255))
_MPO_INDEX, _MPO_FRAME = 0xB002, 2


class Jpeg:
    """Decoded at a half, a quarter or an eighth of its size where that is enough."""

    def __init__(self, file: BinaryIO, with_numba: bool = False) -> None:
        self._file, self._image, self._with_numba = file, JpegFile(file), with_numba
        self.size = self._image.size
        info = self._info = self._image.info
        iptc = info["photoshop"].get(IPTC_RESOURCE, b"") if "photoshop" in info else b""
        self.tags = Tags(info.get("exif", b""), info.get("xmp", b""), iptc)

    def read(self, side: int | None) -> Stored:
        check_size(self.size)
        image, damaged = self._decode_eighth(side), False
        self._file.seek(-1, io.SEEK_END)
        # An interrupted copy can leave zeros in place of the rest.
        if image is None and self._file.read(1) != b"\0":
            with suppress(OSError):
                image = self._decode(self._image, side)
        if image is None:
            self._file.seek(0)
            data = self._file.read().rstrip(b"\0")
            image = self._decode(JpegFile(io.BytesIO(data + _END_MARKER)), side)
            damaged = self._lacks_pixels(data)
        has_frames = "mp" in self._info and self._count_frames() > 1
        return Stored(image, self.size, self.tags.orientation(), self.colors(), damaged, has_frames)

    def colors(self) -> Colors:
        return self._info.get("icc_profile")

    def _decode_eighth(self, side: int | None) -> Image.Image | None:
        if not (self._with_numba and side and min(self.size) >= 8 * side):
            return None
        from imgsom.images.block_means import block_means

        with PIXEL_MEMORY.claim(self._file.seek(0, io.SEEK_END) + math.prod(self.size) // 4):
            self._file.seek(0)
            means = block_means(self._image, self._file.read())
            return means and shrink(means, side)

    def _decode(self, image: JpegFile, side: int | None) -> Image.Image:
        if side:
            image.draft(None, (side, side))
        # In one piece, since the decoder must wait for the GIL after each.
        image.decodermaxblock = self._file.seek(0, io.SEEK_END) + len(_NOISE + _END_MARKER)
        with PIXEL_MEMORY.claim(4 * image.width * image.height + self._coefficient_bytes()):
            try:
                return shrink(image, side)
            finally:
                Image.Image.close(image)

    def _coefficient_bytes(self) -> int:
        """Between scans libjpeg keeps every coefficient, in two bytes, whatever the scale."""
        blocks = [across * down for _, across, down, _ in self._image.layer]
        channels_in_scan = self._image.segments[START_OF_SCAN][0][0]
        if "progressive" not in self._info and channels_in_scan == len(blocks):
            return 0
        return 2 * self.size[0] * self.size[1] * sum(blocks) // max(blocks)

    def _lacks_pixels(self, data: bytes) -> bool:
        """Whether more than the end marker is missing: then noise behind it turns into pixels."""
        # The last scans of a progressive file leave no trace at the smallest scales.
        side = max(1, min(self.size) // (2 if self._coefficient_bytes() else 8))
        try:
            plain, noisy = (
                self._decode(JpegFile(io.BytesIO(data + tail + _END_MARKER)), side).histogram()
                for tail in (b"", _NOISE)
            )
        except OSError:
            return True
        return plain != noisy

    def _count_frames(self) -> int:
        """How many of an MPO's pictures are views of their own, and not previews or maps."""
        index = Directory(self._info["mp"]).block(_MPO_INDEX)
        return index[1 if self._info["mp"].startswith(b"MM") else 2 :: 16].count(_MPO_FRAME)
