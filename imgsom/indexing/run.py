"""One run of `index`: survey, plan, read, write, complete, report."""

import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from imgsom.descriptors import Descriptor
from imgsom.errors import IndexChangedError
from imgsom.identity import IN_THE_CLOUD, as_path, has_stamp, is_online
from imgsom.indexing import reading, upkeep
from imgsom.indexing.plan import Plan, Task, make_plan
from imgsom.indexing.roots import MISSING, Survey, record, survey
from imgsom.indexing.workers import Workers
from imgsom.indexing.writer import Changes, Results, Writer
from imgsom.models import ModelSpec, fetch_model, resolve_model
from imgsom.records import IndexReport, Progress, Skipped
from imgsom.store import contents, files, packed, roots
from imgsom.store.database import Store, batches

COMMIT_SECONDS = 2.0
MOST_FILES_A_COMMIT = 10_000

log = logging.getLogger(__name__)


class ModelChoice(NamedTuple):
    name: str
    size: int | None
    mean: Sequence[float] | None
    std: Sequence[float] | None

    def resolve(self, progress: Progress) -> ModelSpec | None:
        """This may download."""
        if self.name.casefold() == "none":
            return None
        return resolve_model(
            self.name, size=self.size, mean=self.mean, std=self.std, progress=progress
        )


class Request(NamedTuple):
    folders: Sequence[Path]
    """With none, all known ones."""
    excludes: Sequence[str]
    model: ModelChoice | None
    """With none, the model stays as it is."""


def index(
    store: Store, request: Request, executor: AbstractContextManager[Workers], progress: Progress
) -> IndexReport:
    upkeep.repair_if_damaged(store, progress)
    seen = survey(store, request.folders, request.excludes, progress)
    model = request.model.resolve(progress) if request.model else None
    # Idle BLAS threads spin on the cores that the workers need.
    with executor as workers, threadpool_limits(1, "blas"):
        store.create()
        if request.model:
            upkeep.change_model(store, model, progress)
        upkeep.ensure_map(store, progress)
        plan = _plan(store, seen)
        run = _Run(store, workers, Writer(store, plan), progress)
        run.writer.failures |= seen.found.failed
        run.read(plan.tasks)
        for links in batches(plan.links, MOST_FILES_A_COMMIT):
            with store.writing():
                run.writer.write_links(links)
        run.writer.remove_vanished()
        run.complete()
        upkeep.refresh(store, progress)
    if run.writer.counts["moved"]:
        roots.remove_unused(store, [r.id for r in roots.read(store) if not os.path.lexists(r.path)])
    return _report(store, seen, plan, run.writer)


def _plan(store: Store, seen: Survey) -> Plan:
    before = {root.id: root for root in roots.stored(store)}
    record(store, seen)
    relocated = [r for r in roots.read(store) if before.get(r.id, r).prefix != r.prefix]
    for root in (root for root in relocated if root.given):
        log.info("%s has moved to %s.", as_path(before[root.id].path), as_path(root.path))
    plan = make_plan(store, seen, tuple(root.prefix for root in relocated))
    seen.found.files.clear()
    # The old place may be an unplugged drive. What the new one lacks stays there, offline.
    for old in seen.moved:
        if left := [row for row in plan.vanished if row.root_id == old.id]:
            roots.record(store, [old._replace(id=0)])
            files.change_root(
                store, (row.id for row in left), roots.by_prefix(store)[old.prefix].id
            )
            plan.vanished = [row for row in plan.vanished if row.root_id != old.id]
            plan.unreachable += left
            plan.offline[old.path] = MISSING
    return plan


