"""One run of `index`: survey, plan, read, write, complete, report."""

import logging
import os
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from imgsom.errors import IndexChangedError, UsageError
from imgsom.identity import IN_THE_CLOUD, as_path
from imgsom.indexing import completing, upkeep
from imgsom.indexing.plan import Plan, Task, make_plan
from imgsom.indexing.reading import Job, load_kernels
from imgsom.indexing.roots import MISSING, Survey, record, survey
from imgsom.indexing.workers import Workers
from imgsom.indexing.writer import Results, Writer, Written
from imgsom.models import ModelSpec, fetch_model, resolve_model
from imgsom.names import following, keywords, meanings
from imgsom.queries.words import count_estimated
from imgsom.records import IndexReport, Progress, Skipped, Training
from imgsom.search import fitting
from imgsom.store import contents, files, maps, packed, roots
from imgsom.store.database import Store
from imgsom.system import batches
from imgsom.text import plural

COMMIT_SECONDS = 2.0
MOST_FILES_A_COMMIT = 10_000

log = logging.getLogger(__name__)


class ModelChoice(NamedTuple):
    name: str
    size: int | None
    mean: Sequence[float] | None
    std: Sequence[float] | None

    def resolve(self, remembered: ModelSpec | None, progress: Progress) -> ModelSpec | None:
        """This may download."""
        if self.name.casefold() == "none":
            return None
        return resolve_model(
            self.name, size=self.size, mean=self.mean, std=self.std, progress=progress
        ).following(remembered)


class Request(NamedTuple):
    folders: Sequence[Path]
    """With none, all known ones."""
    excludes: Sequence[str]
    model: ModelChoice | None
    """With none, the model stays as it is."""
    exact: int | None = None
    """The most pictures that a slow model is to see in this run."""
    ask_for_model: Callable[[int], str | None] | None = None
    """For a new library with no `model`: given its number of pictures, it may name one."""


def index(
    store: Store, request: Request, executor: AbstractContextManager[Workers], progress: Progress
) -> IndexReport:
    with threadpool_limits(1, "blas"):  # as below, so that a space is fitted again to the last bit
        upkeep.repair_if_damaged(store, progress)
    seen = survey(store, request.folders, request.excludes, progress)
    choice = request.model or _ask_for_model(store, request, len(seen.found.files))
    remembered = contents.model(store) if store.exists() else None
    model = choice.resolve(remembered, progress) if choice else remembered
    if request.exact is not None and not (model and model.reads_text):
        raise UsageError("--exact limits a model that reads words. Add: --model siglip")
    # Idle BLAS threads spin on the cores that the workers need.
    with executor as workers, threadpool_limits(1, "blas"):
        store.create()
        if choice:
            upkeep.change_model(store, model, progress)
        upkeep.ensure_map(store, progress)
        had_map = any(fit.pictures for fit in maps.fits(store))
        plan = _plan(store, seen)
        run = _Run(store, workers, Writer(store, plan), progress)
        run.writer.failures |= seen.found.failed
        run.read(plan.tasks)
        for links in batches(plan.links, MOST_FILES_A_COMMIT):
            with store.writing():
                run.writer.write_links(links)
        run.writer.remove_vanished()
        run.complete()
        keywords.read_sidecars(store, seen.found.with_sidecars, seen.prefixes, progress)
        following.follow_pixels(store)
        run.compute_deferred(request.exact)
        run.refresh()
        following.relearn(store, progress)
        if request.exact is None:  # else the user is in a hurry, and the first `map` does it
            meanings.prepare_suggestions(store, progress)
    if had_map and run.training:
        carried = f" {plural(run.training.names_carried, 'name')} carried over."
        note = carried if run.training.names_carried else ""
        cause = "Much is new in the index" if model == remembered else "The model is new"
        log.info("%s, so the map was trained again.%s", cause, note)
    if run.writer.counts["moved"]:
        roots.remove_unused(store, [r.id for r in roots.read(store) if not os.path.lexists(r.path)])
    return _report(store, seen, plan, run.writer)


