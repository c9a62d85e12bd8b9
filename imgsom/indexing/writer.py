"""The one writer: it stores what the workers read, a batch to a transaction."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from imgsom.errors import DatabaseError
from imgsom.features.blocks import FEATURE_VERSION
from imgsom.indexing.model import stored_model
from imgsom.indexing.plan import Known, Plan, Task
from imgsom.indexing.reading import Reading
from imgsom.models import ModelSpec
from imgsom.store import contents, files
from imgsom.store.database import Store

COMMIT_SECONDS = 2.0


@dataclass(frozen=True)
class Batch:
    """What a transaction has changed, for the map and the labels to follow before it commits."""

    described: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    """Content ids, in ascending order."""
    edits: list[tuple[int, int]] = field(default_factory=list)
    """The old and the new content of each file that changed."""
    last: bool = False


class Writer:
    def __init__(
        self, store: Store, plan: Plan, model: ModelSpec | None, follow: Callable[[Batch], None]
    ) -> None:
        self.counts = Counter(unchanged=plan.unchanged)
        self.failures: dict[bytes, str] = {}
        self._store, self._model, self._follow = store, model, follow
        self._pending: list[tuple[Task, Reading]] = []
        self._last_commit = time.monotonic()
        self._vanished = set(plan.vanished)
        self._absent: defaultdict[int | None, list[Known]] = defaultdict(list)
        for row in (*plan.stranded, *plan.vanished):
            self._absent[row.content_id].append(row)
        self.moved_away: set[Known] = set()

    def add(self, results: Iterable[tuple[Task, Reading]]) -> None:
        self._pending += results
        if time.monotonic() - self._last_commit >= COMMIT_SECONDS:
            self._commit(last=False)
            self._last_commit = time.monotonic()

    def finish(self) -> None:
        """Only now do vanished files go: until the end, any of them may turn out to have moved."""
        self._commit(last=True)

    def _commit(self, last: bool) -> None:
        store, results, self._pending = self._store, self._pending, []
        with store.writing():
            if stored_model(store) != self._model:
                raise DatabaseError(f"Another run changed the model of {store.path}. Index again.")
            new = [reading.content for _, reading in results if reading.content]
            described = np.sort(list(contents.save(store, new, FEATURE_VERSION).values()))
            edits = self._record_files(results)
            if last:
                gone = self._vanished - self.moved_away
                files.remove(store, [row.id for row in gone])
                self.counts["missing"] = sum(row.content_id is not None for row in gone)
            self._follow(Batch(described.astype(int), edits, last))

    def _record_files(self, results: list[tuple[Task, Reading]]) -> list[tuple[int, int]]:
        ids = contents.ids_by_hash(self._store, (reading.hash for _, reading in results))
        rows, replaced, origins, edits = [], [], [], []
        for task, reading in results:
            old, new = task.before.content_id if task.before else None, ids.get(reading.hash)
            if reading.problem:
                self.failures[task.path] = reading.problem
            if reading.stamp is None and old is not None:
                continue  # a passing failure says nothing against what is known
            stamp = reading.stamp or files.TRY_AGAIN
            rows.append(files.File(task.path, stamp, reading.inode, new, reading.problem))
            replaced.append(old)
            if new is None:
                continue
            if old is not None:
                self.counts["unchanged" if old == new else "changed"] += 1
                edits += [(old, new)] * (old != new)
            elif origin := self._origin(task, new):
                origins.append(origin.id)
                self.counts["moved"] += 1
            else:
                self.counts["added"] += 1
        files.record(self._store, rows, replaced)
        files.remove(self._store, origins)
        return edits

    def _origin(self, task: Task, content_id: int) -> Known | None:
        """Claim the row that a new path has moved from, if there is one."""
        origin = task.origin if task.origin and task.origin.content_id == content_id else None
        while (origin is None or origin in self.moved_away) and self._absent.get(content_id):
            origin = self._absent[content_id].pop()
        if origin is None or origin in self.moved_away:
            return None
        self.moved_away.add(origin)
        return origin
