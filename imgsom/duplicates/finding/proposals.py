"""Proposing, for each picture, the few others that may show all or a part of it."""

from dataclasses import dataclass
from itertools import product
from math import hypot
from typing import Any

import faiss
import numpy as np

from imgsom.duplicates.alignment import box_transform
from imgsom.features.fingerprint import THUMBNAIL_SIDE

FREQUENCIES = 9
DIMENSIONS = 64
# Terms that vary along one axis only describe horizons and walls, which most photos have.
ONE_AXIS_WEIGHT = 0.35
TAPER = 0.15  # the edges count a little less: captions and empty corners lie there

# Where a window starts along one axis, and its length. Any crop down to 70% lies near one.
SPANS = [
    (0.0, 1.0),
    *((start, 0.86) for start in (0.0, 0.07, 0.14)),
    *((start, 0.72) for start in (0.01, 0.075, 0.14, 0.205, 0.27)),
]
# Each takes a window into its picture. The first is the whole picture.
WINDOWS = box_transform(
    np.array([(x, y, x + wide, y + high) for (y, high), (x, wide) in product(SPANS, SPANS)])
)
_TURNS = list(product((False, True), repeat=3))  # transposed, then flipped down, flipped across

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


def whole_signatures(textures: np.ndarray) -> np.ndarray:
    """(pictures, orientations, DIMENSIONS) float32, in the order of `ORIENTATIONS`."""
    terms = _BASIS[:FREQUENCIES] @ textures.astype(np.float32) @ _BASIS[:FREQUENCIES].T
    oriented = [
        (terms[:, _ACROSS, _DOWN] if transposed else terms[:, _DOWN, _ACROSS])
        * (-1.0) ** (_DOWN * flip_down + _ACROSS * flip_across)
        for transposed, flip_down, flip_across in _TURNS
    ]
    return _even_out(np.stack(oriented, axis=1, dtype=np.float32))


def window_signatures(textures: np.ndarray) -> np.ndarray:
    """(pictures, windows, DIMENSIONS) float32, in the order of `WINDOWS`."""
    terms = _BASIS @ textures.astype(np.float32) @ _BASIS.T
    return _even_out(terms.reshape(len(terms), -1).take(_WINDOW_TERMS, axis=1))


def _even_out(terms: np.ndarray) -> np.ndarray:
    """Unit vectors in which a few strong terms do not drown the rest."""
    terms *= _WEIGHTS
    terms /= np.sqrt(np.sqrt(np.abs(terms) + 1e-6))
    terms /= np.sqrt(np.einsum("...i,...i", terms, terms) + 1e-6)[..., None]
    return terms


def _cosines(start: float, length: float) -> np.ndarray:
    """(FREQUENCIES, THUMBNAIL_SIDE) waves over one span, which need not end on whole pixels."""
    samples = 8
    spot = ((np.arange(THUMBNAIL_SIDE * samples) + 0.5) / THUMBNAIL_SIDE / samples - start) / length
    taper = np.abs(np.sin(np.pi * spot)) ** TAPER * ((spot > 0) & (spot < 1))
    waves = np.cos(np.pi * np.arange(FREQUENCIES)[:, None] * spot) * taper
    return waves.reshape(FREQUENCIES, THUMBNAIL_SIDE, samples).mean(axis=2)


def _orientation(transposed: bool, flip_down: bool, flip_across: bool) -> np.ndarray:
    flip = [[1 - 2 * flip_across, 0, flip_across], [0, 1 - 2 * flip_down, flip_down], [0, 0, 1]]
    return np.array(flip, float)[:, [1, 0, 2] if transposed else [0, 1, 2]]


# Each takes a picture into its oriented self.
ORIENTATIONS = np.array([_orientation(*turn) for turn in _TURNS])

_BASIS = np.concatenate([_cosines(*span) for span in SPANS], dtype=np.float32)
_DOWN, _ACROSS = np.array(
    sorted(product(range(FREQUENCIES), repeat=2), key=lambda term: hypot(*term))
)[1 : DIMENSIONS + 1].T
_WEIGHTS = np.where(_DOWN * _ACROSS, 1, ONE_AXIS_WEIGHT).astype(np.float32)
_WINDOW_TERMS = np.array(
    [
        (down * FREQUENCIES + _DOWN) * len(_BASIS) + across * FREQUENCIES + _ACROSS
        for down, across in product(range(len(SPANS)), repeat=2)
    ]
)


@dataclass(frozen=True)
class Proposals:
    """Pairs of picture numbers. Each (3, 3) transform takes the part into its whole."""

    parts: np.ndarray
    wholes: np.ndarray
    transforms: np.ndarray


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
        transforms = WINDOWS[_WINDOW_OF_HIT[column[best]]] @ ORIENTATIONS[orientations[best]]
        return Proposals(parts[best], wholes[row[best]], transforms)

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
