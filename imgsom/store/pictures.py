"""The files that a `Selection` chooses, with all that a result shows of each."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import (
    ColumnElement,
    Integer,
    Select,
    and_,
    bindparam,
    exists,
    false,
    func,
    or_,
    select,
)

from imgsom.records import Selection
from imgsom.store import packed, roots, schema
from imgsom.store.database import Store, among, listed
from imgsom.store.files import counts, inside
from imgsom.store.schema import contents, files, placements
from imgsom.text import folded

_SORTED = 20_000  # so few are sorted sooner than they are found among all paths


class Picture(NamedTuple):
    path: bytes
    id: int
    content_id: int
    width: int
    height: int
    taken_at: str | None
    camera: str | None
    neuron: int


def passing(store: Store, selection: Selection) -> np.ndarray | None:
    """Which content ids pass the filters on paths and facts, or None if there are none."""
    queries = [select(contents.c.id).where(test) for test in fact_tests(store, selection)]
    if tests := _path_tests(store, selection, files):
        queries.append(select(files.c.content_id).where(*tests))
    masks = [packed.as_mask(store, store.integers(query)) for query in queries]
    return np.logical_and.reduce(masks) if masks else None


def undated(store: Store) -> np.ndarray:
    query = select(contents.c.id).where(contents.c.taken_at.is_(None))
    return packed.as_mask(store, store.integers(query))


def newest_first(store: Store) -> np.ndarray:
    """Every content that has a file, by its capture time or else by the file's own date."""
    taken = func.cast(func.strftime("%s", contents.c.taken_at), Integer)
    day = func.cast(func.coalesce(taken, files.c.modified) / 86400, Integer)
    # As one number each, a million come at once. Within a day, the last indexed is the newest.
    keys = store.integers(select(day * 2**32 + contents.c.id).join_from(files, contents))
    return np.unique(keys)[::-1] % 2**32


def by_path(store: Store, selection: Selection, limit: int | None, offset: int) -> list[Picture]:
    """A page of the files that pass the filters on paths and facts."""
    given = [root.prefix for root in roots.read(store) if root.given]
    is_nested = any(inner.startswith(outer) for outer, inner in pairwise(given))
    facts = fact_tests(store, selection)
    query = _PICTURES.where(files.c.problem.is_(None), file_test(store, selection), *facts)
    are_few = (
        facts and store.value(select(contents.c.id).where(*facts).offset(_SORTED).limit(1)) is None
    )
    if is_nested or are_few:
        query = query.join(schema.roots).order_by(schema.roots.c.prefix.concat(files.c.path))
        return _fetch(store, query.limit(limit).offset(offset))
    # Root by root, the index on their paths gives the order, and no row is sorted.
    query = query.where(files.c.root_id == bindparam("root")).order_by(files.c.path)
    query = query.limit(bindparam("limit"))
    page: list[Picture] = []
    for root in roots.read(store):
        if room := -1 if limit is None else offset + limit - len(page):
            page += _fetch(store, query, root=root.id, limit=room)
    is_all = selection == Selection() and (limit is None or len(page) < offset + limit)
    if is_all and len(page) != counts(store).sum():
        raise store.damaged("its list of files")
    return page[offset:]


def of_contents(store: Store, ids: np.ndarray, selection: Selection) -> list[list[Picture]]:
    """For each content, in the order given, its files that pass the filters on paths."""
    groups: dict[int, list[Picture]] = {id: [] for id in ids.tolist()}
    if selection.within or selection.name:
        test = file_test(store, selection, by_content=True)
        found = _fetch(store, _PICTURES.where(among(files.c.content_id, ids), test))
    else:
        found = _fetch(store, _OF_CONTENTS, among=listed(groups))
        if len(found) != counts(store)[list(groups)].sum():
            raise store.damaged("its list of files")
    for picture in sorted(found):
        groups[picture.content_id].append(picture)
    return [groups[id] for id in ids.tolist()]


def with_ids(store: Store, ids: Iterable[int]) -> list[Picture]:
    return _fetch(store, _PICTURES.where(among(files.c.id, ids), files.c.problem.is_(None)))


def file_test(store: Store, selection: Selection, by_content: bool = False) -> ColumnElement[bool]:
    """A link counts only where it alone passes: it is how a folder of hard links is found."""
    if not (tests := _path_tests(store, selection, files)):
        return ~files.c.link
    other = files.alias()
    # As an expression, a test cannot tempt SQLite away from the index on contents.
    other_passes = func.coalesce(and_(*_path_tests(store, selection, other)), false())
    shown = exists().where(other.c.content_id == files.c.content_id, ~other.c.link, other_passes)
    passes = func.coalesce(and_(*tests), false()) if by_content else and_(*tests)
    return and_(passes, or_(~files.c.link, ~shown))


def fact_tests(store: Store, selection: Selection) -> list[ColumnElement[bool]]:
    tests = []
    if selection.after or selection.before:
        # A time sorts after its bare day, and every digit before a colon.
        first, beyond = str(selection.after or ""), str(selection.before or ":")
        tests.append(and_(contents.c.taken_at >= first, contents.c.taken_at < beyond))
    if selection.camera:
        wanted = folded(" ".join(selection.camera.split()))
        tests.append(among(contents.c.camera, (c for c in cameras(store) if wanted in folded(c))))
    return tests


def cameras(store: Store) -> list[str]:
    """Each once, in order. It skips along the index, where DISTINCT would read all of it."""

    def load() -> list[str]:
        query = select(func.min(contents.c.camera)).where(contents.c.camera > bindparam("last"))
        found = [""]
        while camera := store.value(query, last=found[-1]):
            found.append(camera)
        return found[1:]

    return store.cached("cameras", load)


def _path_tests(store: Store, selection: Selection, table: Any) -> list[ColumnElement[bool]]:
    tests = [inside(store, selection.within, table)] if selection.within else []
    if selection.name:
        name, column = folded(selection.name), table.c.folded_name
        matches = column.op("GLOB", is_comparison=True)(name.replace("[!", "[^"))
        # Brackets are as often a part of the name as a set of letters.
        literal = column.op("GLOB", is_comparison=True)(name.replace("[", "[[]"))
        tests.append(or_(matches, literal) if "[" in name else matches)
    return tests


def _fetch(store: Store, query: Select, **parameters: Any) -> list[Picture]:
    with store.reading():
        prefixes = roots.prefixes(store)
        rows = store.tuples(query, **parameters)
        found = [Picture(prefixes[root] + path, *rest) for root, path, *rest in rows]
        if any(None in (one.width, one.neuron) or b"\0" in one.path for one in found):
            raise store.damaged("its list of files")
        return found


_PICTURES = select(
    *files.c["root_id", "path", "id", "content_id"],
    *contents.c["width", "height", "taken_at", "camera"],
    placements.c.neuron_id,
).select_from(
    files.outerjoin(contents).outerjoin(placements, placements.c.content_id == files.c.content_id)
)
_OF_CONTENTS = _PICTURES.where(~files.c.link, among(files.c.content_id))
