"""What people have said about pictures and names: facts, lessons and rejections."""

import os
from collections.abc import Collection
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import (
    ColumnElement,
    LargeBinary,
    Select,
    case,
    cast,
    delete,
    func,
    insert,
    literal,
    select,
)
from sqlalchemy import literal_column as raw

from imgsom.store.database import Store, among, each, listed
from imgsom.store.schema import contents, examples, files, picture_labels, roots

NAMELESS = 0  # the label of a lesson that says: these pictures have none of the names


class Kind(IntEnum):
    """The values are bits. Among a picture's facts, the lowest leads."""

    LESSON = 1
    GIVEN = 2
    FOLDER = 4
    KEYWORD = 8
    REJECTED = 16

    @property
    def source(self) -> str:
        return self.name.lower()


FACTS = Kind.GIVEN | Kind.FOLDER | Kind.KEYWORD


class Statements(NamedTuple):
    """One statement to each place in the arrays."""

    pictures: np.ndarray
    labels: np.ndarray
    kinds: np.ndarray

    def take(self, which: np.ndarray) -> "Statements":
        return Statements(*(column[which] for column in self))


class Lessons(NamedTuple):
    """The pictures for which neurons were named. Those of one answer share a number."""

    pictures: np.ndarray
    labels: np.ndarray
    numbers: np.ndarray


class Fact(NamedTuple):
    picture: int
    label: int
    source: str
    hash: str
    last_path: bytes | None


# A statement travels as one integer, since a million rows would take seconds.
_LABEL_BITS, _KIND_BITS = 25, 5
_KIND = case({kind.source: int(kind) for kind in Kind}, value=picture_labels.c.source)
_LEADING_FIRST = _KIND, raw("picture_labels.rowid").desc()  # type: ignore[var-annotated]


def about(store: Store, pictures: np.ndarray | None = None) -> Statements:
    """Of some contents or all, in ascending order. Each one's leading fact is its first."""
    if pictures is None:
        found = [store.integers(query) for query in _about(some=False)]
    elif len(pictures):
        found = [store.integers(query, among=listed(pictures)) for query in _about(some=True)]
    else:
        found = [pictures]
    said = _from_integers(np.concatenate(found))
    return said.take(np.argsort(said.pictures, kind="stable"))


def facts_of(store: Store, labels: Collection[int] | None = None) -> Statements:
    """Those that give one of these labels, or any."""
    c = picture_labels.c
    query = select(_as_integer(picture_labels, _KIND)).where(c.source != Kind.REJECTED.source)
    chosen = query if labels is None else query.where(among(c.label_id, labels))
    return _from_integers(store.integers(chosen))


def list_facts(store: Store) -> list[Fact]:
    """Rejections too. Each picture's leading fact is its first."""
    c = picture_labels.c
    query = select(c.content_id, c.label_id, c.source, contents.c.hash, c.path).join(contents)
    return list(map(Fact._make, store.tuples(query.order_by(c.content_id, *_LEADING_FIRST))))


def add(store: Store, pictures: np.ndarray, labels: Any, kind: Kind) -> None:
    """Give contents a label each, or all the same. Of one picture's, the first then leads.

    Each notes a path, to tell the user which picture it was after the file has gone.
    """
    c = picture_labels.c
    pair = each((pictures << _LABEL_BITS | labels)[::-1])
    picture, label = pair.bitwise_rshift(_LABEL_BITS), pair.bitwise_and(2**_LABEL_BITS - 1)
    path = select(cast(roots.c.prefix.concat(files.c.path), LargeBinary)).join_from(files, roots)
    noted = path.where(files.c.content_id == contents.c.id).limit(1).scalar_subquery()
    rows = select(contents.c.id, label, literal(kind.source), noted).where(contents.c.id == picture)
    is_rejection = c.source == Kind.REJECTED.source
    contradicted = select(raw("picture_labels.rowid")).where(  # type: ignore[var-annotated]
        c.content_id == picture,
        c.label_id == label,
        ~is_rejection if kind == Kind.REJECTED else is_rejection,
    )
    with store.writing():
        store.change(delete(picture_labels).where(raw("rowid").in_(contradicted.correlate(None))))
        store.change(insert(picture_labels).from_select(c.keys(), rows).prefix_with("OR REPLACE"))


