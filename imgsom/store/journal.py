"""The journal of moves: where each file that was set aside came from."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, func, insert, select, update

from imgsom.identity import as_path
from imgsom.store import roots
from imgsom.store.database import Store, among
from imgsom.store.schema import moves

PLANNED, MOVED = "planned", "moved"
MARKER = "marker"  # no move, but a file with which version 0.1 hid a whole target from `index`


class Journaled(NamedTuple):
    source: Path
    target: Path
    hash: str
    source_folder: int | None
    """The inode of the source's folder, which tells it from an empty mount point in its place."""
    target_folder: int | None
    id: int = 0
    batch: int = 0


def begin(store: Store, planned: Iterable[Journaled]) -> list[Journaled]:
    """Write down a batch of moves before they are made, and return their rows."""
    with store.writing():
        batch = (store.value(select(func.max(moves.c.batch))) or 0) + 1
        rows = [
            one._asdict()
            | {"source": bytes(one.source), "target": bytes(one.target)}
            | {"id": None, "batch": batch, "state": PLANNED}
            | roots.anchor(store, bytes(one.source))
            for one in planned
        ]
        store.change(insert(moves), rows)
    return _where(store, moves.c.batch == batch)


def read(store: Store, state: str) -> list[Journaled]:
    """The rows in this state, newest first."""
    return _where(store, moves.c.state == state)[::-1]


def mark_moved(store: Store, rows: Iterable[Journaled]) -> None:
    store.change(update(moves).where(among(moves.c.id, [r.id for r in rows])).values(state=MOVED))


def drop(store: Store, rows: Iterable[Journaled]) -> None:
    store.change(delete(moves).where(among(moves.c.id, [row.id for row in rows])))


def _where(store: Store, which: ColumnElement[bool]) -> list[Journaled]:
    """A file's home follows its root. The folder that it was set aside in may not have."""
    found = []
    for row in store.rows(select(moves).where(which).order_by(moves.c.id)):
        source, target = (
            roots.follow(store, path, row.root_id, row.root_prefix)
            for path in (row.source, row.target)
        )
        if target != row.target and not os.path.lexists(target) and os.path.lexists(row.target):
            target = row.target
        folders = row.source_folder, row.target_folder
        found.append(
            Journaled(as_path(source), as_path(target), row.hash, *folders, row.id, row.batch)
        )
    return found
