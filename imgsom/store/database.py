"""The connection to one index: transactions, and a cache that knows when it is stale."""

import json
import os
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from sqlalchemy import ColumnElement, Connection, Executable, Row, Table, func, select
from sqlalchemy.dialects.sqlite import insert

from imgsom.errors import DatabaseError
from imgsom.store.opening import explained, open_index

Value = TypeVar("Value")


class Store:
    """One index file, opened on first use. The other modules of this package take it first.

    Threads take turns on one connection, since overlapping readers would starve a writer.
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
        with self._lock:
            self._connection = self._connection or open_index(self.path, create=False)
            return self._connection is not None

    def create(self) -> None:
        with self._lock:
            self._connection = self._connection or open_index(self.path, create=True)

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
            if not self.exists():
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
                with explained(self.path), connection.begin():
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


def among(column: ColumnElement, values: Iterable[int | str] | np.ndarray) -> ColumnElement[bool]:
    """`column IN values` for any number of values: they travel as one JSON parameter."""
    listed = json.dumps(values.tolist() if isinstance(values, np.ndarray) else list(values))
    return column.in_(select(func.json_each(listed).table_valued("value").c.value))
