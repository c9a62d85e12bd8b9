"""Pictures that were dropped on the page. The latest few stay in memory, and nowhere else."""

import threading
from typing import NamedTuple

from imgsom.identity import hash_bytes

CAPACITY = 250_000_000


class Dropped(NamedTuple):
    name: str
    content: bytes
    preview: bytes
    """A JPEG, since a browser shows few of the formats that imgsom reads."""


class Outside:
    def __init__(self, capacity: int = CAPACITY) -> None:
        self._room = capacity
        self._pictures: dict[str, Dropped] = {}
        self._lock = threading.Lock()

    def add(self, picture: Dropped) -> str:
        key = hash_bytes(picture.content)
        with self._lock:
            self._pictures.pop(key, None)
            self._pictures[key] = picture
            held = self._pictures.values()
            while len(held) > 1 and sum(len(p.content) + len(p.preview) for p in held) > self._room:
                del self._pictures[next(iter(self._pictures))]
        return key

    def get(self, key: str) -> Dropped | None:
        return self._pictures.get(key)
