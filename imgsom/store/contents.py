"""Contents, known by the hash of their bytes, and the descriptions that they own."""

import json
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import DTypeLike
from sqlalchemy import ColumnElement, and_, bindparam, delete, exists, func, select

from imgsom.color import PALETTE_ENTRY
from imgsom.records import FACT_NAMES, Content, Description, Facts
from imgsom.store import schema
from imgsom.store.database import Store, among
from imgsom.store.schema import contents, descriptions, files, palettes, subjects

_DTYPES: tuple[DTypeLike, ...] = ("<f2", "u1", PALETTE_ENTRY, "u1", "i1")  # as in `Description`


def is_current(feature_version: int, *, with_subject: bool) -> ColumnElement[bool]:
    """Whether a content needs no describing."""
    current = contents.c.feature_version == feature_version
    if with_subject:
        return and_(current, exists().where(subjects.c.content_id == contents.c.id))
    return current


def ids_by_hash(
    store: Store, hashes: Iterable[str], *conditions: ColumnElement[bool]
) -> dict[str, int]:
    query = select(contents.c.hash, contents.c.id).where(
        among(contents.c.hash, hashes), *conditions
    )
    return store.pairs(query)


def hashes_by_id(store: Store, ids: Iterable[int]) -> dict[int, str]:
    query = select(contents.c.id, contents.c.hash).where(among(contents.c.id, ids))
    return store.pairs(query)


def known_sizes(store: Store, sizes: Iterable[int], current: ColumnElement[bool]) -> set[int]:
    query = select(contents.c.size).where(among(contents.c.size, sizes), current).distinct()
    return {size for (size,) in store.rows(query)}


def described(store: Store, feature_version: int) -> tuple[np.ndarray, np.ndarray]:
    """The ids of all contents of this version, and of those among them that have a file."""
    query = select(func.json_group_array(contents.c.id))
    query = query.where(contents.c.feature_version == feature_version)
    every, filed = (json.loads(store.value(q)) for q in (query, query.where(_HAS_FILE)))
    return np.sort(np.array(every, int)), np.sort(np.array(filed, int))


def save(store: Store, new: Sequence[Content], feature_version: int) -> dict[str, int]:
    """Store contents, or describe known ones again, and return their ids by hash."""
    distinct = {content.hash: content for content in new}
    rows = [
        {"hash": hash, "size": size, "feature_version": feature_version}
        | {name: getattr(facts, name) for name in FACT_NAMES}
        for hash, size, facts, _ in distinct.values()
    ]
    with store.writing():
        store.upsert(contents, rows, key=["hash"])
        ids = ids_by_hash(store, distinct)
        described, colors, vectors = [], [], []
        for hash, content in distinct.items():
            generation5, histograms, palette, fingerprint, subject = content.description
            key = {"content_id": ids[hash]}
            blobs = {
                "generation5": generation5,
                "histograms": histograms,
                "fingerprint": fingerprint,
            }
            described.append(key | {name: array.tobytes() for name, array in blobs.items()})
            colors.append(key | {"colors": palette.tobytes()})
            if len(subject):
                vectors.append(key | {"vector": subject.tobytes()})
        store.upsert(descriptions, described)
        store.upsert(palettes, colors)
        store.upsert(subjects, vectors)
        return ids


def read_one(store: Store, id: int, feature_version: int) -> Content | None:
    rows = store.rows(_ONE, id=id, version=feature_version)
    if not rows:
        return None
    row = rows[0]
    arrays = (np.frombuffer(blob or b"", dtype) for blob, dtype in zip(row, _DTYPES, strict=False))
    facts = Facts(*(getattr(row, name) for name in FACT_NAMES))
    return Content(row.hash, row.size, facts, Description(*arrays))


def read_descriptions(store: Store, ids: np.ndarray) -> Description:
    """The descriptions of some contents, a row each. `ids` are ascending and not empty."""
    rows = store.rows(_DESCRIPTIONS.where(among(contents.c.id, ids)).order_by(contents.c.id))
    arrays = []
    for blobs, dtype in zip(zip(*rows, strict=True), _DTYPES, strict=True):
        blank = bytes(max(len(blob or b"") for blob in blobs))
        joined = b"".join([blob or blank for blob in blobs])
        arrays.append(np.frombuffer(joined, dtype).reshape(len(rows), -1))
    return Description(*arrays)


def has_subjects(store: Store) -> bool:
    return store.value(select(subjects.c.content_id).limit(1)) is not None


def clear_subjects(store: Store) -> None:
    store.change(delete(subjects))


def purge(store: Store, candidates: np.ndarray) -> np.ndarray:
    """Delete those of some contents that no file and no label refers to, and return their ids."""
    unused = [
        ~exists().where(table.c.content_id == contents.c.id)
        for table in (files, schema.picture_labels, schema.examples)
    ]
    query = select(contents.c.id).where(among(contents.c.id, candidates), *unused)
    with store.writing():
        ids = np.array([id for (id,) in store.rows(query)], int)
        store.change(delete(contents).where(among(contents.c.id, ids)))
        return ids


_HAS_FILE = exists().where(files.c.content_id == contents.c.id)
_DESCRIPTIONS = select(
    descriptions.c.generation5,
    descriptions.c.histograms,
    palettes.c.colors,
    descriptions.c.fingerprint,
    subjects.c.vector,
).select_from(contents.join(descriptions).join(palettes).outerjoin(subjects))
_ONE = _DESCRIPTIONS.add_columns(contents).where(
    contents.c.id == bindparam("id"), contents.c.feature_version == bindparam("version")
)
