"""Creating and upgrading the tables. Alembic is slow to import, so this module loads on demand."""

import logging
import sqlite3
from contextlib import closing
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

log = logging.getLogger(__name__)

# A wheel has the folder inside the package; a checkout has it beside.
_PACKAGE = Path(__file__).parent.parent
MIGRATIONS = _PACKAGE / "migrations"
if not (MIGRATIONS / "env.py").exists():
    MIGRATIONS = _PACKAGE.parent / "migrations"


def is_known(revision: str) -> bool:
    return revision in {script.revision for script in ScriptDirectory(MIGRATIONS).walk_revisions()}


def upgrade(connection: Connection) -> None:
    """Run every pending revision inside the caller's transaction."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")


def back_up(path: Path, revision: str) -> None:
    backup = path.with_name(f"{path.name}.{revision}.bak")
    log.info("Upgrading %s. The old version is kept as %s.", path, backup.name)
    with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(backup)) as target:
        source.backup(target)
