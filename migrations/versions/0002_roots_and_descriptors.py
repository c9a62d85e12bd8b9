"""Roots with an identity, one table for every descriptor, and checksums on all vectors."""

import json
import os
import sqlite3
import unicodedata
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import sqlalchemy as sa
import xxhash
from alembic import context, op

revision = "0002"
down_revision = "0001"

BLOCK_ROWS = 1024
ROWS_AT_ONCE = 8192
FACTS, LOOK, FINGERPRINT, SUBJECT = 1, 2, 3, 4  # the descriptors' ids
OLD_PLACEMENT = np.dtype(
    [("placed", "?"), ("neuron", "<u2"), ("files", "<u4"), ("distance", "<f4"), ("misfit", "<f4")]
)
PLACEMENT = np.dtype([("placed", "?"), ("neuron", "<u2"), ("distance", "<f4"), ("misfit", "<f4")])
SPACE_NAMES = {"particulars": "whitened look"}


def upgrade() -> None:
    db = op.get_bind().connection.driver_connection
    assert isinstance(db, sqlite3.Connection)
    db.execute("PRAGMA secure_delete = OFF")  # all that is deleted here is also kept
    db.create_function("checksum", 2, _checksum, deterministic=True)
    replaced = ("descriptions", "blocks", "spaces", "picture_labels", "examples")
    for table in replaced:
        op.rename_table(table, f"old_{table}")
    _create_tables()
    _move_files(db)
    settings = {key: json.loads(str(value)) for key, value in db.execute("SELECT * FROM settings")}
    _move_descriptions(db, settings.get("model_identity"))
    _move_search_index(db, settings.get("map"), settings.get("model_identity"))
    _move_names(db)
    db.execute("DELETE FROM settings WHERE key = 'model_identity'")
    for table in ("files", "folders", "palettes", "subjects", *(f"old_{t}" for t in replaced)):
        op.drop_table(table)
    _alter_tables(db)
    op.execute(
        """CREATE VIEW files AS
SELECT root_files.id, CAST(prefix || path AS BLOB) AS path, size, modified, changed, inode,
    content_id, problem
FROM root_files JOIN roots ON roots.id = root_id WHERE NOT link"""
    )


def _required(name: str, kind: type, *options: sa.ForeignKey, key: bool = False) -> sa.Column:
    return sa.Column(name, kind, *options, nullable=False, primary_key=key)


def _create_tables() -> None:
    def numbered(name: str, *columns: sa.Column) -> None:
        op.create_table(
            name, _required("id", sa.Integer, key=True), *columns, sqlite_autoincrement=True
        )

    def checked_data() -> tuple[sa.Column, sa.Column]:
        return _required("checksum", sa.Integer), _required("data", sa.LargeBinary)

    numbered(
        "roots",
        _required("prefix", sa.LargeBinary),
        sa.Column("from_index", sa.LargeBinary),
        _required("excludes", sa.JSON),
        _required("given", sa.Boolean),
    )
    numbered(
        "root_files",
        _required("root_id", sa.Integer, sa.ForeignKey("roots.id")),
        _required("path", sa.LargeBinary),
        _required("folded_name", sa.Text),
        _required("size", sa.Integer),
        _required("modified", sa.Float),
        _required("changed", sa.Float),
        _required("inode", sa.Integer),
        _required("link", sa.Boolean),
        sa.Column("content_id", sa.Integer, sa.ForeignKey("contents.id")),
        sa.Column("problem", sa.Text),
    )
    numbered("descriptors", _required("name", sa.Text), _required("version", sa.Text))
    op.create_table(
        "descriptions",
        _required(
            "content_id", sa.Integer, sa.ForeignKey("contents.id", ondelete="CASCADE"), key=True
        ),
        _required("descriptor_id", sa.Integer, sa.ForeignKey("descriptors.id"), key=True),
        *checked_data(),
    )
    op.create_table(
        "comparisons",
        *(
            _required(name, sa.Integer, sa.ForeignKey("contents.id", ondelete="CASCADE"), key=True)
            for name in ("first_id", "second_id")
        ),
        _required("version", sa.Integer),
        _required("detail", sa.JSON),
    )
    op.create_index("ix_comparisons_second_id", "comparisons", ["second_id"])
    numbered(
        "preferences",
        _required("kind", sa.Text),
        _required("path", sa.LargeBinary),
        sa.Column("hash", sa.Text),
        sa.Column("root_id", sa.Integer, sa.ForeignKey("roots.id", ondelete="SET NULL")),
        sa.Column("root_prefix", sa.LargeBinary),
    )
    op.create_table(
        "blocks",
        _required("kind", sa.Text, key=True),
        _required("number", sa.Integer, key=True),
        *checked_data(),
    )
    numbered(
        "spaces",
        _required("name", sa.Text),
        _required("descriptor_id", sa.Integer, sa.ForeignKey("descriptors.id")),
        _required("active", sa.Boolean),
        _required("pictures", sa.Integer),
        _required("last_content_id", sa.Integer),
        _required("shapes", sa.JSON),
        *checked_data(),
    )


