"""Getting a verdict on each pair as cheaply as possible: from the index, or else from the files."""

import logging
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128

from imgsom.duplicates.catalog import Catalog, Entry
from imgsom.duplicates.verifying.compare import compare, differ_in_time, needs_closer_look
from imgsom.duplicates.verifying.detail import GRAPHIC_PIXELS, detail_of, glance_at, read_picture
from imgsom.duplicates.verifying.verdict import VERDICT_VERSION, Relation, Verdict
from imgsom.errors import DatabaseError, PictureError
from imgsom.identity import open_steady
from imgsom.records import Progress
from imgsom.store import copies
from imgsom.store.database import Store

BATCH = 256  # pairs between two saves
IN_PLACE = 0.01  # of a side: as near as thumbnails tell
RESAVED_AGREEMENT = 0.97
CACHED_PICTURES, CACHED_GLANCES = 16, 8192  # about 30 MB and 140 MB
CACHED_PHOTOS, CACHED_GRAPHICS = 512, 64  # about 50 MB and 80 MB
METADATA_MARKERS = {*range(0xE0, 0xF0), 0xFE}  # APP0 to APP15, and comments
SCAN_MARKER, END_MARKER = b"\xff\xda", b"\xff\xd9"

log = logging.getLogger(__name__)


class Pair(NamedTuple):
    first: int
    second: int
    transform: np.ndarray  # roughly where the first lies in the second

    def reversed(self) -> "Pair":
        return Pair(self.second, self.first, np.linalg.inv(self.transform))

    @property
    def is_in_place(self) -> bool:
        return bool(abs(self.transform - np.eye(3)).max() < IN_PLACE)


class Judge:
    def __init__(self, store: Store, catalog: Catalog, pool: Executor, progress: Progress) -> None:
        self._store, self._catalog, self._pool, self._progress = store, catalog, pool, progress
        self._verdicts: dict[tuple[int, int], Verdict] = {}
        read = lru_cache(CACHED_PICTURES)(read_picture)
        self._glance = lru_cache(CACHED_GLANCES)(lambda path: glance_at(read(path)))
        self._detail = lru_cache(CACHED_PHOTOS)(lambda path: detail_of(read(path)))
        self._close_up = lru_cache(CACHED_GRAPHICS)(_close_up)
        self._pixel_hash = lru_cache(CACHED_PHOTOS)(pixel_hash)
        self._can_save = True
        self._done = 0

    def check(self, pairs: Sequence[Pair], wanted: Relation) -> list[Verdict]:
        """A verdict for each pair. One that cannot be what is `wanted` may be just DIFFERENT."""
        self._catalog.load(number for pair in pairs for number in pair[:2])
        verdicts = []
        total = self._done + len(pairs)
        for start in range(0, len(pairs), BATCH):
            self._progress("Checking pairs", self._done + start, total)
            batch = pairs[start : start + BATCH]
            plain = [self._without_pixels(pair, wanted) for pair in batch]
            unknown = [pair for pair, known in zip(batch, plain, strict=True) if not known]
            self._settle(
                [pair if pair.first < pair.second else pair.reversed() for pair in unknown]
            )
            verdicts += [
                known or self._known(pair) for pair, known in zip(batch, plain, strict=True)
            ]
        self._done = total
        self._progress("Checking pairs", total, total)
        return verdicts

    def _without_pixels(self, pair: Pair, wanted: Relation) -> Verdict | None:
        first, second = self._catalog[pair.first], self._catalog[pair.second]
        # Exports rewrite dates, so those alone do not part two pictures that may have equal pixels.
        is_other_shot = differ_in_time(first.taken_at, second.taken_at) and not pair.is_in_place
        is_hopeless = wanted is Relation.COPY and is_other_shot
        if is_hopeless or self._catalog.belong_apart(pair.first, pair.second):
            return Verdict(Relation.DIFFERENT)
        return None

    def _known(self, pair: Pair) -> Verdict:
        verdict = self._verdicts[min(pair[:2]), max(pair[:2])]
        is_present = self._catalog[pair.first].is_present and self._catalog[pair.second].is_present
        if verdict.relation is Relation.COPY and not is_present:
            return Verdict(Relation.UNCHECKED)
        return verdict if pair.first < pair.second else verdict.reversed()

    def _settle(self, pairs: list[Pair]) -> None:
        """Have a verdict ready for each pair, recalled or new."""
        open_pairs = {
            (self._catalog[pair.first].content_id, self._catalog[pair.second].content_id): pair
            for pair in pairs
            if pair[:2] not in self._verdicts
        }
        for row in copies.read_verdicts(self._store, {id for id, _ in open_pairs}, VERDICT_VERSION):
            if pair := open_pairs.pop((row.first_id, row.second_id), None):
                self._verdicts[pair[:2]] = Verdict.from_row(row.kind, row.score, row.detail)
        verdicts = self._pool.map(self._look, open_pairs.values())
        rows = []
        for (ids, pair), verdict in zip(open_pairs.items(), verdicts, strict=True):
            self._verdicts[pair[:2]] = verdict
            if verdict.relation is not Relation.UNCHECKED:
                rows.append((*ids, VERDICT_VERSION, *verdict.to_row()))
        if rows and self._can_save:
            self._save(rows)

    def _look(self, pair: Pair) -> Verdict:
        entries = self._catalog[pair.first], self._catalog[pair.second]
        if not all(entry.is_present for entry in entries):
            return Verdict(Relation.UNCHECKED)
        try:
            if pair.is_in_place and (score := self._at_a_glance(*entries)) >= RESAVED_AGREEMENT:
                return Verdict(Relation.COPY, score)
            first, second = (self._detail(entry.best.path) for entry in entries)
            verdict = compare(first, second, pair.transform)
            if not needs_closer_look(first, second, verdict):
                return verdict
            one, other = (self._close_up(entry.best.path) for entry in entries)
        except (PictureError, OSError):
            return Verdict(Relation.UNCHECKED)
        closer = compare(first.with_pixels(one), second.with_pixels(other), verdict.transform)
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

    def _save(self, rows: list) -> None:
        try:
            copies.save_verdicts(self._store, rows)
        except DatabaseError as error:
            self._can_save = False
            log.info("These checks will not be remembered. %s", error)


def _close_up(path: Path) -> np.ndarray:
    return detail_of(read_picture(path, GRAPHIC_PIXELS), GRAPHIC_PIXELS).gray


def pixel_hash(path: Path) -> str:
    """The hash of a JPEG's tables and compressed pixels, without its metadata or its trailer."""
    with open_steady(path) as (file, _):
        data = file.read()
    digest, view, start = xxh3_128(), memoryview(data), 2
    while start + 4 < len(data) and not data.startswith(SCAN_MARKER, start):
        end = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        if data[start + 1] not in METADATA_MARKERS:
            digest.update(view[start:end])
        start = end
    end = data.rfind(END_MARKER, start)
    digest.update(view[start:end] if end > 0 else view)
    return digest.hexdigest()
