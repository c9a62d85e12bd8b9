"""Take a trained color map the rest of the way to the palette with the least error."""

import math

import numpy as np

from imgsom.features.lloyd import match, settle
from imgsom.jit import summing_kernel

LLOYD_STEPS = 4
BREATHS = (0.3, 0.2, 0.14, 0.1, 0.06, 0.03)  # the part of the nodes that each one may move
NUDGE = 0.001  # parts a node from its copy
MOST_ACCENTS, NODES_PER_ACCENT = 2, 8


def refined(
    trained: np.ndarray, coarse: np.ndarray, fine: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Better weights (nodes, 3), laid out like `trained`. Most work is on the `coarse` cloud."""
    nodes = len(trained)
    if fine.shape[1] <= nodes:
        return _arranged(np.resize(fine[:3].T, (nodes, 3)), trained)
    weights = trained.copy()
    settle(coarse, weights, nodes, LLOYD_STEPS, 0)
    for depth in BREATHS:
        weights = _breathe(coarse, weights, math.ceil(depth * nodes), random)
    settle(fine, weights, nodes, LLOYD_STEPS, min(MOST_ACCENTS, nodes // NODES_PER_ACCENT))
    return _arranged(weights, trained)


def _breathe(
    cloud: np.ndarray, weights: np.ndarray, depth: int, random: np.random.Generator
) -> np.ndarray:
    """Split the nodes with the most error, then merge as many, as in breathing k-means.

    Lloyd steps alone cannot carry a spare node across the color cube to where it is needed.
    """
    owners, errors = match(cloud, weights)
    worst = np.argsort(-np.bincount(owners, errors, len(weights)), kind="stable")[:depth]
    copies = weights[worst] + NUDGE * random.standard_normal((depth, 3), np.float32)
    grown = np.concatenate([weights, copies])
    settle(cloud, grown, len(grown), LLOYD_STEPS - 1, 0)
    settle(cloud, grown, len(weights), LLOYD_STEPS, 0)
    merged = grown[: len(weights)]
    return merged if match(cloud, merged)[1].sum() < errors.sum() else weights


@summing_kernel
def _arranged(colors: np.ndarray, trained: np.ndarray) -> np.ndarray:
    """Swap `colors` in place until no swap brings two of them nearer to the map's own."""
    swapped = True
    while swapped:
        swapped = False
        for a in range(len(colors)):
            for b in range(a):
                loss = 0.0
                for c in range(3):
                    loss += (colors[a, c] - colors[b, c]) * (trained[a, c] - trained[b, c])
                if loss < -1e-6:  # below rounding, a swap could be undone forever
                    swapped = True
                    for c in range(3):
                        colors[a, c], colors[b, c] = colors[b, c], colors[a, c]
    return colors
