"""Which neuron to ask about next, and what to show of it."""

from collections.abc import Callable

import numpy as np

from imgsom.labels.neurons import evenly
from imgsom.labels.recognizing import neuron_names
from imgsom.records import Match, Neuron, Question, TrainedMap
from imgsom.som.lattice import Lattice
from imgsom.store import placements
from imgsom.store.database import Store

SHOWN = 12


def asking_order(store: Store, trained: TrainedMap) -> list[Neuron]:
    """The neurons that have pictures: unnamed before named, then the large and mixed first."""
    placed = placements.read(store)[placements.live(store)]
    names = neuron_names(store)
    counts = placements.counts(store, len(names))
    # The summed distance from the neuron grows with both its size and its variety.
    worth = np.bincount(placed["neuron"], placed["distance"] * placed["files"], len(names))
    order = np.lexsort((-worth, np.array([name is not None for name in names])))
    return [trained.neuron(index) for index in order if counts[index]]


def question(
    store: Store, trained: TrainedMap, index: int, as_matches: Callable[[np.ndarray], list[Match]]
) -> Question:
    names, members = neuron_names(store), placements.members(store, index).ids
    shown = evenly(members, SHOWN)
    around = np.flatnonzero(Lattice(trained.training.size).adjacency[index])
    gaps = np.linalg.norm(trained.weights[around] - trained.weights[index], axis=1)
    suggestion = next(filter(None, (names[other] for other in around[np.argsort(gaps)])), None)
    count = int(placements.counts(store, len(names))[index])
    return Question(trained.neuron(index), count, names[index], as_matches(shown), suggestion)
