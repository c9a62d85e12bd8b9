"""The files on disk. Every change to that table goes through here, to keep the counts right."""

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Row, and_, bindparam, delete, false, func, or_, select, true

from imgsom.records import Skipped, Stamp
from imgsom.store import placements, schema
from imgsom.store.database import Store, among
from imgsom.store.schema import contents, files

# No real file has this stamp, so the next run reads it again.
TRY_AGAIN = Stamp(-1, 0, 0)


class File(NamedTuple):
    """A row of the table: it has either a content or a problem."""

    path: bytes
    stamp: Stamp
    inode: int
    content_id: int | None
    problem: str | None = None


def as_path(stored: bytes) -> Path:
    return Path(os.fsdecode(stored))


def inside(
    folder: Path | bytes | None, column: ColumnElement = files.c.path
) -> ColumnElement[bool]:
    """Paths below `folder`, as a range that the index on the column answers. None is everywhere."""
    if folder is None:
        return true()
    prefix = os.path.join(os.fsencode(folder), b"")
    return and_(column >= prefix, column < prefix[:-1] + bytes([prefix[-1] + 1]))


def record(store: Store, rows: Sequence[File], replaced: Iterable[int | None] = ()) -> None:
    """Add or update files. `replaced` names the contents that their paths had before."""
    with store.writing():
        values = [
            {"path": path, "inode": inode, "content_id": content_id, "problem": problem}
            | stamp._asdict()
            for path, stamp, inode, content_id, problem in rows
        ]
        store.upsert(files, values, key=["path"])
        touched = [*replaced, *(row.content_id for row in rows)]
        placements.recount(store, {id for id in touched if id is not None})


def remove(store: Store, ids: Iterable[int]) -> int:
    return _remove(store, among(files.c.id, ids))


def remove_at(store: Store, path: Path) -> int:
    """Remove a file, or all the files in a folder."""
    return _remove(store, _at(path))


def _remove(store: Store, which: ColumnElement[bool]) -> int:
    with store.writing():
        touched = content_ids(store, which)
        removed = store.change(delete(files).where(which))
        placements.recount(store, set(touched.tolist()))
        return removed


def _at(path: Path) -> ColumnElement[bool]:
    return or_(files.c.path == os.fsencode(path), inside(path))


def content_ids(store: Store, which: ColumnElement[bool]) -> np.ndarray:
    # One JSON text is several times faster to fetch than a row for each.
    query = select(func.json_group_array(files.c.content_id))
    return np.array(json.loads(store.value(query.where(which, files.c.problem.is_(None)))), int)


def count(store: Store, folder: Path | None = None) -> int:
    """How many pictures there are in a folder."""
    rows = select(func.count()).select_from(files)
    rows = rows if folder is None else rows.where(inside(folder))
    bad = [item for item in skipped(store) if folder is None or item.path.is_relative_to(folder)]
    return store.value(rows) - len(bad)


def has_any(store: Store, folder: Path | bytes) -> bool:
    return store.value(select(files.c.id).where(inside(folder)).limit(1)) is not None


def known(store: Store, folder: Path, current: ColumnElement[bool]) -> Sequence[tuple]:
    """Path, size, modified, changed, id, content id and whether its description is `current`."""
    c = files.c
    query = select(c.path, c.size, c.modified, c.changed, c.id, c.content_id, current)
    with store.reading() as connection:
        result = connection.execute(query.outerjoin(contents).where(inside(folder)))
        return result.cursor.fetchall()  # bare tuples, in half the time


def paths(store: Store, at: Path | None) -> Sequence[Row]:
    """The id and path of one file, of those in a folder, or of all."""
    return store.rows(select(files.c.id, files.c.path).where(true() if at is None else _at(at)))


def by_path(store: Store, path: Path) -> Row | None:
    rows = store.rows(_BY_PATH, path=os.fsencode(path))
    return rows[0] if rows else None


def by_inode(store: Store, inodes: Iterable[int]) -> Sequence[Row]:
    return store.rows(select(files).where(among(files.c.inode, inodes)))


def pictures(
    store: Store,
    which: ColumnElement[bool],
    *,
    limit: int | None = None,
    offset: int = 0,
) -> Sequence[Row]:
    """Id, path, content id, width, height and neuron of the placed files, in order of path."""
    return store.rows(_PICTURES.where(which).limit(limit).offset(offset or None))


def pictures_of(store: Store, ids: Iterable[int], within: Path | None) -> Sequence[Row]:
    """As `pictures`, for the files that have any of these contents."""
    rows = store.rows(_PICTURES_OF, ids=json.dumps(list(ids)))
    prefix = b"" if within is None else os.path.join(os.fsencode(within), b"")
    return [row for row in rows if row.path.startswith(prefix)]


def with_id(id: int) -> ColumnElement[bool]:
    return files.c.id == id if 0 <= id < 2**63 else false()


def skipped(store: Store) -> list[Skipped]:
    query = select(files.c.path, files.c.problem).where(files.c.content_id.is_(None))
    rows = store.cached("skipped", lambda: store.rows(query))
    return [Skipped(as_path(path), reason) for path, reason in sorted(map(tuple, rows))]


def damaged(store: Store) -> list[Path]:
    bad = select(contents.c.id).where(contents.c.damaged == true())
    rows = store.rows(select(files.c.path).where(files.c.content_id.in_(bad)))
    return sorted(as_path(row.path) for row in rows)


_BY_PATH = select(files).where(files.c.path == bindparam("path"))
_PICTURES = (
    select(
        files.c.id,
        files.c.path,
        files.c.content_id,
        contents.c.width,
        contents.c.height,
        schema.placements.c.neuron_id,
    )
    .select_from(files.join(contents).join(schema.placements))
    .order_by(files.c.path)
)
_PICTURES_OF = _PICTURES.where(
    files.c.content_id.in_(select(func.json_each(bindparam("ids")).table_valued("value").c.value))
)
