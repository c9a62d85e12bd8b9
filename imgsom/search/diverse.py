"""A few pictures that stand for many: greedy facility location, and no picture twice."""

import heapq
from collections.abc import Iterator
from functools import cache

import numpy as np

from imgsom.features.blocks import unit

NEIGHBORS = (16, 512)  # at least and at most, that one picture can stand for
CROWD = 2  # times a pick's fair part. Beyond it, a crowd of like pictures gains no more weight.
ROWS_AT_ONCE = 512

DETAIL_SIDE = 16
CROPS = (1, 0.95, 0.9, 0.85, 0.8, 0.75, 0.7)  # of each side
CROP_STEP = 0.03
SAME_DETAIL = 0.85  # as a correlation
LIKE_ENOUGH_TO_CROP = 0.4  # as a cosine


def covering_order(vectors: np.ndarray, k: int) -> Iterator[int]:
    """Every row of unit `vectors`, each time the one that adds most to how well all are covered.

    A row is covered as well as the cosine to its nearest pick. `k` is how many will be taken.
    """
    reach = min(int(np.clip(CROWD * len(vectors) // k, *NEIGHBORS)), len(vectors))
    neighbors = np.empty((len(vectors), reach), np.int32)
    cosines = np.empty(neighbors.shape, np.float32)
    for start in range(0, len(vectors), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        products = vectors[rows] @ vectors.T
        neighbors[rows] = np.argpartition(products, -reach)[:, -reach:]
        cosines[rows] = np.take_along_axis(products, neighbors[rows], axis=1)
    covered = np.zeros(len(vectors), np.float32)
    # A gain only ever falls, so an old one is a bound, and few need to be brought up to date.
    bounds = [(-np.inf, row) for row in range(len(vectors))]
    while bounds:
        row = heapq.heappop(bounds)[1]
        gains = np.maximum(cosines[row] - covered[neighbors[row]], 0)
        entry = -float(gains.sum()), row
        if bounds and entry > bounds[0]:
            heapq.heappush(bounds, entry)
        else:
            np.maximum(covered, vectors @ vectors[row], out=covered)
            yield row


class Picks:
    """Takes pictures one by one, unless the thumbnail shows one that it has already.

    Vectors alone would not do: a gray or turned copy lies far from its original.
    """

    def __init__(self, most: int, dimensions: int) -> None:
        self._thumbnails: list[np.ndarray] = []
        self._vectors = np.empty((most, dimensions), np.float32)
        self._details = np.empty((most, (DETAIL_SIDE - 2) ** 2), np.float32)

    def take(self, vector: np.ndarray, thumbnail: np.ndarray) -> bool:
        count, thumbnail = len(self._thumbnails), thumbnail.astype(np.float32)
        turns = np.array([np.rot90(t, n) for t in (thumbnail, thumbnail.T) for n in range(4)])
        details = _details(turns, 1)
        if count and self._is_known(vector, thumbnail, details):
            return False
        self._thumbnails.append(thumbnail)
        self._vectors[count], self._details[count] = vector, details[0]
        return True

    def _is_known(self, vector: np.ndarray, thumbnail: np.ndarray, details: np.ndarray) -> bool:
        count = len(self._thumbnails)
        if (self._details[:count] @ details.T).max() > SAME_DETAIL:
            return True
        cosines = self._vectors[:count] @ vector
        nearest = int(cosines.argmax())
        pairs = (thumbnail, self._details[nearest]), (self._thumbnails[nearest], details[0])
        return bool(cosines[nearest] > LIKE_ENOUGH_TO_CROP) and any(
            (_details(whole[None], crop) @ part).max() > SAME_DETAIL
            for whole, part in pairs
            for crop in CROPS[1:]
        )


def _details(thumbnails: np.ndarray, crop: float) -> np.ndarray:
    """The fine structure of every window of that size, as unit rows. Light and tone drop out."""
    windows = _windows(thumbnails.shape[-1], crop)
    small = (windows @ thumbnails[:, None])[:, :, None] @ windows.transpose(0, 2, 1)
    small = small.reshape(-1, DETAIL_SIDE, DETAIL_SIDE)
    # Differences along both axes at once: a horizon or a frame, which many share, leaves none.
    fine = np.diff(np.diff(small, axis=1), axis=2)
    fine = fine[:, 1:, 1:] + fine[:, :-1, 1:] + fine[:, 1:, :-1] + fine[:, :-1, :-1]
    return unit(np.rint(fine).reshape(len(fine), -1))


@cache
def _windows(side: int, crop: float) -> np.ndarray:
    """(places, DETAIL_SIDE, side): matrices that shrink each stretch of that length of an axis."""
    starts = np.linspace(0, 1 - crop, round((1 - crop) / CROP_STEP) + 1)
    centers = starts[:, None] + crop * (np.arange(DETAIL_SIDE) + 0.5) / DETAIL_SIDE
    offsets = centers[..., None] - (np.arange(side) + 0.5) / side
    weights = np.maximum(1 - np.abs(offsets) * DETAIL_SIDE / crop, 0)
    return (weights / weights.sum(axis=2, keepdims=True)).astype(np.float32)
