"""The tables as the code sees them. `migrations/` creates them, and a test holds the two equal."""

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

REVISION = "0001"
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


settings = Table(
    "settings", metadata, Column("key", Text, primary_key=True), _required("value", JSON)
)

# Paths are bytes, since not every file name is text.
folders = Table(
    "folders",
    metadata,
    Column("path", LargeBinary, primary_key=True),
    _required("excludes", JSON),
    _required("given", Boolean),
)

files = Table(
    "files",
    metadata,
    _id(),
    _required("path", LargeBinary, unique=True),
    _required("size", Integer),
    _required("modified", Float),
    _required("changed", Float),
    _required("inode", Integer, index=True),
    Column("content_id", Integer, ForeignKey("contents.id"), index=True),
    Column("problem", Text),
    sqlite_autoincrement=True,
)

contents = Table(
    "contents",
    metadata,
    _id(),
    _required("hash", Text, unique=True),
    _required("size", Integer, index=True),
    _required("width", Integer),
    _required("height", Integer),
    _required("format", Text),
    Column("taken_at", Text),
    _required("has_metadata", Boolean),
    _required("damaged", Boolean),
    _required("feature_version", Integer),
    Index("ix_contents_damaged", "damaged", sqlite_where=text("damaged = 1")),
    sqlite_autoincrement=True,
)

descriptions = Table(
    "descriptions",
    metadata,
    _content(),
    _required("generation5", LargeBinary),
    _required("histograms", LargeBinary),
    _required("fingerprint", LargeBinary),
)
palettes = Table("palettes", metadata, _content(), _required("colors", LargeBinary))
subjects = Table("subjects", metadata, _content(), _required("vector", LargeBinary))

blocks = Table(
    "blocks",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    _required("data", LargeBinary),
)

spaces = Table(
    "spaces",
    metadata,
    Column("name", Text, primary_key=True),
    _required("mean", LargeBinary),
    _required("projection", LargeBinary),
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
    "picture_labels", metadata, _content(cascade=False), _label(), Column("path", LargeBinary)
)
examples = Table(
    "examples", metadata, _content(cascade=False), _label(key=True), _required("share", Float)
)
prototypes = Table("prototypes", metadata, _id(), _label(), _required("weights", LargeBinary))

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
)
