"""From a picture that the user asks about to its description, from the index where possible."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Row

from imgsom.features.blocks import FEATURE_VERSION
from imgsom.identity import hash_bytes, hash_stream, inode_of, open_steady, stamp_of
from imgsom.indexing.model import stored_model
from imgsom.records import Content, Query
from imgsom.store import contents, files
from imgsom.store.database import Store

if TYPE_CHECKING:
    from imgsom.images.decode import Source


def look_up(store: Store, source: "Source") -> Query:
    """A file that is indexed and unchanged, or offline, is not opened at all."""
    if (path := as_file(source)) is None:
        return _from_memory(store, source)
    with store.reading():
        row = _indexed_row(store, path)
        file_id = row.id if row else None
        if row and _is_as_indexed(path, row) and (content := _stored(store, row.content_id)):
            return Query(path, content, row.content_id, file_id)
    with open_steady(path) as (file, status):
        hash = hash_stream(file)
        content_id = contents.ids_by_hash(store, [hash]).get(hash)
        content = _stored(store, content_id) or _describe(store, file, hash, status.st_size, path)
    return Query(path, content, content_id, file_id)


def absolute(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


def as_file(source: "Source") -> Path | None:
    return absolute(source) if isinstance(source, str | os.PathLike) else None


def indexed_content(store: Store, path: Path) -> int | None:
    row = _indexed_row(store, absolute(path))
    return row.content_id if row else None


def stored_path(store: Store, path: str | os.PathLike[str]) -> Path:
    """How the index spells a file or folder: through a link if it met it so, else resolved."""
    given = absolute(path)
    if row := _indexed_row(store, given):
        return files.as_path(row.path)
    return given if files.has_any(store, given) else Path(os.path.realpath(given))


def _indexed_row(store: Store, path: Path) -> Row | None:
    """The row of the file at `path`, however that is spelled or linked."""
    if row := files.by_path(store, path) or files.by_path(store, Path(os.path.realpath(path))):
        return row
    try:
        namesakes = files.by_inode(store, [inode_of(path.stat())])
        return next((row for row in namesakes if os.path.samefile(row.path, path)), None)
    except OSError:
        return None


def _is_as_indexed(path: Path, row: Row) -> bool:
    try:
        return stamp_of(path.stat()) == (row.size, row.modified, row.changed)
    except OSError:
        return True


def _stored(store: Store, content_id: int | None) -> Content | None:
    """The content, if its description is all that a picture would get now."""
    content = contents.read_one(store, content_id, FEATURE_VERSION) if content_id else None
    lacks_subject = content and not len(content.description.subject) and stored_model(store)
    return None if lacks_subject else content


def _from_memory(store: Store, source: "Source") -> Query:
    hash = hash_bytes(source) if isinstance(source, bytes) else ""
    content_id = contents.ids_by_hash(store, [hash]).get(hash)
    size = len(source) if isinstance(source, bytes) else 0
    content = _stored(store, content_id) or _describe(store, source, hash, size, "")
    return Query(None, content, contents.ids_by_hash(store, [content.hash]).get(content.hash))


def _describe(store: Store, source: "Source", hash: str, size: int, name: Path | str) -> Content:
    from imgsom.indexing.reading import content_of, open_picture  # loads Pillow and numba

    model = stored_model(store)
    picture = open_picture(source, model, str(name))
    return content_of(picture, hash or hash_bytes(picture.image.tobytes()), size, model)
