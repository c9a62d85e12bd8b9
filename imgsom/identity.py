"""A file's identity: the hash of its bytes, and the stamp that says it has not changed."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

import xxhash

from imgsom.errors import PictureError
from imgsom.records import Stamp

AnyPath = str | bytes | os.PathLike


def stamp_of(status: os.stat_result) -> Stamp:
    return Stamp(status.st_size, status.st_mtime, status.st_ctime)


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
        with open(path, "rb", opener=_without_waiting) as file:
            before = os.fstat(file.fileno())
            if not stat.S_ISREG(before.st_mode):
                raise PictureError(os.fsdecode(path), "not a regular file")
            try:
                yield file, before
            except PictureError:
                _check_unchanged(path, file, before)  # half written is not the same as bad
                raise
            _check_unchanged(path, file, before)
    except OSError as error:
        raise PictureError(os.fsdecode(path), reason_for(error), passing=True) from error


def reason_for(error: OSError) -> str:
    return (error.strerror or str(error)).lower()


def _check_unchanged(path: AnyPath, file: BufferedReader, before: os.stat_result) -> None:
    if stamp_of(os.fstat(file.fileno())) != stamp_of(before):
        raise PictureError(os.fsdecode(path), "it changed while it was read", passing=True)


def _without_waiting(path: str, flags: int) -> int:
    """Opening a named pipe would otherwise wait for a writer."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def outermost(paths: Iterable[Path]) -> set[Path]:
    """The paths that lie inside none of the others."""
    given = set(paths)
    return {path for path in given if given.isdisjoint(path.parents)}
