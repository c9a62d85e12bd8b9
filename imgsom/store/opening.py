"""Opening an index file, and saying in plain words what is wrong with one."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from imgsom.errors import DatabaseError, ImgsomError
from imgsom.store import schema

WAIT_SECONDS = 30

_FOREIGN = "{path} is not an imgsom index. Choose another file with --db."
_EXPLANATIONS = {
    sqlite3.SQLITE_BUSY: "Another program is writing to {path}. Try again when it has finished.",
    sqlite3.SQLITE_FULL: "The disk of {path} is full. Make room, then run the command again.",
    sqlite3.SQLITE_IOERR: "The disk of {path} is full or failing. Check it, then try again.",
    sqlite3.SQLITE_READONLY: "{path} is read-only. To change it, copy it to a writable folder.",
    sqlite3.SQLITE_CANTOPEN: "Cannot open or write {path}. Check its folder and permissions.",
    sqlite3.SQLITE_NOTADB: _FOREIGN,
}


def open_index(path: Path, create: bool) -> Connection | None:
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
