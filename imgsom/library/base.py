"""What all of `Library`'s methods share: the store, and the map as one transaction sees it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from imgsom.errors import UsageError
from imgsom.indexing.lookup import stored_path
from imgsom.labels.recognizing import names_of
from imgsom.mapping.training import required_map
from imgsom.records import Match, Namer, TrainedMap
from imgsom.search.listing import one_file_each
from imgsom.store.database import Store

AnyPath = str | os.PathLike[str]


class Base:
    def __init__(self, path: AnyPath | None = None) -> None:
        """`path` defaults to `$IMGSOM_DB`, or else imgsom.db in the current folder."""
        self.path = resolved(path or os.environ.get("IMGSOM_DB") or "imgsom.db")
        self._store = Store(self.path)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.path)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.close()

    @contextmanager
    def _reading(self) -> Iterator[TrainedMap]:
        with self._store.reading():
            yield required_map(self._store)

    def _folder(self, path: AnyPath | None) -> Path | None:
        return None if path is None else stored_path(self._store, path)

    def _namer(self, trained: TrainedMap) -> Namer:
        return partial(names_of, self._store, trained)

    def _matches(self, trained: TrainedMap, content_ids: np.ndarray) -> list[Match]:
        return one_file_each(self._store, trained, self._namer(trained), content_ids)


def resolved(path: AnyPath) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def check_count(name: str, value: int | None, least: int = 1) -> None:
    if value is not None and not least <= value < 2**31:
        raise UsageError(f"{name} is a whole number from {least} up, not {value}.")


def quiet(stage: str, done: int, total: int | None) -> None:
    """The progress callback for callers that give none."""
