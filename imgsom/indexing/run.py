"""One run of `index`: scan, plan, read, write, report."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from sqlalchemy import ColumnElement
from threadpoolctl import threadpool_limits

from imgsom.errors import FolderError
from imgsom.features.blocks import FEATURE_VERSION
from imgsom.indexing import reading, roots
from imgsom.indexing.model import adopt_model, identity, stored_model
from imgsom.indexing.plan import Plan, Task, make_plan
from imgsom.indexing.scan import Scan, as_prefixes, scan
from imgsom.indexing.workers import Workers
from imgsom.indexing.writer import Batch, Writer
from imgsom.models import ModelSpec, load_encoder
from imgsom.records import IndexReport, Progress, Skipped
from imgsom.store import contents, files, folders, maps
from imgsom.store.database import Store
from imgsom.store.folders import KnownFolder


def index(
    store: Store,
    given: Sequence[Path],
    excludes: Sequence[str],
    resolve_model: Callable[[], ModelSpec] | None,
    executor: AbstractContextManager[Workers],
    follow: Callable[[Batch], None],
    progress: Progress,
) -> IndexReport:
    """Bring the index up to date with `given`, or with all known folders if there are none."""
    exists = store.exists()
    known = folders.read(store) if exists or not given else []
    named = roots.given_roots(given, excludes, known)
    new_model = resolve_model() if resolve_model else None
    model = new_model or (stored_model(store) if exists else None)
    chosen = roots.with_known(
        named, known, everything=exists and _all_need_describing(store, model)
    )
    paths = [folder.path for folder in chosen]
    rules = {folder.path: folder.excludes for folder in (*known, *chosen)}
    found = scan(paths, rules, lambda count: progress("Finding pictures", count, None))
    chosen = _worth_keeping(chosen, known, found, store)
    prefixes = as_prefixes(paths)
    watched = {*paths, *(folder.path for folder in known if folder.path.startswith(prefixes))}

    # Idle BLAS threads spin on the cores that the workers need.
    with executor as workers, threadpool_limits(1, "blas"):
        store.create()
        current = contents.is_current(FEATURE_VERSION, with_subject=model is not None)
        with store.writing():
            if new_model:
                adopt_model(store, new_model)
                follow(Batch())  # a map of the old model's vectors cannot stay
            plan = make_plan(store, found, paths, sorted(watched), current)
            if model and plan.tasks:
                load_encoder(model)  # if it cannot be had, fail before anything is changed
            _record_folders(store, chosen, known, found)
        found.files.clear()
        writer = Writer(store, plan, model, follow)
        writer.failures |= found.failed
        unknown = _link_known(store, plan.tasks, current, workers, writer, progress)
        batches = workers.run(
            reading.describe_files, unknown, model, meanwhile=reading.load_kernels
        )
        for results in _counted(batches, "Describing pictures", len(unknown), progress):
            writer.add(results)
        writer.finish()
    if writer.counts["moved"]:
        _drop_moved_folders(store, known)
    return _report(store, paths, found, plan, writer)


def _all_need_describing(store: Store, model: ModelSpec | None) -> bool:
    """New features or a new model are of no use until every folder's pictures have them."""
    if (trained := maps.read(store)) is None:
        return False
    has_model = model is None or trained.model == identity(model)
    return trained.feature_version != FEATURE_VERSION or not has_model


def _worth_keeping(
    chosen: list[KnownFolder], known: list[KnownFolder], found: Scan, store: Store
) -> list[KnownFolder]:
    """Refuse a run in which no folder has, or ever had, a picture."""
    if found.files or (known and any(files.has_any(store, f.path) for f in chosen)):
        return [folder for folder in chosen if os.path.isdir(folder.path) or folder in known]
    folder = chosen[0].path
    if folder in found.unseen:
        raise FolderError(f"Cannot list {os.fsdecode(folder)}: {found.unseen[folder]}.")
    others = ", ".join(f"{count} {suffix}" for suffix, count in found.unsupported.most_common())
    detail = f"only formats that imgsom does not read ({others})" if others else "no pictures"
    raise FolderError(f"{os.fsdecode(folder)} has {detail}. Give another folder.")


def _record_folders(
    store: Store, chosen: list[KnownFolder], known: list[KnownFolder], found: Scan
) -> None:
    named = {folder.path for folder in (*chosen, *known)}
    gateways = [KnownFolder(path, given=False) for path in found.gateways - named]
    folders.record(store, [folder for folder in chosen if folder not in known] + gateways)


def _drop_moved_folders(store: Store, known: list[KnownFolder]) -> None:
    for folder in known:
        if not os.path.lexists(folder.path) and not files.has_any(store, folder.path):
            folders.remove_at(store, files.as_path(folder.path))


def _link_known(
    store: Store,
    tasks: Sequence[Task],
    current: ColumnElement[bool],
    workers: Workers,
    writer: Writer,
    progress: Progress,
) -> list[Task]:
    """Store the files whose bytes are described already, and return the others.

    Only a file of a known size can be one, and its hash tells without decoding it.
    """
    sizes = contents.known_sizes(store, {task.size for task in tasks}, current)
    suspects = [task for task in tasks if task.size in sizes]
    linked = set()
    batches = workers.run(reading.hash_files, suspects, None)
    for results in _counted(batches, "Recognizing files", len(suspects), progress):
        described = contents.ids_by_hash(store, (result.hash for _, result in results), current)
        recognized = [(task, result) for task, result in results if result.hash in described]
        linked |= {task.path for task, _ in recognized}
        writer.add(recognized)
    return [task for task in tasks if task.path not in linked]


def _counted(batches: Iterator[list], stage: str, total: int, progress: Progress) -> Iterator[list]:
    done = 0
    for batch in batches:
        yield batch
        done += len(batch)
        progress(stage, done, total)


def _report(
    store: Store, paths: list[bytes], found: Scan, plan: Plan, writer: Writer
) -> IndexReport:
    def covered(path: Path) -> bool:
        return os.fsencode(path).startswith(prefixes)

    prefixes = as_prefixes(paths)
    skipped = {item.path: item.reason for item in files.skipped(store) if covered(item.path)}
    skipped |= {files.as_path(path): reason for path, reason in writer.failures.items()}
    # An emptied folder whose pictures all turned up elsewhere was not offline after all.
    offline = [
        Skipped(files.as_path(folder), reason)
        for folder, reason in sorted(plan.offline.items())
        if folder in found.unseen or files.has_any(store, folder)
    ]
    return IndexReport(
        **{
            key: writer.counts[key] for key in ("added", "changed", "moved", "unchanged", "missing")
        },
        skipped=[Skipped(path, reason) for path, reason in sorted(skipped.items())],
        damaged=[path for path in files.damaged(store) if covered(path)],
        offline=offline,
        unsupported=dict(found.unsupported),
    )
