"""JPEGs of any picture, kept in a private folder of bounded size."""

import io
import os
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from imgsom import __version__
from imgsom.errors import PictureError
from imgsom.identity import hash_bytes
from imgsom.images.decode import Source, decode, fitted

CAPACITY = 500_000_000
QUALITY = 85
_SCREEN_ROWS = 1200  # asking for no more lets a camera's JPEG decode at half its size
_USUAL_SHAPE = 2 / 3  # and asking only for the rows of a photo, at an eighth
_SLACK = 0.1  # trimming frees this much of the capacity, so that it is seldom needed


class Thumbnails:
    """The least recently used go first. A cache that cannot be written only costs time."""

    def __init__(self, folder: Path, capacity: int = CAPACITY) -> None:
        self._folder, self._capacity = folder, capacity
        self._room = 0
        self._lock = threading.Lock()

    def kept(self, stamp: str, side: int) -> bytes | None:
        with suppress(OSError):
            os.utime(entry := self._entry(stamp, side))
            return entry.read_bytes() or None
        return None

    def get(self, path: Path, side: int) -> bytes:
        if (stamp := stamp_of(path)) is None:
            raise PictureError(str(path), "it is offline or gone", transient=True)
        if not (jpeg := self.kept(stamp, side)):
            jpeg = as_jpeg(path, side)
            with suppress(OSError), self._lock:
                self._keep(self._entry(stamp, side), jpeg)
        return jpeg

    def _entry(self, stamp: str, side: int) -> Path:
        return self._folder / f"{stamp}-{side}.jpg"

    def _keep(self, entry: Path, jpeg: bytes) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=self._folder)  # for its owner's eyes only
        with open(descriptor, "wb") as file:
            file.write(jpeg)
        os.replace(draft, entry)
        self._room -= len(jpeg)
        if self._room < 0:
            self._trim()

    def _trim(self) -> None:
        entries = {path: path.stat() for path in self._folder.iterdir()}
        used = sum(status.st_size for status in entries.values())
        for path in sorted(entries, key=lambda path: entries[path].st_mtime_ns):
            if used <= self._capacity * (1 - _SLACK):
                break
            path.unlink(missing_ok=True)
            used -= entries[path].st_size
        # Other servers may share the folder, so look again well before it could be full.
        self._room = int(self._capacity * _SLACK)


def stamp_of(path: Path) -> str | None:
    """A name that changes whenever a thumbnail might, and None if the file is not there."""
    try:
        status = path.stat()
    except OSError:
        return None
    facts = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return hash_bytes(ascii((__version__, str(path), facts)).encode())


def as_jpeg(source: Source, side: int, exact: bool = False) -> bytes:
    """`exact` is for comparing files, where our own compression must not show."""
    buffer = io.BytesIO()
    options = {"quality": 100, "subsampling": 0} if exact else {"quality": QUALITY}
    rows = side if exact else min(round(side * _USUAL_SHAPE), _SCREEN_ROWS)
    image = decode(source, rows, with_numba=True).image
    fitted(image, side).save(buffer, "JPEG", **options)
    return buffer.getvalue()
