"""Roots: the folders that `index` was given. Each keeps its id when its path changes.

A file's row holds a root's id and the path from there, so all of them follow it at once.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import delete, exists, func, insert, select, update

from imgsom.identity import as_prefix
from imgsom.store.database import Store, among
from imgsom.store.schema import files, roots

_PROBED = 1024
SAMPLE = 32
SEPARATOR = os.fsencode(os.sep)


class Root(NamedTuple):
    prefix: bytes
    """Its path, ending in a separator."""
    excludes: Sequence[str] = ()
    given: bool = True
    """False for a mount point or a link, which is remembered only since it can go offline."""
    id: int = 0

    @property
    def path(self) -> bytes:
        return os.path.dirname(self.prefix)


def read(store: Store) -> list[Root]:
    """In order of path, where they are now: an index means the copy of its pictures beside it."""
    return store.cached("roots", lambda: sorted(_located(store)))


def stored(store: Store) -> list[Root]:
    """Where they were when they were last recorded."""
    columns = roots.c.prefix, roots.c.excludes, roots.c.given, roots.c.id
    return [Root(*row) for row in store.rows(select(*columns).order_by(roots.c.prefix))]


def prefixes(store: Store) -> Mapping[int, bytes]:
    return store.cached("prefixes", lambda: {root.id: root.prefix for root in read(store)})


def by_prefix(store: Store) -> Mapping[bytes, Root]:
    return store.cached("roots by prefix", lambda: {root.prefix: root for root in read(store)})


def enclosing(known: Mapping[bytes, Root], path: bytes) -> Iterator[Root]:
    """The roots that hold a path, the innermost first."""
    end = len(path)
    while (end := path.rfind(SEPARATOR, 0, end)) >= 0:
        if root := known.get(path[: end + 1]):
            yield root


def record(store: Store, changed: Iterable[Root]) -> None:
    """Add roots, or with an id update them. Each notes the way to it from the index."""
    with store.writing():
        for root in changed:
            row = root._asdict() | {"from_index": _from_index(store, root.prefix)}
            id = row.pop("id") or getattr(by_prefix(store).get(root.prefix), "id", None)
            statement = update(roots).where(roots.c.id == id) if id else insert(roots)
            store.change(statement.values(row))


def settle(store: Store) -> None:
    """Write down where the roots are now, as seen from where the index is now."""
    noted = {id: (prefix, way) for id, prefix, way in store.tuples(_PLACES)}
    now = read(store)
    moved = [r for r in now if noted.get(r.id) != (r.prefix, _from_index(store, r.prefix))]
    # While a root is offline it may yet turn up beside the index.
    if moved := [root for root in moved if os.path.isdir(root.prefix)]:
        record(store, moved)


def remove_unused(store: Store, ids: Iterable[int]) -> None:
    is_used = exists().where(files.c.root_id == roots.c.id)
    store.change(delete(roots).where(among(roots.c.id, ids), ~is_used))


def sample(store: Store, root: Root, known: Sequence[Root]) -> dict[bytes, int]:
    """The paths from the root, and the sizes, of a few pictures from all over it."""
    inner = {r.id: r.prefix[len(root.prefix) :] for r in known if r.prefix.startswith(root.prefix)}
    query = select(files.c.root_id, files.c.path, files.c.size)
    query = query.where(among(files.c.root_id, inner), files.c.problem.is_(None))
    shuffled = query.order_by(files.c.id * 2654435761 % 2**32).limit(SAMPLE)
    # Sorting all of a large root would be slow, and enough of it is among a few rows of the table.
    last = store.value(select(func.max(files.c.id))) or 0
    few = among(files.c.id, range(0, last, last // _PROBED + 1))
    rows = store.tuples(shuffled.where(few))
    rows = rows if len(rows) == SAMPLE else store.tuples(shuffled)
    return {inner[id] + path: size for id, path, size in rows}


def moved_to(root: Root, prefix: bytes, known: Sequence[Root]) -> list[Root]:
    """The root at a new place, and the roots inside it, which go along."""
    inner = (other for other in known if other.prefix.startswith(root.prefix))
    return [other._replace(prefix=prefix + other.prefix[len(root.prefix) :]) for other in inner]


def anchor(store: Store, path: bytes) -> dict[str, int | bytes | None]:
    """The columns by which a row that holds full paths follows the root of `path`."""
    root = next(enclosing(by_prefix(store), path), None)
    return {"root_id": root and root.id, "root_prefix": root and root.prefix}


def follow(store: Store, path: bytes, root_id: int | None, root_prefix: bytes | None) -> bytes:
    """Where a path is now, if it has kept its place in or beside the root of its row."""
    now = prefixes(store).get(root_id or 0)
    if now and root_prefix and now != root_prefix:
        with suppress(ValueError):  # on Windows, there is no way from one drive to another
            return os.path.normpath(now + os.path.relpath(path, root_prefix))
    return path


def _located(store: Store) -> Iterable[Root]:
    known, home = stored(store), as_prefix(store.path.parent)
    ways = {id: way for id, _, way in store.tuples(_PLACES)}
    taken = {root.prefix for root in known}
    moved: dict[int, Root] = {}
    for root in known:
        if root.id in moved or not (way := ways[root.id]):
            continue
        beside = as_prefix(os.path.normpath(home + way))
        if beside not in taken and os.path.isdir(beside):
            pictures = sample(store, root, known).items()
            if 2 * sum(_has_size(beside + path, size) for path, size in pictures) > len(pictures):
                moved |= {other.id: other for other in moved_to(root, beside, known)}
    return (moved.get(root.id, root) for root in known)


def _from_index(store: Store, prefix: bytes) -> bytes | None:
    with suppress(ValueError):
        return os.path.relpath(prefix, os.fsencode(store.path.parent))
    return None


def _has_size(path: bytes, size: int) -> bool:
    with suppress(OSError):
        return os.stat(path).st_size == size
    return False


_PLACES = select(roots.c.id, roots.c.prefix, roots.c.from_index)
