"""The tables as the code sees them. A test holds them equal to what `migrations/` arrives at."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

REVISION = "0002"
APPLICATION_ID = int.from_bytes(b"iSOM")

metadata = MetaData()


def _required(name: str, kind: type, **options: bool) -> Column:
    return Column(name, kind, nullable=False, **options)  # type: ignore[arg-type]


def _id() -> Column:
    return Column("id", Integer, primary_key=True)


def _content(name: str = "content_id", *, cascade: bool = True) -> Column:
    """Without `cascade`, the row is the user's work, and SQLite refuses to delete its content."""
    key = ForeignKey("contents.id", ondelete="CASCADE" if cascade else None)
    return Column(name, Integer, key, primary_key=True)


def _label(*, key: bool = False, optional: bool = False) -> Column:
    target = ForeignKey("labels.id", ondelete="SET NULL" if optional else "CASCADE")
    return Column("label_id", Integer, target, primary_key=key, nullable=optional)


def _root_then() -> tuple[Column, Column]:
    """For a row with full paths: their root, and where it was then. `roots.follow` reads them."""
    key = ForeignKey("roots.id", ondelete="SET NULL")
    return Column("root_id", Integer, key), Column("root_prefix", LargeBinary)


settings = Table(
    "settings", metadata, Column("key", Text, primary_key=True), _required("value", JSON)
)

# Paths are bytes, since not every file name is text.
roots = Table(
    "roots",
    metadata,
    _id(),
    _required("prefix", LargeBinary),
    Column("from_index", LargeBinary),
    _required("excludes", JSON),
    _required("given", Boolean),
    sqlite_autoincrement=True,
)

files = Table(
    "root_files",
    metadata,
    _id(),
    Column("root_id", Integer, ForeignKey("roots.id"), nullable=False),
    _required("path", LargeBinary),
    _required("folded_name", Text),
    _required("size", Integer),
    _required("modified", Float),
    _required("changed", Float),
    _required("inode", Integer, index=True),
    _required("link", Boolean),
    Column("content_id", Integer, ForeignKey("contents.id"), index=True),
    Column("problem", Text),
    Index("ix_root_files_path", "root_id", "path", unique=True),
    Index("ix_root_files_link", "link", sqlite_where=text("link = 1")),
    sqlite_autoincrement=True,
)

# For people's own SQL: the files with their full paths.
FILES_VIEW = """CREATE VIEW files AS
SELECT root_files.id, CAST(prefix || path AS BLOB) AS path, size, modified, changed, inode,
    content_id, problem
FROM root_files JOIN roots ON roots.id = root_id WHERE NOT link"""

contents = Table(
    "contents",
    metadata,
    _id(),
    _required("hash", Text, unique=True),
    _required("size", Integer, index=True),
    _required("width", Integer),
    _required("height", Integer),
    _required("format", Text),
    Column("taken_at", Text, index=True),
    _required("has_metadata", Boolean),
    _required("damaged", Boolean),
    Column("camera", Text, index=True),
    Index("ix_contents_damaged", "damaged", sqlite_where=text("damaged = 1")),
    sqlite_autoincrement=True,
)

descriptors = Table(
    "descriptors",
    metadata,
    _id(),
    _required("name", Text),
    _required("version", Text),
    sqlite_autoincrement=True,
)

descriptions = Table(
    "descriptions",
    metadata,
    _content(),
    Column("descriptor_id", Integer, ForeignKey("descriptors.id"), primary_key=True),
    _required("checksum", Integer),
    _required("data", LargeBinary),
)

blocks = Table(
    "blocks",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    _required("checksum", Integer),
    _required("data", LargeBinary),
    Index("ix_blocks_checksum", "kind", "number", "checksum"),
)

spaces = Table(
    "spaces",
    metadata,
    _id(),
    _required("name", Text),
    Column("descriptor_id", Integer, ForeignKey("descriptors.id"), nullable=False),
    _required("active", Boolean),
    _required("pictures", Integer),
    _required("last_content_id", Integer),
    _required("shapes", JSON),
    _required("checksum", Integer),
    _required("data", LargeBinary),
    sqlite_autoincrement=True,
)

neurons = Table(
    "neurons",
    metadata,
    _id(),
    _required("row", Integer),
    _required("col", Integer),
    _required("weights", LargeBinary),
    _label(optional=True),
)
placements = Table("placements", metadata, _content(), _required("neuron_id", Integer))

labels = Table(
    "labels", metadata, _id(), _required("name", Text), _required("key", Text, unique=True)
)
picture_labels = Table(
    "picture_labels",
    metadata,
    _content(cascade=False),
    _label(key=True),
    Column("source", Text, primary_key=True),
    Column("path", LargeBinary),
    Index("ix_picture_labels_label_id", "label_id", "source", "content_id"),
)
examples = Table(
    "examples",
    metadata,
    Column("content_id", Integer, ForeignKey("contents.id"), nullable=False),
    Column("label_id", Integer, ForeignKey("labels.id", ondelete="CASCADE"), index=True),
    _required("lesson", Integer),
    Index("ix_examples_content_id", "content_id", "label_id", unique=True),
)
keywords = Table(
    "keywords",
    metadata,
    _content(),
    Column("key", Text, primary_key=True),
    _label(optional=True),
    Index("ix_keywords_label_id", "label_id"),
)
# A row outlasts its file until the keywords that it gave have been taken back.
sidecars = Table(
    "sidecars",
    metadata,
    Column("file_id", Integer, primary_key=True),
    _required("content_id", Integer, index=True),
    _required("stamp", Text),
    _required("keywords", Text),
)
learned = Table(
    "learned",
    metadata,
    Column("key", Text, primary_key=True),
    _required("checksum", Integer),
    _required("data", LargeBinary),
)

color_nodes = Table("color_nodes", metadata, _id(), _required("color", Text), _label(optional=True))
taught_colors = Table("taught_colors", metadata, Column("color", Text, primary_key=True), _label())

verdicts = Table(
    "verdicts",
    metadata,
    _content("first_id"),
    _content("second_id"),
    _required("version", Integer),
    _required("kind", Text),
    _required("score", Float),
    Column("detail", JSON),
    Index("ix_verdicts_second_id", "second_id"),
)

comparisons = Table(
    "comparisons",
    metadata,
    _content("first_id"),
    _content("second_id"),
    _required("version", Integer),
    _required("detail", JSON),
    Index("ix_comparisons_second_id", "second_id"),
)

preferences = Table(
    "preferences",
    metadata,
    _id(),
    _required("kind", Text),
    _required("path", LargeBinary),
    Column("hash", Text),
    *_root_then(),
    sqlite_autoincrement=True,
)

not_copies = Table(
    "not_copies",
    metadata,
    Column("first_hash", Text, primary_key=True),
    Column("second_hash", Text, primary_key=True),
)

moves = Table(
    "moves",
    metadata,
    _id(),
    _required("batch", Integer),
    _required("source", LargeBinary),
    _required("target", LargeBinary),
    _required("hash", Text),
    _required("state", Text),
    *_root_then(),
    Column("source_folder", Integer),
    Column("target_folder", Integer),
)

USERS_WORK = (labels, picture_labels, examples, taught_colors, preferences, not_copies, moves)
"""What cannot be computed again."""
