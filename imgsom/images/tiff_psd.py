"""TIFF and Photoshop files: samples of any depth, layout and color model, read band by band."""

import io
import struct
from itertools import islice, product
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
import tifffile
from PIL import Image
from PIL.ExifTags import Base
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

from imgsom.images.color import LINEAR_SRGB, SRGB
from imgsom.images.limits import PIXEL_MEMORY, Unreadable, check_size
from imgsom.images.metadata import IPTC_RESOURCE, Tags
from imgsom.images.picture import BAND_PIXELS, Size, Stored, bands, levels, shrink_rows, to_bytes
from imgsom.images.pillow import Plugin
from imgsom.images.xmp import MOST_XMP_BYTES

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
_OLD_COMPRESSIONS = frozenset({COMPRESSION.OJPEG, COMPRESSION.THUNDERSCAN})
_MOST_PAGES_SEARCHED = 16
# Scaling a band takes this much for each of its numbers.
_WORKING_BYTES = 16

_BITMAP, _INDEXED = 0, 2
_PSD_MODES = {_BITMAP: "L", 1: "L", _INDEXED: "L", 3: "RGB", 4: "CMYK", 7: "L", 8: "L", 9: "LAB"}
_PSD_TYPES = {1: "u1", 8: "u1", 16: ">u2", 32: ">f4"}
_PLAIN, _PACKED = 0, 1
_PROFILE, _VERSION, _EXIF, _XMP = 1039, 1057, 1058, 1060
_TRANSPARENCY_MARKS = (b"8BIMMtrn", b"8BIMMt16", b"8BIMMt32", b"8B64Mt16", b"8B64Mt32")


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
        if _needs_libtiff(page):
            return Plugin(self._file, "Tiff").read(side)._replace(has_frames=self._has_frames)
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
            if mode == "LAB":
                return _lab_image(samples, is_signed=page.photometric == PHOTOMETRIC.CIELAB)
            values = to_bytes(samples[..., : len(mode)], *span)
            if page.photometric == PHOTOMETRIC.MINISWHITE:
                values[..., 0] ^= 255
            elif mode == "CMYK" and extras[:1] == (EXTRASAMPLE.UNASSALPHA,):  # no ink where clear
                values[:] = values * (to_bytes(samples[..., 4:5], *span) / np.float32(255))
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
            stored = self._tiff.byteorder + page.dtype.char
            for plane, rows in enumerate(band):
                handle.seek(page.dataoffsets[0] + (plane * depth * height + top) * rows[0].nbytes)
                rows[:] = np.frombuffer(handle.read(rows.nbytes), stored).reshape(rows.shape)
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


def _needs_libtiff(page: Any) -> bool:
    """The few old kinds that Pillow reads and tifffile does not."""
    if page.compression == COMPRESSION.JPEG:
        return page.planarconfig == PLANARCONFIG.SEPARATE
    return page.compression in _OLD_COMPRESSIONS or page.photometric == PHOTOMETRIC.YCBCR


