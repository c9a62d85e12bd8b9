"""Which neuron to ask about next, and what to show of it."""

import numpy as np

from imgsom import mapping
from imgsom.names import meanings, neurons
from imgsom.queries import matches
from imgsom.records import Neuron, Question
from imgsom.som.lattice import Lattice
from imgsom.store import files, maps
from imgsom.store.database import Store

SHOWN = 12


def asking_order(store: Store) -> list[Neuron]:
    """The neurons that have pictures: unnamed before named, then the large and mixed first."""
    with store.reading():
        trained, names = mapping.current(store)[1], neurons.taught(store)
        placed, counts = maps.placements(store), maps.counts(store, len(names))
        # The summed distance from the neuron grows with both its size and its variety.
        worth = np.bincount(placed["neuron"], placed["distance"] * files.counts(store), len(names))
    order = np.lexsort((-worth, np.array([name is not None for name in names])))
    return [trained.neurons[index] for index in order if counts[index]]


def question(store: Store, neuron: tuple[int, int]) -> Question:
    """It suggests what its pictures are guessed to be, else a word, else a neighbor's name."""
    with store.reading():
        (search_index, trained), names = mapping.current(store), neurons.shown(store)
        index = trained.index(neuron)
        members = maps.members(store, index).ids
        shown = matches.of_contents(store, neurons.evenly(members, SHOWN))
        count, taught = int(maps.counts(store, len(names))[index]), neurons.taught(store)[index]
    around = np.flatnonzero(Lattice(trained.training.size).adjacency[index])
    gaps = np.linalg.norm(trained.weights[around] - trained.weights[index], axis=1)
    offers = [names[index], *meanings.suggest(search_index, [members])]
    offers += [names[other] for other in around[np.argsort(gaps)]]
    return Question(trained.neurons[index], count, taught, shown, next(filter(None, offers), None))