def _move_names(db: sqlite3.Connection) -> None:
    """Names on pictures become given facts, and the examples on each neuron one lesson."""

    def content(key: bool = True, ondelete: str | None = None) -> sa.Column:
        target = sa.ForeignKey("contents.id", ondelete=ondelete)
        return _required("content_id", sa.Integer, target, key=key)

    def label(ondelete: str, key: bool = False) -> sa.Column:
        target = sa.ForeignKey("labels.id", ondelete=ondelete)
        return sa.Column("label_id", sa.Integer, target, nullable=not key, primary_key=key)

    source, path = _required("source", sa.Text, key=True), sa.Column("path", sa.LargeBinary)
    op.create_table("picture_labels", content(), label("CASCADE", key=True), source, path)
    op.create_table("examples", content(False), label("CASCADE"), _required("lesson", sa.Integer))
    key = _required("key", sa.Text, key=True)
    op.create_table("keywords", content(ondelete="CASCADE"), key, label("SET NULL"))
    op.create_table(
        "sidecars",
        _required("file_id", sa.Integer, key=True),
        _required("content_id", sa.Integer),
        *(_required(name, sa.Text) for name in ("stamp", "keywords")),
    )
    op.create_table(
        "learned",
        _required("key", sa.Text, key=True),
        _required("checksum", sa.Integer),
        _required("data", sa.LargeBinary),
    )
    db.execute(
        "INSERT INTO picture_labels SELECT content_id, label_id, 'given', path "
        "FROM old_picture_labels"
    )
    db.execute(
        "INSERT INTO examples SELECT content_id, label_id, coalesce(neuron_id, 0) + 1 "
        "FROM old_examples LEFT JOIN placements USING (content_id)"
    )
    op.drop_table("prototypes")
    for table, *columns in (
        ("picture_labels", "label_id", "source", "content_id"),
        ("examples", "label_id"),
        ("keywords", "label_id"),
        ("sidecars", "content_id"),
    ):
        op.create_index(f"ix_{table}_{columns[0]}", table, columns)
    op.create_index("ix_examples_content_id", "examples", ["content_id", "label_id"], unique=True)


def _alter_tables(db: sqlite3.Connection) -> None:
    _progress("Upgrading the tables", 0, 2)
    # Rebuilding it also takes back the ids that describing pictures again had used up.
    with op.batch_alter_table(
        "contents", recreate="always", table_kwargs={"sqlite_autoincrement": True}
    ) as contents:
        contents.drop_column("feature_version")
        contents.add_column(sa.Column("camera", sa.Text))
    _progress("Upgrading the tables", 1, 2)
    for column in ("taken_at", "camera"):
        op.create_index(f"ix_contents_{column}", "contents", [column])
    for column in ("inode", "content_id"):
        op.create_index(f"ix_root_files_{column}", "root_files", [column])
    op.create_index("ix_root_files_path", "root_files", ["root_id", "path"], unique=True)
    op.create_index("ix_root_files_link", "root_files", ["link"], sqlite_where=sa.text("link = 1"))
    op.create_index("ix_blocks_checksum", "blocks", ["kind", "number", "checksum"])

    with op.batch_alter_table("moves") as moves:
        moves.add_column(sa.Column("root_id", sa.Integer))
        moves.add_column(sa.Column("root_prefix", sa.LargeBinary))
        moves.add_column(sa.Column("source_folder", sa.Integer))
        moves.add_column(sa.Column("target_folder", sa.Integer))
        moves.create_foreign_key("fk_moves_root", "roots", ["root_id"], ["id"], ondelete="SET NULL")
    db.execute(
        """UPDATE moves SET (root_id, root_prefix) = (
            SELECT id, prefix FROM roots WHERE substr(source, 1, length(prefix)) = prefix
            ORDER BY length(prefix) DESC)"""
    )


