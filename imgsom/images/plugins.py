"""PNG, WebP, AVIF, TIFF, GIF and BMP, through Pillow's plugin for each."""

import ctypes
import importlib
import logging
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, BinaryIO

from PIL import Image, _imaging
from PIL.ExifTags import Base

from imgsom.images.limits import MAX_BYTES, MAX_PIXELS, PIXEL_MEMORY, Unreadable, check_size
from imgsom.images.metadata import Tags, loose_xmp
from imgsom.images.picture import Picture, finish
from imgsom.images.shrink import shrink
from imgsom.images.xmp import MOST_XMP_BYTES

# These decoders keep copies of the pixels beside Pillow's own.
_EXTRA_BYTES_A_PIXEL = {"WEBP": 12, "AVIF": 7}
_BYTES_A_PIXEL = {"1": 1, "L": 1, "P": 1, "I;16": 2, "I;16B": 2}
_LARGEST_PNG_TEXT = 32 * 2**20
_WHITE_IS_ZERO = 0
_GIF_HEAD_BYTES = 65536
_PNG_TEXTS = {
    b"XML:com.adobe.xmp": b"xmp",
    b"Raw profile type xmp": b"xmp",
    b"Raw profile type exif": b"exif",
    b"Raw profile type APP1": b"exif",
    b"Raw profile type iptc": b"iptc",
}


def _open(file: BinaryIO, format: str) -> Any:
    file.seek(0)
    try:
        return _opener(format)(file)
    except Image.DecompressionBombError:
        raise Unreadable(f"too large (the limit is {MAX_PIXELS // 10**6} MP)") from None


def plugin_tags(file: BinaryIO, format: str) -> Tags:
    return _tags(file, _open(file, format))


def _tags(file: BinaryIO, image: Image.Image) -> Tags:
    if image.format == "TIFF":
        return Tags(file)
    if image.format == "PNG":
        return _png_tags(file)
    if image.format == "GIF":
        file.seek(0)
        return Tags(xmp=loose_xmp(file.read(_GIF_HEAD_BYTES)))
    return info_tags(image.info)


def read_with_plugin(file: BinaryIO, format: str, side: int | None) -> Picture:
    image = _open(file, format)
    check_size(image.size)
    with PIXEL_MEMORY.claim(_memory(image)):
        try:
            return read_image(image, side, file)
        finally:
            # Free the pixels before the next thread takes their place, even when a traceback
            # still refers to them. `close` would close the caller's file.
            vars(image).clear()


def read_image(image: Image.Image, side: int | None, file: BinaryIO | None = None) -> Picture:
    """Make a picture of an image, which is loaded but otherwise left as it is."""
    image.load()
    check_size(image.size)
    tags = getattr(image, "tag_v2", {})
    small = shrink(
        image,
        side,
        bits=tags.get(Base.BitsPerSample, (16,))[0],
        inverted=tags.get(Base.PhotometricInterpretation) == _WHITE_IS_ZERO,
    )
    blocks = _tags(file, image) if file else info_tags(image.info)
    # Loading has turned a TIFF upright already.
    orientation = 1 if image.format == "TIFF" else blocks.orientation()
    profile = image.info.get("icc_profile")
    small = small.copy() if small is image else small
    return finish(
        small, image.size, image.format or "", blocks.metadata(), orientation, _bytes(profile)
    )


def info_tags(info: dict) -> Tags:
    return Tags(_bytes(info.get("exif")), _bytes(info.get("xmp")))


def _png_tags(file: BinaryIO) -> Tags:
    """Pillow comes to the chunks behind the pixels only by decoding those."""
    blocks: dict[bytes, bytes] = {}
    for kind, length in _png_chunks(file):
        if kind == b"eXIf":
            blocks[b"exif"] = file.read(min(length, MOST_XMP_BYTES))
        elif kind in {b"tEXt", b"zTXt", b"iTXt"}:
            key, _, text = file.read(min(length, MOST_XMP_BYTES)).partition(b"\0")
            if (name := _PNG_TEXTS.get(key)) and name not in blocks:
                blocks[name] = b""
                with suppress(ValueError, zlib.error):
                    blocks[name] = _png_text(kind, key, text)
    return Tags(*(blocks.get(name, b"") for name in (b"exif", b"xmp", b"iptc")))


def _png_chunks(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """Each chunk's kind and length, with the file at its data."""
    at = file.seek(8)
    while len(head := file.read(8)) == 8 and head[4:].isalpha() and head[4:] != b"IEND":
        length, kind = struct.unpack(">I4s", head)
        yield kind, length
        at = file.seek(at + length + 12)


def _png_text(kind: bytes, key: bytes, text: bytes) -> bytes:
    is_packed = kind == b"zTXt" or (kind == b"iTXt" and text.startswith(b"\1"))
    if kind != b"tEXt":
        text = text[1:] if kind == b"zTXt" else text[2:].split(b"\0", 2)[-1]
    if is_packed:
        text = zlib.decompressobj().decompress(text, MOST_XMP_BYTES)
    # ImageMagick's form: three lines of heading, then hexadecimal.
    return bytes.fromhex(text.split(b"\n", 3)[-1].decode()) if key.startswith(b"Raw") else text


def _bytes(block: object) -> bytes:
    """Pillow passes on whatever type a file gives a block of metadata."""
    return block if isinstance(block, bytes) else b""


def _memory(image: Any) -> int:
    width, height = image.size
    pixels = _BYTES_A_PIXEL.get(image.mode, 4) * width * height
    if image.format != "TIFF":
        return pixels + _EXTRA_BYTES_A_PIXEL.get(image.format, 0) * width * height
    tags = image.tag_v2
    turned_copy = pixels if tags.get(Base.Orientation, 1) > 1 else 0
    if not image.use_load_libtiff:
        return pixels + turned_copy
    strip_rows = min(height, tags.get(Base.TileLength) or tags.get(Base.RowsPerStrip, height))
    strip = strip_rows * width * sum(tags.get(Base.BitsPerSample, (1,))) // 8
    needed = pixels + max(turned_copy, strip)
    # libtiff maps the file. The system can drop those pages, so they never rule a file out.
    mapped = sum(tags.get(Base.StripByteCounts) or tags.get(Base.TileByteCounts, ()))
    return max(needed, min(needed + mapped, MAX_BYTES))


@cache
def _opener(format: str) -> Any:
    """Load one plugin, and change those of Pillow's settings that would get in its way."""
    name = {"WEBP": "WebP", "DIB": "Bmp"}.get(format, format.capitalize())
    plugin: Any = importlib.import_module(f"PIL.{name}ImagePlugin")
    # A filter for the call alone would not be safe among threads.
    warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Png)ImagePlugin")
    if format in {"TIFF", "GIF", "WEBP"} and Image.MAX_IMAGE_PIXELS:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
    if format == "PNG":
        plugin.MAX_TEXT_CHUNK = max(plugin.MAX_TEXT_CHUNK, _LARGEST_PNG_TEXT)
    elif format == "AVIF":
        plugin.DEFAULT_MAX_THREADS = plugin.DEFAULT_MAX_THREADS or 1
    elif format == "TIFF":
        plugin.logger.addHandler(logging.NullHandler())
        _silence_libtiff()
    return Image.OPEN[format][0]


def _silence_libtiff() -> None:
    """libtiff prints each error that it also returns. Not every build exports the switch."""
    with suppress(OSError, AttributeError):
        ctypes.CDLL(_imaging.__file__).TIFFSetErrorHandler(None)
