"""The single decoder: a file, bytes, an image or an array in, an upright sRGB picture out."""

import errno
import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

import numpy as np
from PIL import Image

from imgsom.errors import PictureError
from imgsom.images.formats import RAW_EXTENSIONS
from imgsom.images.jpeg import read_header, read_jpeg
from imgsom.images.limits import FILE_MEMORY, Unreadable
from imgsom.images.metadata import Metadata, Tags
from imgsom.images.picture import Picture
from imgsom.images.plugins import info_tags, plugin_tags, read_image, read_with_plugin
from imgsom.images.shrink import usual_white
from imgsom.images.signatures import holds_sensor_data, identify

__all__ = ["Metadata", "Picture", "Source", "decode", "read_metadata", "thumbnail"]

Source = str | os.PathLike[str] | bytes | BinaryIO | Image.Image | np.ndarray

_STREAMED_FORMATS = frozenset({"PNG", "TIFF", "GIF", "BMP", "DIB"})


def decode(source: Source, side: int | None = None, *, name: str = "") -> Picture:
    """Read a picture, or raise `PictureError`. Safe to call from any number of threads.

    With `side`, the picture is shrunk as far as is cheap while both axes keep that many pixels.
    `name` stands for the source in errors, and its extension tells the few RAW formats that
    content alone does not. An array is (height, width) or (height, width, 1 to 4 channels).
    """
    with _opened(source, name) as (opened, name):
        if isinstance(opened, Image.Image):
            return read_image(opened, side)
        return _read_file(opened, side, name)


def read_metadata(source: Source, *, name: str = "") -> Metadata:
    """What `decode` gives as `Picture.metadata`, without decoding any pixels."""
    with _opened(source, name) as (opened, name):
        if isinstance(opened, Image.Image):
            return info_tags(opened.info).metadata()
        return _read_tags(opened, name).metadata()


@contextmanager
def _opened(source: Source, name: str) -> Iterator[tuple[BinaryIO | Image.Image, str]]:
    """The source as a seekable file or an image, and its name. Errors become `PictureError`."""
    try:
        if isinstance(source, bytes):
            yield io.BytesIO(source), name
        elif isinstance(source, str | os.PathLike):
            name = name or os.fspath(source)
            with _open_regular_file(source) as file:
                yield file, name
        elif isinstance(source, np.ndarray):
            yield _array_image(source), name
        elif isinstance(source, Image.Image) or source.seekable():
            yield source, name
        else:
            yield io.BytesIO(source.read()), name
    except Exception as error:  # Given a broken file, decoders raise errors of every kind.
        raise _explain(error, name or "the picture") from error


def _read_tags(file: BinaryIO, name: str) -> Tags:
    if file.seek(0, io.SEEK_END) == 0:
        raise Unreadable("the file is empty")
    format = identify(file)
    if format == "JPEG":
        return read_header(file).tags()
    if format == "HEIC":
        from imgsom.images.heif import heif_tags

        return heif_tags(file)
    is_named_raw = os.path.splitext(name)[1].lower() in RAW_EXTENSIONS
    if format == "RAW" or (format in {"TIFF", None} and (is_named_raw or holds_sensor_data(file))):
        from imgsom.images.raw import raw_tags

        return raw_tags(file)
    if format is None:
        raise Unreadable("not a picture in a known format")
    return plugin_tags(file, format)


def thumbnail(source: Source, side: int) -> Image.Image:
    """The picture as an RGB image that fits within `side` × `side`. It is never enlarged."""
    image = decode(source, side).image
    image.thumbnail((side, side), Image.Resampling.LANCZOS)
    return image


def _open_regular_file(path: str | os.PathLike[str]) -> BinaryIO:
    # Opening a named pipe would wait for a writer.
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise Unreadable("not a regular file")
    return open(path, "rb")


def _read_file(file: BinaryIO, side: int | None, name: str) -> Picture:
    length = file.seek(0, io.SEEK_END)
    if length == 0:
        raise Unreadable("the file is empty")
    format = identify(file)
    if format == "TIFF" and holds_sensor_data(file):
        format = "RAW"
    elif format in {"TIFF", None} and os.path.splitext(name)[1].lower() in RAW_EXTENSIONS:
        from imgsom.images.raw import NotRaw

        with suppress(NotRaw):
            return _read_format(file, "RAW", length, side)
    if format is None:
        raise Unreadable("not a picture in a known format")
    return _read_format(file, format, length, side)


def _read_format(file: BinaryIO, format: str, length: int, side: int | None) -> Picture:
    reads_it_all = format not in _STREAMED_FORMATS and not isinstance(file, io.BytesIO)
    with FILE_MEMORY.claim(length if reads_it_all else 0):
        if format == "JPEG":
            return read_jpeg(file, side)
        if format == "HEIC":
            from imgsom.images.heif import read_heif

            return read_heif(file, side)
        if format == "RAW":
            from imgsom.images.raw import read_raw

            return read_raw(file, side)
        return read_with_plugin(file, format, side)


def _array_image(array: np.ndarray) -> Image.Image:
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.ndim not in {2, 3} or channels > 4 or not array.size or array.dtype.kind not in "buif":
        raise Unreadable(f"a {array.dtype} array of shape {array.shape} is not a picture")
    if array.dtype != np.uint8:
        values = np.nan_to_num(array.astype(np.float32))
        white = 65535 if array.dtype == np.uint16 else usual_white(float(values.max()))
        array = np.rint(values * (255 / white)).clip(0, 255).astype(np.uint8)
    return Image.fromarray(array.reshape(array.shape[:2]) if channels == 1 else array)


def _explain(error: Exception, name: str) -> PictureError:
    if isinstance(error, Unreadable):
        return PictureError(name, str(error))
    if isinstance(error, MemoryError):
        return PictureError(name, "out of memory", passing=True)
    # A decoder's own OSError has no number, and a seek to a bad offset in the file gives EINVAL.
    if isinstance(error, OSError) and error.errno and error.errno != errno.EINVAL:
        return PictureError(name, os.strerror(error.errno).lower(), passing=True)
    return PictureError(name, "damaged, or an unsupported variant of its format")
