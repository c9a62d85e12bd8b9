"""What `duplicates` reads and remembers: fingerprints, verdicts, decisions and moves."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Row, and_, delete, false, func, insert, select, update

from imgsom.identity import Stamp, as_path
from imgsom.records import Selection
from imgsom.store import pictures, roots
from imgsom.store.database import Store, among, batches
from imgsom.store.files import inside
from imgsom.store.schema import contents, files, moves, not_copies, verdicts

CENSUS = np.dtype([("id", "i8"), ("size", "f4", 2), ("files", "i4"), ("archived", "i4")])

_CONTENTS_AT_ONCE = 65536


class Scope(NamedTuple):
    """The files to look at. Those in `against` are the archive, to which the rest is compared."""

    selection: Selection
    allowed: np.ndarray
    """The selection as a mask of content ids. It does not narrow the archive."""
    against: Path | None = None

    def own(self, store: Store) -> ColumnElement[bool]:
        chosen = pictures.file_test(store, self.selection, by_content=True)
        return and_(chosen, ~files.c.link, ~self.archived(store))

    def archived(self, store: Store) -> ColumnElement[bool]:
        if self.against is None:
            return false()
        within, archived = self.selection.within, inside(store, self.against) & ~files.c.link
        # An import folder may well lie inside the archive.
        if within is not None and within.is_relative_to(self.against):
            archived &= ~inside(store, within)
        return func.coalesce(archived, false())


class ScopedFile(NamedTuple):
    id: int
    path: Path
    stamp: Stamp
    archived: bool
    content_id: int
    hash: str
    width: int
    height: int
    format: str
    damaged: bool
    has_metadata: bool
    taken_at: str | None


class Journaled(NamedTuple):
    """A row of the journal of moves. Its paths have followed their root."""

    id: int
    source: bytes
    target: bytes
    hash: str


def census(store: Store, scope: Scope, ids: np.ndarray) -> np.ndarray:
    """Those of some contents that are in scope, in order of hash and so of no scan order."""
    counts = (func.count().filter(test(store)) for test in (scope.own, scope.archived))
    query = select(*contents.c["hash", "id", "width", "height"], *counts).join_from(files, contents)
    parts = [np.empty(0, CENSUS.descr + [("hash", "S32")])]  # noqa: RUF005
    for some in batches(ids, _CONTENTS_AT_ONCE):
        rows = store.tuples(
            query.where(among(files.c.content_id, some)).group_by(files.c.content_id)
        )
        parts.append(
            np.array([(id, (w, h), a, b, hash) for hash, id, w, h, a, b in rows], parts[0].dtype)
        )
    found = np.concatenate(parts)
    found["files"] *= _is_allowed(scope, found["id"])
    found = found[(found["files"] > 0) | (found["archived"] > 0)]
    return found[np.argsort(found["hash"])][list(CENSUS.names or ())].astype(CENSUS)


def files_of(store: Store, ids: Iterable[int], scope: Scope) -> list[ScopedFile]:
    """The files in scope that have these contents."""
    with store.reading():
        query = select(
            *files.c["id", "root_id", "path", "size", "modified", "changed"],
            scope.archived(store),
            *contents.c[("id", *ScopedFile._fields[5:])],
        ).join_from(files, contents)
        in_scope = scope.own(store) | scope.archived(store)
        rows = store.tuples(query.where(among(files.c.content_id, ids), in_scope))
        prefixes = roots.prefixes(store)
    found = (
        ScopedFile(id, as_path(prefixes[root] + path), Stamp(size, modified, changed), *rest)
        for id, root, path, size, modified, changed, *rest in rows
    )
    return [file for file in found if file.archived or _is_allowed(scope, file.content_id)]


def _is_allowed(scope: Scope, ids: Any) -> Any:
    return scope.allowed.take(ids, mode="clip") & (ids < len(scope.allowed))


def read_verdicts(store: Store, first_ids: Iterable[int], version: int) -> Sequence[Row]:
    which = among(verdicts.c.first_id, first_ids), verdicts.c.version == version
    return store.rows(select(verdicts).where(*which))


def save_verdicts(store: Store, rows: Sequence[tuple[int, int, int, str, float, Any]]) -> None:
    """Take the table's columns in order. Contents that were forgotten meanwhile are left out."""
    with store.writing():
        ids = {id for row in rows for id in row[:2]}
        known = {id for (id,) in store.rows(select(contents.c.id).where(among(contents.c.id, ids)))}
        kept = [row for row in rows if known.issuperset(row[:2])]
        store.upsert(verdicts, [dict(zip(verdicts.c.keys(), row, strict=True)) for row in kept])


def read_not_copies(store: Store) -> set[frozenset[str]]:
    return {frozenset(row) for row in store.rows(select(not_copies))}


def save_not_copies(store: Store, first_hash: str, second_hash: str) -> None:
    first, second = sorted([first_hash, second_hash])
    store.upsert(not_copies, [{"first_hash": first, "second_hash": second}])


def begin_moves(store: Store, planned: Iterable[tuple[Path, Path, str, str]]) -> list[Journaled]:
    """Journal a batch of (source, target, hash, state), and return its rows."""
    with store.writing():
        batch = (store.value(select(func.max(moves.c.batch))) or 0) + 1
        rows = [
            {"source": os.fsencode(source), "target": os.fsencode(target)}
            | {"batch": batch, "hash": hash, "state": state}
            | roots.anchor(store, os.fsencode(source))
            for source, target, hash, state in planned
        ]
        store.change(insert(moves), rows)
        return _journaled(store, moves.c.batch == batch)


def read_moves(store: Store, state: str) -> list[Journaled]:
    """The journal's rows in this state, newest first."""
    return _journaled(store, moves.c.state == state)[::-1]


def _journaled(store: Store, which: ColumnElement[bool]) -> list[Journaled]:
    """A file's home follows its root. The folder that it was set aside in may not have."""
    found = []
    for row in store.rows(select(moves).where(which).order_by(moves.c.id)):
        source, target = (
            roots.follow(store, path, row.root_id, row.root_prefix)
            for path in (row.source, row.target)
        )
        target = target if os.path.lexists(target) else row.target
        found.append(Journaled(row.id, source, target, row.hash))
    return found


def mark_moves(store: Store, ids: Iterable[int], state: str) -> None:
    store.change(update(moves).where(among(moves.c.id, ids)).values(state=state))


def drop_moves(store: Store, ids: Iterable[int]) -> None:
    store.change(delete(moves).where(among(moves.c.id, ids)))
