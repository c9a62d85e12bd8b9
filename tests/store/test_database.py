"""Foreign files, other programs, full disks, and upgrades."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import NullPool, create_engine

from imgsom import Library
from imgsom.errors import DatabaseError
from imgsom.store import migrate, opening, schema
from tests.support import FIXTURE_COUNT, run_process, run_unprivileged, save_crops

LATER_REVISION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "0003", "0002"

def upgrade():
    for table in ("labels", "examples"):
        with op.batch_alter_table(table, recreate="always") as batch:
            batch.add_column(sa.Column("note", sa.Text))
    {ending}
"""


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_the_migrations_create_the_schema(library):
    with create_engine(f"sqlite:///{library.path}", poolclass=NullPool).connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
    assert ScriptDirectory(migrate.MIGRATIONS).get_current_head() == schema.REVISION


@pytest.mark.parametrize("content", [b"x", b"a shopping list\n" * 100, "CREATE TABLE files (id)"])
def test_another_programs_file_is_refused_and_untouched(imgsom, photos, tmp_path, content):
    path = tmp_path / "theirs.db"
    path.write_bytes(content) if isinstance(content, bytes) else execute(path, content)
    before = path.read_bytes()
    for command in (["index", photos], ["info"], ["whatis", "0,0,128"]):
        assert "not an imgsom index" in imgsom.error(*command, "--db", path)
    assert path.read_bytes() == before


def test_a_newer_index_is_refused_and_untouched(library, imgsom):
    execute(library.path, "UPDATE alembic_version SET version_num = '9999'")
    before = library.path.read_bytes()
    assert "newer imgsom" in imgsom.error("index")
    assert library.path.read_bytes() == before


def test_a_path_that_cannot_hold_an_index_gets_a_message(imgsom, photos, tmp_path):
    for path in (tmp_path / "no" / "such.db", photos):
        assert "Cannot open" in imgsom.error("index", photos, "--db", path)


def test_url_characters_in_the_path_are_only_characters(photos, tmp_path):
    with Library(tmp_path / "a#b%20.db") as library:
        library.index(photos)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a#b%20.db", "photos"]


def test_readers_go_on_and_writers_are_told_while_another_program_writes(library, monkeypatch):
    monkeypatch.setattr(opening, "WAIT_SECONDS", 0.05)
    with closing(sqlite3.connect(library.path)) as other, Library(library.path) as second:
        other.execute("DELETE FROM root_files")
        assert len(second.search()) == FIXTURE_COUNT
        with pytest.raises(DatabaseError, match="Another program is writing"):
            second.label((0, 0), "cat")


def test_an_open_library_sees_what_another_adds(library, photos):
    assert len(library.similar(photos / "cat-1.jpg", k=99)) == FIXTURE_COUNT - 1
    with Library(library.path) as other:
        other.index(save_crops(photos / "new", 2))
    assert len(library.similar(photos / "cat-1.jpg", k=99)) == FIXTURE_COUNT + 1


def test_an_index_in_a_read_only_folder_answers(library, photos, tmp_path):
    path = shutil.copy(library.path, photos / "index.db")
    path.chmod(0o444)
    photos.chmod(0o555)
    assert "cat-2.jpg" in run_unprivileged("similar", photos / "cat-1.jpg", "--db", path).stdout
    assert run_unprivileged("whatis", "red", "--db", path).returncode == 0
    assert "read-only" in run_unprivileged("label", "--neuron", "0,0", "x", "--db", path).stderr
    photos.chmod(0o755)


def test_a_full_disk_gets_a_message_and_leaves_a_sound_index(library, photos):
    resource = pytest.importorskip("resource")
    limit = (library.path.stat().st_size,) * 2
    save_crops(photos / "more", 60)
    result = run_process(
        "index",
        "--db",
        library.path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
    )
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith(f"The disk of {library.path} is full")
    assert execute(library.path, "PRAGMA integrity_check") == [("ok",)]
    assert library.index().added == 60


@pytest.fixture
def later_release(library, photos, tmp_path, monkeypatch):
    """Labels in an index of today, and a way to become a release with one more revision."""
    library.whatis(photos / "cat-1.jpg", teach="cat")
    library.whatis((0, 0, 128), teach="navy")

    def become(ending):
        folder = shutil.copytree(migrate.MIGRATIONS, tmp_path / "migrations")
        (folder / "versions" / "0003_sample.py").write_text(LATER_REVISION.format(ending=ending))
        monkeypatch.setattr(migrate, "MIGRATIONS", folder)
        monkeypatch.setattr(schema, "REVISION", "0003")
        return Library(library.path)

    return become


def test_an_upgrade_backs_up_first_and_keeps_every_label(library, photos, later_release):
    labels, matches = library.labels(), library.similar(photos / "cat-1.jpg")
    with later_release("") as upgraded:
        assert (upgraded.labels(), upgraded.similar(photos / "cat-1.jpg")) == (labels, matches)
    assert execute(library.path, "SELECT * FROM alembic_version") == [("0003",)]
    assert execute(f"{library.path}.0002.bak", "SELECT name FROM labels") == [("cat",), ("navy",)]


def test_an_upgrade_that_fails_halfway_changes_nothing(library, later_release):
    before = execute(library.path, "SELECT sql FROM sqlite_master"), library.labels()
    with pytest.raises(ZeroDivisionError):
        later_release("1 / 0").labels()
    assert (execute(library.path, "SELECT sql FROM sqlite_master"), library.labels()) == before


def test_the_file_shrinks_when_pictures_are_forgotten(library, tmp_path):
    library.index(save_crops(tmp_path / "many", 300))
    before = library.path.stat().st_size
    library.forget(tmp_path / "many")
    assert library.path.stat().st_size < before - 300 * 2500
    assert len(library.search()) == FIXTURE_COUNT
