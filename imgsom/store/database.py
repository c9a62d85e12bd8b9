"""The connection to one index: opening it, transactions, caches, and errors in plain words."""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import xxhash
from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    NullPool,
    Row,
    Select,
    Table,
    bindparam,
    create_engine,
    func,
    select,
)
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.exc import DBAPIError

from imgsom.errors import DamagedIndexError, DatabaseError, ImgsomError
from imgsom.records import Changes
from imgsom.store import schema

Value = TypeVar("Value")
Values = Iterable[int | str] | np.ndarray

WAIT_SECONDS = 30
_SMALL_TABLE = 10_000  # rows, which take a few milliseconds to check
_TURN_SECONDS = 1.0
_PAUSE_SECONDS = 0.12  # a waiting writer tries again every 0.1 s

_FOREIGN = "{path} is not an imgsom index. Choose another file with --db."
_EXPLANATIONS = {
    sqlite3.SQLITE_BUSY: "Another program is writing to {path}. Try again when it has finished.",
    sqlite3.SQLITE_FULL: "The disk of {path} is full. Make room, then run the command again.",
    sqlite3.SQLITE_IOERR: "The disk of {path} is full or failing. Check it, then try again.",
    sqlite3.SQLITE_READONLY: "{path} is read-only. To change it, copy it to a writable folder.",
    sqlite3.SQLITE_CANTOPEN: "Cannot open or write {path}. Check its folder and permissions.",
    sqlite3.SQLITE_NOTADB: _FOREIGN,
}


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
        self._in_transaction = False
        self._cache: dict[Hashable, Any] = {}
        self._cached_version = None
        self._inode: int | None = None
        self._own_changes = self._others_changes = 0
        self._kept: dict[Hashable, tuple[object, Any]] = {}

    def exists(self) -> bool:
        """Whether there is an index. A file that is something else raises `DatabaseError`."""
        with self._lock:
            self._connection = self._connection or _open(self.path, create=False)
            return self._connection is not None

    def create(self) -> None:
        with self._lock:
            self._connection = self._connection or _open(self.path, create=True)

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

    def rows(self, query: Executable, **parameters: Any) -> Sequence[Row]:
        with self.reading() as connection:
            return connection.execute(query, parameters).all()

    def tuples(self, query: Executable, **parameters: Any) -> list[tuple]:
        """Rows as SQLite gives them, in half the time: no column's type is applied."""
        with self.reading() as connection, connection.execute(query, parameters) as result:
            return result.cursor.fetchall()  # type: ignore[return-value]

    def pairs(self, query: Executable) -> dict:
        """The rows of a two-column query, as keys and values."""
        return dict(self.rows(query))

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

    def upsert(self, table: Table, rows: Sequence[Mapping], key: Sequence[str] = ()) -> None:
        """Insert rows, or update those whose `key` (by default the primary key) is taken."""
        key = key or table.primary_key.columns.keys()
        statement = insert(table)
        updates = {name: statement.excluded[name] for name in (rows[0] if rows else key)}
        others = {name: value for name, value in updates.items() if name not in key}
        self.change(statement.on_conflict_do_update(key, set_=others or updates), rows)

    def load(self, table: Table, columns: Sequence[str], rows: list[tuple], key: int = 0) -> None:
        """As `upsert`, in a third of the time, for tuples of values that SQLite takes as they are.

        The first `key` columns tell a row that exists. With none, all rows are new.
        """
        names, marks = ", ".join(columns), ", ".join("?" * len(columns))
        statement = f"INSERT INTO {table.name} ({names}) VALUES ({marks})"
        if key:
            updates = ", ".join(f"{name} = excluded.{name}" for name in columns[key:])
            statement += f" ON CONFLICT ({', '.join(columns[:key])}) DO UPDATE SET {updates}"
        self.change_each(statement, rows)

    def change_each(self, statement: str, rows: list[tuple]) -> None:
        if rows:
            with self._changing() as connection:
                connection.exec_driver_sql(statement, rows)

    def setting(self, key: str) -> Any:
        """A single value that describes the index as a whole, or None if it was never set."""
        return self.cached("settings", lambda: self.pairs(select(schema.settings))).get(key)

    def set_setting(self, key: str, value: Any) -> None:
        self.upsert(schema.settings, [{"key": key, "value": value}])

    def cached(self, key: Hashable, load: Callable[[], Value]) -> Value:
        """Keep what `load` returns until this or any other program changes the index."""
        with self._lock:
            if self._in_transaction and key in self._cache:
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
                self._in_transaction = False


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


