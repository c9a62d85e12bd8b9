"""Where described pictures fall on a trained map, and how well they fit there."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from imgsom.features.blocks import Blocks, unit
from imgsom.features.spaces import DESCRIPTORS, GENERATION5, Projected, map_vectors, project
from imgsom.records import TrainedMap
from imgsom.som.nearest import nearest


class Location(NamedTuple):
    """A row for each picture."""

    vectors: np.ndarray
    neurons: np.ndarray
    distances: np.ndarray
    misfits: np.ndarray
    projected: Mapping[str, Projected]


def locate(blocks: Blocks, trained: TrainedMap) -> Location:
    descriptor = trained.training.features
    projected = {name: project(blocks, name, trained.spaces) for name in DESCRIPTORS[descriptor]}
    vectors = map_vectors(descriptor, lambda name: projected[name].codes)
    neurons, distances = nearest(vectors, trained.weights)
    if descriptor == GENERATION5:
        return Location(vectors, neurons, distances, distances, projected)
    misfits = _misfits(DESCRIPTORS[descriptor], projected, trained.weights[neurons])
    return Location(vectors, neurons, distances, misfits, projected)


def _misfits(
    shares: Mapping[str, float], projected: Mapping[str, Projected], weights: np.ndarray
) -> np.ndarray:
    """How much of each picture its neuron's weights leave unexplained.

    Unlike the distance on the map, this counts what the projection drops, which is most of a
    picture that is like nothing in the library.
    """
    squares, start = np.zeros(len(weights), np.float32), 0
    for name, share in shares.items():
        codes, inside, length = projected[name]
        direction = unit(weights[:, start : start + codes.shape[1]])
        explained = np.clip(inside * (unit(codes) * direction).sum(axis=1), 0, length)
        squares += share * (length**2 - explained**2)
        start += codes.shape[1]
    return np.sqrt(squares)
