"""The connection to one index: opening it safely, transactions, and errors in plain words."""

import json
import os
import sqlite3
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    NullPool,
    Row,
    Table,
    create_engine,
    func,
    select,
)
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.exc import DBAPIError

from imgsom.errors import DatabaseError
from imgsom.store import schema

Value = TypeVar("Value")

WAIT_SECONDS = 30

_FOREIGN = "{path} is not an imgsom index. Choose another file with --db."
_EXPLANATIONS = {
    sqlite3.SQLITE_BUSY: "Another program is writing to {path}. Try again when it has finished.",
    sqlite3.SQLITE_FULL: "The disk of {path} is full. Make room, then run the command again.",
    sqlite3.SQLITE_IOERR: "The disk of {path} is full or failing. Check it, then try again.",
    sqlite3.SQLITE_READONLY: "{path} is read-only. To change it, copy it to a writable folder.",
    sqlite3.SQLITE_CANTOPEN: "Cannot open or write {path}. Check its folder and permissions.",
    sqlite3.SQLITE_CORRUPT: "{path} is damaged. Restore a backup, or index into a new file.",
    sqlite3.SQLITE_NOTADB: _FOREIGN,
}


class Store:
    """One index file, opened on first use. The other modules of this package take it first.

    It keeps SQLite's rollback journal, which unlike WAL works on network drives and in read-only
    folders. Threads take turns on one connection: overlapping readers would starve a writer.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._connection: Connection | None = None
        self._in_transaction = False
        self._cache: dict[Hashable, Any] = {}
        self._cached_version = None

    def exists(self) -> bool:
        """Whether there is an index. A file that is something else raises `DatabaseError`."""
        with self._lock, self._explained():
            return self._connection is not None or (self.path.exists() and self._open(create=False))

    def create(self) -> None:
        with self._lock, self._explained():
            if not self.exists():
                self._open(create=True)

    def is_writable(self) -> bool:
        return os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
            self._connection = None
            self._cache.clear()

    def reading(self) -> AbstractContextManager[Connection]:
        """See one state of the index. Keep it short: a writer waits for it to end."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[Connection]:
        """Change the index whole or not at all. Nested use joins the outer transaction."""
        return self._transaction("BEGIN IMMEDIATE")

    def rows(self, query: Executable, **parameters: Any) -> Sequence[Row]:
        with self.reading() as connection:
            return connection.execute(query, parameters).all()

    def pairs(self, query: Executable) -> dict:
        """The rows of a two-column query, as keys and values."""
        return dict(self.rows(query))

    def value(self, query: Executable, **parameters: Any) -> Any:
        with self.reading() as connection:
            return connection.scalar(query, parameters)

    def change(self, statement: Executable, rows: Sequence[Mapping] | None = None) -> int:
        """Run a statement, once or for each of `rows`, and count the rows that it changed."""
        if rows is not None and not rows:
            return 0
        with self.writing() as connection:
            self._cache.clear()
            return connection.execute(statement, rows).rowcount

    def upsert(self, table: Table, rows: Sequence[Mapping], key: Sequence[str] = ()) -> None:
        """Insert rows, or update those whose `key` (by default the primary key) is taken."""
        key = key or table.primary_key.columns.keys()
        statement = insert(table)
        updates = {name: statement.excluded[name] for name in (rows[0] if rows else key)}
        others = {name: value for name, value in updates.items() if name not in key}
        self.change(statement.on_conflict_do_update(key, set_=others or updates), rows)

    def cached(self, key: Hashable, load: Callable[[], Value]) -> Value:
        """Keep what `load` returns until this or any other program changes the index."""
        with self.reading():
            if key not in self._cache:
                self._cache[key] = load()
            return self._cache[key]

    def peek(self, key: Hashable) -> Any:
        """What `cached` holds for `key`, or None."""
        with self.reading():
            return self._cache.get(key)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self._lock:
            if self._connection is None and not self.exists():
                raise DatabaseError(
                    f"No index at {self.path}. Create one with: imgsom index FOLDER"
                )
            connection = self._connection
            assert connection is not None
            if self._in_transaction:
                yield connection
                return
            try:
                self._in_transaction = True
                with self._explained(), connection.begin():
                    connection.exec_driver_sql(begin)
                    version = connection.exec_driver_sql("PRAGMA data_version").scalar()
                    if version != self._cached_version:
                        self._cache.clear()
                        self._cached_version = version
                    yield connection
            except BaseException:
                self._cache.clear()  # it may hold what was just rolled back
                raise
            finally:
                self._in_transaction = False

    def _open(self, create: bool) -> bool:
        engine = create_engine("sqlite://", creator=self._connect, poolclass=NullPool)
        connection = engine.connect()
        try:
            revision = self._revision(connection)
            if revision is None and not create:
                return False
            if revision != schema.REVISION:
                self._migrate(connection)
            connection.rollback()
            self._connection = connection
            return True
        finally:
            if self._connection is None:
                connection.close()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA foreign_keys = ON")
        # Large pages waste little around 2 KB rows. This only affects a new file.
        connection.execute("PRAGMA page_size = 32768")
        # Spilling to the file would lock readers out for the rest of a long transaction.
        connection.execute("PRAGMA cache_spill = OFF")
        return connection

    def _revision(self, connection: Connection) -> str | None:
        """The schema's revision, or None if the file is empty, as after a kill during creation."""
        ask = connection.exec_driver_sql
        if not ask("SELECT count(*) FROM sqlite_master").scalar():
            if self.path.stat().st_size:
                raise DatabaseError(_FOREIGN.format(path=self.path))
            return None
        if ask("PRAGMA application_id").scalar() != schema.APPLICATION_ID:
            raise DatabaseError(_FOREIGN.format(path=self.path))
        return ask("SELECT version_num FROM alembic_version").scalar()

    def _migrate(self, connection: Connection) -> None:
        from imgsom.store import migrate

        # With foreign keys on, rebuilding a table would delete the rows that refer to it.
        connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        revision = self._revision(connection)  # another program may have been first
        if revision is not None and revision != schema.REVISION:
            if not migrate.is_known(revision):
                raise DatabaseError(
                    f"{self.path} is from a newer imgsom. Upgrade imgsom to use it."
                )
            migrate.back_up(self.path, revision)
        migrate.upgrade(connection)
        connection.exec_driver_sql(f"PRAGMA application_id = {schema.APPLICATION_ID}")
        connection.commit()
        connection.exec_driver_sql("PRAGMA foreign_keys = ON")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            code = getattr(getattr(error, "orig", error), "sqlite_errorcode", 0) & 0xFF
            if code not in _EXPLANATIONS:
                raise
            raise DatabaseError(_EXPLANATIONS[code].format(path=self.path)) from error


def among(column: ColumnElement, values: Iterable[int | str] | np.ndarray) -> ColumnElement[bool]:
    """`column IN values` for any number of values: they travel as one JSON parameter."""
    listed = json.dumps(values.tolist() if isinstance(values, np.ndarray) else list(values))
    return column.in_(select(func.json_each(listed).table_valued("value").c.value))