def batches(items: Any, size: int) -> Iterator[Any]:
    return (items[start : start + size] for start in range(0, len(items), size))


def checksum(data: Any, seed: int = 0) -> int:
    return xxhash.xxh3_64_intdigest(data, seed) >> 1  # SQLite's integers are signed


def is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)


def is_sound(path: Path) -> bool:
    """Whether SQLite finds its own structures whole. This reads all of the file."""
    connection = sqlite3.connect(path, timeout=WAIT_SECONDS)
    try:
        return connection.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",)
    except sqlite3.Error as error:
        return _code(error) in _EXPLANATIONS
    finally:
        connection.close()


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (DBAPIError, sqlite3.Error) as error:
        if _code(error) not in _EXPLANATIONS:
            raise
        raise DatabaseError(_EXPLANATIONS[_code(error)].format(path=path)) from error


def connect(path: Path | str) -> Connection:
    return create_engine("sqlite://", creator=partial(_connect, path), poolclass=NullPool).connect()


def revision_of(connection: Connection, path: Path) -> str | None:
    """The schema's revision, or None if the file is empty, as after a kill during creation."""
    ask = connection.exec_driver_sql
    if ask("PRAGMA application_id").scalar() == schema.APPLICATION_ID:
        return ask("SELECT version_num FROM alembic_version").one()[0]
    if path.stat().st_size > 1:  # on macOS with FAT or exFAT, SQLite starts a file with an "S"
        raise DatabaseError(_FOREIGN.format(path=path))
    return None


@lru_cache(8)  # building a statement takes longer than running it
def _joined(query: Select) -> Select:
    return select(func.group_concat(*query.subquery().c))


def _code(error: Exception) -> int:
    return getattr(getattr(error, "orig", error), "sqlite_errorcode", 0) & 0xFF


def _connect(path: Path | str) -> sqlite3.Connection:
    """The rollback journal stays: unlike WAL, it works on network drives and read-only folders."""
    connection = sqlite3.connect(
        path, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False
    )
    connection.execute("PRAGMA foreign_keys = ON")
    # Large pages waste little around 2 KB rows. This only affects a new file.
    connection.execute("PRAGMA page_size = 32768")
    # Spilling to the file would lock readers out for the rest of a long transaction.
    connection.execute("PRAGMA cache_spill = OFF")
    return connection


def _open(path: Path, create: bool) -> Connection | None:
    """Connect, and bring the tables up to date. Without `create`, None if there is no index."""
    if not create and not path.exists():
        return None
    # SQLite takes any file of one byte for empty, and would write over it.
    if path.is_file() and path.stat().st_size == 1 and path.read_bytes() != b"S":
        raise DatabaseError(_FOREIGN.format(path=path))
    with ExitStack() as on_failure:
        try:
            with explained(path):
                connection = on_failure.enter_context(connect(path))
                connection.exec_driver_sql("BEGIN")  # so that nobody creates it in between
                revision = revision_of(connection, path)
                connection.rollback()
                if revision is None and not create:
                    return None
                if revision != schema.REVISION:
                    from imgsom.store.migrate import up_to_date

                    connection = up_to_date(connection, path)
        except Exception as error:
            if isinstance(error, ImgsomError) or is_sound(path):
                raise
            raise DatabaseError(
                f"{path} is damaged beyond repair. Restore a backup, or index into a new file."
            ) from error
        on_failure.pop_all()
        return connection
