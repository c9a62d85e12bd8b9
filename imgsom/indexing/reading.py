"""A worker's job: from paths to hashes and descriptions. It never sees the database."""

import math
import os
import threading
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from imgsom import features
from imgsom.descriptors import (
    APPRAISAL,
    Content,
    Decoded,
    Described,
    Descriptor,
    decode_for,
    scheme_for,
)
from imgsom.errors import PictureError
from imgsom.identity import Stamp, hash_bytes, hash_stream, inode_of, open_steady, stamp_of
from imgsom.images.limits import reuse_freed_memory
from imgsom.models import BUILT_IN
from imgsom.pool import start_in_child
from imgsom.system import usable_cores

LARGEST_IN_MEMORY = 24 << 20  # larger files are streamed
MOST_PIXELS_A_GROUP = 5_000_000

_BLANK = np.zeros((1, 1, 3), np.uint8)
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


class Job(NamedTuple):
    """What to make of each file of a batch. With no descriptors, it is only hashed."""

    wanted: Sequence[Descriptor]
    check_old: bool = False
    """Whether to ask first if an older decoder may have misread it."""

    @property
    def needs_pixels(self) -> bool:
        return any(descriptor.side for descriptor in self.wanted)

    @property
    def is_slow(self) -> bool:
        """Whether it may run a model beside which all else takes no time."""
        return any(d.deferred or (d.model and d.model.name not in BUILT_IN) for d in self.wanted)


def read_files(job: Job, paths: Iterable[bytes]) -> list[Reading]:
    """Pictures go through each step in groups, which keeps its code and weights in the caches."""
    readings, group, pixels = [], [], 0
    for path in paths:
        reading, decoded = _read(path, job)
        group.append((reading, decoded))
        pixels += math.prod(decoded.picture.image.size) if decoded and reading.content else 0
        if pixels >= MOST_PIXELS_A_GROUP or job.is_slow:  # or Ctrl-C would wait for a group
            readings += _described(group, job.wanted)
            group, pixels = [], 0
    return readings + _described(group, job.wanted)


def load_kernels() -> None:
    if not _kernels_loaded.is_set():
        from imgsom.jit import when_compiling

        reuse_freed_memory()
        with when_compiling(_compile_ahead):
            _describe_blank(*scheme_for(None).descriptors)
        _kernels_loaded.set()


def _compile_ahead() -> None:
    """numba compiles on one core. What it would come to last, others leave in its cache."""
    if usable_cores() > 1:
        start_in_child(features.stored_palette, _BLANK)
        start_in_child(_describe_blank, APPRAISAL)


def _describe_blank(*descriptors: Descriptor) -> None:
    decoded = decode_for(descriptors, _BLANK, "")
    for descriptor in descriptors:
        descriptor.compute(decoded)


def _described(
    group: list[tuple[Reading, Decoded | None]], wanted: Sequence[Descriptor]
) -> list[Reading]:
    described: list[dict] = [{} for _ in group]
    try:
        for descriptor in wanted:
            for values, (_, decoded) in zip(described, group, strict=True):
                if decoded:
                    values[descriptor] = descriptor.compute(decoded)
    except MemoryError:
        if len(group) == 1:
            return [Reading(problem="out of memory")]
        return [reading for one in group for reading in _described([one], wanted)]
    pairs = zip(described, group, strict=True)
    return [reading._replace(described=values or None) for values, (reading, _) in pairs]


def _read(path: bytes, job: Job) -> tuple[Reading, Decoded | None]:
    from imgsom.images.decode import was_misread  # a run with nothing to read needs no Pillow

    status, decoded, content, hash, name = None, None, None, "", os.fsdecode(path)
    try:
        with open_steady(path) as (file, status):
            if job.check_old and was_misread(file, name=name):
                return Reading(misread=True), None
            if job.needs_pixels:
                file.seek(0)
                data = file.read(status.st_size) if status.st_size <= LARGEST_IN_MEMORY else None
                decoded = decode_for(job.wanted, file if data is None else data, name)
                hash = hash_stream(file) if data is None else hash_bytes(data)
                content = Content.of(decoded.picture, hash, status.st_size)
            elif job.wanted:
                decoded = decode_for(job.wanted, file, name)
            else:
                hash = hash_stream(file)
    except PictureError as error:
        if error.transient or status is None:
            return Reading(problem=error.reason, unreachable=status is None), None
        return Reading(stamp_of(status), inode_of(status), problem=error.reason), None
    return Reading(stamp_of(status), inode_of(status), hash, content), decoded
