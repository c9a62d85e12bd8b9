"""Camera RAW files, from the camera's own preview where that is large enough."""

import io
import re
from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np
import rawpy
from PIL import Image
from PIL.ExifTags import Base

from imgsom.images.color import SRGB
from imgsom.images.jpeg import Jpeg
from imgsom.images.limits import FILE_MEMORY, PIXEL_MEMORY, Unreadable, check_size
from imgsom.images.metadata import Directory, Tags, loose_xmp
from imgsom.images.picture import Size, Stored, shrink_array

# LibRaw's `flip` holds one bit each for mirroring, flipping and transposing.
_ORIENTATION_OF_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)
# For each sensor pixel: two bytes as read, eight while developing and three of result.
_BYTES_A_PIXEL, _BYTES_A_PIXEL_AT_HALF_SIZE = 13, 5
# Small previews are padded with black bars to a fixed shape. Large ones are cropped on purpose.
_LARGEST_PADDED_PREVIEW = 640
_SHAPE_TOLERANCE = 0.04
_SRGB_GAMMA = (2.4, 12.92)
_HEAD_BYTES = 262_144
_EMBEDDED_TIFF = re.compile(rb"(?:Exif\0\0|CMT1|\0TTW....)(?=II|MM)", re.DOTALL)


class Raw:
    def __init__(self, file: BinaryIO, with_numba: bool) -> None:
        self._file, self._with_numba, self.tags = file, with_numba, Tags(file)
        if Base.Make not in self.tags.main.entries:
            # Most RAW files are TIFF structures. RAF, CR3 and MRW hold one near their start.
            file.seek(0)
            head = file.read(_HEAD_BYTES)
            if start := _EMBEDDED_TIFF.search(head):
                self.tags = Tags(head[start.end() :], loose_xmp(head))
            if capture := head.partition(b"CMT2")[2]:
                self.tags.capture = Directory(capture)

    def read(self, side: int | None) -> Stored:
        self._file.seek(0)
        try:
            with rawpy.imread(self._file) as raw:
                return _read(raw, side, Base.DNGVersion in self.tags.main.entries, self._with_numba)
        except rawpy.LibRawFileUnsupportedError:
            raise Unreadable("not a RAW file of a supported camera") from None
        except rawpy.LibRawUnsufficientMemoryError:
            raise MemoryError from None


def is_raw(file: BinaryIO) -> bool:
    """Ask LibRaw, which has to be given the whole file."""
    with FILE_MEMORY.claim(file.seek(0, io.SEEK_END)):
        file.seek(0)
        try:
            rawpy.imread(file).close()
        except rawpy.LibRawFileUnsupportedError:
            return False
    return True


def _read(raw: Any, side: int | None, is_dng: bool, with_numba: bool) -> Stored:
    size, flip = (raw.sizes.width, raw.sizes.height), raw.sizes.flip
    check_size(size)
    orientation = _ORIENTATION_OF_FLIP[flip & 7]
    preview = _preview(raw, size, side, with_numba) if side else None
    if preview is None:
        return Stored(_develop(raw, size, side), size, orientation, SRGB)
    if flip & 4 and (preview.image.width > preview.image.height) != (size[0] > size[1]):
        # A few converters store the preview upright.
        orientation, size = 1, size[::-1]
    # A camera's preview is in the color space that its EXIF names; a converter's need not be.
    return Stored(preview.image, size, orientation, preview.colors or (SRGB if is_dng else None))


def _preview(raw: Any, size: Size, side: int, with_numba: bool) -> Stored | None:
    # The sensor data may be sound even where the preview is missing or broken.
    with suppress(rawpy.LibRawError, Unreadable, SyntaxError, OSError, ValueError):
        preview = raw.extract_thumb()
        if preview.format == rawpy.ThumbFormat.JPEG:
            jpeg = Jpeg(io.BytesIO(preview.data), with_numba)
            if _can_stand_in(jpeg.size, size, side) and not (stored := jpeg.read(side)).damaged:
                return stored
        elif _can_stand_in(preview.data.shape[:2], size, side):
            return Stored(shrink_array(np.atleast_3d(preview.data), side), size)
    return None


def _can_stand_in(preview: Size, size: Size, side: int) -> bool:
    stretch = (max(preview) / min(preview)) / (max(size) / min(size))
    is_padded = max(preview) <= _LARGEST_PADDED_PREVIEW and abs(stretch - 1) > _SHAPE_TOLERANCE
    return min(preview) >= side and not is_padded


def _develop(raw: Any, size: Size, side: int | None) -> Image.Image:
    half_size = side is not None and min(size) >= 2 * side
    bytes_a_pixel = _BYTES_A_PIXEL_AT_HALF_SIZE if half_size else _BYTES_A_PIXEL
    with PIXEL_MEMORY.claim(bytes_a_pixel * size[0] * size[1]):
        pixels = raw.postprocess(
            half_size=half_size, use_camera_wb=True, user_flip=0, gamma=_SRGB_GAMMA
        )
        raw.close()
        return shrink_array(np.atleast_3d(pixels), side)
