"""The folders that `index` was given, and the mounts and links that it met inside them."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import delete, or_, select

from imgsom.store.database import Store
from imgsom.store.files import inside
from imgsom.store.schema import folders


class KnownFolder(NamedTuple):
    path: bytes
    excludes: Sequence[str] = ()
    given: bool = True
    """False for a mount point or a link, which is remembered only since it can go offline."""


def read(store: Store) -> list[KnownFolder]:
    return [KnownFolder(*row) for row in store.rows(select(folders).order_by(folders.c.path))]


def record(store: Store, known: Iterable[KnownFolder]) -> None:
    store.upsert(folders, [folder._asdict() for folder in known])


def remove_at(store: Store, path: Path) -> int:
    """Remove a folder and those inside it, and count the ones that had been given."""
    which = or_(folders.c.path == os.fsencode(path), inside(path, folders.c.path))
    with store.writing():
        given = store.change(delete(folders).where(which, folders.c.given))
        store.change(delete(folders).where(which))
        return given
