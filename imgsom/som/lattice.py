"""Where a map's nodes lie in relation to each other: on a line, a flat grid or a torus."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from imgsom.errors import UsageError

DIAGONAL = 1.5  # just beyond √2


class Walk(NamedTuple):
    """The way from any node to all the others, nearest first, in memory linear in the nodes.

    The lattice is the middle tile of 3×3, so no step needs a bounds check or a modulo:
    the k-th nearest place to node c holds node `tiles[homes[c] + steps[k]]`, or -1 off the edge.
    """

    tiles: np.ndarray
    homes: np.ndarray
    steps: np.ndarray
    inward_steps: np.ndarray  # to the place that is one step nearer to c
    distances: np.ndarray


class Lattice:
    """Nodes in rows and columns, numbered row by row. A single length makes a line.

    With `wrap`, opposite edges meet, so that every node has as many neighbors as any other.

    >>> float(Lattice((3, 3)).distance(0, 2)), float(Lattice((3, 3), wrap=True).distance(0, 2))
    (2.0, 1.0)
    """

    def __init__(self, shape: int | Sequence[int], wrap: bool = False) -> None:
        sides = np.atleast_1d(shape)
        if sides.shape not in ((1,), (2,)) or sides.dtype.kind not in "iu" or sides.min() < 1:
            raise UsageError(f"A map's shape is one or two whole numbers from 1 up, not {shape}.")
        self.rows, self.cols = [1, *map(int, sides)][-2:]
        self.shape = (self.rows, self.cols)
        self.size = self.rows * self.cols
        self.wrap = wrap

    def __repr__(self) -> str:
        return f"Lattice({self.shape}, wrap={self.wrap})"

    def position(self, nodes: ArrayLike) -> np.ndarray:
        """The (row, column) of each node: shape (..., 2)."""
        return np.stack(np.divmod(nodes, self.cols), axis=-1)

    def distance(self, first: ArrayLike, second: ArrayLike) -> np.ndarray:
        """Euclidean distance on the lattice between nodes; the two broadcast."""
        gap = np.abs(self.position(first).astype(np.int64) - self.position(second))
        if self.wrap:
            gap = np.minimum(gap, self.shape - gap)
        return np.hypot(gap[..., 0], gap[..., 1])

    def adjacent(self, first: ArrayLike, second: ArrayLike) -> np.ndarray:
        """Whether nodes touch, at a side or a corner; the two broadcast."""
        distance = self.distance(first, second)
        return (distance > 0) & (distance < DIAGONAL)

    @cached_property
    def distances(self) -> np.ndarray:
        """The distance between every two nodes: (size, size)."""
        nodes = np.arange(self.size)
        return self.distance(nodes[:, None], nodes)

    @cached_property
    def adjacency(self) -> np.ndarray:
        """Which nodes touch which: (size, size) bool."""
        nodes = np.arange(self.size)
        return self.adjacent(nodes[:, None], nodes)

    @cached_property
    def walk(self) -> Walk:
        nodes = np.arange(self.size).reshape(self.shape)
        margins = ((self.rows, self.rows), (self.cols, self.cols))
        tiles = np.tile(nodes, (3, 3)) if self.wrap else np.pad(nodes, margins, constant_values=-1)
        strides = (3 * self.cols, 1)
        offsets = np.stack(np.meshgrid(*map(self._offsets, self.shape), indexing="ij"), axis=-1)
        offsets = offsets.reshape(-1, 2)
        distances = np.hypot(*offsets.T)
        nearest_first = np.argsort(distances, kind="stable")
        offsets = offsets[nearest_first]
        return Walk(
            tiles=tiles.ravel(),
            homes=(self.position(nodes.ravel()) + self.shape) @ strides,
            steps=offsets @ strides,
            inward_steps=(offsets - np.sign(offsets)) @ strides,
            distances=distances[nearest_first].astype(np.float32),
        )

    def _offsets(self, side: int) -> np.ndarray:
        """Along one axis, each offset that can lead to a node, and on a torus only the shortest."""
        return np.arange(side) - side // 2 if self.wrap else np.arange(1 - side, side)
