"""What the user decided about copies. Paths follow their root, and hashes their content."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import delete, insert, select

from imgsom.identity import as_path
from imgsom.store import roots
from imgsom.store.database import Store, among
from imgsom.store.schema import not_copies, picture_labels, preferences
from imgsom.store.statements import Kind

KEEP, PREFER = "keep", "prefer"
APART = "apart"  # one of the two files that were named as not copies


class Preference(NamedTuple):
    kind: str
    path: Path
    hash: str | None
    """None for a folder."""


def read(store: Store) -> list[Preference]:
    """Oldest first."""
    return list(_by_id(store).values())


def save(store: Store, new: Iterable[Preference]) -> None:
    with store.writing():
        drop(store, new := list(new))
        rows = [
            {"kind": kind, "path": bytes(path), "hash": hash}
            | roots.anchor(store, bytes(path / "_"))  # a folder may be the root itself
            for kind, path, hash in new
        ]
        store.change(insert(preferences), rows)


def drop(store: Store, old: Iterable[Preference]) -> None:
    places = {one[:2] for one in old}
    with store.writing():
        ids = [id for id, one in _by_id(store).items() if one[:2] in places]
        store.change(delete(preferences).where(among(preferences.c.id, ids)))


def read_not_copies(store: Store) -> set[tuple[str, str]]:
    """Pairs of hashes, each in order."""
    return set(store.tuples(select(not_copies)))


def save_not_copies(store: Store, *hashes: str) -> None:
    store.upsert(not_copies, [(min(hashes), max(hashes))])


def drop_not_copies(store: Store, *hashes: str) -> None:
    pair = not_copies.c.first_hash == min(hashes), not_copies.c.second_hash == max(hashes)
    with store.writing():
        store.change(delete(not_copies).where(*pair))
        free = set(hashes).difference(*read_not_copies(store))
        named = preferences.c.kind == APART, among(preferences.c.hash, free)
        store.change(delete(preferences).where(*named))


def given_names(store: Store) -> list[tuple[int, int]]:
    """The content and the label of each name that was given to a single picture."""
    c = picture_labels.c
    return store.tuples(select(c.content_id, c.label_id).where(c.source == Kind.GIVEN.source))


def _by_id(store: Store) -> dict[int, Preference]:
    with store.reading():
        return {
            row.id: Preference(
                row.kind,
                as_path(roots.follow(store, row.path, row.root_id, row.root_prefix)),
                row.hash,
            )
            for row in store.rows(select(preferences).order_by(preferences.c.id))
        }
