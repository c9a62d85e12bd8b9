"""What the maps and LVQ share: weight vectors that samples are matched against."""

import numpy as np
from numpy.typing import ArrayLike

from imgsom.errors import UsageError
from imgsom.som.nearest import distances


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