def _ask_for_model(store: Store, request: Request, pictures: int) -> ModelChoice | None:
    is_new = not store.exists() or not (contents.has_chosen_model(store) or roots.read(store))
    name = request.ask_for_model(pictures) if request.ask_for_model and is_new else None
    return ModelChoice(name, None, None, None) if name else None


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
        self.training: Training | None = None
        self._model, self._scheme = contents.model(store), contents.scheme(store)

    def read(self, tasks: Sequence[Task]) -> None:
        """Store new and changed files. Those whose bytes are known are not decoded."""
        # Only a file of a known size can be one, and its hash tells.
        sizes = contents.known_sizes(self._store, {task.size for task in tasks})
        recognized: set[bytes] = set()

        def write_known(results: Results) -> Written:
            known = contents.ids_by_hash(self._store, (result.hash for _, result in results))
            results = [(task, result) for task, result in results if result.hash in known]
            recognized.update(task.path for task, _ in results)
            return self.writer.write_files(results)

        self._work("Recognizing files", [t for t in tasks if t.size in sizes], Job(()), write_known)
        unknown = [task for task in tasks if task.path not in recognized]
        stage, job = "Describing pictures", Job(self._scheme.immediate)
        write = self.writer.write_files
        if packed.length(self._store) or len(unknown) <= fitting.SAMPLE:
            self._work(stage, unknown, job, write)
        else:  # a new library's spaces and map are fitted once and early, to a sample of it all
            self._work(stage, _sample_first(unknown), job, write, fit_at=fitting.SAMPLE)
            fitting.extend_to_all(self._store)

    def complete(self) -> None:
        """Compute what known pictures lack, in every folder that is online, and only that."""
        write = self.writer.write_descriptions
        for wanted, ids in completing.lacking(self._store):
            # Only pictures that version 0.1 indexed lack what a header tells.
            job = Job(wanted, check_old=any(not descriptor.side for descriptor in wanted))
            stage = "Describing pictures" if job.needs_pixels else "Reading headers"
            self._work(stage, list(completing.tasks_for(self._store, ids)), job, write)
        self._work("Correcting pictures", self.writer.misread, Job(self._scheme.immediate), write)

    def compute_deferred(self, limit: int | None) -> None:
        """The slow model's turn. The library can be searched by it after the first round."""
        for slow in (d for d in self._scheme.descriptors if d.deferred):
            for ids, count in completing.rounds(self._store, slow, limit):
                tasks = list(islice(completing.tasks_for(self._store, ids), count))
                write = self.writer.write_descriptions
                self._work("Reading pictures for words", tasks, Job([slow]), write)
                self.refresh()

    def refresh(self) -> None:
        self.training = upkeep.refresh(self._store, self._progress) or self.training

    def _work(
        self,
        stage: str,
        tasks: Sequence[Task],
        job: Job,
        write: Callable[[Results], Written],
        fit_at: int = 0,
    ) -> None:
        """Have the workers read, and commit often, each time leaving an index that answers."""
        for model in (descriptor.model for descriptor in job.wanted if descriptor.model and tasks):
            fetch_model(model, self._progress)  # if it cannot be had, fail before any work is done
        meanwhile = load_kernels if job.needs_pixels else lambda: None
        pending, done, last_commit = [], 0, time.monotonic()
        for results in self._workers.run(job, tasks, meanwhile):
            pending += results
            is_sampled = done < fit_at <= done + len(results)
            done += len(results)
            is_complete = is_sampled or done == len(tasks)
            is_sample_near = done < fit_at < 2 * done  # then a stand-in map would not pay
            is_due = time.monotonic() - last_commit >= COMMIT_SECONDS and not is_sample_near
            if is_complete or is_due or len(pending) >= MOST_FILES_A_COMMIT:
                with self._store.writing():
                    if contents.model(self._store) != self._model:
                        raise IndexChangedError(self._store.path)
                    upkeep.follow(self._store, write(pending), more_to_come=not is_complete)
                if is_sampled:
                    self.refresh()
                pending, last_commit = [], time.monotonic()
            self._progress(stage, done, len(tasks))


def _sample_first(tasks: Sequence[Task]) -> list[Task]:
    is_left = np.ones(len(tasks), bool)
    is_left[fitting.sample(np.arange(len(tasks)), fitting.SAMPLE)] = False
    return [tasks[place] for place in np.argsort(is_left, kind="stable").tolist()]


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
        estimated=count_estimated(store),
        unsupported=dict(seen.found.unsupported),
        placeholders=len(seen.found.placeholders),
    )
