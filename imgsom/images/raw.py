"""Camera RAW files, from the camera's own preview where that is large enough."""

import io
import re
from contextlib import suppress
from typing import Any, BinaryIO

import rawpy
from PIL import Image
from PIL.ExifTags import Base

from imgsom.images import jpeg
from imgsom.images.limits import PIXEL_MEMORY, Unreadable, check_size
from imgsom.images.metadata import Directory, Metadata, Tags, loose_xmp
from imgsom.images.picture import Picture, finish
from imgsom.images.shrink import shrink, shrink_rows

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


class NotRaw(Unreadable):
    """LibRaw does not know the file."""


def read_raw(file: BinaryIO, side: int | None) -> Picture:
    file.seek(0)
    try:
        with rawpy.imread(file) as raw:
            return _read(raw, raw_tags(file).metadata(), side)
    except rawpy.LibRawFileUnsupportedError:
        raise NotRaw("not a RAW file of a supported camera") from None
    except rawpy.LibRawUnsufficientMemoryError:
        raise MemoryError from None


def raw_tags(file: BinaryIO) -> Tags:
    """Most RAW files are TIFF structures. RAF, CR3 and MRW hold one near their start."""
    if (tags := Tags(file)).main.number(Base.Make) is not None:
        return tags
    file.seek(0)
    head = file.read(_HEAD_BYTES)
    start = _EMBEDDED_TIFF.search(head)
    tags = Tags(head[start.end() :] if start else b"", loose_xmp(head))
    if capture := head.partition(b"CMT2")[2]:
        tags.capture = Directory(capture)
    return tags


def _read(raw: Any, metadata: Metadata, side: int | None) -> Picture:
    sizes = raw.sizes
    size = sizes.width, sizes.height
    check_size(size)
    image = _preview(raw, size, side) if side else None
    orientation = _ORIENTATION_OF_FLIP[sizes.flip & 7]
    if image is None:
        image = _develop(raw, size, side)
    elif sizes.flip & 4 and (image.width > image.height) != (size[0] > size[1]):
        # A few converters store the preview upright.
        orientation, size = 1, size[::-1]
    return finish(image, size, "RAW", metadata, orientation)


def _preview(raw: Any, size: tuple[int, int], side: int) -> Image.Image | None:
    # The sensor data may be sound even where the preview is missing or broken.
    with suppress(rawpy.LibRawError, Unreadable, ValueError):
        preview = raw.extract_thumb()
        if preview.format == rawpy.ThumbFormat.JPEG:
            file = io.BytesIO(preview.data)
            header = jpeg.read_header(file)
            if _can_stand_in(header.size, size, side):
                image, damaged = jpeg.read_pixels(file, header, side)
                return None if damaged else image
        elif _can_stand_in(preview.data.shape[:2], size, side):
            return shrink(Image.fromarray(preview.data.squeeze()), side)
    return None


def _can_stand_in(preview: tuple[int, int], size: tuple[int, int], side: int) -> bool:
    stretch = (max(preview) / min(preview)) / (max(size) / min(size))
    is_padded = max(preview) <= _LARGEST_PADDED_PREVIEW and abs(stretch - 1) > _SHAPE_TOLERANCE
    return min(preview) >= side and not is_padded


def _develop(raw: Any, size: tuple[int, int], side: int | None) -> Image.Image:
    half_size = side is not None and min(size) >= 2 * side
    bytes_a_pixel = _BYTES_A_PIXEL_AT_HALF_SIZE if half_size else _BYTES_A_PIXEL
    with PIXEL_MEMORY.claim(bytes_a_pixel * size[0] * size[1]):
        pixels = raw.postprocess(
            half_size=half_size, use_camera_wb=True, user_flip=0, gamma=_SRGB_GAMMA
        ).squeeze()
        raw.close()
        return shrink_rows(
            lambda top, bottom: Image.fromarray(pixels[top:bottom]), pixels.shape[1::-1], side
        )
