"""Guessing names from unit vectors. `learning` fits what is used here.

Two questions are kept apart. *Is a name within reach?* is asked of its anchors, the mean
directions of what it was taught by, against the regions of the library that nobody has named.
*Which of those names is it?* is linear discriminant analysis, which ignores the directions that
vary within a name.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from imgsom.store.statements import FACTS, Kind, Statements

VERY_LIKE = 0.75  # the cosine from which one picture speaks for another
# A picture has no name if it is this much nearer, in cosine, to an unnamed region.
SLACK = 0.15
# A sure guess leads every other name by this much in the discriminant, whose unit is the squared
# distance of a picture from its name's mean,
SURE_MARGIN = 0.3
# and, in cosine, the other names' anchors and the unnamed regions by this much.
SURE_LEAD_ON_NAMES, SURE_LEAD_ON_REGIONS = 0.1, 0.2
SECOND_REACH = 0.35  # the least cosine for a second guess, which need not be the best at anything
# A name on single pictures is a special case, not an alternative, of one this many times as common.
# Less will do for a name that has only a few.
SPECIAL_CASE = 5

_FIRST_RIVALS = 16


NOTHING_SAID = Statements(*np.empty((3, 0), int))


class Guesses(NamedTuple):
    """Label ids for each picture, with 0 for none."""

    leading: np.ndarray
    second: np.ndarray
    """A name that goes with the leading one, as "dog" does with "Rex"."""
    sure: np.ndarray
    """Of the leading guess."""


@dataclass(frozen=True)
class Predictor:
    """A name is known by its place in `labels`. Nodes and anchors are sorted by name."""

    labels: np.ndarray
    sizes: np.ndarray
    """How many pictures each name was taught by."""
    kinds: np.ndarray
    """The ways in which it was taught, as bits."""
    reach: np.ndarray
    """The least cosine to one of its anchors for a guess,"""
    sure_reach: np.ndarray
    """and for a sure one."""
    weights: np.ndarray
    """With `biases`, the discriminant's nodes. A name's first is its mean."""
    biases: np.ndarray
    node_starts: np.ndarray
    anchors: np.ndarray
    """A name's first is its mean direction."""
    anchor_starts: np.ndarray
    regions: np.ndarray
    """The mean directions of the library's unnamed parts."""
    fence: np.ndarray
    """A picture of which its anchor leaves more than this unexplained is like nothing here."""

    @cached_property
    def rivals(self) -> np.ndarray:
        return rivalry(self.kinds, self.sizes)

    def guess(
        self, vectors: np.ndarray, said: Statements = NOTHING_SAID, norms: np.ndarray | None = None
    ) -> Guesses:
        """Guess for (pictures, dimensions) vectors. `said.pictures` are rows of those.

        `norms` are each one's distances from the library's mean: within the space, and in all.
        """
        pictures = np.arange(len(vectors))
        scores = _best_by_name(self.weights @ vectors.T + self.biases[:, None], self.node_starts)
        cosines = _best_by_name(self.anchors @ vectors.T, self.anchor_starts)
        unnamed = (self.regions @ vectors.T).max(axis=0, initial=0)
        possible = cosines >= self.reach[:, None]
        needed = np.maximum(unnamed - SLACK, self._explaining(norms))
        possible &= np.where(possible, cosines, -1).max(axis=0) >= needed
        near = cosines >= SECOND_REACH
        names, rows, kinds = self._places(said)
        in_lesson = names[kinds == Kind.LESSON], rows[kinds == Kind.LESSON]
        possible[in_lesson] = near[in_lesson] = True

        running = np.where(possible, scores, -np.inf)
        first = running.argmax(axis=0)
        second = self._second(first, running, near)
        score, cosine = scores[first, pictures], cosines[first, pictures]
        scores[first, pictures], cosines[first, pictures] = -np.inf, 0
        sure = cosine >= self.sure_reach[first]
        sure &= score - scores.max(axis=0) >= SURE_MARGIN
        sure &= cosine - cosines.max(axis=0) >= SURE_LEAD_ON_NAMES
        sure &= cosine - unnamed >= SURE_LEAD_ON_REGIONS

        chosen = np.stack([np.where(possible[first, pictures], first, -1), second])
        for guesses in chosen:
            # What was said is no matter of guessing, and a fact rules out its rivals.
            settled = (kinds != Kind.LESSON) & (guesses[rows] == names)
            settled |= (kinds & FACTS > 0) & self.rivals[names, guesses[rows]]
            guesses[rows[settled]] = -1
        leading, further = np.append(self.labels, 0)[chosen]
        has_first = leading > 0
        return Guesses(np.where(has_first, leading, further), further * has_first, sure & has_first)

    def candidates(self, label: int, vectors: np.ndarray) -> np.ndarray:
        """Rows that include all that get this guess, of pictures about which nothing was said.

        It is far cheaper than `guess`: a row drops out at the first rival that beats the name.
        """
        if label not in self.labels:
            return np.empty(0, int)
        name, (anchors, reach) = self.labels.searchsorted(label), self.anchors_of(label)
        rows = np.flatnonzero((anchors @ vectors.T).max(axis=0) >= reach)
        vectors, nodes = vectors[rows], slice(*self.node_starts[name : name + 2])
        own = (self.weights[nodes] @ vectors.T + self.biases[nodes, None]).max(axis=0)
        rivals = np.flatnonzero(self.rivals[name])
        rivals = rivals[np.argsort(-self.anchors[self.anchor_starts[rivals]] @ anchors[0])]
        for batch in np.split(rivals, [_FIRST_RIVALS, 6 * _FIRST_RIVALS]):
            means = self.node_starts[batch]
            beats = self.weights[means] @ vectors.T + self.biases[means, None] > own
            beats &= self.anchors[self.anchor_starts[batch]] @ vectors.T >= self.reach[batch, None]
            left = ~beats.any(axis=0)
            rows, vectors, own = rows[left], vectors[left], own[left]
        return rows

    def anchors_of(self, label: int) -> tuple[np.ndarray, float]:
        """A name's anchors, of which the first is its mean direction, and its reach."""
        name = int(self.labels.searchsorted(label))
        return self.anchors[slice(*self.anchor_starts[name : name + 2])], self.reach[name]

    def _explaining(self, norms: np.ndarray | None) -> np.ndarray | float:
        """The cosine at which an anchor explains enough of each picture."""
        if norms is None:
            return 0
        excess = np.sqrt((norms[:, 1] ** 2 - self.fence**2).clip(0))
        return np.minimum(excess / norms[:, 0].clip(1e-6), VERY_LIKE)

    def _places(self, said: Statements) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The name, the row and the kind of each statement whose name was learned."""
        names = self.labels.searchsorted(said.labels)
        learned = self.labels.take(names, mode="clip") == said.labels
        return names[learned], said.pictures[learned], said.kinds[learned]

    def _second(self, first: np.ndarray, running: np.ndarray, near: np.ndarray) -> np.ndarray:
        """The best name that goes with the first, or -1: a neuron's name, or a more common one."""
        second = np.full(len(first), -1)
        rows = np.flatnonzero(self._goes_with.sum(axis=0)[first])
        running = running[:, rows]
        others = np.where(self._goes_with[:, first[rows]] & near[:, rows], running, -np.inf)
        best = others.argmax(axis=0)
        best_rival = np.where(self.rivals[:, best], running, -np.inf).max(axis=0)
        second[rows] = np.where(others.max(axis=0) > best_rival, best, -1)
        return second

    @cached_property
    def _goes_with(self) -> np.ndarray:
        wider = (self.sizes[:, None] > self.sizes) | (self.kinds & Kind.LESSON > 0)[:, None]
        return wider & ~self.rivals & ~np.eye(len(self.labels), dtype=bool)


def rivalry(kinds: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Which names are alternatives to each other: those that were taught in the same way."""
    most = np.minimum(sizes + 1, SPECIAL_CASE) * sizes
    special = (kinds == Kind.GIVEN)[:, None] & (most[:, None] < sizes)
    return (kinds[:, None] & kinds > 0) & ~special & ~special.T & ~np.eye(len(kinds), dtype=bool)


def _best_by_name(scores: np.ndarray, starts: np.ndarray) -> np.ndarray:
    best = scores[starts[:-1]]
    for name, (start, end) in enumerate(pairwise(starts.tolist())):
        if end - start > 1:
            scores[start:end].max(axis=0, out=best[name])
    return best
