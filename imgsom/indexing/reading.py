"""A worker's job: from paths to hashes and descriptions. It never sees the database."""

import math
import os
import threading
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from imgsom.descriptors import Decoded, Descriptor, decode_for, scheme_for
from imgsom.errors import PictureError
from imgsom.identity import Stamp, hash_bytes, hash_stream, inode_of, open_steady, stamp_of
from imgsom.store.contents import Content, Described

LARGEST_IN_MEMORY = 24 << 20  # larger files are streamed
MOST_PIXELS_AHEAD = 5_000_000

_kernels_loaded = threading.Event()


class Reading(NamedTuple):
    """One file as it was when read: its stamp, hash and description always belong together."""

    stamp: Stamp | None = None
    """None after a transient failure, which the next run tries again."""
    inode: int = 0
    hash: str = ""
    """Empty if only the header was read."""
    content: Content | None = None
    described: Described | None = None
    problem: str | None = None
    unreachable: bool = False
    """The file could not even be opened."""
    misread: bool = False
    """An older decoder got its pixels wrong, so all descriptors are due, and none was computed."""


def read_files(
    wanted: Sequence[Descriptor], paths: Iterable[bytes], check_old: bool = False
) -> list[Reading]:
    """With no descriptors, the files are only hashed."""
    opened = (_read(path, wanted, check_old) for path in paths)
    # Loading the kernels takes half a second, in which decoding can go on.
    ahead, pixels = [], 0
    while (
        not _kernels_loaded.is_set() and pixels < MOST_PIXELS_AHEAD and (one := next(opened, None))
    ):
        ahead.append(one)
        reading, decoded = one
        pixels += math.prod(decoded.picture.image.size) if decoded and reading.content else 0
    return [
        _described(reading, decoded, wanted) if decoded else reading
        for reading, decoded in chain(ahead, opened)
    ]


def load_kernels() -> None:
    if not _kernels_loaded.is_set():
        descriptors = scheme_for(None).descriptors
        decoded = decode_for(descriptors, np.zeros((1, 1, 3), np.uint8), "")
        for descriptor in descriptors:
            descriptor.compute(decoded)
        _kernels_loaded.set()


def needs_pixels(wanted: Iterable[Descriptor]) -> bool:
    return any(descriptor.side for descriptor in wanted)


def _described(reading: Reading, decoded: Decoded, wanted: Sequence[Descriptor]) -> Reading:
    try:
        return reading._replace(described={d: d.compute(decoded) for d in wanted})
    except MemoryError:
        return Reading(problem="out of memory")


def _read(
    path: bytes, wanted: Sequence[Descriptor], check_old: bool
) -> tuple[Reading, Decoded | None]:
    from imgsom.images.decode import was_misread  # a run with nothing to read needs no Pillow

    status, decoded, content, hash, name = None, None, None, "", os.fsdecode(path)
    try:
        with open_steady(path) as (file, status):
            if check_old and was_misread(file, name=name):
                return Reading(misread=True), None
            if needs_pixels(wanted):
                file.seek(0)
                data = file.read(status.st_size) if status.st_size <= LARGEST_IN_MEMORY else None
                decoded = decode_for(wanted, file if data is None else data, name)
                hash = hash_stream(file) if data is None else hash_bytes(data)
                content = Content.of(decoded.picture, hash, status.st_size)
            elif wanted:
                decoded = decode_for(wanted, file, name)
            else:
                hash = hash_stream(file)
    except PictureError as error:
        if error.passing or status is None:
            return Reading(problem=error.reason, unreachable=status is None), None
        return Reading(stamp_of(status), inode_of(status), problem=error.reason), None
    return Reading(stamp_of(status), inode_of(status), hash, content), decoded
