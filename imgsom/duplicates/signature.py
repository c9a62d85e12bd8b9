"""Short vectors that are close when one picture shows a part of another, turned any way.

A signature holds the low cosine terms of a texture. A picture is filed whole, in each of its
eight orientations, and it searches with each of the windows that a crop of it might show.
"""

from itertools import product
from math import hypot

import numpy as np

from imgsom.duplicates.alignment import box_placement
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
WINDOWS = box_placement(
    np.array([(x, y, x + wide, y + high) for (y, high), (x, wide) in product(SPANS, SPANS)])
)
_TURNS = list(product((False, True), repeat=3))  # transposed, then flipped down, flipped across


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
