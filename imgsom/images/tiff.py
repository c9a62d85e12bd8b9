"""TIFF of any depth, layout and color model, read band by band through tifffile."""

from collections.abc import Callable
from itertools import islice, product
from typing import Any, BinaryIO

import numpy as np
import tifffile
from PIL import Image
from PIL.ExifTags import Base
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from imgsom.images.limits import PIXEL_MEMORY, Unreadable, check_size
from imgsom.images.metadata import Tags
from imgsom.images.picture import BAND_PIXELS, Size, Stored, bands, levels, shrink_rows, to_bytes
from imgsom.images.pillow import Plugin

Samples = Callable[[int, int], np.ndarray]
"""Gives the rows from `top` up to `bottom`, as (rows, width, channels) numbers."""

_MODES = {
    PHOTOMETRIC.MINISWHITE: "L",
    PHOTOMETRIC.MINISBLACK: "L",
    PHOTOMETRIC.RGB: "RGB",
    PHOTOMETRIC.PALETTE: "RGB",
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.YCBCR: "RGB",  # as JPEG's decoder gives it
    PHOTOMETRIC.CIELAB: "LAB",
    PHOTOMETRIC.ICCLAB: "LAB",
}
_MOST_PAGES_SEARCHED = 16
# Scaling a band takes this much for each of its numbers.
_WORKING_BYTES = 16


