"""Proposing, for each picture, the few others that may show all or a part of it."""

from dataclasses import dataclass
from typing import Any

import faiss
import numpy as np

from imgsom.duplicates.signature import (
    DIMENSIONS,
    ORIENTATIONS,
    WINDOWS,
    whole_signatures,
    window_signatures,
)

PARTNERS = 12  # proposals for each picture, at most
LOWEST_LIKENESS = 0.55

EXACT_UP_TO = 512  # pictures; beyond that the search is approximate
TRAINING_PICTURES_A_LIST = 8
FILING_BATCH = 8192

_KEEPS_SHAPE = np.isclose(WINDOWS[:, 0, 0], WINDOWS[:, 1, 1])
# Which windows search, for how many hits, in how many lists. Common crops get more effort.
SEARCHES = [
    (np.array([0]), 8, 16),
    (np.flatnonzero(_KEEPS_SHAPE)[1:], 2, 12),
    (np.flatnonzero(~_KEEPS_SHAPE), 2, 4),
]
_WINDOW_OF_HIT = np.concatenate([np.repeat(windows, count) for windows, count, _ in SEARCHES])


@dataclass(frozen=True)
class Proposals:
    """Pairs of picture numbers. Each (3, 3) placement takes the part into its whole."""

    parts: np.ndarray
    wholes: np.ndarray
    placements: np.ndarray


class Proposer:
    """A nearest-neighbor index over the pictures `filed`, which are rows of `textures`."""

    def __init__(self, textures: np.ndarray, filed: np.ndarray) -> None:
        self._textures = textures
        self._filed = filed
        self._index = _empty_index(textures, filed)
        for start in range(0, len(filed), FILING_BATCH):
            signatures = whole_signatures(self._textures[filed[start : start + FILING_BATCH]])
            self._index.add(signatures.reshape(-1, DIMENSIONS))

    def propose(self, wholes: np.ndarray) -> Proposals:
        """The likeliest parts of each of these pictures. Safe to call from several threads."""
        signatures = window_signatures(self._textures[wholes])
        found = [
            self._search(signatures[:, windows], count, probes)
            for windows, count, probes in SEARCHES
        ]
        likeness, hits = (np.hstack(columns) for columns in zip(*found, strict=True))
        row, column = np.nonzero((likeness >= LOWEST_LIKENESS) & (hits >= 0))
        entries, orientations = np.divmod(hits[row, column], len(ORIENTATIONS))
        parts = self._filed[entries]
        best = _best_hits(wholes[row], parts, likeness[row, column])
        placements = WINDOWS[_WINDOW_OF_HIT[column[best]]] @ ORIENTATIONS[orientations[best]]
        return Proposals(parts[best], wholes[row[best]], placements)

    def _search(self, signatures: np.ndarray, count: int, probes: int) -> list[np.ndarray]:
        effort = faiss.SearchParametersIVF()
        effort.nprobe = probes
        params = effort if isinstance(self._index, faiss.IndexIVF) else None
        found = self._index.search(signatures.reshape(-1, DIMENSIONS), count, params=params)
        return [array.reshape(len(signatures), -1) for array in found]


def _empty_index(textures: np.ndarray, filed: np.ndarray) -> faiss.Index:
    if len(filed) <= EXACT_UP_TO:
        return faiss.IndexFlatIP(DIMENSIONS)
    lists = round(len(filed) ** 0.7 / 6)  # 500 at 100,000 pictures
    # Four bits for every two numbers: 200 MB at a million pictures, and scanned with SIMD.
    recipe = f"IVF{lists},PQ{DIMENSIONS // 2}x4fs"
    index: Any = faiss.index_factory(DIMENSIONS, recipe, faiss.METRIC_INNER_PRODUCT)
    index.cp.niter = index.pq.cp.niter = 6
    sample = filed[:: max(1, len(filed) // (TRAINING_PICTURES_A_LIST * lists))]
    index.train(whole_signatures(textures[sample]).reshape(-1, DIMENSIONS))
    return index


def _best_hits(wholes: np.ndarray, parts: np.ndarray, likeness: np.ndarray) -> np.ndarray:
    """The positions of each pair's best hit, for the `PARTNERS` best pairs of each whole."""
    order = np.lexsort((-likeness, wholes))
    order = order[wholes[order] != parts[order]]
    _, firsts = np.unique(wholes[order] << 32 | parts[order], return_index=True)
    order = order[np.sort(firsts)]
    rank = np.arange(len(order)) - np.searchsorted(wholes[order], wholes[order])
    return order[rank < PARTNERS]
