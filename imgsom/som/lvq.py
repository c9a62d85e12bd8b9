"""Learning vector quantization: prototypes with a class each, which learn from labeled samples."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from imgsom.errors import UsageError
from imgsom.som import rules
from imgsom.som.nearest import Prototypes, as_rows, nearest
from imgsom.som.schedule import Phase


@dataclass(eq=False, kw_only=True)
class LVQ(Prototypes):
    """LVQ1. A sample's class is that of its nearest prototype.

    per_class: how many prototypes to draw from each class's samples, unless `start` is given.
    epochs, rate: passes over the shuffled samples, in which the rate falls from `rate` to 0.
    start, start_classes: the prototypes (nodes, dims) to begin with, and the class of each.
    fixed: for each prototype in `start`, whether it stays where it is.

    `fit` sets `weights_`, and `labels_`, the class of each prototype.

    >>> LVQ().fit([[0.0], [0.1], [0.9], [1.0]], list("aabb")).predict([[0.2], [0.7]]).tolist()
    ['a', 'b']
    """

    per_class: int = 1
    epochs: int = 20
    rate: float = 0.1
    seed: int = 0
    start: ArrayLike | None = None
    start_classes: ArrayLike | None = None
    fixed: ArrayLike | None = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train afresh on samples (n, dims) and their classes (n,), numbers or text."""
        samples = as_rows(X, "Samples")
        classes = _one_each(y, samples, "class for each sample")
        random = np.random.default_rng(self.seed)
        self.weights_, self.labels_ = self._start(samples, classes, random)
        fixed = np.zeros(len(self.weights_)) if self.fixed is None else self.fixed
        fixed = _one_each(fixed, self.weights_, "fixed flag for each prototype").astype(bool)
        codes = np.unique(np.concatenate([self.labels_, classes]), return_inverse=True)[1]
        node_codes, sample_codes = np.split(codes, [len(self.weights_)])
        for rate, _ in Phase(self.epochs, (self.rate, 0), (0, 0)).by_epoch():
            order = random.permutation(len(samples))
            rules.lvq(self.weights_, samples, order, node_codes, sample_codes, fixed, rate)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of each sample."""
        winners, _ = nearest(self._comparable(X), self.weights_)
        return self.labels_[winners]

    def _start(
        self, samples: np.ndarray, classes: np.ndarray, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        if self.start is not None:
            weights = as_rows(self.start, "Prototypes", samples.shape[1]).copy()
            return weights, _one_each(self.start_classes, weights, "class for each prototype")
        if self.per_class < 1:
            raise UsageError(f"Each class needs at least one prototype, not {self.per_class}.")
        members = (np.flatnonzero(classes == name) for name in np.unique(classes))
        drawn = np.concatenate([random.permutation(rows)[: self.per_class] for rows in members])
        return samples[drawn], classes[drawn]


def _one_each(values: ArrayLike | None, rows: np.ndarray, what: str) -> np.ndarray:
    array = np.array(values)
    if array.shape != (len(rows),):
        raise UsageError(f"LVQ needs one {what}: {len(rows)} in all, not the shape {array.shape}.")
    return array
