"""What `duplicates` reads and remembers: fingerprints, verdicts, decisions and moves."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Row, and_, delete, exists, func, insert, not_, select, update

from imgsom.store.database import Store, among
from imgsom.store.files import inside
from imgsom.store.schema import contents, descriptions, files, moves, not_copies, verdicts

CENSUS = np.dtype([("id", "i8"), ("size", "f4", 2), ("files", "i4"), ("archived", "i4")])


class Scope(NamedTuple):
    """The files to look at. Those in `against` are the archive, to which the rest is compared."""

    within: Path | None
    against: Path | None = None

    def own(self) -> ColumnElement[bool]:
        return and_(inside(self.within), not_(self.archived()))

    def archived(self) -> ColumnElement[bool]:
        if self.against is None:
            return not_(inside(None))
        # An import folder may well lie inside the archive.
        if self.within is not None and self.within.is_relative_to(self.against):
            return and_(inside(self.against), not_(inside(self.within)))
        return inside(self.against)


def census(store: Store, scope: Scope, feature_version: int) -> np.ndarray:
    """The contents in scope as an array of `CENSUS`, in order of hash and so of no scan order."""
    counts = (func.count().filter(which) for which in (scope.own(), scope.archived()))
    query = (
        select(contents.c.id, contents.c.width, contents.c.height, *counts)
        .join_from(files, contents)
        .where(scope.own() | scope.archived(), contents.c.feature_version == feature_version)
        .group_by(contents.c.hash)
        .order_by(contents.c.hash)
    )
    with store.reading() as connection:
        rows = connection.execute(query)
        return np.fromiter(((row[0], row[1:3], row[3], row[4]) for row in rows), CENSUS)


def has_outdated(store: Store, feature_version: int) -> bool:
    outdated = exists().where(contents.c.feature_version != feature_version)
    return store.value(select(outdated.where(files.c.content_id == contents.c.id)))


def fingerprints(store: Store, ids: np.ndarray) -> Sequence[Row]:
    """Content id and fingerprint."""
    c = descriptions.c
    return store.rows(select(c.content_id, c.fingerprint).where(among(c.content_id, ids)))


def files_of(store: Store, ids: Iterable[int], scope: Scope) -> Sequence[Row]:
    """The files in scope that have these contents, each with its content's columns."""
    query = select(
        files.c.id.label("file_id"),
        files.c.path,
        files.c.modified,
        scope.archived().label("archived"),
        contents,
    ).join_from(files, contents)
    return store.rows(query.where(among(files.c.content_id, ids), scope.own() | scope.archived()))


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


def begin_moves(store: Store, planned: Iterable[tuple[Path, Path, str, str]]) -> Sequence[Row]:
    """Journal a batch of (source, target, hash, state), and return its rows."""
    with store.writing():
        batch = (store.value(select(func.max(moves.c.batch))) or 0) + 1
        rows = [
            {"source": os.fsencode(source), "target": os.fsencode(target)}
            | {"batch": batch, "hash": hash, "state": state}
            for source, target, hash, state in planned
        ]
        store.change(insert(moves), rows)
        return store.rows(select(moves).where(moves.c.batch == batch).order_by(moves.c.id))


def read_moves(store: Store, state: str) -> Sequence[Row]:
    """The journal's rows in this state, newest first."""
    return store.rows(select(moves).where(moves.c.state == state).order_by(moves.c.id.desc()))


def mark_moves(store: Store, ids: Iterable[int], state: str) -> None:
    store.change(update(moves).where(among(moves.c.id, ids)).values(state=state))


def drop_moves(store: Store, ids: Iterable[int]) -> None:
    store.change(delete(moves).where(among(moves.c.id, ids)))