def _move_files(db: sqlite3.Connection) -> None:
    home = os.fsencode(context.config.attributes["path"].parent)
    owners: dict[bytes, int] = {}

    def add_root(path: bytes, excludes: str, given: bool) -> int:
        prefix, from_index = os.path.join(path, b""), None
        with suppress(ValueError):  # on Windows, there is no way from one drive to another
            from_index = os.path.relpath(prefix, home)
        row = prefix, from_index, excludes, given
        return db.execute("INSERT INTO roots VALUES (NULL, ?, ?, ?, ?)", row).lastrowid or 0

    def owner(folder: bytes) -> bytes:
        """The innermost given folder. A file that was put back may lie in none."""
        prefix = folder
        while (key := os.path.join(prefix, b"")) not in owners:
            if prefix == (prefix := os.path.dirname(prefix)):
                owners[os.path.join(folder, b"")] = add_root(folder, "[]", False)
                return os.path.join(folder, b"")
        return key

    def converted(rows: list[tuple]) -> Iterator[tuple]:
        last_folder, prefix = None, b""
        for id, path, *stamp, inode, content_id, problem in rows:
            folder, name = os.path.split(path)
            if folder != last_folder:
                last_folder, prefix = folder, owner(folder)
            text = os.fsdecode(name).encode(errors="replace").decode()
            folded = unicodedata.normalize("NFC", text.casefold())
            yield (
                id,
                owners[prefix],
                path[len(prefix) :],
                folded,
                *stamp,
                inode,
                content_id,
                problem,
            )

    for path, excludes, given in db.execute("SELECT * FROM folders ORDER BY path").fetchall():
        id = add_root(path, excludes, given)
        if given:
            owners[os.path.join(path, b"")] = id
    for first, last in _ranges(db, "files", "Upgrading the list of files"):
        rows = db.execute("SELECT * FROM files WHERE id BETWEEN ? AND ?", (first, last)).fetchall()
        insert = "INSERT INTO root_files VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?)"
        db.executemany(insert, list(converted(rows)))
    # The decoder reads more now. No file has this size, so the next `index` tries these again.
    db.execute("UPDATE root_files SET size = -1 WHERE problem IS NOT NULL")


def _move_descriptions(db: sqlite3.Connection, model: str | None) -> None:
    """A batch at a time, so that the new rows take the room of the old and the file barely grows.

    Header facts now include the camera, so no picture has them until the next `index`.
    """
    versions = [(FACTS, "facts", "1"), (LOOK, "look", "1"), (FINGERPRINT, "fingerprint", "1")]
    versions += [(SUBJECT, "subject", model)] if model else []
    db.executemany("INSERT INTO descriptors VALUES (?, ?, ?)", versions)
    for span in _ranges(db, "contents", "Upgrading the descriptions"):
        db.execute(
            f"""WITH described AS (
                SELECT content_id, {LOOK} AS descriptor_id,
                    CAST(generation5 || histograms || colors AS BLOB) AS data
                FROM old_descriptions JOIN palettes USING (content_id)
                UNION ALL SELECT content_id, {FINGERPRINT}, fingerprint FROM old_descriptions
                UNION ALL SELECT content_id, {SUBJECT}, vector FROM subjects)
            INSERT INTO descriptions
            SELECT content_id, descriptor_id, checksum(data, content_id), data
            FROM described WHERE content_id BETWEEN ? AND ?""",
            span,
        )
        for table in ("old_descriptions", "palettes", "subjects"):
            db.execute(f"DELETE FROM {table} WHERE content_id BETWEEN ? AND ?", span)