class Tiff:
    """The first page that is no thumbnail or mask."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.tags = file, Tags(file)
        file.seek(0)
        self._tiff = tifffile.TiffFile(file, name="picture.tif")
        first = self._tiff.pages.first
        pages: list[Any] = list(islice(self._tiff.pages, _MOST_PAGES_SEARCHED))
        if first.is_reduced:
            pages += islice(first.pages or (), _MOST_PAGES_SEARCHED)
        pictures = [page for page in pages if not (page.is_reduced or page.is_mask)] or [first]
        self._page, self._has_frames = pictures[0], len(pictures) > 1
        self._segments: dict[int, np.ndarray | None] = {}

    def read(self, side: int | None) -> Stored:
        try:
            return self._read(side)
        finally:
            # tifffile's objects refer to each other, so they last until a garbage collection.
            for code in set(self._page.tags.keys()):
                del self._page.tags[code]
            self._page.dataoffsets = self._page.databytecounts = ()

    def _read(self, side: int | None) -> Stored:
        page = self._page
        size = page.imagewidth, page.imagelength
        check_size(size)
        is_jpeg = page.compression == COMPRESSION.JPEG and page.planarconfig == 1
        if page.compression == COMPRESSION.OJPEG or (
            page.photometric == PHOTOMETRIC.YCBCR and not is_jpeg
        ):
            plugin = Plugin(self._file, "Tiff")  # Only libtiff knows these.
            return plugin.read(side)._replace(has_frames=self._has_frames)
        if page.photometric not in _MODES or page.dtype is None or page.dtype.kind not in "buif":
            raise Unreadable("a TIFF with this kind of samples is not supported")
        with PIXEL_MEMORY.claim(self._memory()):
            try:
                image = self._shrunk(size, side)
            finally:
                self._segments.clear()
        orientation = page.tags.valueof(Base.Orientation) or self.tags.orientation()
        profile = page.iccprofile if isinstance(page.iccprofile, bytes) else None
        return Stored(image, size, orientation, profile, has_frames=self._has_frames)

    def _shrunk(self, size: Size, side: int | None) -> Image.Image:
        page = self._page
        mode, extras = _MODES[page.photometric], page.extrasamples
        channels = 1 if page.photometric == PHOTOMETRIC.PALETTE else len(mode)
        if page.samplesperpixel > channels and mode in {"L", "RGB"}:
            alpha = extras[0] if extras else EXTRASAMPLE.UNASSALPHA
            mode += {EXTRASAMPLE.ASSOCALPHA: "a", EXTRASAMPLE.UNASSALPHA: "A"}.get(alpha, "")
        span = self._levels(size)

        def rows(top: int, bottom: int) -> Image.Image:
            samples = self._samples(top, bottom)
            if page.photometric == PHOTOMETRIC.PALETTE:
                palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
                colors = palette.astype(np.uint8).take(samples[..., 0], axis=0)
                return _image(mode, np.dstack([colors, to_bytes(samples[..., 1:], *span)]))
            values = to_bytes(samples[..., : len(mode)], *span)
            if page.photometric == PHOTOMETRIC.MINISWHITE:
                values[..., 0] ^= 255
            elif page.photometric == PHOTOMETRIC.CIELAB:
                values[..., 1:] ^= 128  # from signed numbers
            return _image(mode, values)

        return shrink_rows(rows, size, side)

    def _levels(self, size: Size) -> tuple[float, float]:
        page = self._page
        if isinstance(page.bitspersample, tuple):  # such as 5, 6 and 5 bits, which come scaled
            return 0, np.iinfo(page.dtype).max
        if page.dtype.kind in "bu" and page.bitspersample <= 16:
            return 0, 2**page.bitspersample - 1
        return levels(self._samples(*band) for band in bands(size))

    def _memory(self) -> int:
        page = self._page
        pixel_bytes = page.samplesperpixel * page.dtype.itemsize
        band = min(BAND_PIXELS, page.imagewidth * page.imagelength) * page.samplesperpixel
        if page.is_final:
            return band * _WORKING_BYTES
        tall, wide = self._segment_shape()
        row_of_segments = tall * wide * -(-page.imagewidth // wide) * pixel_bytes
        return band * _WORKING_BYTES + row_of_segments + max(page.databytecounts)

    def _segment_shape(self) -> tuple[int, int]:
        page = self._page
        if page.is_tiled:
            return page.tilelength, page.tilewidth
        return min(page.rowsperstrip, page.imagelength), page.imagewidth

    def _samples(self, top: int, bottom: int) -> np.ndarray:
        page, handle = self._page, self._tiff.filehandle
        planes, depth, height, width, channels = page.shaped
        band = np.zeros((planes, bottom - top, width, channels), page.dtype)
        if page.is_final:  # Plain rows, often in a single strip that is best not read whole.
            for plane, rows in enumerate(band):
                handle.seek(page.dataoffsets[0] + (plane * depth * height + top) * rows[0].nbytes)
                stored = np.frombuffer(
                    handle.read(rows.nbytes), self._tiff.byteorder + page.dtype.char
                )
                rows[:] = stored.reshape(rows.shape)
        else:
            self._fill(band, top, bottom)
        return band[0] if planes == 1 else np.dstack(list(band))

    def _fill(self, band: np.ndarray, top: int, bottom: int) -> None:
        """Copy from the strips or tiles. Those that reach into the next band are kept for it."""
        planes, depth, height, width, _ = self._page.shaped
        tall, wide = self._segment_shape()
        down, across = -(-height // tall), -(-width // wide)
        for y, plane, x in product(
            range(top - top % tall, bottom, tall), range(planes), range(0, width, wide)
        ):
            index = (plane * depth * down + y // tall) * across + x // wide
            segment = self._segments.pop(index) if index in self._segments else self._decode(index)
            if segment is not None:
                part = segment[0, max(0, top - y) : bottom - y, : width - x]
                band[plane, max(0, y - top) : y + tall - top, x : x + wide] = part
            if y + tall > bottom:
                self._segments[index] = segment

    def _decode(self, index: int) -> np.ndarray | None:
        page, handle = self._page, self._tiff.filehandle
        offset, length = page.dataoffsets[index], page.databytecounts[index]
        if not (offset and length):  # A sparse file leaves out what is black.
            return None
        if offset + length > handle.size and page.compression != COMPRESSION.NONE:
            raise EOFError("the file is cut short")
        handle.seek(offset)
        data = handle.read(length)
        is_jpeg = page.compression == COMPRESSION.JPEG
        tables = {"jpegtables": page.jpegtables, "jpegheader": page.jpegheader} if is_jpeg else {}
        return page.decode(data, index, **tables)[0]


def _image(mode: str, values: np.ndarray) -> Image.Image:
    """An image of the first channels of (rows, width, channels) bytes."""
    return Image.merge(mode, [Image.fromarray(values[..., at]) for at in range(len(mode))])
