"""Matching samples to nodes, in NumPy alone, so that a query need not load numba."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from imgsom.errors import UsageError

CHUNK_CELLS = 1 << 19  # a chunk's distances stay in the processor's cache


def nearest(samples: ArrayLike, weights: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """For samples (n, dims), the nearest row of weights (nodes, dims) and the distance to it."""
    samples, weights = np.asarray(samples), np.asarray(weights, dtype=np.float32)
    index = np.empty(len(samples), dtype=np.intp)
    distance = np.empty(len(samples), dtype=np.float32)
    for rows, ranks in _ranked_chunks(samples, weights):
        index[rows] = ranks.argmin(axis=1)
        distance[rows] = np.linalg.norm(samples[rows] - weights[index[rows]], axis=1)
    return index, distance


def two_nearest(samples: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's nearest node and its runner-up."""
    first, second = np.empty((2, len(samples)), dtype=np.intp)
    for rows, ranks in _ranked_chunks(samples, weights):
        first[rows] = ranks.argmin(axis=1)
        ranks[np.arange(len(ranks)), first[rows]] = np.inf
        second[rows] = ranks.argmin(axis=1)
    return first, second


def distances(samples: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The distance from every sample to every node: (n, nodes) float32."""
    result = np.empty((len(samples), len(weights)), dtype=np.float32)
    for rows in _chunks(len(samples), weights.size):
        result[rows] = np.linalg.norm(samples[rows, None] - weights, axis=2)
    return result


def _ranked_chunks(samples: np.ndarray, weights: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """‖w‖²/2 − x·w, which orders the nodes as ‖x − w‖ does and is one matrix product."""
    center = weights.mean(axis=0)  # far from the origin, the difference would drown in rounding
    centered = weights - center
    half_norms = np.square(centered).sum(axis=1) / 2
    for rows in _chunks(len(samples), max(weights.shape)):
        yield rows, half_norms - np.subtract(samples[rows], center, dtype=np.float32) @ centered.T


def _chunks(count: int, cells_per_row: int) -> Iterator[slice]:
    size = max(1, CHUNK_CELLS // cells_per_row)
    return (slice(start, start + size) for start in range(0, count, size))


class Prototypes:
    weights_: np.ndarray
    """(nodes, dims) float32, set by `fit`."""

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The distance from each sample to each node: (n, nodes)."""
        return distances(self._comparable(X), self.weights_)

    def _comparable(self, X: ArrayLike) -> np.ndarray:
        if not hasattr(self, "weights_"):
            raise UsageError(f"This {type(self).__name__} is not trained yet. Call fit first.")
        return as_rows(X, "Samples", dims=self.weights_.shape[1])


def as_rows(values: ArrayLike, what: str, dims: int | None = None) -> np.ndarray:
    """Check a table of vectors, and give it the one layout that the kernels are compiled for."""
    rows = np.require(values, np.float32, ["C_CONTIGUOUS", "WRITEABLE", "ALIGNED", "ENSUREARRAY"])
    if rows.ndim != 2 or rows.size == 0 or dims not in (None, rows.shape[1]):
        raise UsageError(f"{what} need the shape (n, {dims or 'dims'}), n ≥ 1, not {rows.shape}.")
    if not np.isfinite([rows.min(), rows.max()]).all():
        raise UsageError(f"{what} hold NaN or infinity. Remove or replace those values.")
    return rows
