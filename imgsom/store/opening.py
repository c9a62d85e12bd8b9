"""Opening an index safely, and SQLite's errors in plain words."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from imgsom.errors import DatabaseError
from imgsom.store import schema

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


def open_index(path: Path, create: bool) -> Connection | None:
    """Connect, and bring the tables up to date. Without `create`, None if there is no index."""
    if not create and not path.exists():
        return None
    engine = create_engine("sqlite://", creator=partial(_connect, path), poolclass=NullPool)
    with explained(path), ExitStack() as on_failure:
        connection = on_failure.enter_context(engine.connect())
        connection.exec_driver_sql("BEGIN")  # so that no other program creates it in between
        revision = _revision(connection, path)
        connection.rollback()
        if revision is None and not create:
            return None
        if revision != schema.REVISION:
            _migrate(connection, path)
        connection.rollback()
        on_failure.pop_all()
        return connection


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (DBAPIError, sqlite3.Error) as error:
        code = getattr(getattr(error, "orig", error), "sqlite_errorcode", 0) & 0xFF
        if code not in _EXPLANATIONS:
            raise
        raise DatabaseError(_EXPLANATIONS[code].format(path=path)) from error


def _connect(path: Path) -> sqlite3.Connection:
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


def _revision(connection: Connection, path: Path) -> str | None:
    """The schema's revision, or None if the file is empty, as after a kill during creation."""
    ask = connection.exec_driver_sql
    if ask("PRAGMA application_id").scalar() == schema.APPLICATION_ID:
        return ask("SELECT version_num FROM alembic_version").scalar()
    if path.stat().st_size:
        raise DatabaseError(_FOREIGN.format(path=path))
    return None


def _migrate(connection: Connection, path: Path) -> None:
    from imgsom.store import migrate

    # With foreign keys on, rebuilding a table would delete the rows that refer to it.
    connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
    connection.exec_driver_sql("BEGIN IMMEDIATE")
    revision = _revision(connection, path)  # another program may have been first
    if revision is not None and revision != schema.REVISION:
        if not migrate.is_known(revision):
            raise DatabaseError(f"{path} is from a newer imgsom. Upgrade imgsom to use it.")
        migrate.back_up(path, revision)
    migrate.upgrade(connection)
    connection.exec_driver_sql(f"PRAGMA application_id = {schema.APPLICATION_ID}")
    connection.commit()
    connection.exec_driver_sql("PRAGMA foreign_keys = ON")
