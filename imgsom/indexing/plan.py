"""Comparing what is on disk with what is indexed: what to read, and what is gone."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import ColumnElement

from imgsom.identity import outermost
from imgsom.indexing import roots
from imgsom.indexing.scan import Found, Scan, as_prefixes
from imgsom.store import files
from imgsom.store.database import Store


class Known(NamedTuple):
    """A file's row."""

    id: int
    path: bytes
    content_id: int | None


class Task(NamedTuple):
    """A file to read."""

    path: bytes
    size: int
    before: Known | None = None
    """The row that this path has now."""
    origin: Known | None = None
    """The row of the very same file, at a path where it no longer is."""


@dataclass
class Plan:
    tasks: list[Task] = field(default_factory=list)
    unchanged: int = 0
    vanished: list[Known] = field(default_factory=list)
    stranded: list[Known] = field(default_factory=list)
    """Files of emptied subfolders. They stay, unless they turn up somewhere else."""
    offline: dict[bytes, str] = field(default_factory=dict)


def make_plan(
    store: Store,
    found: Scan,
    folders: Sequence[bytes],
    watched: Sequence[bytes],
    current: ColumnElement[bool],
) -> Plan:
    """`watched` folders can go offline; `current` tells the contents that need no describing."""
    tops = outermost(map(files.as_path, folders))
    rows = {row[0]: row for top in tops for row in files.known(store, top, current)}
    plan = Plan()
    unread = []
    for file in found.files:
        row = rows.get(file[0])
        if row is not None and row[:4] == file[:4] and (row[6] or row[5] is None):
            plan.unchanged += row[5] is not None
            del rows[file[0]]
        else:
            unread.append(file)

    absent = {path: Known(row[4], path, row[5]) for path, row in rows.items()}
    plan.tasks = _tasks(store, unread, absent)
    for path in (*(task.path for task in plan.tasks), *found.failed):
        absent.pop(path, None)
    _sort_absent(plan, list(absent.values()), found, watched)
    return plan


def _tasks(store: Store, unread: Sequence[Found], known: dict[bytes, Known]) -> list[Task]:
    """A task for each file but for links: a file that already has a path needs no second one."""
    namesakes = defaultdict(list)
    for row in files.by_inode(store, (file[4] for file in unread)):
        namesakes[row.inode, row.size, row.modified].append(Known(row.id, row.path, row.content_id))
    first_paths: dict[tuple[int, int, float], bytes] = {}
    tasks = []
    for path, size, modified, _, inode in unread:
        key = inode, size, modified
        rows = [row for row in namesakes.get(key, ()) if row.path != path]
        others = [row.path for row in rows] + ([first_paths[key]] if key in first_paths else [])
        if not any(_same_file(path, other) for other in others):
            first_paths[key] = path
            origin = next((row for row in rows if not os.path.exists(row.path)), None)
            tasks.append(Task(path, size, known.get(path), origin))
    return tasks


def _sort_absent(plan: Plan, absent: list[Known], found: Scan, watched: Sequence[bytes]) -> None:
    plan.offline = dict(found.unseen)
    if not absent:
        return
    offline = roots.offline_folders(found, watched)
    prefixes = as_prefixes(offline)
    emptied = {row: _emptied_folder(row.path, found.empty) for row in absent}
    losses = Counter(emptied.values())
    for row, folder in emptied.items():
        if row.path.startswith(prefixes):
            top = next(f for f, p in zip(offline, prefixes, strict=True) if row.path.startswith(p))
            plan.offline[top] = offline[top]
        elif folder and losses[folder] > 1:  # one file gone is a deletion, even if it was the last
            plan.stranded.append(row)
            plan.offline[folder] = roots.EMPTY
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
