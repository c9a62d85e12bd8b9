"""The nearest pictures to one or several examples, by exact search over all of them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import simsimd

from imgsom.features import spaces
from imgsom.features.blocks import unit
from imgsom.records import Match, Namer, Query, TrainedMap
from imgsom.search import ranking
from imgsom.store import placements, vectors
from imgsom.store.database import Store
from imgsom.system import usable_cores

AVERSION = 0.5  # how far the examples to avoid push, against the pull of the others
_ROWS_AT_ONCE = 1 << 17


def find_similar(
    store: Store,
    trained: TrainedMap,
    namer: Namer,
    like: Sequence[Query],
    unlike: Sequence[Query],
    k: int,
    by: str | None,
    neuron: int | None,
    within: Path | None,
) -> list[Match]:
    """Identical files make one match, and the examples' own files none."""
    scores = _scores(store, trained, spaces.choose(by, trained.spaces), like, unlike)
    if neuron is None and within is None:
        scores[store.cached("dead", lambda: np.flatnonzero(~placements.live(store)))] = -np.inf
    else:
        scores[~ranking.eligible(store, within)] = -np.inf
    if neuron is not None:
        scores[placements.read(store)["neuron"] != neuron] = -np.inf

    own = {query.file_id for query in (*like, *unlike)}
    ids = ranking.best(scores, k + len(like) + len(unlike))
    groups = ranking.files_by_content(store, ids, within)
    others = [[row for row in group if row.id not in own] for group in groups]
    kept = [group for group in others if group][:k]
    rows = [group[0] for group in kept]
    found = ranking.rounded(scores[[row.content_id for row in rows]])
    return ranking.as_matches(rows, trained, namer, found, [len(group) - 1 for group in kept])


def _scores(
    store: Store,
    trained: TrainedMap,
    descriptor: str,
    like: Sequence[Query],
    unlike: Sequence[Query],
) -> np.ndarray:
    examples = spaces.stacked(*(query.content.description for query in (*like, *unlike)))
    total = None
    for name, share in spaces.DESCRIPTORS[descriptor].items():
        codes = spaces.project(examples, name, trained.spaces).codes
        measure = _closeness if name == spaces.GENERATION5 else _cosines
        scores = measure(store, name, codes[: len(like)], codes[len(like) :], share)
        total = scores if total is None else np.add(total, scores, out=total)
    assert total is not None
    return total


def _cosines(
    store: Store, name: str, like: np.ndarray, unlike: np.ndarray, share: float
) -> np.ndarray:
    target = unit(like).mean(axis=0, keepdims=True)
    if len(unlike):
        target -= AVERSION * unit(unlike).mean(axis=0)
    code = spaces.encode(target)
    library = vectors.read(store, name)
    scales = store.cached(("inverse lengths", name), lambda: _inverse_lengths(library))
    scores = _compare(code, library, "dot")
    scores *= scales
    scores *= share * _inverse_lengths(code)
    return scores


def _closeness(
    store: Store, name: str, like: np.ndarray, unlike: np.ndarray, share: float
) -> np.ndarray:
    """The article compares by Euclidean distance; 1 / (1 + distance) makes a score of it."""
    target = like.mean(axis=0, keepdims=True, dtype=np.float32)
    if len(unlike):
        target += AVERSION * (target - unlike.mean(axis=0, dtype=np.float32))
    library = vectors.read(store, name)
    return share / (1 + np.sqrt(_compare(target.astype(library.dtype), library, "sqeuclidean")))


def _compare(one: np.ndarray, library: np.ndarray, metric: Any) -> np.ndarray:
    """One row against all. One core cannot use all of the memory's bandwidth, so several share."""
    results = np.empty((1, len(library)), np.float32)

    def compare(start: int) -> None:
        rows = slice(start, start + _ROWS_AT_ONCE)
        simsimd.cdist(one, library[rows], metric, out=results[:, rows])

    starts = range(0, len(library), _ROWS_AT_ONCE)
    with ThreadPoolExecutor(usable_cores()) as pool:
        list((pool.map if len(starts) > 1 else map)(compare, starts))
    return results[0]


def _inverse_lengths(codes: np.ndarray) -> np.ndarray:
    squares = np.asarray(simsimd.dot(codes, codes), np.float32).reshape(-1)
    return 1 / np.sqrt(np.maximum(squares, 1))
