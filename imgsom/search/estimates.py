"""Estimating a slow model's vectors from a quick one's, for pictures that it has not seen yet.

Kernel ridge regression, fitted on those of the library's own pictures that have both.
"""

import heapq
from typing import NamedTuple

import numpy as np

from imgsom.features.blocks import lengths, unit

LEAST_FIRST_ROUND, FIRST_ROUND_SHARE, MOST_FIRST_ROUND = 500, 0.01, 2048

_SHARPNESS = 2  # of the Gaussian kernel, on unit vectors
_RIDGE = 0.1
_JITTER = 1e-4  # two anchors may be equal
# Regression shrinks what it is unsure of, which would rank every estimate below any exact vector.
# So each is given this share of the usual length.
_CONFIDENCE = 0.8

MOST_REVISED = 300
_SHARPNESS_AMONG_CANDIDATES, _RIDGE_AMONG_CANDIDATES = 1, 0.05
_TEMPERATURE = 0.05  # of scores. Good matches count for more than poor ones.
_REVISION = 0.75  # its weight against the first estimate
_LIKENESS_POWER = 4  # only near neighbors draw a vector
_OWN_LIKENESS = 0.35  # one this alike counts as much as the vector itself


def first_round(pictures: int) -> int:
    """How many of a library's pictures a slow model sees before the rest are estimated."""
    share = np.clip(FIRST_ROUND_SHARE * pictures, LEAST_FIRST_ROUND, MOST_FIRST_ROUND)
    return min(pictures, int(share))


class Estimator(NamedTuple):
    subspace: np.ndarray
    """The mean and projection of the quick model's numbers."""
    anchors: np.ndarray
    """Some of the pictures that it learned from, as unit vectors in that subspace."""
    weights: np.ndarray
    length: np.ndarray

    @classmethod
    def fit(
        cls, subspace: np.ndarray, quick: np.ndarray, slow: np.ndarray, pictures: int
    ) -> "Estimator":
        """It learns from every row, but keeps only as many as a first round among `pictures`."""
        known = _directions(subspace, quick)
        kept = most_instructive(known, np.zeros(len(known), bool), first_round(pictures))
        nearness = _kernel(known, known[kept]).astype(float)
        normal = nearness.T @ nearness + _RIDGE * nearness[kept]  # Nyström's method
        weights = _ridge(normal, nearness.T @ slow, _JITTER).astype(np.float32)
        length = _CONFIDENCE * lengths(slow).mean(keepdims=True)
        return cls(subspace, known[kept], weights, length)

    def __call__(self, quick: np.ndarray) -> np.ndarray:
        nearness = _kernel(_directions(self.subspace, quick), self.anchors)
        return unit(nearness @ self.weights) * self.length


def revised(scores: np.ndarray, quick: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """One query's scores for its first candidates, those not `seen` estimated again from the rest.

    Each of the `quick` model's vectors is first drawn toward its neighbors, so that a group of
    like pictures rises or falls with those of it that were seen.
    """
    if not seen.any():
        return scores
    vectors = _centered(quick)
    pull = (vectors @ vectors.T).clip(0)
    np.fill_diagonal(pull, _OWN_LIKENESS)
    pull **= _LIKENESS_POWER
    vectors = unit(pull / pull.sum(axis=0) @ vectors)  # one that is like many draws each less
    odds = np.exp(scores / _TEMPERATURE)
    usual = odds[seen].mean()
    nearness = _kernel(vectors, vectors[seen], _SHARPNESS_AMONG_CANDIDATES)
    again = usual + nearness @ _ridge(nearness[seen], odds[seen] - usual, _RIDGE_AMONG_CANDIDATES)
    odds += _REVISION * (again.clip(0) - odds)
    return np.where(seen, scores, _TEMPERATURE * np.log(odds))


def most_instructive(quick: np.ndarray, seen: np.ndarray, count: int) -> list[int]:
    """The rows to see next, so that every row has a near one that was seen (facility location).

    A row with many like it counts less, since a query needs a few pictures of each subject and not
    all of the commonest.
    """
    vectors = _centered(quick)
    nearness = vectors @ vectors.T
    np.square(nearness.clip(0, out=nearness), out=nearness)
    nearness /= lengths(nearness).clip(1)
    covered = nearness[seen].max(axis=0, initial=0)
    # A row's gain only ever falls, so one whose old gain is not the highest needs no new look.
    queue = [(-np.inf, row) for row in np.flatnonzero(~seen).tolist()]
    chosen: list[int] = []
    while queue and len(chosen) < count:
        _, row = heapq.heappop(queue)
        gain = float(np.maximum(nearness[row] - covered, 0).sum())
        if queue and -gain > queue[0][0]:
            heapq.heappush(queue, (-gain, row))
        else:
            chosen.append(row)
            covered = np.maximum(covered, nearness[row])
    return chosen


def _directions(subspace: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    return unit((numbers - subspace[:, 0]) @ subspace[:, 1:])


def _centered(quick: np.ndarray) -> np.ndarray:
    """Unit vectors without what all these pictures share, so that what tells them apart counts."""
    vectors = unit(quick)
    return unit(vectors - vectors.mean(axis=0))


def _ridge(matrix: np.ndarray, targets: np.ndarray, ridge: float) -> np.ndarray:
    return np.linalg.solve(matrix + ridge * np.eye(len(matrix)), targets)


def _kernel(first: np.ndarray, second: np.ndarray, sharpness: float = _SHARPNESS) -> np.ndarray:
    return np.exp(sharpness * (first @ second.T - 1))
