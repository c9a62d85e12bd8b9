"""A second opinion for a new picture that falls between neurons of different names.

The map weighs every direction alike. The named pictures show which ones vary within a name, and
so say nothing about it: this is linear discriminant analysis on them.
"""

from typing import NamedTuple

import numpy as np

from imgsom import mapping
from imgsom.store import labels, maps
from imgsom.store.database import Store

SHRINKAGE = 0.5  # toward equal weights, since a name may have only a few pictures


class Discriminant(NamedTuple):
    labels: np.ndarray
    weights: np.ndarray
    biases: np.ndarray


def likeliest(store: Store, vector: np.ndarray, choices: np.ndarray) -> int:
    """The best of some label ids, or the first if one of them has no pictures to go by."""
    fitted = store.cached("discriminant", lambda: _fit(store))
    if fitted is None or not np.isin(choices, fitted.labels).all():
        return int(choices[0])
    scores = fitted.weights @ vector + fitted.biases
    return int(choices[scores[fitted.labels.searchsorted(choices)].argmax()])


def _fit(store: Store) -> Discriminant | None:
    examples = labels.read_examples(store)
    examples = examples[maps.placements_of(store, examples["content"])["placed"]]
    if not len(examples):
        return None
    own = labels.of_pictures(store, examples["content"])
    given = [own.get(content, label) for content, label, _ in examples.tolist()]
    samples = mapping.vectors(store, examples["content"])
    names, group = np.unique(given, return_inverse=True)
    means = np.stack([samples[group == index].mean(axis=0) for index in range(len(names))])
    within = samples - means[group]
    scatter = within.T @ within / len(within)
    level = max(scatter.trace() / len(scatter), 1e-6)
    shrunk = (1 - SHRINKAGE) * scatter + SHRINKAGE * level * np.eye(len(scatter))
    weights = np.linalg.solve(shrunk, means.T).T
    return Discriminant(names, weights, -0.5 * (weights * means).sum(axis=1))