def note_path(store: Store, picture: int, path: Path) -> None:
    """For a picture that has no indexed file."""
    which = picture_labels.c.content_id == picture
    store.change(picture_labels.update().where(which).values(path=os.fsencode(path)))


def drop(store: Store, pictures: np.ndarray, kinds: int, label: int | None = None) -> set[int]:
    """Take back statements of these kinds, with one label or any. It returns their labels."""
    sources = [kind.source for kind in Kind if kind & kinds]
    dropped: set[int] = set()
    for table in (picture_labels, examples) if kinds & Kind.LESSON else (picture_labels,):
        tests = [among(table.c.content_id, pictures)]
        tests += [] if label is None else [table.c.label_id == label]
        tests += [] if table is examples else [table.c.source.in_(sources)]
        dropped.update(store.integers(select(_label(table)).where(*tests).distinct()).tolist())
        store.change(delete(table).where(*tests))
    return dropped


def lessons(store: Store, labels: Collection[int] | None = None) -> Lessons:
    def load() -> Lessons:
        query = select(examples.c.content_id, _label(examples), examples.c.lesson)
        if labels is not None:
            chosen = among(examples.c.label_id, labels)
            query = query.where(chosen | examples.c.label_id.is_(None) if 0 in labels else chosen)
        return Lessons(*np.array(store.tuples(query), int).reshape(-1, 3).T)

    return store.cached("lessons", load) if labels is None else load()


def add_lesson(store: Store, pictures: np.ndarray, label: int) -> None:
    number = (store.value(select(func.max(examples.c.lesson))) or 0) + 1
    row = {"label_id": label or None, "lesson": number}
    rows = [row | {"content_id": id} for id in pictures.tolist()]
    store.change(insert(examples).prefix_with("OR REPLACE"), rows)


def drop_lessons(store: Store, label: int) -> None:
    store.change(delete(examples).where(examples.c.label_id == label))


def hand_down(store: Store, old: int, heirs: Collection[int], keep: bool) -> None:
    """Let other contents have what was said of one. Unless `keep`, it then has none of it."""
    for table in (picture_labels, examples):
        its_own = table.c.content_id == old
        rows = store.rows(select(table).where(its_own).order_by(raw("rowid")))
        copies = [row._asdict() | {"content_id": heir} for heir in heirs for row in rows]
        store.change(insert(table).prefix_with("OR IGNORE"), copies)
        if not keep:
            store.change(delete(table).where(its_own))


def pictures_spoken_of(store: Store) -> np.ndarray:
    tables = picture_labels, examples
    return np.union1d(*(store.integers(select(table.c.content_id)) for table in tables))


@cache
def _about(some: bool) -> list[Select]:
    c = picture_labels.c
    facts = select(_as_integer(picture_labels, _KIND)).order_by(c.content_id, *_LEADING_FIRST)
    lessons = select(_as_integer(examples, int(Kind.LESSON)))
    if some:
        return [facts.where(among(c.content_id)), lessons.where(among(examples.c.content_id))]
    return [facts, lessons]


def _label(table: Any) -> ColumnElement[int]:
    return func.coalesce(table.c.label_id, NAMELESS)


def _as_integer(table: Any, kind: Any) -> ColumnElement[int]:
    return ((table.c.content_id * 2**_LABEL_BITS + _label(table)) * 2**_KIND_BITS + kind).label("n")


def _from_integers(numbers: np.ndarray) -> Statements:
    pairs, kinds = np.divmod(numbers, 2**_KIND_BITS)
    return Statements(*np.divmod(pairs, 2**_LABEL_BITS), kinds)
