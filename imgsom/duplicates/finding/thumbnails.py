"""What the index knows of each picture's looks. The bulk lies in a temporary file."""

import mmap
import tempfile
import weakref
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from imgsom.features.fingerprint import THUMBNAIL_SIDE, unpack

MAPPED_FOR_GOOD = 250_000  # thumbnails; more are mapped for each use, to stay out of memory


class Thumbnails(NamedTuple):
    grays: np.ndarray
    boxes: np.ndarray  # what each shows of its picture: left, top, right and bottom, from 0 to 1
    sizes: np.ndarray  # each picture's width and height

    def take(self, which: np.ndarray) -> "Thumbnails":
        return Thumbnails(*(field[which] for field in self))


class ThumbnailFile:
    def __init__(
        self, sizes: np.ndarray, fingerprints: Iterable[tuple[np.ndarray, np.ndarray]]
    ) -> None:
        """Take each picture's width and height, and batches of (picture numbers, fingerprints)."""
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._file.truncate(max(len(sizes), 1) * THUMBNAIL_SIDE**2)
        self._lasting_map = self._map() if len(sizes) <= MAPPED_FOR_GOOD else None
        self.sizes = sizes
        self._boxes = np.tile(np.array([0, 0, 1, 1], np.float32), (len(sizes), 1))
        for numbers, batch in fingerprints:
            self._grays()[numbers], self._boxes[numbers] = unpack(batch)

    def __getitem__(self, numbers: np.ndarray) -> Thumbnails:
        return Thumbnails(self._grays(), self._boxes, self.sizes).take(numbers)

    def _grays(self) -> np.ndarray:
        return self._map() if self._lasting_map is None else self._lasting_map

    def _map(self) -> np.ndarray:
        pixels = np.frombuffer(mmap.mmap(self._file.fileno(), 0), np.uint8)
        return pixels.reshape(-1, THUMBNAIL_SIDE, THUMBNAIL_SIDE)
