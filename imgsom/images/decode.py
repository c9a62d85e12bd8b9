"""The single decoder: a file, bytes, an image or an array in, an upright sRGB picture out."""

import errno
import io
import os
import stat
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import BinaryIO

import numpy as np
from PIL import Image

from imgsom.errors import PictureError, causes
from imgsom.identity import IN_THE_CLOUD, is_placeholder
from imgsom.images.color import SRGB, named_space
from imgsom.images.formats import RAW_EXTENSIONS, SIGNATURE_BYTES, identify
from imgsom.images.jpeg import Jpeg
from imgsom.images.limits import FILE_MEMORY, Unreadable
from imgsom.images.metadata import Metadata, Tags
from imgsom.images.picture import Picture, Reader, finish, shrink_array
from imgsom.images.pillow import Avif, Gif, Heif, Loaded, Plugin, Png, WebP

__all__ = [
    "DECODER_VERSION",
    "Metadata",
    "Picture",
    "Source",
    "decode",
    "fitted",
    "read_metadata",
    "thumbnail",
    "was_misread",
]

DECODER_VERSION = 2
"""Rises when a file that was refused or read before may now give another picture."""

Source = str | os.PathLike[str] | bytes | BinaryIO | Image.Image | np.ndarray

_STREAMED_FORMATS = frozenset({"PNG", "TIFF", "PSD", "GIF", "BMP", "DIB"})
_PILLOW_READERS: dict[str, Callable[[BinaryIO], Reader]] = {
    "PNG": Png,
    "GIF": Gif,
    "WEBP": WebP,
    "AVIF": Avif,
    "HEIC": Heif,
}


def decode(
    source: Source, side: int | None = None, *, name: str = "", with_numba: bool = False
) -> Picture:
    """Read a picture, or raise `PictureError`. Safe to call from any number of threads.

    With `side`, the picture is shrunk as far as is cheap while both axes keep that many pixels.
    `name` stands for the source in errors, and its extension tells the few RAW formats that
    content alone does not. An array is (height, width) or (height, width, 1 to 4 channels).
    `with_numba`, large JPEGs are quicker, but the first takes a third of a second to load it.
    """
    with _reading(source, name, with_numba) as (format, reader):
        return finish(reader.read(side), format, reader.tags)


def read_metadata(source: Source, *, name: str = "") -> Metadata:
    """What `decode` gives as `Picture.metadata`, without decoding any pixels."""
    with _reading(source, name) as (_, reader):
        return reader.tags.metadata()


def was_misread(source: Source, *, name: str = "") -> bool:
    """Whether version 1 of this decoder may have made another picture of it. Nothing is decoded."""
    with _reading(source, name) as (format, reader):
        colors = reader.colors() if isinstance(reader, Loaded | Jpeg | Png) else None
        has_own_colors = named_space(colors) not in {None, SRGB}
        return format == "TIFF" or has_own_colors or (not colors and reader.tags.is_adobe_rgb())


def thumbnail(source: Source, side: int) -> Image.Image:
    """The picture as an RGB image that fits within `side` × `side`. It is never enlarged."""
    return fitted(decode(source, side).image, side)


def fitted(image: Image.Image, side: int) -> Image.Image:
    """As Pillow's `thumbnail`, which would leave a very thin picture no rows."""
    if (scale := side / max(image.size)) >= 1:
        return image
    width, height = (max(1, round(scale * length)) for length in image.size)
    return image.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=2)