def _move_search_index(db: sqlite3.Connection, trained: dict | None, model: str | None) -> None:
    """The spaces and the map stay as they were fitted, and every picture stays on its neuron."""
    spaces = {}
    for name, mean, projection in db.execute("SELECT * FROM old_spaces").fetchall():
        if trained and (name != "subject" or trained["model"] == model):
            center = np.frombuffer(mean, "<f4")
            matrix = np.column_stack(
                [center, np.frombuffer(projection, "<f4").reshape(len(center), -1)]
            )
            data, dimensions = matrix.astype("<f2").tobytes(), matrix.shape[1] - 1
            row = SPACE_NAMES.get(name, name), SUBJECT if name == "subject" else LOOK
            sizes = trained["pictures"], trained["last_content_id"], json.dumps([matrix.shape])
            insert = "INSERT INTO spaces VALUES (NULL, ?, ?, 1, ?, ?, ?, ?, ?)"
            id = db.execute(insert, (*row, *sizes, _checksum(data), data)).lastrowid
            spaces[name] = id, dimensions

    keys = db.execute("SELECT kind, number FROM old_blocks").fetchall()
    for done, key in enumerate(keys):
        _progress("Upgrading the search index", done, len(keys))
        which = "FROM old_blocks WHERE kind = ? AND number = ?"
        (old,) = db.execute(f"SELECT data {which}", key).fetchone()
        db.execute(f"DELETE {which}", key)
        for kind, whole in _converted_block(key[0], old, spaces):
            data = whole.rstrip(b"\0")
            db.execute(
                "INSERT INTO blocks VALUES (?, ?, ?, ?)", (kind, key[1], _checksum(data), data)
            )

    if trained:
        features = trained["training"]["features"]
        weights = b"".join(w for (w,) in db.execute("SELECT weights FROM neurons ORDER BY id"))
        facts = {
            "training": trained["training"],
            "shares": {"subject": 0.6, "whitened look": 0.4}
            if features == "blend"
            else {features: 1},
            "chosen_features": trained["chosen_features"],
            "outlier_misfit": trained["far"],
            "checksum": _checksum(weights),
        }
        db.execute("UPDATE settings SET value = ? WHERE key = 'map'", (json.dumps(facts),))


def _converted_block(kind: str, data: bytes, spaces: dict) -> Iterator[tuple[str, bytes]]:
    if kind == "placements":
        old = np.frombuffer(data.ljust(BLOCK_ROWS * OLD_PLACEMENT.itemsize, b"\0"), OLD_PLACEMENT)
        yield "files", old["files"].tobytes()
        yield kind, old[["placed", "neuron", "distance", "misfit"]].astype(PLACEMENT).tobytes()
    elif kind == "palettes":
        yield "field look 1 palette", data
    elif kind == "generation5":
        numbers = np.frombuffer(data + bytes(len(data) % 2), "<f2").astype(np.float32)
        yield kind, np.rint(127 * numbers).astype(np.int8).tobytes()
    elif kind in spaces:
        # Each code filled the range of a byte. Now all have one length.
        id, dimensions = spaces[kind]
        padded = data.ljust(BLOCK_ROWS * dimensions, b"\0")
        codes = np.frombuffer(padded, np.int8).reshape(BLOCK_ROWS, -1).astype(np.float32)
        codes *= 127 * dimensions**0.5 / 4 / np.linalg.norm(codes, axis=1, keepdims=True).clip(1)
        yield f"space {id}", np.rint(codes).clip(-127, 127).astype(np.int8).tobytes()


def _ranges(db: sqlite3.Connection, table: str, stage: str) -> Iterator[tuple[int, int]]:
    (last,) = db.execute(f"SELECT coalesce(max(id), 0) FROM {table}").fetchone()
    for first in range(0, last + 1, ROWS_AT_ONCE):
        _progress(stage, first, last)
        yield first, first + ROWS_AT_ONCE - 1


def _progress(stage: str, done: int, total: int) -> None:
    context.config.attributes["progress"](stage, done, total)


def _checksum(data: bytes, seed: int = 0) -> int:
    return xxhash.xxh3_64_intdigest(data, seed) >> 1
