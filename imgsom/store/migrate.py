"""Creating and upgrading the tables."""

import logging
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection

from imgsom.errors import DatabaseError
from imgsom.store import schema
from imgsom.store.opening import connect, is_writable, revision_of

log = logging.getLogger(__name__)

# A wheel has the folder inside the package; a checkout has it beside.
_PACKAGE = Path(__file__).parent.parent
MIGRATIONS = _PACKAGE / "migrations"
if not (MIGRATIONS / "env.py").exists():
    MIGRATIONS = _PACKAGE.parent / "migrations"

NOTICE_SECONDS = 3
_PAGES_AT_ONCE = 4096


class Notices:
    """Progress as log lines, since any command, or a Python program, may be the one to upgrade."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        if time.monotonic() - self._last >= NOTICE_SECONDS:
            self._last = time.monotonic()
            log.info("%s: %d%%", stage, 100 * done // max(total or 0, 1))


def up_to_date(connection: Connection, path: Path) -> Connection:
    """A connection to the index at today's revision: this one, unless the file is read-only."""
    ask, is_copy = connection.exec_driver_sql, not is_writable(path)
    if is_copy:
        _check_known(revision_of(connection, path), path)
        log.info("%s is read-only, so a temporary copy is upgraded for this run.", path)
        connection.close()
        connection = connect("")
        copy(path, connection.connection.driver_connection)  # type: ignore[arg-type]
        ask = connection.exec_driver_sql
    # With foreign keys on, rebuilding a table would delete the rows that refer to it.
    ask("PRAGMA foreign_keys = OFF")
    ask("PRAGMA cache_spill = ON")
    ask("BEGIN")
    ask("PRAGMA auto_vacuum = INCREMENTAL")  # it takes the write lock, and only affects a new file
    revision = revision_of(connection, path)  # another program may have been first
    if revision is None:
        create_tables(connection)
    elif revision != schema.REVISION:
        _check_known(revision, path)
        if not is_copy:
            backup = path.with_name(f"{path.name}.{revision}.bak")
            log.info("Upgrading %s. The old version is kept as %s.", path, backup.name)
            with closing(sqlite3.connect(backup)) as target:
                copy(path, target)
        _run_revisions(connection, path)
    connection.commit()
    for pragma in ("foreign_keys = ON", "cache_spill = OFF", f"query_only = {is_copy}"):
        ask(f"PRAGMA {pragma}")
    connection.rollback()
    return connection


def create_tables(connection: Connection) -> None:
    """This arrives where the revisions do, without the time that Alembic takes."""
    schema.metadata.create_all(connection, checkfirst=False)
    for statement in (
        schema.FILES_VIEW,
        "CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)",
        f"INSERT INTO alembic_version VALUES ('{schema.REVISION}')",
        f"PRAGMA application_id = {schema.APPLICATION_ID}",
    ):
        connection.exec_driver_sql(statement)


def copy(path: Path, target: sqlite3.Connection) -> None:
    notices = Notices()

    def report(_: int, left: int, total: int) -> None:
        notices("Copying the index", total - left, total)

    with closing(sqlite3.connect(path)) as source:
        source.backup(target, pages=_PAGES_AT_ONCE, progress=report)


def _check_known(revision: str | None, path: Path) -> None:
    if not any(MIGRATIONS.glob(f"versions/{revision}_*.py")):
        raise DatabaseError(f"{path} is from a newer imgsom. Upgrade imgsom to use it.")


def _run_revisions(connection: Connection, path: Path) -> None:
    from alembic import command  # slow to import
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "path": path, "progress": Notices()})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
