"""The keywords that files hold, as last read, and the facts that were made of them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import bindparam, delete, insert, select

from imgsom.descriptors import FACTS
from imgsom.store import contents, roots
from imgsom.store.database import Store, among
from imgsom.store.schema import descriptions, files, keywords, picture_labels, sidecars
from imgsom.store.statements import Kind


class Sidecars(NamedTuple):
    """What one file's sidecars say."""

    file_id: int
    content_id: int
    stamp: str
    keywords: Sequence[str]


class Applied(NamedTuple):
    """A keyword that was made a fact. Its label follows a renaming, and is None after a removal."""

    content_id: int
    key: str
    label_id: int | None


def embedded(store: Store, ids: np.ndarray) -> dict[int, list[str]]:
    """The keywords inside those of some contents that have any."""
    c = descriptions.c
    which = among(c.content_id, ids), c.descriptor_id == contents.descriptor_id(store, FACTS)
    rows = store.tuples(select(c.content_id, c.data).where(*which, c.data != b""))
    return {id: data.decode(errors="replace").split("\n") for id, data in rows}


def held(store: Store, ids: np.ndarray) -> dict[int, list[str]]:
    """Those of their files' sidecars, and then those inside."""
    found = defaultdict(list, embedded(store, ids))
    query = select(sidecars.c.content_id, sidecars.c.keywords).where(sidecars.c.keywords != "")
    for id, lines in store.tuples(query.where(among(sidecars.c.content_id, ids))):
        found[id][:0] = lines.split("\n")
    return found


def applied(store: Store, ids: np.ndarray) -> list[Applied]:
    query = select(keywords).where(among(keywords.c.content_id, ids))
    return list(map(Applied._make, store.tuples(query)))


def note_applied(store: Store, rows: Iterable[Applied]) -> None:
    store.change(insert(keywords).prefix_with("OR REPLACE"), [row._asdict() for row in rows])


def take_back(store: Store, rows: Iterable[Applied]) -> None:
    """Forget these keywords, and drop each fact that no other keyword stands for."""
    given = [{"id": id, "word": key, "label": label} for id, key, label in rows]
    its_own, c = keywords.c.content_id == bindparam("id"), picture_labels.c
    store.change(delete(keywords).where(its_own, keywords.c.key == bindparam("word")), given)
    other = select(keywords).where(its_own, keywords.c.label_id == bindparam("label")).exists()
    fact = c.content_id == bindparam("id"), c.label_id == bindparam("label")
    statement = delete(picture_labels).where(*fact, c.source == Kind.KEYWORD.source, ~other)
    store.change(statement, given)


def hand_down(store: Store, old: int, heirs: Sequence[int], keep: bool) -> None:
    rows = applied(store, np.array([old]))
    note_applied(store, (row._replace(content_id=heir) for heir in heirs for row in rows))
    if not keep:
        store.change(delete(keywords).where(keywords.c.content_id == old))


def sidecar_stamps(store: Store) -> Mapping[bytes, str]:
    """By the path of the picture, for those that are still the content that they were."""
    query = select(files.c.root_id, files.c.path, sidecars.c.stamp).join(sidecars, _IS_CURRENT)
    query = query.where(files.c.id.in_(select(sidecars.c.file_id)))  # or SQLite reads every file
    with store.reading():
        prefixes = roots.prefixes(store)
        return {prefixes[root] + path: stamp for root, path, stamp in store.tuples(query)}


def record_sidecars(store: Store, read: Sequence[Sidecars]) -> np.ndarray:
    """It returns the contents whose keywords may have changed. No stamp stands for no sidecar."""
    before = drop_sidecars(store, np.array([one.file_id for one in read], int))
    rows = [one._asdict() | {"keywords": "\n".join(one.keywords)} for one in read if one.stamp]
    store.change(insert(sidecars), rows)
    return np.union1d(before, np.array([one.content_id for one in read], int))


def outdated_sidecars(store: Store) -> np.ndarray:
    """The ids of the files that have gone or changed since their sidecars were read."""
    return store.integers(
        select(sidecars.c.file_id).where(~select(files).where(_IS_CURRENT).exists())
    )


def drop_sidecars(store: Store, file_ids: np.ndarray) -> np.ndarray:
    """It returns their contents."""
    which = among(sidecars.c.file_id, file_ids)
    ids = store.integers(select(sidecars.c.content_id).where(which))
    store.change(delete(sidecars).where(which))
    return ids


def with_sidecars(store: Store) -> np.ndarray:
    return store.integers(select(sidecars.c.content_id))


_IS_CURRENT = (files.c.id == sidecars.c.file_id) & (files.c.content_id == sidecars.c.content_id)
