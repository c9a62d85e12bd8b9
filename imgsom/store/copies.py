"""What `duplicates` reads and remembers: the pictures in scope, and its checks of pairs."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Row, Table, and_, false, func, select

from imgsom.identity import Stamp, as_path
from imgsom.records import Selection
from imgsom.store import pictures, roots
from imgsom.store.database import Store, among
from imgsom.store.files import inside
from imgsom.store.schema import comparisons, contents, files, verdicts
from imgsom.system import batches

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
        # Two paths to one file are no copies. But a link into the archive is a leak.
        return and_(chosen, ~self.archived(store), *([] if self.against else [~files.c.link]))

    def archived(self, store: Store) -> ColumnElement[bool]:
        if self.against is None:
            return false()
        within, archived = self.selection.within, inside(store, self.against)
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
    camera: str | None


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
    _save_pairs(store, verdicts, rows)


def read_comparisons(store: Store, ids: Iterable[int], version: int) -> dict[tuple[int, int], Any]:
    """The strict comparisons between any two of these contents."""
    c, ids = comparisons.c, list(ids)
    # The sum keeps SQLite from looking up every pair of ids.
    which = among(c.first_id, ids), among(c.second_id + 0, ids), c.version == version
    rows = store.rows(select(c.first_id, c.second_id, c.detail).where(*which))
    return {(first, second): detail for first, second, detail in rows}


def save_comparisons(store: Store, found: Mapping[tuple[int, int], Any], version: int) -> None:
    _save_pairs(store, comparisons, [(*ids, version, detail) for ids, detail in found.items()])


def _save_pairs(store: Store, table: Table, rows: Sequence[tuple]) -> None:
    """Take the table's columns in order. Contents that were forgotten meanwhile are left out."""
    if not rows:
        return
    with store.writing():
        ids = {id for row in rows for id in row[:2]}
        known = {id for (id,) in store.rows(select(contents.c.id).where(among(contents.c.id, ids)))}
        store.upsert(table, [row for row in rows if known.issuperset(row[:2])])
