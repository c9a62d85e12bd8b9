"""The two self-organizing maps, with scikit-learn's `fit`, `predict` and `transform`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from imgsom.errors import UsageError
from imgsom.som import rules
from imgsom.som.lattice import Lattice
from imgsom.som.nearest import Prototypes, as_rows, nearest, two_nearest
from imgsom.som.schedule import GENERATION5_PHASES, Phase, Span, paper_phases

PAPER_PHASES = paper_phases()


@dataclass(eq=False)
class Map(Prototypes, ABC):
    """A lattice of nodes that learns to cover the samples, with like nodes side by side.

    shape: (rows, columns), or one number for a line.
    seed: fixes the start and the shuffling, and so the result.
    phases: the epochs, learning rates and radii.
    neighborhood: how a winner's pull fades with distance on the lattice.
    wrap: join opposite edges.
    shuffle: show the samples in a new order every epoch, not in turn.
    start: "random" in 0..1, "samples" drawn from the data, or weights (nodes, dims).

    `fit` sets `weights_`, and `updates_`, the number of times that a node was moved.
    """

    shape: int | Sequence[int] = (7, 7)
    _: KW_ONLY
    seed: int = 0
    phases: Sequence[Phase] = GENERATION5_PHASES
    neighborhood: Literal["gaussian", "linear"] = "gaussian"
    wrap: bool = False
    shuffle: bool = False
    start: Literal["random", "samples"] | np.ndarray = "random"

    def __post_init__(self) -> None:
        self.lattice = Lattice(self.shape, self.wrap)
        if self.neighborhood not in ("gaussian", "linear"):
            raise UsageError(f"A neighborhood is gaussian or linear, not {self.neighborhood!r}.")
        if self.seed < 0:
            raise UsageError(f"The seed is a whole number from 0 up, not {self.seed}.")

    def fit(self, X: ArrayLike) -> Self:
        """Train afresh on samples (n, dims)."""
        samples = as_rows(X, "Samples")
        random = np.random.default_rng(self.seed)
        self.weights_ = self._start_weights(samples, random)
        self.updates_ = 0
        order = np.arange(len(samples))
        for phase in self.phases:
            for rate, radius in phase.by_epoch():
                if self.shuffle:
                    random.shuffle(order)
                self.updates_ += self._learn(samples, order, rate, radius)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each sample's nearest node. `lattice.position` turns it into a row and a column."""
        return nearest(self._comparable(X), self.weights_)[0]

    def quantization_error(self, X: ArrayLike) -> float:
        """The mean distance from a sample to its nearest node."""
        return float(nearest(self._comparable(X), self.weights_)[1].mean())

    def topographic_error(self, X: ArrayLike) -> float:
        """The share of samples whose two nearest nodes do not touch on the lattice."""
        first, second = two_nearest(self._comparable(X), self.weights_)
        return float(np.mean((first != second) & ~self.lattice.adjacent(first, second)))

    @abstractmethod
    def _learn(self, samples: np.ndarray, order: np.ndarray, rate: Span, radius: Span) -> int:
        """Run one epoch, and return the number of updates."""

    def _start_weights(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        nodes, dims = self.lattice.size, samples.shape[1]
        if not isinstance(self.start, str):
            weights = as_rows(self.start, "Start weights", dims).copy()
            if len(weights) != nodes:
                raise UsageError(f"{nodes} nodes need {nodes} start weights, not {len(weights)}.")
            return weights
        if self.start == "random":
            return random.random((nodes, dims), dtype=np.float32)
        if self.start == "samples":
            return random.choice(samples, nodes, replace=len(samples) < nodes)
        raise UsageError(f"A map starts from random, samples or an array, not {self.start!r}.")


@dataclass(eq=False)
class SOM(Map):
    """Kohonen's map, by default trained as in the Generation5 article. See `Map` for the options.

    >>> colors = np.random.default_rng(0).random((500, 3))
    >>> SOM((7, 7)).fit(colors).weights_.shape
    (49, 3)
    """

    def _learn(self, samples: np.ndarray, order: np.ndarray, rate: Span, radius: Span) -> int:
        walk, gaussian = self.lattice.walk, self.neighborhood == "gaussian"
        return rules.kohonen(self.weights_, samples, order, walk, rate, radius, gaussian)


@dataclass(eq=False)
class MFDSOM(Map):
    """The map of Chen, Liu, Huang and Shi (2014), which spends fewer nodes on what is common.

    The defaults are the paper's for RGB in 0..1. See `Map` for the other options.

    epsilon: 0..1, by how much learning slows for a sample that is already well represented.
    k: how near counts as well represented: a mean squared difference below about 1/k.
    """

    shape: int | Sequence[int] = (11, 11)
    _: KW_ONLY
    phases: Sequence[Phase] = PAPER_PHASES
    neighborhood: Literal["gaussian", "linear"] = "linear"
    wrap: bool = True
    shuffle: bool = True
    epsilon: float = 0.5
    k: float = 100.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.epsilon <= 1:
            raise UsageError(f"Epsilon goes from 0 to 1, not {self.epsilon}.")
        if not 0 <= self.k < math.inf:
            raise UsageError(f"K is a number from 0 up, not {self.k}.")

    def _learn(self, samples: np.ndarray, order: np.ndarray, rate: Span, radius: Span) -> int:
        walk, gaussian = self.lattice.walk, self.neighborhood == "gaussian"
        damping = float(self.epsilon), float(self.k)
        return rules.mfd(self.weights_, samples, order, walk, rate, radius, gaussian, *damping)
