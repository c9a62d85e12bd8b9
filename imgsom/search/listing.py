"""Listing pictures: all of them, or those of a neuron, a label, some colors, or a poor fit."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from imgsom.records import Match, Members, Namer, TrainedMap
from imgsom.search import ranking
from imgsom.store import files, placements, vectors
from imgsom.store.database import Store

_PALETTES_AT_ONCE = 8192  # so that the scorer's temporary arrays stay in the processor's cache


@dataclass(frozen=True)
class Listing:
    """One page of results: up to `k` files after the first `offset`, from `within` only."""

    store: Store
    trained: TrainedMap
    namer: Namer
    within: Path | None = None
    k: int | None = None
    offset: int = 0

    def by_path(self) -> list[Match]:
        rows = files.pictures(
            self.store, files.inside(self.within), limit=self.k, offset=self.offset
        )
        if not rows:
            ranking.eligible(self.store, self.within)  # explains a folder that is not indexed
        return ranking.as_matches(rows, self.trained, self.namer)

    def by_score(self, scores: np.ndarray, chosen: np.ndarray) -> list[Match]:
        """Both arrays are indexed by content id."""
        scores = np.where(chosen, scores, -np.inf)
        ids = ranking.best(scores, None if self.k is None else self.offset + self.k)
        skip = self.offset
        if skip and self.within is None:  # then the counts tell which contents the page skips
            ends = np.cumsum(placements.read(self.store)["files"][ids], dtype=np.int64)
            first = int(ends.searchsorted(skip, "right"))
            ids, skip = ids[first:], skip - (int(ends[first - 1]) if first else 0)
        groups = ranking.files_by_content(self.store, ids, self.within)
        rows = [row for group in groups for row in group][skip:][: self.k]
        found = ranking.rounded(scores[[row.content_id for row in rows]])
        return ranking.as_matches(rows, self.trained, self.namer, found)


def one_file_each(store: Store, trained: TrainedMap, namer: Namer, ids: np.ndarray) -> list[Match]:
    groups = ranking.files_by_content(store, ids, None)
    copies = [len(group) - 1 for group in groups]
    return ranking.as_matches([group[0] for group in groups], trained, namer, copies=copies)


def typicality(store: Store, members: Members | None) -> np.ndarray:
    """1 for a picture at its neuron's very center. With `members`, −∞ for all other pictures."""
    distances = placements.read(store)["distance"]
    if members is None:
        return 1 / (1 + distances)
    scores = np.full(len(distances), -np.inf, np.float32)
    scores[members.ids] = 1 / (1 + members.distances)
    return scores


def strangeness(store: Store, trained: TrainedMap) -> np.ndarray:
    """How badly each picture fits the map. From 1 up, `whatis` calls it unknown."""
    return placements.read(store)["misfit"] / np.float32(max(trained.far, 1e-6))


def color_scores(store: Store, scorer: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    palettes = vectors.read(store, vectors.PALETTES)
    starts = range(0, len(palettes), _PALETTES_AT_ONCE)
    scores = np.concatenate([scorer(palettes[at : at + _PALETTES_AT_ONCE]) for at in starts])
    return np.where(scores > 0, scores, -np.inf)
