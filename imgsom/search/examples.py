"""From a picture that the user asks about to its place in the search index."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from imgsom.descriptors import Content, Described, Descriptor, Shares, decode_for
from imgsom.errors import ModelError
from imgsom.identity import absolute, compare_with_index, hash_bytes, hash_stream, open_steady
from imgsom.search.index import Query, SearchIndex
from imgsom.search.spaces import Projected
from imgsom.store import contents, files
from imgsom.store.files import File

if TYPE_CHECKING:
    from imgsom.images.decode import Source


@dataclass(frozen=True)
class Example:
    """A picture that is asked about, indexed or not."""

    path: Path | None
    content_id: int | None = None
    file_id: int | None = None
    content: Content | None = None
    described: Described = field(default_factory=dict)
    """What the index lacks of it, and so was computed just now. `content` comes with that."""

    def projected(self, index: SearchIndex, name: str) -> Projected:
        space = index.spaces[name]
        if isinstance(data := self.described.get(space.descriptor), bytes):
            return space.project(np.frombuffer(data, space.descriptor.dtype))
        return index.projected(name, np.array([self.content_id or 0]))  # row 0 is all zeros


def look_up(index: SearchIndex, source: "Source", spaces: Collection[str]) -> Example:
    """A file that is indexed and unchanged, or offline, is not opened at all.

    It is an error if the picture cannot be had in `spaces`. Other descriptions may stay lacking.
    """
    store, needed = index.store, index.descriptors(spaces)
    if (path := as_file(source)) is None:
        hash, size = (hash_bytes(source), len(source)) if isinstance(source, bytes) else ("", 0)
        return _from_content(index, source, Example(None), hash, size, needed)
    with store.reading():
        row = files.find(store, path)
        if row and row.link:
            row = next((f for f in files.with_inodes(store, [row.inode]) if _same(f, row)), row)
        known = Example(path, row and row.content_id, row and row.id)
        hashes = contents.hashes_by_id(store, [known.content_id or 0])
        lacking = _lacking(index, known.content_id)
    if row and row.content_id and row.content_id in hashes:
        state = compare_with_index(path, row.stamp, hashes[row.content_id])
        if state != "changed" and not (lacking if state == "same" else needed & {*lacking}):
            return known
    with open_steady(path) as (file, status):
        return _from_content(index, file, known, hash_stream(file), status.st_size, needed)


def as_query(
    index: SearchIndex, shares: Shares, like: Sequence[Example], unlike: Sequence[Example]
) -> Query:
    targets = {}
    for name in shares:
        space = index.spaces[name]
        codes = np.vstack([example.projected(index, name).codes for example in (*like, *unlike)])
        targets[name] = space.target(*np.split(space.floats(codes), [len(like)]))
    return Query(shares, targets)


def as_file(source: "Source") -> Path | None:
    return absolute(source) if isinstance(source, str | os.PathLike) else None


def _same(file: File, link: File) -> bool:
    return not file.link and file.content_id == link.content_id


def _lacking(index: SearchIndex, content_id: int | None) -> list[Descriptor]:
    searched = index.descriptors(index.spaces)
    if content_id is None:
        return [d for d in index.scheme.descriptors if d in searched or not d.deferred]
    return contents.lacking(index.store, content_id, (d for d in searched if not d.forerunner))


def _from_content(
    index: SearchIndex,
    source: "Source",
    file: Example,
    hash: str,
    size: int,
    needed: Collection[Descriptor],
) -> Example:
    content_id = contents.ids_by_hash(index.store, [hash]).get(hash)
    if not (lacking := _lacking(index, content_id)):
        return Example(file.path, content_id, file.file_id)
    decoded, described = decode_for(lacking, source, str(file.path or "")), {}
    for descriptor in lacking:
        try:
            described[descriptor] = descriptor.compute(decoded)
        except ModelError:
            if descriptor in needed:
                raise
    hash = hash or hash_bytes(decoded.picture.image.tobytes())
    content_id = content_id or contents.ids_by_hash(index.store, [hash]).get(hash)
    content = Content.of(decoded.picture, hash, size)
    return Example(file.path, content_id, file.file_id, content, described)
