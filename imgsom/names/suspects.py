"""Finding the pictures that look like another name than those they were given."""

from typing import NamedTuple

import numpy as np

from imgsom import mapping
from imgsom.names import recognizing, training
from imgsom.names.learning import Discriminant, Examples, fit_discriminant
from imgsom.store import files, labels, packed, statements
from imgsom.store.database import Store
from imgsom.store.statements import NAMELESS

# Kernel ridge regression gives a second opinion on the doubtful: it follows a name's outline
# where the discriminant knows only its middle.
RIDGE, RIDGE_WEIGHT, RIDGE_EXAMPLES = 0.5, 2, 2048
RIDGE_NAMES = 128  # with more, each would have too few examples for it
DOUBTFUL = -0.25
FEWEST_EXAMPLES = 3  # by which a name can be judged


class Suspects(NamedTuple):
    doubts: np.ndarray
    """By content id: how far the likelier name leads, or −∞."""
    likelier: dict[int, str]


def find(store: Store) -> Suspects:
    """It reads a little at a time, so call it outside a transaction."""
    with store.reading():
        index = mapping.current(store)[0]
        suspects = Suspects(np.full(packed.length(store), -np.inf, np.float32), {})
        if not (predictor := training.predictor(index)):
            return suspects
        examples, names = training.examples(index, ()), labels.names(store)
        facts = statements.facts_of(store)
        facts = facts.take(files.live(store)[facts.pictures])
    examples = examples.take(np.isin(examples.labels, predictor.labels))
    judge = _Judge(examples)
    places = predictor.labels.searchsorted(judge.labels)
    rivals = predictor.rivals[np.ix_(places, places)] & (judge.labels != NAMELESS)
    facts = facts.take(np.isin(facts.labels, judge.labels))
    facts = facts.take(np.argsort(facts.pictures))
    named = np.zeros(len(suspects.doubts), bool)
    named[facts.pictures] = True
    for every, codes in recognizing.scan(index, named):
        ids, shares = every[named[every]], training.shares_of(index)
        vectors = index.side_by_side(shares, (part[named[every]] for part in codes))
        some = facts.take(np.arange(*facts.pictures.searchsorted([ids[0], ids[-1] + 1])))
        rows, own = ids.searchsorted(some.pictures), judge.labels.searchsorted(some.labels)
        has = np.zeros((len(ids), len(judge.labels)), bool)
        has[rows, own] = True
        contested = np.logical_or.reduceat(rivals[own], np.unique(rows, return_index=True)[1])
        doubts, likelier = judge.doubts(ids, vectors, has, contested & ~has)
        for row in np.flatnonzero((doubts > 0) & vectors.any(axis=1)):
            suspects.doubts[ids[row]] = doubts[row]
            suspects.likelier[int(ids[row])] = names[likelier[row]]
    return suspects


class _Judge:
    """Scores every name for a picture as if that picture had not been among the examples."""

    def __init__(self, examples: Examples) -> None:
        self.labels, self._names = np.unique(examples.labels, return_inverse=True)
        self._pictures = examples.pictures
        self._discriminant = fit_discriminant(examples.vectors, self._names, examples.counts)
        count = RIDGE_EXAMPLES if len(self.labels) <= RIDGE_NAMES else 0
        drawn = np.argsort(training.ranks(self._names), kind="stable")[:count]
        drawn = drawn[np.unique(examples.pictures[drawn], return_index=True)[1]]
        self._drawn, self._basis = examples.pictures[drawn], examples.vectors[drawn]
        targets = np.eye(len(self.labels), dtype=np.float32)[self._names[drawn]]
        inverse = np.linalg.inv(self._kernel(self._basis) + RIDGE * np.eye(len(drawn), dtype="f4"))
        self._weights = inverse @ targets
        self._left_out = targets - self._weights / inverse.diagonal()[:, None]

    def doubts(
        self, ids: np.ndarray, vectors: np.ndarray, has: np.ndarray, others: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """How far the best of `others` leads the best name that a picture `has`, and its label."""
        scores = self._discriminant.scores(vectors)
        inside = np.isin(self._pictures, ids)
        rows, names = ids.searchsorted(self._pictures[inside]), self._names[inside]
        scores[rows, names] -= _own_pull(self._discriminant, vectors[rows], names)
        is_judged = self._discriminant.counts >= FEWEST_EXAMPLES
        others = others & is_judged & (has & is_judged).any(axis=1, keepdims=True)

        def lead() -> np.ndarray:
            best_own = np.where(has, scores, -np.inf).max(axis=1)
            return np.where(others, scores, -np.inf).max(axis=1) - best_own

        doubtful = lead() > DOUBTFUL
        others &= doubtful[:, None]
        scores[doubtful] += RIDGE_WEIGHT * self._second_opinion(ids[doubtful], vectors[doubtful])
        return lead(), self.labels[np.where(others, scores, -np.inf).argmax(axis=1)]

    def _second_opinion(self, ids: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        scores, inside = self._kernel(vectors) @ self._weights, np.isin(ids, self._drawn)
        scores[inside] = self._left_out[self._drawn.searchsorted(ids[inside])]
        return scores

    def _kernel(self, vectors: np.ndarray) -> np.ndarray:
        return np.exp(vectors @ self._basis.T - 1)


def _own_pull(discriminant: Discriminant, vectors: np.ndarray, names: np.ndarray) -> np.ndarray:
    """How much of their scores examples owe to having drawn their name's mean toward them."""
    offsets, counts = vectors - discriminant.means[names], discriminant.counts[names]
    squares, others = np.vecdot(offsets @ discriminant.precision, offsets), (counts - 1).clip(1)
    return squares * ((counts / others) ** 2 - 1) + 1 / counts - 1 / others
