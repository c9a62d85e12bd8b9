"""Indexes that release 0.1.0 wrote, with every kind of user's work. See released/make.py."""

import json
import lzma
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import NullPool, create_engine

from imgsom import Library
from imgsom.store import migrate, schema
from tests.support import FIXTURES, names, run_unprivileged, save_encoder

RELEASED = Path(__file__).with_name("released")
PHOTOS = Path("/library/photos")
RELEASED_SQL = """SELECT CAST(path AS TEXT), width, height, row, col, name FROM files
JOIN contents ON contents.id = files.content_id
JOIN placements ON placements.content_id = contents.id
JOIN neurons ON neurons.id = neuron_id LEFT JOIN labels ON labels.id = neurons.label_id"""

pytestmark = pytest.mark.skipif(os.name != "posix", reason="these indexes hold POSIX paths")


@pytest.fixture(params=["plain", "model"])
def released(request, tmp_path):
    """The index, with its pictures offline, and what the release answered."""
    path = tmp_path / "imgsom.db"
    path.write_bytes(lzma.decompress((RELEASED / f"{request.param}.db.xz").read_bytes()))
    return path, json.loads((RELEASED / f"{request.param}.json").read_text())


@pytest.fixture
def online(released, photos, tmp_path):
    """The same, as if it had been written here, with the files as the release left them."""
    path, _ = released
    (photos / "inner").mkdir()
    (tmp_path / "aside" / "inner").mkdir(parents=True)
    (photos / "coins-2.jpg").unlink()
    shutil.copy(photos / "cat-1.jpg", photos / "inner" / "Café.JPG")
    shutil.copy(photos / "brick-1.jpg", tmp_path / "aside" / "inner" / "brick copy.jpg")
    save_encoder(tmp_path / "encoder.onnx", 0)
    columns = ["files.path", "folders.path", "moves.source", "moves.target"]
    with closing(sqlite3.connect(path)) as connection, connection:
        for table, column in (name.split(".") for name in columns):
            moved = f"CAST(? || substr({column}, 9) AS BLOB)"
            connection.execute(f"UPDATE {table} SET {column} = {moved}", [str(tmp_path)])
        connection.execute(
            "UPDATE settings SET value = replace(value, '/library', ?)", [str(tmp_path)]
        )
    with Library(path) as library:
        yield library


def rows(path, query):
    with closing(sqlite3.connect(path)) as connection:
        return sorted(connection.execute(query), key=repr)


def test_it_keeps_its_map_and_answers_while_its_pictures_are_offline(released):
    path, answers = released
    with Library(path) as library:
        assert {m.path.name: list(m.neuron) for m in library.search()} == answers["neurons"]
        for by, scores in answers["scores"].items():
            if by == "blend":
                continue  # its weights have changed on purpose
            found = library.similar(PHOTOS / "coffee-1.jpg", 99, by=by)
            assert {m.path.name: m.score for m in found} == pytest.approx(scores, abs=0.01)
        assert names(library.search(name="café.*")) == ["Café.JPG"]
        assert library.search(color="brown")
        about = library.info()
    assert (about.map.size, about.map.seed) == ((3, 4), 2)
    assert [(f.path, f.excludes, f.online) for f in about.folders] == [
        (PHOTOS, ["drafts"], False),
        (PHOTOS / "inner", [], False),
    ]


def test_it_keeps_every_name(released):
    path, answers = released
    with Library(path) as library:
        assert library.names() == answers["names"]
        assert library.whatis(PHOTOS / "cat-3.jpg").name == "Chelsea"
        assert library.whatis(PHOTOS / "rocket-1.jpg").name == "rocket"
        assert library.whatis((FIXTURES / "coins-2.jpg").read_bytes()).name == "coins"
        assert library.whatis((0, 0, 128)).name == "navy"
        assert library.train(size=(5, 5)).size == (5, 5)
        assert library.whatis(PHOTOS / "rocket-1.jpg").name == "rocket"


def test_the_released_sql_gives_the_same_rows_and_the_old_file_is_kept(released):
    path, _ = released
    before = rows(path, RELEASED_SQL)
    Library(path).info()
    assert rows(path, RELEASED_SQL) == before == rows(f"{path}.0001.bak", RELEASED_SQL)
    assert rows(path, "PRAGMA foreign_key_check") == []


def test_the_migrations_arrive_at_the_schema_of_a_new_index(released, photos, tmp_path):
    path, _ = released
    Library(path).info()
    with create_engine(f"sqlite:///{path}", poolclass=NullPool).connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
    Library(tmp_path / "new.db").whatis("red")
    parts = """SELECT type, name, iif(type = 'view', sql, sql LIKE '%AUTOINCREMENT%'),
        (SELECT group_concat(name) FROM pragma_table_info(sqlite_master.name)) FROM sqlite_master"""
    assert rows(path, parts) == rows(tmp_path / "new.db", parts)


def test_the_next_index_adds_what_is_new_and_leaves_the_map(online, released, photos, decoded):
    report = online.index()
    assert (report.added, report.changed, report.unchanged) == (0, 0, 37)
    online.index()
    assert len(decoded) == len(set(decoded))
    assert len(online.search(diverse=True, k=5)) == 5
    assert {m.path.name: list(m.neuron) for m in online.search()} == released[1]["neurons"]
    assert online.similar(photos / "cat-1.jpg", by="subject" if online.info().model else "look")


def test_decisions_about_copies_hold_and_a_move_can_be_undone(online, photos):
    online.index()
    assert not [group for group in online.duplicates() if "cat-1" in group.keep.path.name]
    assert [home for _, home in online.undo_move().moved] == [photos / "inner" / "brick copy.jpg"]


def test_a_file_that_the_release_skipped_is_tried_again(online, photos):
    shutil.copy(FIXTURES / "coins-2.jpg", photos / "bad.jpg")
    status = (photos / "bad.jpg").stat()
    with closing(sqlite3.connect(online.path)) as connection, connection:
        stamp = status.st_size, status.st_mtime, status.st_ctime
        statement = "UPDATE files SET size = ?, modified = ?, changed = ? WHERE problem NOT NULL"
        connection.execute(statement, stamp)
    assert (online.index().added, online.info().skipped) == (1, [])


def test_a_long_upgrade_shows_progress(released, imgsom, monkeypatch):
    monkeypatch.setattr(migrate, "NOTICE_SECONDS", 0)
    assert "Upgrading the descriptions: 0%" in imgsom("info").stderr


def test_a_read_only_index_answers_and_stays_as_it_is(released, tmp_path):
    path, _ = released
    before = path.read_bytes()
    path.chmod(0o444)
    result = run_unprivileged("similar", PHOTOS / "cat-1.jpg", "--db", path)
    assert "cat-2.jpg" in result.stdout
    assert path.read_bytes() == before
