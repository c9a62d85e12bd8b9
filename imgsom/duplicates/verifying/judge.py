"""Getting a verdict on each pair as cheaply as possible: from the index, or else from the files."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from imgsom.duplicates.catalog import Catalog
from imgsom.duplicates.verifying.compare import differ_in_time
from imgsom.duplicates.verifying.examine import examine, is_in_place
from imgsom.duplicates.verifying.verdict import VERDICT_VERSION, Relation, Verdict
from imgsom.duplicates.workers import Workers
from imgsom.store import copies
from imgsom.store.database import Store


class Pair(NamedTuple):
    first: int
    second: int
    transform: np.ndarray  # roughly where the first lies in the second

    def reversed(self) -> "Pair":
        return Pair(self.second, self.first, np.linalg.inv(self.transform))


class Judge:
    def __init__(self, store: Store, catalog: Catalog, workers: Workers) -> None:
        self._store, self._catalog, self._workers = store, catalog, workers
        self._verdicts: dict[tuple[int, int], Verdict] = {}  # with the lower number first

    def check(self, pairs: Sequence[Pair], wanted: Relation) -> list[Verdict]:
        """A verdict for each pair. One that cannot be what is `wanted` may be just DIFFERENT."""
        self._catalog.load(number for pair in pairs for number in pair[:2])
        hopeful = {pair[:2]: pair for pair in pairs if not self._is_hopeless(pair, wanted)}
        ordered = (one if one.first < one.second else one.reversed() for one in hopeful.values())
        self._examine(self._recall([pair for pair in ordered if pair[:2] not in self._verdicts]))
        return [
            self._known(pair) if pair[:2] in hopeful else Verdict(Relation.DIFFERENT)
            for pair in pairs
        ]

    def _is_hopeless(self, pair: Pair, wanted: Relation) -> bool:
        times = self._catalog[pair.first].taken_at, self._catalog[pair.second].taken_at
        # Exports rewrite dates, so those alone do not part two pictures that may have equal pixels.
        is_other_shot = differ_in_time(*times) and not is_in_place(pair.transform)
        return (wanted is Relation.COPY and is_other_shot) or self._catalog.belong_apart(*pair[:2])

    def _recall(self, pairs: list[Pair]) -> list[Pair]:
        """Take the verdicts that the index has, and return the other pairs."""
        unknown = {self._catalog.content_ids(pair[:2]): pair for pair in pairs}
        for row in copies.read_verdicts(self._store, {id for id, _ in unknown}, VERDICT_VERSION):
            if pair := unknown.pop((row.first_id, row.second_id), None):
                self._verdicts[pair[:2]] = Verdict.from_row(row.kind, row.score, row.detail)
        return list(unknown.values())

    def _examine(self, pairs: list[Pair]) -> None:
        tasks = {
            (a, b): (self._catalog[a], self._catalog[b], transform) for a, b, transform in pairs
        }
        self._verdicts |= self._workers.run("Checking pairs", examine, tasks, self._save)

    def _known(self, pair: Pair) -> Verdict:
        verdict = self._verdicts[min(pair[:2]), max(pair[:2])]
        is_present = self._catalog[pair.first].is_present and self._catalog[pair.second].is_present
        if verdict.relation is Relation.COPY and not is_present:
            return Verdict(Relation.UNCHECKED)
        return verdict if pair.first < pair.second else verdict.reversed()

    def _save(self, found: dict[tuple[int, int], Verdict]) -> None:
        rows = [
            (*self._catalog.content_ids(pair), VERDICT_VERSION, *verdict.to_row())
            for pair, verdict in found.items()
            if verdict.relation is not Relation.UNCHECKED
        ]
        copies.save_verdicts(self._store, rows)
