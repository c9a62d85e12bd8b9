"""A file's identity: its path, the hash of its bytes, and the stamp that says it is as it was."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from typing import Literal, NamedTuple

import xxhash

from imgsom.errors import PictureError

AnyPath = str | bytes | os.PathLike

IN_THE_CLOUD = "it is only in the cloud; download it first"
_RECALL_ON_DATA_ACCESS, _OFFLINE = 0x400000, 0x1000  # file attributes on Windows
_DATALESS = 0x40000000  # a file flag on macOS


class Stamp(NamedTuple):
    """What tells, without reading a file, that it is as it was."""

    size: int
    modified: float
    changed: float


def compare_with_index(
    path: AnyPath, stamp: Stamp, hash: str
) -> Literal["same", "changed", "offline"]:
    """Is this file as it was indexed? It is read only if its stamp leaves a doubt."""
    if has_stamp(path, stamp):
        return "same"
    try:
        is_same = os.stat(path).st_size == stamp.size and hash_file(path) == hash
    except (OSError, PictureError):
        return "offline"
    return "same" if is_same else "changed"


def has_stamp(path: AnyPath, stamp: Stamp) -> bool:
    with suppress(OSError):
        return stamp_of(os.stat(path)) == stamp
    return False


def stamp_of(status: os.stat_result) -> Stamp:
    return Stamp(status.st_size, status.st_mtime, status.st_ctime)


def is_placeholder(status: os.stat_result) -> bool:
    """Whether reading the file would download it, as from OneDrive or iCloud."""
    attributes, flags = getattr(status, "st_file_attributes", 0), getattr(status, "st_flags", 0)
    return bool(attributes & (_RECALL_ON_DATA_ACCESS | _OFFLINE) or flags & _DATALESS)


def inode_of(status: os.stat_result) -> int:
    return status.st_ino % 2**63  # SQLite's integers are signed


def hash_bytes(data: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(data)


def hash_stream(file: BufferedReader) -> str:
    file.seek(0)
    return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def hash_file(path: AnyPath) -> str:
    with open_steady(path) as (file, _):
        return hash_stream(file)


@contextmanager
def open_steady(path: AnyPath) -> Iterator[tuple[BufferedReader, os.stat_result]]:
    """Open a regular file for reading, and raise `PictureError` if it changes meanwhile."""
    try:
        if is_placeholder(named := os.stat(path)):
            raise PictureError(os.fsdecode(path), IN_THE_CLOUD, transient=True)
        with open(path, "rb", opener=_without_waiting) as file:
            before = os.fstat(file.fileno())
            if not stat.S_ISREG(before.st_mode):
                raise PictureError(os.fsdecode(path), "not a regular file")
            # On Windows, `st_ctime` of a path and of an open file are different times. A stamp
            # will be compared with the path's.
            is_same = (named.st_size, named.st_mtime) == (before.st_size, before.st_mtime)
            try:
                yield file, named if is_same else before
            except PictureError:
                _check_unchanged(path, file, before)  # half written is not the same as bad
                raise
            _check_unchanged(path, file, before)
    except OSError as error:
        raise PictureError(os.fsdecode(path), reason_for(error), transient=True) from error


def reason_for(error: OSError) -> str:
    return (error.strerror or str(error)).lower()


def _check_unchanged(path: AnyPath, file: BufferedReader, before: os.stat_result) -> None:
    if stamp_of(os.fstat(file.fileno())) != stamp_of(before):
        raise PictureError(os.fsdecode(path), "it changed while it was read", transient=True)


def _without_waiting(path: str, flags: int) -> int:
    """Opening a named pipe would otherwise wait for a writer."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def outermost(paths: Iterable[Path]) -> set[Path]:
    """The paths that lie inside none of the others."""
    given = set(paths)
    return {path for path in given if given.isdisjoint(path.parents)}


def absolute(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


def resolved(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def as_path(stored: bytes) -> Path:
    return Path(os.fsdecode(stored))


def as_prefix(folder: AnyPath) -> bytes:
    """What every path inside the folder starts with."""
    return os.path.join(os.fsencode(folder), b"")


def is_online(folder: AnyPath) -> bool:
    """An unplugged drive leaves its folder missing, or empty."""
    try:
        with os.scandir(os.fsdecode(folder)) as entries:
            return any(not entry.name.startswith(".") for entry in entries)
    except OSError:
        return False