@contextmanager
def _reading(source: Source, name: str, with_numba: bool = False) -> Iterator[tuple[str, Reader]]:
    """The format and its reader. Whatever goes wrong meanwhile becomes a `PictureError`."""
    own_file: BinaryIO | None = None
    callers_error = sys.exception()
    try:
        if isinstance(source, np.ndarray):
            source = _array_image(source)
        if isinstance(source, Image.Image):
            yield source.format or "", Loaded(source)
            return
        if isinstance(source, str | os.PathLike):
            name = name or os.fspath(source)
            source = own_file = _open_regular_file(source, name)
        elif isinstance(source, bytes) or not source.seekable():
            source = own_file = io.BytesIO(source if isinstance(source, bytes) else source.read())
        format = _format(source, name)
        takes_memory = format not in _STREAMED_FORMATS and not isinstance(source, io.BytesIO)
        with FILE_MEMORY.claim(source.seek(0, io.SEEK_END) if takes_memory else 0):
            source.seek(0)
            yield format, _reader(source, format, with_numba)
    except PictureError:
        raise
    except Exception as error:  # Given a broken file, decoders raise errors of every kind.
        raise _explain(error, name or "the picture", callers_error) from error
    finally:
        if own_file:
            own_file.close()


def _open_regular_file(path: str | os.PathLike[str], name: str) -> BinaryIO:
    if is_placeholder(status := os.stat(path)):
        raise PictureError(name, IN_THE_CLOUD, transient=True)
    # Opening a named pipe would wait for a writer.
    if not stat.S_ISREG(status.st_mode):
        raise Unreadable("not a regular file")
    return open(path, "rb")


def _array_image(array: np.ndarray) -> Image.Image:
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.ndim not in {2, 3} or channels > 4 or not array.size or array.dtype.kind not in "buif":
        raise Unreadable(f"a {array.dtype} array of shape {array.shape} is not a picture")
    return shrink_array(np.atleast_3d(array), None)


def _format(file: BinaryIO, name: str) -> str:
    file.seek(0)
    if not (head := file.read(SIGNATURE_BYTES)):
        raise Unreadable("the file is empty")
    format = identify(head)
    if format == "TIFF" and Tags(file).has_sensor_data():
        return "RAW"
    if format in {"TIFF", None} and os.path.splitext(name)[1].lower() in RAW_EXTENSIONS:
        from imgsom.images.raw import is_raw

        format = "RAW" if is_raw(file) else format
    if format is None:
        raise Unreadable("not a picture in a known format")
    return format


def _reader(file: BinaryIO, format: str, with_numba: bool) -> Reader:
    """Each library is loaded when its format is first met."""
    if format == "JPEG":
        return Jpeg(file, with_numba)
    if format in _PILLOW_READERS:
        return _PILLOW_READERS[format](file)
    if format in {"TIFF", "PSD"}:
        from imgsom.images.tiff_psd import Psd, Tiff

        return Tiff(file) if format == "TIFF" else Psd(file)
    if format == "JXL":
        from imgsom.images.jxl import Jxl

        return Jxl(file)
    if format == "RAW":
        from imgsom.images.raw import Raw

        return Raw(file, with_numba)
    return Plugin(file, format.capitalize())


def _explain(error: Exception, name: str, callers_error: BaseException | None) -> PictureError:
    """Only what is wrong with the file's bytes is held against it."""
    for cause in takewhile(lambda cause: cause is not callers_error, causes(error)):
        if isinstance(cause, Unreadable):
            return PictureError(name, str(cause))
        if reason := _outside_cause(cause):
            return PictureError(name, reason, transient=True)
    if isinstance(error, Image.DecompressionBombError):
        return PictureError(name, "too large for its format's decoder")
    return PictureError(name, "damaged, or an unsupported variant of its format")


def _outside_cause(error: BaseException) -> str | None:
    if isinstance(error, MemoryError):
        return "out of memory"
    # A module that is broken raises whatever it likes while it loads.
    frames = traceback.walk_tb(error.__traceback__)
    if isinstance(error, ImportError) or any(f.f_code.co_name == "<module>" for f, _ in frames):
        return f"its decoder cannot be loaded ({error}); install imgsom again"
    # A decoder's own OSError has no number, and a seek to a bad offset in the file gives EINVAL.
    if isinstance(error, OSError) and error.errno and error.errno != errno.EINVAL:
        return os.strerror(error.errno).lower()
    return None
