"""The strict question, asked of two files: what would be lost if either of them went?"""

import logging
import threading
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from imgsom.duplicates.catalog import Catalog, Entry
from imgsom.duplicates.deciding.inventory import take_inventory
from imgsom.duplicates.deciding.origin import Lead, lead
from imgsom.duplicates.deciding.rendition import has_same_shape, is_rendition
from imgsom.duplicates.deciding.versions import Version
from imgsom.duplicates.workers import Workers
from imgsom.errors import PictureError
from imgsom.store import copies
from imgsom.store.database import Store

COMPARISON_VERSION = 6  # raise it when two files would be compared differently

OWN_LOOK, MORE_DETAIL, FIRST_GENERATION = "a look of its own", "more detail", "the first generation"
HIDDEN, UNREAD = "colors under its transparency", "what could not be checked"

_UNREADABLE = (
    PictureError,
    OSError,
    SyntaxError,
    ValueError,
    MemoryError,
    Image.DecompressionBombError,
)

MORE_PIXELS = 1.03  # a side
IN_FRAME = 0.03  # of a side
LARGE, HUGE = 8_000_000, 50_000_000  # pixels; a pair takes 15 bytes for each

# By the part of a transform that turns, in a frame that runs from 0 to 1.
_TURNS = {
    (1, 0, 0, 1): None,
    (-1, 0, 0, 1): Image.Transpose.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): Image.Transpose.FLIP_TOP_BOTTOM,
    (-1, 0, 0, -1): Image.Transpose.ROTATE_180,
    (0, 1, -1, 0): Image.Transpose.ROTATE_90,
    (0, -1, 1, 0): Image.Transpose.ROTATE_270,
    (0, 1, 1, 0): Image.Transpose.TRANSPOSE,
    (0, -1, -1, 0): Image.Transpose.TRANSVERSE,
}

_GATES = threading.Semaphore(1), threading.Semaphore(3)

log = logging.getLogger(__name__)


class Comparison(NamedTuple):
    first_holds: Sequence[str]
    """What the first file holds and the second lacks. If nothing, the first is redundant."""
    second_holds: Sequence[str]
    lead: int = Lead.NONE

    @property
    def look_alike(self) -> bool:
        """Whether one shows just what resizing and compressing the other would give."""
        return not {OWN_LOOK, UNREAD} & {*self.first_holds, *self.second_holds}

    def reversed(self) -> "Comparison":
        return Comparison(self.second_holds, self.first_holds, -self.lead)


_UNREAD, _APART = Comparison([UNREAD], [UNREAD]), Comparison([OWN_LOOK], [OWN_LOOK])
_IN_DOUBT = Comparison([FIRST_GENERATION], [FIRST_GENERATION])


class Question(NamedTuple):
    """Two pictures to compare, and what is known of them already. That only spares work."""

    first: int
    second: int
    transform: np.ndarray  # roughly where the first lies in the second
    is_edited: bool = False
    is_filtered: bool = False  # retoned or blurred


def compare_files(
    first: Version, second: Version, turn: Image.Transpose | None = None, may_match: bool = True
) -> Comparison:
    """The second shows the first turned by `turn`. Unless they `may_match`, no pixel is read."""
    one, other = first.inventory, second.inventory
    shown, hiding = Comparison([], []), 0
    if one.scans is None or one.scans != other.scans:
        shown = _compare_pixels(first, second, turn) if may_match else _APART
        hiding = first.hides_colors - second.hides_colors if shown.look_alike else 0
    return Comparison(
        [*shown.first_holds, *[HIDDEN] * (hiding > 0), *one.lacking_in(other)],
        [*shown.second_holds, *[HIDDEN] * (hiding < 0), *other.lacking_in(one)],
        shown.lead,
    )


def _compare_pixels(first: Version, second: Version, turn: Image.Transpose | None) -> Comparison:
    ahead = lead(first, second, turn)
    if turn is not None:
        return _with_own_looks(first, second, ahead)
    if abs(ahead) <= Lead.PERHAPS:
        ahead = Lead.MORE_DETAIL * (_vouches(first, second) - _vouches(second, first)) or ahead
    if ahead == Lead.NONE:
        return _among_equals(first, second)
    leader, other = (first, second) if ahead > 0 else (second, first)
    if not is_rendition(other, leader):
        return _with_own_looks(first, second, ahead)
    is_as_large = other.image.width >= leader.image.width or abs(ahead) == Lead.EARLIER
    if is_as_large and _is_from_a_phone(other) and not _is_from_a_phone(leader):
        # The pixels say one thing and experience another, so neither goes.
        return _IN_DOUBT._replace(lead=-int(np.sign(ahead)))
    if abs(ahead) == Lead.PERHAPS or _is_as_shot(other) > _is_as_shot(leader):
        return _IN_DOUBT._replace(lead=ahead)
    surplus = [MORE_DETAIL if abs(ahead) == Lead.MORE_DETAIL else FIRST_GENERATION]
    if leader.image == other.image and leader.picture.alpha == other.picture.alpha:
        surplus = []
    return Comparison(surplus, [], ahead) if ahead > 0 else Comparison([], surplus, ahead)


def _is_from_a_phone(version: Version) -> bool:
    return version.picture.format == "HEIC" and version.picture.metadata.camera is not None


def _is_as_shot(version: Version) -> bool:
    """An editor or an upscaler changes the time of saving, or leaves a stale size."""
    return version.inventory.shot_size == tuple(sorted(version.image.size))


