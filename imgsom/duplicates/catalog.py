"""The pictures in scope. Each is a content, numbered in order of hash."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from imgsom.descriptors import FINGERPRINT
from imgsom.duplicates.records import PictureFile
from imgsom.errors import IndexChangedError
from imgsom.identity import compare_with_index
from imgsom.store import contents, copies, preferences
from imgsom.store.copies import ScopedFile
from imgsom.store.database import Store
from imgsom.system import batches

BATCH = 1024


@dataclass(frozen=True, slots=True)
class Entry:
    """One content, with the file that is best to read first."""

    content_id: int
    files: tuple[PictureFile, ...]
    absent: frozenset[int]  # ids of the files that are offline, or no longer what was indexed
    archived: frozenset[int]  # ids of the files under `--against`
    format: str
    damaged: bool
    has_metadata: bool
    taken_at: str | None
    camera: str | None

    @property
    def best(self) -> PictureFile:
        return self.files[0]

    @property
    def is_raw(self) -> bool:
        return self.format == "RAW"

    @property
    def is_present(self) -> bool:
        return self.best.id not in self.absent


class Catalog:
    """Holds a few numbers for every picture, and loads the rest only for the ones in question."""

    def __init__(self, store: Store, scope: copies.Scope) -> None:
        self.census = copies.census(store, scope, contents.described_by(store, FINGERPRINT))
        self._store, self._scope = store, scope
        self._entries: dict[int, Entry] = {}
        self._not_copies = preferences.read_not_copies(store)
        self._decided = set().union(*self._not_copies)

    def __getitem__(self, number: int) -> Entry:
        return self._entries[number]

    def content_ids(self, pair: tuple[int, int]) -> tuple[int, int]:
        return self[pair[0]].content_id, self[pair[1]].content_id

    def load(self, numbers: Iterable[int]) -> None:
        wanted = {int(self.census["id"][number]): number for number in numbers}
        ids = [id for id, number in wanted.items() if number not in self._entries]
        for some in batches(ids, BATCH):
            rows = defaultdict(list)
            for row in copies.files_of(self._store, some, self._scope):
                rows[row.content_id].append(row)
            if len(rows) < len(some):
                raise IndexChangedError(self._store.path)
            self._entries.update({wanted[id]: _entry(files) for id, files in rows.items()})

    def fingerprints(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Batches of picture numbers with their fingerprints, read in the table's own order."""
        for numbers in batches(np.argsort(self.census["id"]), BATCH):
            ids = self.census["id"][numbers]
            found, batch = contents.read(self._store, FINGERPRINT, ids)
            if len(found):
                yield numbers[np.searchsorted(ids, found)], batch

    def belong_apart(self, first: int, second: int) -> bool:
        """Whether the user said that they are not copies, or one is the other's RAW."""
        one, other = self[first], self[second]
        if tuple(sorted([one.best.hash, other.best.hash])) in self._not_copies:
            return True
        return one.is_raw != other.is_raw and not _stems(one).isdisjoint(_stems(other))

    def is_decided(self, number: int) -> bool:
        """Whether the user said of this picture and any other that they are not copies."""
        return self[number].best.hash in self._decided

    def is_ruled_out(self, number: int, others: Iterable[int]) -> bool:
        """Whether the user said that this picture and one of the others are not copies."""
        return self.is_decided(number) and any(self.belong_apart(number, other) for other in others)


def _entry(rows: Sequence[ScopedFile]) -> Entry:
    files = [
        PictureFile(row.id, row.path, row.width, row.height, row.stamp.size, row.hash)
        for row in rows
    ]
    absent = frozenset(
        row.id for row in rows if compare_with_index(row.path, row.stamp, row.hash) != "same"
    )
    archived = frozenset(row.id for row in rows if row.archived)

    files.sort(key=lambda file: (file.id not in archived, file.id in absent, str(file.path)))
    row = rows[0]
    facts = row.format, row.damaged, row.has_metadata, row.taken_at, row.camera
    return Entry(row.content_id, tuple(files), absent, archived, *facts)


def _stems(entry: Entry) -> set[str]:
    """The names without their extensions. Some programs develop a.nef to a.nef.jpg."""
    return {file.path.name.casefold().partition(".")[0] for file in entry.files}
