"""Joining pictures into clusters with as few fine checks as possible."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from imgsom.duplicates.verifying.judge import Judge, Pair
from imgsom.duplicates.verifying.verdict import Relation, Verdict

# A picture among thousands of lookalikes, such as a screenshot, gives up after this many.
FAILURES = 3


class Clusters:
    """A forest whose edges are the pairs found to have the `wanted` relation."""

    def __init__(self, judge: Judge, wanted: Relation) -> None:
        self._judge, self._wanted = judge, wanted
        self._parents: dict[int, int] = {}
        self._edges: dict[int, list[tuple[int, Verdict]]] = defaultdict(list)
        self._failures: Counter[int] = Counter()
        self.unchecked: list[tuple[int, int, float]] = []  # with the thumbnails' score

    def join(self, links: np.ndarray) -> int:
        """Check the links that would join two clusters, best first, and count the joins.

        Each round checks a spanning forest, so n copies of one picture take n - 1 checks.
        """
        joins = 0
        while len(links):
            chosen, links = self._spanning_forest(links)
            pairs = pairs_of(chosen)
            verdicts = self._judge.check(pairs, self._wanted)
            for (first, second, _), verdict, link in zip(pairs, verdicts, chosen, strict=True):
                if verdict.relation is self._wanted:
                    self._parents[_root(self._parents, first)] = _root(self._parents, second)
                    self._edges[first].append((second, verdict))
                    self._edges[second].append((first, verdict.reversed()))
                    joins += 1
                    continue
                self._failures.update([first, second])
                if verdict.relation is Relation.UNCHECKED:
                    self.unchecked.append((first, second, float(link["score"])))
        return joins

    def trees(self) -> Iterator[list[tuple[int, int, Verdict]]]:
        """Each cluster as (parent, child, verdict) edges, with every parent before its children."""
        seen = set()
        for root in sorted(self._edges):
            if root in seen:
                continue
            tree, frontier = [], [root]
            seen.add(root)
            for parent in frontier:
                for child, verdict in self._edges[parent]:
                    if child not in seen:
                        seen.add(child)
                        frontier.append(child)
                        tree.append((parent, child, verdict))
            yield tree

    def _spanning_forest(self, links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The links to check now, and those that are needed only if some of these fail."""
        hoped = self._parents.copy()
        chosen, waiting = [], []
        for index, (first, second) in enumerate(links[["first", "second"]].tolist()):
            has_given_up = min(self._failures[first], self._failures[second]) >= FAILURES
            if has_given_up or _root(self._parents, first) == _root(self._parents, second):
                continue
            if (one := _root(hoped, first)) == (other := _root(hoped, second)):
                waiting.append(index)
            else:
                hoped[one] = other
                chosen.append((index, first))
        # Pairs that share a picture go together, so that it is decoded once.
        chosen.sort(key=lambda choice: (_root(hoped, choice[1]), choice[1]))
        return links[[index for index, _ in chosen]], links[waiting]


def pairs_of(links: np.ndarray) -> list[Pair]:
    columns = links["first"].tolist(), links["second"].tolist(), links["transform"].astype(float)
    return [Pair(*fields) for fields in zip(*columns, strict=True)]


def _root(parents: dict[int, int], number: int) -> int:
    while (parent := parents.get(number, number)) != number:
        parents[number] = parents.get(parent, parent)  # halves the path for next time
        number = parents[number]
    return number
