"""HEIC and other HEIF files, from the container's own preview where that is large enough."""

from typing import BinaryIO

import pillow_heif
from PIL import Image

from imgsom.images.limits import PIXEL_MEMORY, check_size
from imgsom.images.metadata import Tags
from imgsom.images.picture import Picture, finish
from imgsom.images.plugins import info_tags
from imgsom.images.shrink import shrink, shrink_rows

# libheif holds the picture twice: as YCbCr and as RGB.
_BYTES_A_PIXEL = 6

# Callers decode one picture on each core.
pillow_heif.options.DECODE_THREADS = 1


def read_heif(file: BinaryIO, side: int | None) -> Picture:
    file.seek(0)
    image = pillow_heif.HeifImageFile(file)
    size = image.size
    check_size(size)
    if side and image.draft(None, (side, side)):
        small = shrink(image.copy(), side)
    else:
        with PIXEL_MEMORY.claim(_BYTES_A_PIXEL * size[0] * size[1]):
            small = _decode_primary(file, side)
    # libheif has turned the picture upright already.
    metadata = info_tags(image.info).metadata()
    return finish(small, size, "HEIC", metadata, 1, image.info.get("icc_profile"))


def heif_tags(file: BinaryIO) -> Tags:
    file.seek(0)
    return info_tags(pillow_heif.open_heif(file).info)


def _decode_primary(file: BinaryIO, side: int | None) -> Image.Image:
    """Shrink straight from libheif's buffer: a copy in Pillow would double the memory."""
    file.seek(0)
    heif = pillow_heif.open_heif(file, remove_stride=False)
    data, stride = memoryview(heif.data), heif.stride

    def rows(top: int, bottom: int) -> Image.Image:
        size, part = (heif.size[0], bottom - top), data[top * stride : bottom * stride]
        return shrink(Image.frombytes(heif.mode, size, part, "raw", heif.mode, stride), None)

    return shrink_rows(rows, heif.size, side)