def _vouches(version: Version, other: Version) -> bool:
    """Whether its EXIF shows that it was not made from the other."""
    return version.image.width >= other.image.width and _is_as_shot(version) > _is_as_shot(other)


def _among_equals(first: Version, second: Version) -> Comparison:
    """They have one size, and nothing tells which came first."""
    fits = is_rendition(first, second), is_rendition(second, first)
    is_repeat = first.coding == "jpeg" and np.array_equal(first.steps, second.steps)
    if all(fits) and (is_repeat or first.image == second.image):
        return Comparison([], [])
    return _IN_DOUBT if any(fits) else _APART


def _with_own_looks(first: Version, second: Version, ahead: int) -> Comparison:
    """An edit would pass for detail that the other lacks, so only more pixels count as that."""
    scale = max(first.image.size) / max(second.image.size)
    if scale * MORE_PIXELS < 1:
        return _with_own_looks(second, first, -ahead).reversed()
    if scale <= MORE_PIXELS:
        return Comparison([OWN_LOOK], [OWN_LOOK], int(np.sign(ahead)))
    if ahead < 0:  # an enlargement
        return Comparison([OWN_LOOK], [OWN_LOOK], -Lead.EARLIER)
    surely = Lead.PERHAPS if ahead == Lead.PERHAPS else Lead.MORE_DETAIL
    return Comparison([OWN_LOOK, MORE_DETAIL], [OWN_LOOK], surely)


def _compare_batch(
    pairs: list[tuple[Entry, Entry, Image.Transpose | None, bool]],
) -> list[Comparison]:
    @lru_cache(2)
    def opened(entry: Entry) -> Version:
        return Version(entry.best.path, take_inventory(entry.best.path, entry.is_raw))

    found = []
    with _gate(entry for pair in pairs for entry in pair[:2]):
        for first, second, turn, may_match in pairs:
            try:
                found.append(compare_files(opened(first), opened(second), turn, may_match))
            except _UNREADABLE as error:
                log.debug("Not compared: %s", error)
                found.append(_UNREAD)
    return found


def _gate(entries: Iterable[Entry]) -> AbstractContextManager:
    """Bounds the memory that all threads take together."""
    pixels = max(entry.best.width * entry.best.height for entry in entries)
    return nullcontext() if pixels < LARGE else _GATES[pixels < HUGE]


class Comparer:
    """Compares pairs on a pool of threads, and keeps the results in the index."""

    def __init__(self, store: Store, catalog: Catalog, workers: Workers) -> None:
        self._store, self._catalog, self._workers = store, catalog, workers
        self._known: dict[tuple[int, int], Comparison] = {}

    def __getitem__(self, numbers: tuple[int, int]) -> Comparison:
        """The comparison of a pair that was prepared."""
        return self._known.get(numbers) or self._known[numbers[::-1]].reversed()

    def prepare(self, pairs: Iterable[Question]) -> None:
        """Pairs that start with one picture should come together, so that it is decoded once."""
        pairs = [p for p in pairs if p[:2] not in self._known and p[1::-1] not in self._known]
        tasks = {
            p[:2]: (self._catalog[p.first], self._catalog[p.second], *self._framing(p))
            for p in self._recall(pairs)
        }
        self._known |= self._workers.run("Comparing files", _compare_batch, tasks, self._save)

    def _recall(self, pairs: Sequence[Question]) -> list[Question]:
        """Settle the pairs that need no reading, and return the others."""
        ids = {self._catalog[number].content_id for pair in pairs for number in pair[:2]}
        stored = copies.read_comparisons(self._store, ids, COMPARISON_VERSION)
        unknown = []
        for pair in pairs:
            first, second = self._catalog[pair.first], self._catalog[pair.second]
            if not (first.is_present and second.is_present):
                self._known[pair[:2]] = _UNREAD
            elif found := stored.get((first.content_id, second.content_id)):
                self._known[pair[:2]] = Comparison(*found)
            elif found := stored.get((second.content_id, first.content_id)):
                self._known[pair[:2]] = Comparison(*found).reversed()
            else:
                unknown.append(pair)
        return unknown

    def _framing(self, pair: Question) -> tuple[Image.Transpose | None, bool]:
        """How the second is turned, and whether it may be the first, whole and unchanged."""
        first, second = self._catalog[pair.first], self._catalog[pair.second]
        (a, b, x), (c, d, y) = pair.transform[:2].tolist()
        key = round(a), round(b), round(c), round(d)
        off = (a + b) / 2 + x - 0.5, (c + d) / 2 + y - 0.5, *np.subtract((a, b, c, d), key)
        size, other = ((one.best.width, one.best.height) for one in (first, second))
        is_whole = key in _TURNS and max(map(abs, off)) <= IN_FRAME
        is_whole &= has_same_shape(size if key[0] else size[::-1], other)
        # Resizing blurs too, and at two sizes only the pixels tell which has more detail.
        is_edited = pair.is_edited or (pair.is_filtered and sorted(size) == sorted(other))
        # How a RAW was developed is a look, even where it is the look of the RAW's own preview.
        return _TURNS.get(key), is_whole and not (is_edited or first.is_raw or second.is_raw)

    def _save(self, found: dict[tuple[int, int], Comparison]) -> None:
        read = (pair for pair in found if found[pair] != _UNREAD)
        rows = {self._catalog.content_ids(pair): list(found[pair]) for pair in read}
        copies.save_comparisons(self._store, rows, COMPARISON_VERSION)
