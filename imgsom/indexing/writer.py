"""The one writer: it stores what the workers read, and counts what became of each file."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from imgsom.descriptors import Descriptor
from imgsom.indexing.plan import Link, Plan, Task
from imgsom.indexing.reading import Reading
from imgsom.store import contents, files
from imgsom.store.database import Store
from imgsom.store.files import File

Results = Sequence[tuple[Task, Reading]]


class Written(NamedTuple):
    """What the search index, the map and the names must follow before the transaction ends."""

    described: np.ndarray
    """Content ids, in ascending order."""
    descriptors: Collection[Descriptor] | None = None
    """Those that are new for them, or None if the contents themselves may be."""
    edits: Sequence[tuple[int, int]] = ()
    """The old and the new content of each file that changed."""


class Writer:
    def __init__(self, store: Store, plan: Plan) -> None:
        self.counts = plan.counts
        self.failures: dict[bytes, str] = {}
        self.misread: list[Task] = []
        self._store, self._plan = store, plan
        self._absent: defaultdict[int | None, list[File]] = defaultdict(list)
        for row in (*plan.unreachable, *plan.vanished):
            if not row.link:
                self._absent[row.content_id].append(row)
        self._moved_away: set[int] = set()

    def write_files(self, results: Results) -> Written:
        """Store new and changed files, with the contents that they turned out to have."""
        store = self._store
        ids = contents.add(store, [reading.content for _, reading in results if reading.content])
        described = {ids[r.hash]: r.described for _, r in results if r.described}
        contents.describe(store, described)
        ids |= contents.ids_by_hash(store, (r.hash for _, r in results if not r.content))
        rows, origins, edits = [], [], []
        for task, reading in results:
            old, new = task.before.content_id if task.before else None, ids.get(reading.hash)
            if reading.problem:
                self.failures[task.path] = reading.problem
            if reading.stamp is None and old is not None:
                continue  # a transient failure says nothing against what is known
            if new is None and not reading.problem:
                continue  # its content was forgotten just now; the next run describes it
            stamp = reading.stamp or files.TRY_AGAIN
            rows.append(File(task.path, stamp, reading.inode, new, reading.problem))
            if new is None:
                continue
            if old is not None:
                self.counts[self._plan.same_content(task.path) if old == new else "changed"] += 1
                edits += [(old, new)] * (old != new)
            elif origin := self._origin(task, new):
                origins.append(origin.id)
                self.counts["moved"] += 1
            else:
                self.counts["added"] += 1
        files.record(store, rows)
        files.remove(store, origins)
        return Written(np.array(sorted(described), int), edits=edits)

    def write_descriptions(self, results: Results) -> Written:
        """Store further descriptions of known contents, if their files were still as indexed."""
        described, decoded = {}, []
        for task, reading in results:
            assert task.before is not None
            if reading.problem:
                self.failures[task.path] = reading.problem
            elif reading.misread:
                self.misread.append(task)
            elif reading.described and reading.stamp == task.before.stamp:
                described[task.before.content_id] = reading.described
                decoded += [reading.content] if reading.content else []
        known = contents.ids_by_hash(self._store, (content.hash for content in decoded))
        contents.add(self._store, [content for content in decoded if content.hash in known])
        ids = contents.all_ids(self._store, np.array(list(described), int))
        contents.describe(self._store, {id: described[id] for id in ids.tolist()})
        return Written(ids, {descriptor for values in described.values() for descriptor in values})

    def write_links(self, links: Sequence[Link]) -> None:
        targets, rows = files.at(self._store, (link.target for link in links)), []
        for file, path, before in links:
            if (target := targets.get(path)) and (target.content_id or before):
                rows.append(file._replace(content_id=target.content_id, problem=target.problem))
                if before and not before.link and target.content_id:
                    is_same = before.content_id == target.content_id
                    self.counts[self._plan.same_content(file.path) if is_same else "changed"] += 1
        files.record(self._store, rows)

    def remove_vanished(self) -> None:
        """Call this last: until the end, any of them may turn out to have moved."""
        gone = [row for row in self._plan.vanished if row.id not in self._moved_away]
        files.remove(self._store, (row.id for row in gone))
        self.counts["missing"] = sum(row.content_id is not None and not row.link for row in gone)

    def _origin(self, task: Task, content_id: int) -> File | None:
        """Claim the row that a new path has moved from, if there is one."""
        origin = task.origin if task.origin and task.origin.content_id == content_id else None
        while (origin is None or origin.id in self._moved_away) and self._absent.get(content_id):
            origin = self._absent[content_id].pop()
        if origin is None or origin.id in self._moved_away:
            return None
        self._moved_away.add(origin.id)
        return origin
