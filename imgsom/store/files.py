"""The files on disk. Every change to that table goes through here, to keep the counts right."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import (
    ColumnElement,
    Select,
    and_,
    bindparam,
    delete,
    false,
    func,
    or_,
    select,
    true,
    update,
)

from imgsom.identity import AnyPath, Stamp, absolute, as_path, as_prefix, inode_of, resolved
from imgsom.records import Skipped
from imgsom.store import packed, roots
from imgsom.store.database import Store, among
from imgsom.store.roots import Root
from imgsom.store.schema import contents, files
from imgsom.system import batches
from imgsom.text import folded

# No real file has this stamp, so the next run reads it again.
TRY_AGAIN = Stamp(-1, 0, 0)
# A content whose files are all gone is kept, since it may return, but is in no result.
COUNTS = packed.Packed("files", np.dtype("<u4"))

_PATHS_AT_ONCE = 500
_BY_ROOT = select(files.c.root_id, func.count()).group_by(files.c.root_id)
_COLUMNS = (
    "root_id",
    "path",
    "folded_name",
    *Stamp._fields,
    "inode",
    "link",
    "content_id",
    "problem",
)
_FILES = select(files.c.id, *files.c[_COLUMNS])
_AT = _FILES.where(files.c.root_id == bindparam("root"), files.c.path.in_(bindparam("paths")))


class File(NamedTuple):
    """A row of the table: it has either a content or a problem."""

    path: bytes
    stamp: Stamp
    inode: int
    content_id: int | None
    problem: str | None = None
    link: bool = False
    """A further path to a file that has a row already. It is no picture of its own."""
    id: int = 0
    root_id: int = 0


def counts(store: Store) -> np.ndarray:
    """How many files each content has."""
    return packed.read(store, COUNTS)


def live(store: Store) -> np.ndarray:
    """Which content ids are in the results."""
    return store.cached("live", lambda: counts(store) > 0)


def inside(store: Store, folder: AnyPath | None, table: Any = files) -> ColumnElement[bool]:
    """The files below `folder`, as ranges that an index answers. None is everywhere."""
    if folder is None:
        return true()
    prefix = as_prefix(folder)
    whole = [root.id for root in roots.read(store) if root.prefix.startswith(prefix)]
    parts = [among(table.c.root_id, whole)] if whole else []
    for root in roots.enclosing(roots.by_prefix(store), prefix):
        if first := prefix[len(root.prefix) :]:
            beyond = first[:-1] + bytes([first[-1] + 1])
            parts.append(
                and_(table.c.root_id == root.id, table.c.path >= first, table.c.path < beyond)
            )
    return or_(false(), *parts)


def at(store: Store, paths: Iterable[bytes]) -> dict[bytes, File]:
    """The rows that these very paths have."""
    with store.reading():
        enclosing, by_root = _roots_by_folder(roots.by_prefix(store)), defaultdict(list)
        for path in paths:
            for root in enclosing(path[: path.rfind(roots.SEPARATOR) + 1]):
                by_root[root.id].append(path[len(root.prefix) :])
        return {
            file.path: file
            for id, relative in by_root.items()
            for batch in batches(relative, _PATHS_AT_ONCE)
            for file in _fetch(store, _AT, root=id, paths=batch)
        }


def find(store: Store, path: str | os.PathLike[str]) -> File | None:
    """The row of the file at `path`, however that is spelled or linked."""
    for spell in (absolute, resolved):
        for file in at(store, [os.fsencode(spell(path))]).values():
            return file
    with suppress(OSError):
        namesakes = with_inodes(store, [inode_of(absolute(path).stat())])
        return next((f for f in namesakes if os.path.samefile(f.path, absolute(path))), None)
    return None


def spelling(store: Store, path: str | os.PathLike[str]) -> Path:
    """How the index spells a file or folder: through a link if it met it so, else resolved."""
    with store.reading():
        if has_any(store, absolute(path)):
            return absolute(path)
        return as_path(file.path) if (file := find(store, path)) else resolved(path)


def with_inodes(store: Store, inodes: Iterable[int]) -> list[File]:
    return _where(store, among(files.c.inode, inodes))


def of_contents(store: Store, ids: Iterable[int]) -> list[File]:
    return _where(store, among(files.c.content_id, ids))


def with_ids(store: Store, ids: Iterable[int]) -> list[File]:
    return _where(store, among(files.c.id, ids))


def ids_at(store: Store, path: Path | None) -> np.ndarray:
    """Of one file, of those in a folder, or of all."""
    single = [file.id for file in at(store, [os.fsencode(path)]).values()] if path else []
    found = store.integers(select(files.c.id).where(inside(store, path)))
    return np.union1d(found, np.array(single, int))


def has_any(store: Store, folder: AnyPath) -> bool:
    return store.value(select(files.c.id).where(inside(store, folder)).limit(1)) is not None


def stamps(store: Store, folder: AnyPath) -> dict[bytes, tuple[int, float, float]]:
    """Of every file in a folder, by path. Making a `Stamp` of each would double the time."""
    c = files.c
    with store.reading():
        prefixes = roots.prefixes(store)
        query = select(c.root_id, c.path, c.size, c.modified, c.changed)
        rows = store.tuples(query.where(inside(store, folder)))
    return {prefixes[root] + path: (size, one, other) for root, path, size, one, other in rows}


def without_picture(store: Store) -> list[File]:
    """The files that could not be read, and the links."""

    def load() -> list[File]:
        return _where(store, files.c.content_id.is_(None)) + _where(store, files.c.link == true())

    return store.cached("files without a picture", load)


def count(store: Store, folder: AnyPath) -> int:
    """How many pictures there are in a folder."""
    with store.reading():
        prefix = as_prefix(folder)
        others = sum(file.path.startswith(prefix) for file in without_picture(store))
        if any(root.prefix != prefix for root in roots.enclosing(roots.by_prefix(store), prefix)):
            return store.value(select(func.count(files.c.id)).where(inside(store, folder))) - others
        by_root = store.cached("files by root", lambda: dict(store.tuples(_BY_ROOT)))
        whole = (root.id for root in roots.read(store) if root.prefix.startswith(prefix))
        return sum(by_root.get(id, 0) for id in whole) - others


def skipped(store: Store) -> list[Skipped]:
    unread = sorted(_where(store, files.c.content_id.is_(None)))
    return [Skipped(as_path(file.path), file.problem or "") for file in unread]


def damaged(store: Store) -> list[Path]:
    bad = select(contents.c.id).where(contents.c.damaged == true())
    return sorted(as_path(file.path) for file in _where(store, files.c.content_id.in_(bad)))


def record(store: Store, new: Sequence[File]) -> None:
    """Add or update files, by their paths. One that lies in no root is left out."""
    with store.writing():
        before, prefixes = at(store, (file.path for file in new)), roots.prefixes(store)
        owners = _roots_by_folder({root.prefix: root for root in roots.read(store) if root.given})
        rows = []
        for path, stamp, inode, content_id, problem, link, _, _ in new:
            folder, _, name = path.rpartition(roots.SEPARATOR)
            if old := before.get(path):
                root_id = old.root_id
            elif inside := owners(folder + roots.SEPARATOR):
                root_id = inside[0].id
            else:
                continue
            place = root_id, path[len(prefixes[root_id]) :], folded(os.fsdecode(name))
            rows.append((*place, *stamp, inode, link, content_id, problem))
        store.upsert(files, rows, _COLUMNS, key=("root_id", "path"))
        recount(store, (file.content_id for file in (*new, *before.values())))


def remove(store: Store, ids: Iterable[int]) -> None:
    def remove_some(batch: np.ndarray) -> None:
        touched = store.integers(select(files.c.content_id).where(among(files.c.id, batch)))
        store.change(delete(files).where(among(files.c.id, batch)))
        recount(store, touched.tolist())

    store.write_in_turns(remove_some, np.sort(np.fromiter(ids, int)))


def change_root(store: Store, ids: Iterable[int], root_id: int) -> None:
    def change_some(batch: np.ndarray) -> None:
        store.change(update(files).where(among(files.c.id, batch)).values(root_id=root_id))

    store.write_in_turns(change_some, np.fromiter(ids, int))


def recount(store: Store, content_ids: Iterable[int | None]) -> None:
    """Bring the counts up to date. Where only links are left, one becomes the picture."""
    ids = sorted({id for id in content_ids if id is not None})
    query = select(files.c.content_id, func.count().filter(~files.c.link), func.min(files.c.id))
    groups = store.tuples(query.where(among(files.c.content_id, ids)).group_by(files.c.content_id))
    if heirs := [first for _, count, first in groups if not count]:
        store.change(update(files).where(among(files.c.id, heirs)).values(link=False))
    found = {id: max(count, 1) for id, count, _ in groups}
    packed.write(store, COUNTS, np.array(ids, int), np.array([found.get(id, 0) for id in ids]))


def _roots_by_folder(known: Mapping[bytes, Root]) -> Callable[[bytes], list[Root]]:
    return cache(lambda prefix: list(roots.enclosing(known, prefix)))


def _where(store: Store, *conditions: ColumnElement[bool]) -> list[File]:
    return _fetch(store, _FILES.where(*conditions))


def _fetch(store: Store, query: Select, **parameters: Any) -> list[File]:
    with store.reading():
        prefixes, rows = roots.prefixes(store), store.tuples(query, **parameters)
    return [
        File(prefixes[root] + path, Stamp(*stamp), inode, content, problem, bool(link), id, root)
        for id, root, path, _, *stamp, inode, link, content, problem in rows
    ]