class _Run:
    def __init__(self, store: Store, workers: Workers, writer: Writer, progress: Progress) -> None:
        self.writer = writer
        self._store, self._workers, self._progress = store, workers, progress
        self._model, self._descriptors = contents.model(store), contents.scheme(store).descriptors

    def read(self, tasks: Sequence[Task]) -> None:
        """Store new and changed files. Those whose bytes are known are not decoded."""
        # Only a file of a known size can be one, and its hash tells.
        sizes = contents.known_sizes(self._store, {task.size for task in tasks})
        recognized: set[bytes] = set()

        def write_known(results: Results) -> Changes:
            known = contents.ids_by_hash(self._store, (result.hash for _, result in results))
            results = [(task, result) for task, result in results if result.hash in known]
            recognized.update(task.path for task, _ in results)
            return self.writer.write_files(results)

        self._work("Recognizing files", [t for t in tasks if t.size in sizes], (), write_known)
        unknown = [task for task in tasks if task.path not in recognized]
        self._work("Describing pictures", unknown, self._descriptors, self.writer.write_files)

    def complete(self) -> None:
        """Compute what known pictures lack, in every folder that is online, and only that."""
        write = self.writer.write_descriptions
        for wanted, ids in self._lacking():
            stage = "Describing pictures" if reading.needs_pixels(wanted) else "Reading headers"
            # Only pictures that version 0.1 indexed lack what a header tells.
            is_old = any(not descriptor.side for descriptor in wanted)
            self._work(stage, self._tasks_for(ids), wanted, write, check_old=is_old)
        self._work("Correcting pictures", self.writer.misread, self._descriptors, write)

    def _lacking(self) -> Iterator[tuple[list[Descriptor], np.ndarray]]:
        """Each set of descriptors that some live contents lack, with their ids."""
        store = self._store
        with store.reading():
            if contents.are_all_described(store):
                return
            sets = np.zeros(packed.length(store), int)
            for bit, descriptor in enumerate(self._descriptors):
                has_it = packed.as_mask(store, contents.described_by(store, descriptor))
                sets[files.live(store) & ~has_it] |= 1 << bit
        for bits in np.unique(sets[sets > 0]).tolist():
            wanted = [d for bit, d in enumerate(self._descriptors) if bits >> bit & 1]
            yield wanted, np.flatnonzero(sets == bits)

    def _tasks_for(self, ids: np.ndarray) -> list[Task]:
        """One file for each content that has one within reach."""
        online = {root.id for root in roots.read(self._store) if is_online(root.path)}
        chosen: dict[int | None, Task] = {}
        for some in batches(ids, MOST_FILES_A_COMMIT):
            for file in files.of_contents(self._store, some.tolist()):
                if (
                    file.root_id in online
                    and file.content_id not in chosen
                    and has_stamp(file.path, file.stamp)
                ):
                    chosen[file.content_id] = Task(file.path, file.stamp.size, file)
        return [chosen[id] for id in ids.tolist() if id in chosen]

    def _work(
        self,
        stage: str,
        tasks: Sequence[Task],
        wanted: Sequence[Descriptor],
        write: Callable[[Results], Changes],
        check_old: bool = False,
    ) -> None:
        """Have the workers read, and commit often, each time leaving an index that answers."""
        for model in (descriptor.model for descriptor in wanted if descriptor.model and tasks):
            fetch_model(model, self._progress)  # if it cannot be had, fail before any work is done
        meanwhile = reading.load_kernels if reading.needs_pixels(wanted) else lambda: None
        pending, done, last_commit = [], 0, time.monotonic()
        job = partial(reading.read_files, wanted, check_old=check_old)
        for results in self._workers.run(job, tasks, meanwhile):
            pending += results
            done += len(results)
            is_due = time.monotonic() - last_commit >= COMMIT_SECONDS
            if is_due or done == len(tasks) or len(pending) >= MOST_FILES_A_COMMIT:
                with self._store.writing():
                    if contents.model(self._store) != self._model:
                        raise IndexChangedError(self._store.path)
                    upkeep.follow(self._store, *write(pending), more_to_come=done < len(tasks))
                pending, last_commit = [], time.monotonic()
            self._progress(stage, done, len(tasks))


def _report(store: Store, seen: Survey, plan: Plan, writer: Writer) -> IndexReport:
    def covered(path: Path) -> bool:
        return os.fsencode(path).startswith(prefixes)

    prefixes = seen.prefixes
    skipped = {item.path: item.reason for item in files.skipped(store) if covered(item.path)}
    skipped |= {as_path(path): why for path, why in writer.failures.items() if why != IN_THE_CLOUD}
    # An emptied folder whose pictures all turned up elsewhere was not offline after all.
    offline = [
        Skipped(as_path(folder), reason)
        for folder, reason in sorted(plan.offline.items())
        if folder in seen.found.unseen or files.has_any(store, folder)
    ]
    outcomes = ("added", "changed", "moved", "unchanged", "missing")
    return IndexReport(
        **{outcome: writer.counts[outcome] for outcome in outcomes},
        skipped=[Skipped(path, reason) for path, reason in sorted(skipped.items())],
        damaged=[path for path in files.damaged(store) if covered(path)],
        offline=offline,
        unsupported=dict(seen.found.unsupported),
        placeholders=len(seen.found.placeholders),
    )
