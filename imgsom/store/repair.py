"""Finding damage in an index, and salvaging every row that is still whole."""

import json
import logging
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Table

from imgsom.errors import DamagedIndexError, IndexChangedError
from imgsom.records import Progress
from imgsom.store import maps, migrate, schema
from imgsom.store.database import Store, checksum
from imgsom.store.opening import WAIT_SECONDS, explained, is_sound

ALWAYS_CHECKED_BYTES = 16 << 20  # a larger index is checked only after a query has met damage

_DERIVED = (schema.blocks, schema.placements)
_ROWS_AT_ONCE = 4096
# What an index on the table still knows of its lost rows, with a filler for the other columns.
_FROM_INDEXES = {
    "contents": "id, hash, 0, 0, 0, '', NULL, 0, 0, NULL FROM contents ORDER BY hash",
    "labels": "id, key, key FROM labels ORDER BY key",
    "picture_labels": "content_id, label_id, source, NULL FROM picture_labels ORDER BY 1, 2, 3",
    "examples": "content_id, label_id, 1 FROM examples ORDER BY 1, 2",
    "not_copies": "first_hash, second_hash FROM not_copies ORDER BY 1, 2",
}

log = logging.getLogger(__name__)


def is_damaged(store: Store) -> bool:
    if not store.damage_marker.exists() and store.path.stat().st_size > ALWAYS_CHECKED_BYTES:
        return False
    with explained(store.path), closing(_connect(store.path)) as connection:
        is_whole = is_sound(store.path) and all(
            row is not None
            for table in schema.metadata.sorted_tables
            if "checksum" in table.c or table is schema.settings
            for row in _rows(connection, table)
        )
    with suppress(DamagedIndexError):
        if is_whole and not store.damage_marker.exists():
            maps.read(store)
            return False
    return True


@contextmanager
def salvaged(store: Store, progress: Progress) -> Iterator[Store]:
    """A new index of the rows that are whole. It replaces the old once the caller is done."""
    draft, backup = (Path(f"{store.path}.{ending}") for ending in ("repair", "damaged.bak"))
    log.info("Repairing %s. The damaged file is kept as %s.", store.path, backup.name)
    draft.unlink(missing_ok=True)
    fresh = Store(draft)
    try:
        with explained(store.path), closing(_connect(store.path)) as old:
            version = old.execute("PRAGMA data_version").fetchone()
            shutil.copy2(store.path, backup)
            fresh.create()
            with closing(_connect(draft)) as new, new:
                _copy_rows(old, new, progress)
            _drop_damaged_map(fresh)
            yield fresh
            if old.execute("PRAGMA data_version").fetchone() != version:
                raise IndexChangedError(store.path)
            migrate.copy(draft, old)  # unlike a rename, this reaches programs that have it open
        store.close()
        store.damage_marker.unlink(missing_ok=True)
    finally:
        fresh.close()
        for leftover in (draft, fresh.damage_marker):
            leftover.unlink(missing_ok=True)


def _copy_rows(old: sqlite3.Connection, new: sqlite3.Connection, progress: Progress) -> None:
    tables = [table for table in schema.metadata.sorted_tables if table not in _DERIVED]
    harmed = set()
    for done, table in enumerate(tables):
        progress("Salvaging", done, len(tables))
        marks = ", ".join("?" * len(table.c))
        insert = f"INSERT OR IGNORE INTO {table.name} VALUES ({marks})"
        for row in _rows(old, table):
            if row is None or not new.execute(insert, row).rowcount:
                harmed.add(table.name)
        if table.name in _FROM_INDEXES:
            with suppress(sqlite3.DatabaseError):
                known = old.execute(f"SELECT {_FROM_INDEXES[table.name]}")
                if new.executemany(insert, (r for r in known if not _has_nul(r))).rowcount > 0:
                    harmed.add(table.name)
    # Such a content is read again as if it were new, and keeps its id and so its names.
    for name in (schema.files.name, schema.descriptions.name):
        new.execute(
            f"DELETE FROM {name} WHERE content_id IN (SELECT id FROM contents WHERE NOT width)"
        )
    while orphans := new.execute("PRAGMA foreign_key_check").fetchall():
        for name, rowid, *_ in orphans:
            new.execute(f"DELETE FROM {name} WHERE rowid = ?", (rowid,))
            harmed.add(name)
    own = (*schema.USERS_WORK, schema.roots, schema.settings)
    if named := [table.name for table in own if table.name in harmed]:
        log.warning(
            "The damage reached what cannot be computed again, in: %s. What could be read is "
            "kept. Check it with imgsom info and imgsom label --list, or restore a backup.",
            ", ".join(named),
        )


def _rows(connection: sqlite3.Connection, table: Table) -> Iterator[tuple | None]:
    """Each row that is whole, and None for what is not. It reads around unreadable pages."""
    columns = ", ".join(f'"{name}"' for name in table.c.keys())  # noqa: SIM118
    query = f"SELECT rowid, {columns} FROM {table.name} NOT INDEXED WHERE rowid > ? LIMIT ?"
    is_whole, last, leap = _checker(table), -1, 1
    while last < 2**40:
        start = last
        try:
            for rowid, *row in connection.execute(query, (last, _ROWS_AT_ONCE)):
                last = max(last, rowid)
                yield tuple(row) if is_whole(row) else None
            if last == start:
                return
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise
            yield None
            # Python reads a row ahead, so the good one before the error has not come yet.
            with suppress(sqlite3.DatabaseError):
                for rowid, *row in connection.execute(query, (last, 1)):
                    last = max(last, rowid)
                    yield tuple(row) if is_whole(row) else None
            leap = 1 if last > start else leap + 1
            last += 1 + int(1.05**leap) // 8


def _checker(table: Table) -> Callable[[list], bool]:
    names = table.c.keys()

    def is_whole(values: list) -> bool:
        row: dict[str, Any] = dict(zip(names, values, strict=True))
        if "checksum" in row:
            seed = row.get("content_id") or 0
            return isinstance(row["data"], bytes) and checksum(row["data"], seed) == row["checksum"]
        for name in row.keys() & {"value", "excludes"}:
            try:
                json.loads(str(row[name]))
            except ValueError:
                return False
        return not _has_nul([value for name, value in row.items() if name != "weights"])

    return is_whole


def _has_nul(values: Any) -> bool:
    """No name, hash or path has one, and zeros are what a failing disk leaves."""
    return any(b"\0" in os.fsencode(v) for v in values if isinstance(v, str | bytes))


def _drop_damaged_map(store: Store) -> None:
    try:
        maps.read(store)
    except DamagedIndexError:
        store.set_setting("map", False)


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=WAIT_SECONDS)
