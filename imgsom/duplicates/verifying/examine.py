"""From two files to a verdict, by the cheapest look that settles it. It never sees the database."""

from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from imgsom.duplicates.catalog import Entry
from imgsom.duplicates.verifying.compare import compare, differ_in_time, needs_closer_look
from imgsom.duplicates.verifying.detail import (
    GRAPHIC_PIXELS,
    Detail,
    detail_of,
    glance_at,
    read_picture,
)
from imgsom.duplicates.verifying.verdict import Relation, Verdict
from imgsom.errors import PictureError
from imgsom.identity import hash_bytes, open_steady
from imgsom.images.jpeg_header import JpegFile

IN_PLACE = 0.01  # of a side: as near as thumbnails tell
RESAVED_AGREEMENT = 0.97
CACHED_PICTURES = 4  # in color or close up; what is small is kept for the whole batch
METADATA_MARKERS = {*range(0xE0, 0xF0), 0xFE}  # APP0 to APP15, and comments
END_MARKER = b"\xff\xd9"


def examine(pairs: list[tuple[Entry, Entry, np.ndarray]]) -> list[Verdict]:
    """Each pair comes with a transform that says roughly where the first lies in the second."""
    examiner = _Examiner()
    return [examiner.verdict(*pair) for pair in pairs]


def is_in_place(transform: np.ndarray) -> bool:
    return bool(abs(transform - np.eye(3)).max() < IN_PLACE)


class _Examiner:
    """Keeps what it has read, since the pairs of a batch share pictures."""

    def __init__(self) -> None:
        read = lru_cache(CACHED_PICTURES)(read_picture)
        self._pixel_hash = cache(_pixel_hash)
        self._glance = cache(lambda path: glance_at(read(path)))
        self._detail = cache(lambda path: detail_of(read(path)))
        self._close_up = lru_cache(CACHED_PICTURES)(_close_up)

    def verdict(self, first: Entry, second: Entry, transform: np.ndarray) -> Verdict:
        paths = first.best.path, second.best.path
        if not (first.is_present and second.is_present):
            return Verdict(Relation.UNCHECKED)
        try:
            score = self._at_a_glance(first, second) if is_in_place(transform) else 0
            if score >= RESAVED_AGREEMENT:
                return Verdict(Relation.COPY, score)
            one, other = map(self._detail, paths)
            verdict = compare(one, other, transform)
            if not needs_closer_look(one, other, verdict):
                return verdict
            one, other = map(Detail.with_pixels, (one, other), map(self._close_up, paths))
        except (PictureError, OSError, SyntaxError):
            return Verdict(Relation.UNCHECKED)
        closer = compare(one, other, verdict.transform)
        return verdict if closer.relation is Relation.COPY else Verdict(Relation.DIFFERENT)

    def _at_a_glance(self, first: Entry, second: Entry) -> float:
        """How well two pictures agree as they are. Most copies need no more than that."""
        if self._is_retagged(first, second):
            return 1.0
        if differ_in_time(first.taken_at, second.taken_at):
            return 0.0
        one, other = self._glance(first.best.path), self._glance(second.best.path)
        return one.agreement(other) if one and other else 0.0

    def _is_retagged(self, first: Entry, second: Entry) -> bool:
        one, other = first.best, second.best
        return (
            first.format == second.format == "JPEG"
            and (one.width, one.height) == (other.width, other.height)
            and self._pixel_hash(one.path) == self._pixel_hash(other.path)
        )


def _close_up(path: Path) -> np.ndarray:
    return detail_of(read_picture(path, GRAPHIC_PIXELS), GRAPHIC_PIXELS).gray


def _pixel_hash(path: Path) -> str:
    """The hash of a JPEG's tables and compressed pixels, without its metadata or its trailer."""
    with open_steady(path) as (file, _):
        header = JpegFile(file)
        file.seek(header.header_bytes)
        pixels = file.read()
    tables = [data for marker, data in header.segments.items() if marker not in METADATA_MARKERS]
    return hash_bytes(repr(tables).encode() + pixels[: pixels.rfind(END_MARKER)])
