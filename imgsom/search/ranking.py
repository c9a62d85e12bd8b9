"""From a score for every content to the best files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sqlalchemy import Row

from imgsom.errors import FolderError
from imgsom.records import Match, Namer, TrainedMap
from imgsom.store import blocks, files, placements
from imgsom.store.database import Store


def best(scores: np.ndarray, k: int | None) -> np.ndarray:
    """The ids of the `k` highest scores, best first, leaving out those of −∞."""
    floor = np.finfo(np.float32).min
    peaks = scores.reshape(-1, blocks.BLOCK_ROWS).max(axis=1)
    if k is not None and k <= len(peaks):
        # At least k scores reach the k-th highest peak, and that bound spares a million-long sort.
        floor = max(floor, np.partition(peaks, -k)[-k])
    ids = np.flatnonzero(scores >= floor)
    if k is not None and k < len(ids):
        ids = ids[scores[ids] >= np.partition(scores[ids], -k)[-k]]
    return ids[np.argsort(-scores[ids], kind="stable")[:k]]


def eligible(store: Store, within: Path | None) -> np.ndarray:
    """Which content ids have a file, in `within` if that is given."""
    if within is None:
        return placements.live(store)

    def find() -> np.ndarray:
        ids = files.content_ids(store, files.inside(within))
        if not len(ids):
            raise FolderError(f"No indexed picture is in {within}. To see the folders: imgsom info")
        chosen = np.zeros_like(placements.live(store))
        chosen[ids] = True
        return chosen & placements.live(store)

    return store.cached(("within", within), find)


def files_by_content(store: Store, ids: np.ndarray, within: Path | None) -> list[list[Row]]:
    """For each content, in the order given, its files."""
    found: dict[int, list[Row]] = {id: [] for id in ids.tolist()}
    for row in files.pictures_of(store, found, within):
        found[row.content_id].append(row)
    return list(found.values())


def as_matches(
    rows: Sequence[Row],
    trained: TrainedMap,
    namer: Namer,
    scores: Sequence[float | None] | None = None,
    copies: Sequence[int] | None = None,
) -> list[Match]:
    labels = namer(np.array([row[2] for row in rows], int))
    neurons = [trained.neuron(index) for index in range(len(trained.weights))]
    extras = zip(labels, scores or [None] * len(rows), copies or [0] * len(rows), strict=True)
    return [
        Match(files.as_path(path), width, height, neurons[neuron], label, score, id, others)
        for (id, path, _, width, height, neuron), (label, score, others) in zip(
            rows, extras, strict=True
        )
    ]


def rounded(scores: np.ndarray) -> list[float]:
    """More digits would only show the rounding of the stored bytes."""
    return scores.astype(float).round(4).tolist()
