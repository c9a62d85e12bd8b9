"""The connection to one index: transactions, statements and caches."""

import json
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import xxhash
from sqlalchemy import (
    JSON,
    ColumnElement,
    Connection,
    Executable,
    Row,
    Select,
    Table,
    bindparam,
    func,
    select,
    text,
)

from imgsom.errors import DamagedIndexError, DatabaseError, ImgsomError
from imgsom.records import Changes
from imgsom.store import schema
from imgsom.store.opening import explained, is_sound, open_index
from imgsom.system import batches

Value = TypeVar("Value")
Values = Iterable[int | str] | np.ndarray

_SMALL_TABLE = 10_000  # rows, which take a few milliseconds to check
_ROWS_A_STATEMENT = 256
_MOST_FREE = 0.01  # of the pages
_TURN_SECONDS = 1.0
_PAUSE_SECONDS = 0.12  # a waiting writer tries again every 0.1 s


class Store:
    """One index file, opened on first use. The other modules of this package take it first.

    Threads take turns on one connection, since overlapping readers would starve a writer.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        # Left by whoever meets damage, since `index` cannot afford to look for it every time.
        self.damage_marker = Path(f"{path}.damaged")
        self._lock = threading.RLock()
        self._connection: Connection | None = None
        self._thread_in_transaction: int | None = None
        self._cache: dict[Hashable, Any] = {}
        self._cached_version = None
        self._inode: int | None = None
        self._own_changes = self._others_changes = 0
        self._kept: dict[Hashable, tuple[object, Any]] = {}

    def exists(self) -> bool:
        """Whether there is an index. A file that is something else raises `DatabaseError`."""
        with self._lock:
            self._connection = self._connection or open_index(self.path, create=False)
            return self._connection is not None

    def create(self) -> None:
        with self._lock:
            self._connection = self._connection or open_index(self.path, create=True)

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
            self._connection = self._cached_version = self._inode = None
            self._cache.clear()
            self._kept.clear()

    def changes(self) -> Changes:
        """This also notices a file that was deleted or replaced, and goes on with the new one."""
        with self._lock:
            inode = self.path.stat().st_ino if self.path.exists() else None
            if self._inode not in (None, inode):
                self.close()
                self._others_changes += 1
            if self.exists():
                with self.reading():
                    self._inode = inode
            return Changes(self._own_changes, self._others_changes)

    def reading(self) -> AbstractContextManager[Connection]:
        """See one state of the index. Keep it short: a writer waits for it to end."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[Connection]:
        """Change the index whole or not at all. Nested use joins the outer transaction."""
        return self._transaction("BEGIN IMMEDIATE")

    def write_in_turns(
        self, write: Callable[[np.ndarray], object], ids: np.ndarray, size: int = 8192
    ) -> None:
        """Do a long job a batch to a transaction, and let other writers in between."""
        turn = time.monotonic()
        for batch in batches(ids, size):
            with self.writing():
                write(batch)
            if time.monotonic() - turn > _TURN_SECONDS:
                time.sleep(_PAUSE_SECONDS)
                turn = time.monotonic()

    def shrink(self) -> None:
        """Give free pages back to the disk, if there are many. A file of version 0.1 keeps them."""
        total, free, is_able = (
            self.value(text(f"PRAGMA {n}")) for n in ("page_count", "freelist_count", "auto_vacuum")
        )

        def release(pages: np.ndarray) -> None:
            with self.writing() as connection:
                for _ in pages:  # Python stops this statement after its first page
                    connection.exec_driver_sql("PRAGMA incremental_vacuum(1)").close()

        if is_able and free > _MOST_FREE * total:
            self.write_in_turns(release, np.arange(free), 512)

    def rows(self, query: Executable, **parameters: Any) -> Sequence[Row]:
        with self.reading() as connection:
            return connection.execute(query, parameters).all()

    def tuples(self, query: Executable, **parameters: Any) -> list[tuple]:
        """Rows as SQLite gives them, in half the time: no column's type is applied."""
        with self.reading() as connection, connection.execute(query, parameters) as result:
            return result.cursor.fetchall()  # type: ignore[return-value]

    def value(self, query: Executable, **parameters: Any) -> Any:
        with self.reading() as connection:
            return connection.scalar(query, parameters)

    def integers(self, query: Select, **parameters: Any) -> np.ndarray:
        """One column as an array. As one text, it comes ten times as fast as row by row."""
        return np.fromstring(self.value(_joined(query), **parameters) or "", np.int64, sep=",")

    def change(self, statement: Executable, rows: Sequence[Mapping] | None = None) -> int:
        """Run a statement, once or for each of `rows`, and count the rows that it changed."""
        if rows is not None and not rows:
            return 0
        with self._changing() as connection:
            return connection.execute(statement, rows).rowcount

    def upsert(
        self,
        table: Table,
        rows: Sequence[tuple],
        columns: Sequence[str] = (),
        key: Sequence[str] = (),
    ) -> None:
        """Insert rows of these `columns` or of all, and update those whose `key` is taken.

        The key is by default the primary one. This takes a fifth of the time of `change`.
        """
        columns, key = columns or table.c.keys(), key or table.primary_key.c.keys()
        updates = ", ".join(f"{n} = excluded.{n}" for n in columns if n not in key)
        conflict = f"({', '.join(key)}) DO " + (f"UPDATE SET {updates}" if updates else "NOTHING")
        row_marks = f"({', '.join('?' * len(columns))})"
        # SQLite journals the pages that each statement changes, so one takes many rows.
        for some in batches(rows, _ROWS_A_STATEMENT):
            values = list(chain.from_iterable(some))
            for at, name in enumerate(columns):
                if isinstance(table.c[name].type, JSON):
                    values[at :: len(columns)] = map(json.dumps, values[at :: len(columns)])
            into, marks = f"{table.name} ({', '.join(columns)})", ", ".join([row_marks] * len(some))
            statement = f"INSERT INTO {into} VALUES {marks} ON CONFLICT {conflict}"
            self.change_each(statement, [tuple(values)])

    def change_each(self, statement: str, rows: list[tuple]) -> None:
        if rows:
            with self._changing() as connection:
                connection.exec_driver_sql(statement, rows)

    def setting(self, key: str) -> Any:
        """A single value that describes the index as a whole, or None if it was never set."""
        return self.cached("settings", lambda: dict(self.rows(select(schema.settings)))).get(key)

    def set_setting(self, key: str, value: Any) -> None:
        self.upsert(schema.settings, [(key, value)])

    def cached(self, key: Hashable, load: Callable[[], Value]) -> Value:
        """Keep what `load` returns until this or any other program changes the index."""
        if self._is_in_transaction() and key in self._cache:
            return self._cache[key]
        with self.reading():
            if key not in self._cache:
                self._cache[key] = load()
            return self._cache[key]

    def kept(self, key: Hashable, version: object, load: Callable[[], Value]) -> Value:
        """Keep what `load` returns for as long as `version` stays, whatever else changes."""
        with self.reading():
            if not self.has_kept(key, version):
                self._kept.pop(key, None)  # so that the two are never in memory together
                self._kept[key] = version, load()
            return self._kept[key][1]

    def has_kept(self, key: Hashable, version: object) -> bool:
        return key in self._kept and self._kept[key][0] == version

    def damaged(self, part: str) -> DamagedIndexError:
        with suppress(OSError):
            self.damage_marker.touch()
        return DamagedIndexError(self.path, part)

    @contextmanager
    def _changing(self) -> Iterator[Connection]:
        with self.writing() as connection:
            self._cache.clear()
            self._own_changes += 1
            yield connection

    def _check_small_tables(self, connection: Connection) -> None:
        """Their rows have no checksum, and a zeroed one would just seem to be absent."""
        ask = connection.exec_driver_sql
        others = schema.roots, schema.files, schema.settings, schema.descriptors
        for table in (*schema.USERS_WORK, *others):
            is_small = (ask(f"SELECT max(rowid) FROM {table.name}").scalar() or 0) <= _SMALL_TABLE
            if is_small and ask(f"PRAGMA quick_check({table.name})").scalar() != "ok":
                raise self.damaged(f"the table {table.name!r}")

    def _is_in_transaction(self) -> bool:
        return self._thread_in_transaction == threading.get_ident()

    def _transaction(self, begin: str) -> AbstractContextManager[Connection]:
        if self._is_in_transaction() and self._connection:
            return nullcontext(self._connection)
        return self._new_transaction(begin)

    @contextmanager
    def _new_transaction(self, begin: str) -> Iterator[Connection]:
        with self._lock:
            if not self.exists():
                raise DatabaseError(
                    f"No index at {self.path}. Create one with: imgsom index FOLDER"
                )
            connection = self._connection
            assert connection is not None
            try:
                self._thread_in_transaction = threading.get_ident()
                with explained(self.path), connection.begin():
                    driver: Any = connection.connection.dbapi_connection  # a tenth of the time
                    (version,) = driver.execute(begin).execute("PRAGMA data_version").fetchone()
                    if version != self._cached_version:
                        if self._cached_version is None:
                            self._check_small_tables(connection)
                        self._cache.clear()
                        self._cached_version = version
                        self._others_changes += 1
                    yield connection
            except BaseException as error:
                self._cache.clear()  # it may hold what was just rolled back
                # SQLite hands out some damaged rows as nonsense, which then fails anywhere.
                is_odd = isinstance(error, Exception) and not isinstance(error, ImgsomError)
                if is_odd and not is_sound(self.path):
                    raise self.damaged("its tables") from error
                raise
            finally:
                self._thread_in_transaction = None


def among(column: ColumnElement, values: Values | None = None) -> ColumnElement[bool]:
    """`column IN values` for any number of values: they travel as one JSON parameter.

    A statement that is built once leaves them out, and is run with `among=listed(values)`.
    """
    return column.in_(select(each(values)))


def each(values: Values | None) -> ColumnElement:
    """A column with a row for each of the values, which are given as to `among`."""
    parameter = bindparam("among") if values is None else listed(values)
    return func.json_each(parameter).table_valued("value").c.value


def listed(values: Values) -> str:
    return json.dumps(values.tolist() if isinstance(values, np.ndarray) else list(values))


def checksum(data: Any, seed: int = 0) -> int:
    return xxhash.xxh3_64_intdigest(data, seed) >> 1  # SQLite's integers are signed


@lru_cache(8)  # building a statement takes longer than running it
def _joined(query: Select) -> Select:
    return select(func.group_concat(*query.subquery().c))
