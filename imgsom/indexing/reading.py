"""A worker's job: from paths to hashes and descriptions. It never sees the database."""

import math
import os
import threading
from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from imgsom import features
from imgsom.errors import PictureError
from imgsom.features.blocks import WORKING_SIDE
from imgsom.identity import hash_bytes, hash_stream, inode_of, open_steady, stamp_of
from imgsom.images.decode import Picture, Source, decode
from imgsom.models import ModelSpec, load_encoder
from imgsom.records import FACT_NAMES, Content, Facts, Stamp

if TYPE_CHECKING:
    from io import BufferedReader

LARGEST_IN_MEMORY = 24 << 20  # larger files are streamed
MOST_PIXELS_AHEAD = 5_000_000

_kernels_loaded = threading.Event()


class Reading(NamedTuple):
    """One file as it was when read: its stamp, hash and content always belong together."""

    stamp: Stamp | None = None
    """None after a passing failure, which the next run tries again."""
    inode: int = 0
    hash: str = ""
    content: Content | None = None
    problem: str | None = None
    unreachable: bool = False
    """The file could not even be opened."""


def hash_files(paths: Iterable[bytes], model: ModelSpec | None) -> list[Reading]:
    return [_read(path, model, decoding=False)[0] for path in paths]


def describe_files(paths: Iterable[bytes], model: ModelSpec | None) -> list[Reading]:
    decoded = (_read(path, model, decoding=True) for path in paths)
    # Loading the kernels takes half a second, in which decoding can go on.
    ahead, pixels = [], 0
    while (
        not _kernels_loaded.is_set() and pixels < MOST_PIXELS_AHEAD and (one := next(decoded, None))
    ):
        ahead.append(one)
        pixels += math.prod(one[1].image.size) if one[1] else 0
    return [
        reading._replace(content=content_of(picture, reading.hash, reading.stamp.size, model))
        if picture and reading.stamp
        else reading
        for reading, picture in chain(ahead, decoded)
    ]


def load_kernels() -> None:
    if not _kernels_loaded.is_set():
        features.describe(decode(np.zeros((1, 1, 3), np.uint8)))
        _kernels_loaded.set()


def open_picture(source: Source, model: ModelSpec | None, name: str = "") -> Picture:
    """Decode once, at the size that all the features need."""
    return decode(source, max(WORKING_SIDE, model.size if model else 0), name=name)


def content_of(picture: Picture, hash: str, size: int, model: ModelSpec | None) -> Content:
    facts = Facts(*(getattr(picture, name) for name in FACT_NAMES))
    encoder = load_encoder(model) if model else None
    return Content(hash, size, facts, features.describe(picture, encoder))


def _read(path: bytes, model: ModelSpec | None, decoding: bool) -> tuple[Reading, Picture | None]:
    status, picture = None, None
    try:
        with open_steady(path) as (file, status):
            if decoding:
                picture, hash = _decode_and_hash(file, status.st_size, model, os.fsdecode(path))
            else:
                hash = hash_stream(file)
    except PictureError as error:
        if error.passing or status is None:
            return Reading(problem=error.reason, unreachable=status is None), None
        return Reading(stamp_of(status), inode_of(status), problem=error.reason), None
    return Reading(stamp_of(status), inode_of(status), hash), picture


def _decode_and_hash(
    file: "BufferedReader", size: int, model: ModelSpec | None, name: str
) -> tuple[Picture, str]:
    if size > LARGEST_IN_MEMORY:
        return open_picture(file, model, name), hash_stream(file)
    data = file.read(size)
    return open_picture(data, model, name), hash_bytes(data)
