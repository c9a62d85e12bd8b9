"""Comparing what is on disk with what is indexed: what to read, and what is gone."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from imgsom.identity import Stamp, as_path, as_prefix, outermost
from imgsom.indexing.roots import EMPTY, Survey, offline_folders
from imgsom.indexing.scan import Found
from imgsom.store import files
from imgsom.store.database import Store
from imgsom.store.files import File


class Task(NamedTuple):
    """A file to read."""

    path: bytes
    size: int
    before: File | None = None
    """The row that this path has now."""
    origin: File | None = None
    """The row of the very same file, at a path where it no longer is."""


class Link(NamedTuple):
    """A further path to the file at `target`. It needs no reading."""

    file: File
    target: bytes
    before: File | None


@dataclass
class Plan:
    relocated: tuple[bytes, ...]
    """The roots that are in a new place. Their unchanged files count as moved."""
    counts: Counter[str] = field(default_factory=Counter)
    tasks: list[Task] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    vanished: list[File] = field(default_factory=list)
    unreachable: list[File] = field(default_factory=list)
    """Files that seem to be offline. They stay, unless they turn up somewhere else."""
    offline: dict[bytes, str] = field(default_factory=dict)

    def same_content(self, path: bytes) -> str:
        """What a file counts as that has the content that it had."""
        return "moved" if path.startswith(self.relocated) else "unchanged"


def make_plan(store: Store, seen: Survey, relocated: tuple[bytes, ...]) -> Plan:
    stamps: dict[bytes, tuple] = {}
    for top in outermost(as_path(root.path) for root in seen.chosen):
        stamps |= files.stamps(store, top)
    plan, unread, same = Plan(relocated), [], []
    for file in seen.found.files:
        path, stamp, _ = file
        if stamps.get(path) == stamp:
            same.append(path)
            del stamps[path]
        elif path in seen.found.placeholders:
            stamps.pop(path, None)  # what is known of it stays
        else:
            unread.append(file)
    uncounted = {file.path for file in files.without_picture(store)}
    plan.counts.update(plan.same_content(path) for path in same if path not in uncounted)

    rows = files.at(store, stamps)
    _add_tasks(store, plan, unread, rows)
    for path in (*(path for path, _, _ in unread), *seen.found.failed):
        rows.pop(path, None)
    _sort_absent(plan, list(rows.values()), seen)
    return plan


def _add_tasks(
    store: Store, plan: Plan, unread: Sequence[Found], rows: Mapping[bytes, File]
) -> None:
    namesakes = defaultdict(list)
    for row in files.with_inodes(store, (inode for _, _, inode in unread)):
        if not row.link:
            namesakes[row.inode, row.stamp.size, row.stamp.modified].append(row)
    first_paths: dict[tuple[int, int, float], bytes] = {}
    for path, (size, modified, changed), inode in unread:
        key = inode, size, modified
        others = [row for row in namesakes.get(key, ()) if row.path != path]
        paths = [row.path for row in others] + ([first_paths[key]] if key in first_paths else [])
        if target := next((other for other in paths if _same_file(path, other)), None):
            file = File(path, Stamp(size, modified, changed), inode, None, link=True)
            plan.links.append(Link(file, target, rows.get(path)))
        else:
            first_paths[key] = path
            origin = next((row for row in others if not os.path.exists(row.path)), None)
            plan.tasks.append(Task(path, size, rows.get(path), origin))


def _sort_absent(plan: Plan, absent: list[File], seen: Survey) -> None:
    plan.offline = dict(seen.found.unseen)
    if not absent:
        return
    offline = offline_folders(seen)
    prefixes = tuple(map(as_prefix, offline))
    emptied = {row: _emptied_folder(row.path, seen.found.empty) for row in absent}
    losses = Counter(emptied.values())
    for row, folder in emptied.items():
        if row.path.startswith(prefixes):
            top = next(f for f, p in zip(offline, prefixes, strict=True) if row.path.startswith(p))
            plan.offline[top] = offline[top]
        elif folder and losses[folder] > 1:  # one file gone is a deletion, even if it was the last
            plan.unreachable.append(row)
            plan.offline[folder] = EMPTY
        else:
            plan.vanished.append(row)


def _emptied_folder(path: bytes, empty: set[bytes]) -> bytes | None:
    while empty and (parent := os.path.dirname(path)) != path:
        if parent in empty:
            return parent
        path = parent
    return None


def _same_file(path: bytes, other: bytes) -> bool:
    try:
        return os.path.samefile(path, other)
    except OSError:
        return False