class Psd:
    """The flattened picture that a PSD or PSB file holds behind its layers."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        header = struct.unpack(">4xH6xHIIHH", file.read(26))
        version, self._planes, self._height, self._width, self._bits, self._model = header
        self._length_bytes = 4 * version  # PSB is version 2
        self._palette = file.read(min(length := self._number(4), 768))
        file.seek(length - len(self._palette), io.SEEK_CUR)
        end = self._number(4) + file.tell()
        self._resources: dict[int, bytes] = {}
        while file.tell() < end:
            number, name_bytes = struct.unpack(">4xHB", file.read(7))
            file.seek(name_bytes | 1, io.SEEK_CUR)
            length, start = self._number(4), file.tell()
            if number in {IPTC_RESOURCE, _PROFILE, _VERSION, _EXIF, _XMP}:
                self._resources[number] = file.read(min(length, MOST_XMP_BYTES))
            file.seek(start + length + length % 2)
        self._layers_at = end
        self.tags = Tags(*(self._resources.get(key, b"") for key in (_EXIF, _XMP, IPTC_RESOURCE)))

    def read(self, side: int | None) -> Stored:
        size, mode = (self._width, self._height), _PSD_MODES[self._model]
        check_size(size)
        if self._resources.get(_VERSION, b"")[4:5] == b"\0":
            raise Unreadable('it holds layers alone; save it with "Maximize Compatibility"')
        if self._skip_layers() and self._planes > len(mode) and mode in {"L", "RGB"}:
            mode += "A"
        self._find_rows(len(mode))
        with PIXEL_MEMORY.claim(min(BAND_PIXELS, size[0] * size[1]) * len(mode) * _WORKING_BYTES):
            image = shrink_rows(lambda top, bottom: self._band(mode, top, bottom), size, side)
        colors = LINEAR_SRGB if self._bits == 32 else self._resources.get(_PROFILE, SRGB)
        return Stored(image, size, colors=colors)

    def _number(self, length: int) -> int:
        return int.from_bytes(self._file.read(length))

    def _skip_layers(self) -> bool:
        """Whether the first further channel is transparency, and no saved selection."""
        self._file.seek(self._layers_at)
        length = self._number(self._length_bytes)
        head = self._file.read(min(length, 256))
        self._file.seek(length - len(head), io.SEEK_CUR)
        if not any(head[: self._length_bytes]):  # Deep files keep their layers in tagged blocks.
            return any(mark in head for mark in _TRANSPARENCY_MARKS)
        return int.from_bytes(head[self._length_bytes :][:2], signed=True) < 0  # the layer count

    def _find_rows(self, planes: int) -> None:
        self._compression, rows = self._number(2), planes * self._height
        start = self._file.tell()
        if self._compression == _PLAIN:
            lengths = np.full(rows, -(-self._width * self._bits // 8))
        elif self._compression == _PACKED:
            count = np.dtype(f">u{self._length_bytes // 2}")
            lengths = np.frombuffer(self._file.read(rows * count.itemsize), count, rows)
            start += self._planes * self._height * count.itemsize
        else:
            raise Unreadable("a PSD whose flattened picture is zipped is not supported")
        self._row_starts = start + np.append(0, lengths.cumsum(dtype=np.int64))
        if self._row_starts[-1] > self._file.seek(0, io.SEEK_END):
            raise EOFError("the file is cut short")

    def _plane(self, plane: int, top: int, bottom: int) -> np.ndarray:
        start, end = self._row_starts[plane * self._height + np.array([top, bottom])].tolist()
        self._file.seek(start)
        data = self._file.read(end - start)
        if self._compression == _PACKED:
            length = (bottom - top) * -(-self._width * self._bits // 8)
            data = bytes(imagecodecs.packbits_decode(data, out=length))
        values = np.frombuffer(data, _PSD_TYPES[self._bits]).reshape(bottom - top, -1)
        if self._bits == 1:
            return np.unpackbits(~values, axis=1, count=self._width) * np.uint8(255)
        return to_bytes(values, 0, 1 if self._bits == 32 else 2**self._bits - 1)

    def _band(self, mode: str, top: int, bottom: int) -> Image.Image:
        values = np.dstack([self._plane(plane, top, bottom) for plane in range(len(mode))])
        if self._model == _INDEXED:
            palette = np.frombuffer(self._palette, np.uint8).reshape(3, 256).T
            return _image("RGB", palette[values[..., 0]])
        if mode in {"LA", "RGBA"}:  # The picture is blended with white already.
            alpha = np.maximum(values[..., -1:], np.float32(1))
            ink = ~values[..., :-1] * (255 / alpha)
            values[..., :-1] = ~np.minimum(ink + 0.5, 255).astype(np.uint8)
        elif mode == "LAB":
            return _lab_image(values, is_signed=False)
        return _image(mode, ~values if mode == "CMYK" else values)


def _lab_image(samples: np.ndarray, is_signed: bool) -> Image.Image:
    """Floats are L, a and b themselves. Integers fill their range, whatever type they claim."""
    if samples.dtype.kind == "f":
        lab = np.nan_to_num(samples[..., :3]) * (2.55, 1, 1) + (0, 128, 128)
        samples, is_signed = lab.round().clip(0, 255).astype(np.uint8), False
    values = to_bytes(samples.view(f"u{samples.itemsize}"), 0, 256**samples.itemsize - 1)
    if not is_signed:
        values[..., 1:] ^= 128
    return _image("LAB", values)


def _image(mode: str, values: np.ndarray) -> Image.Image:
    """An image of the first channels of (rows, width, channels) bytes. Lab's a and b are signed."""
    pixels = np.ascontiguousarray(values[..., : len(mode)])
    return Image.frombytes(mode, (values.shape[1], len(values)), pixels.data)
