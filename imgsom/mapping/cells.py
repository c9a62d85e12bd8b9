"""The map as a person browses it: neurons with their pictures, and a map inside any neuron."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from imgsom.color import to_hex, to_oklab
from imgsom.errors import UsageError
from imgsom.features.spaces import map_vectors
from imgsom.mapping.fitting import fit_map
from imgsom.records import Cell, Match, Members, Neuron, TrainedMap, neuron_index
from imgsom.som.lattice import Lattice
from imgsom.som.nearest import nearest
from imgsom.store import placements, vectors
from imgsom.store.database import Store

INNER_SIZE = (7, 7)
INNER_SAMPLE = 2048
DEEPEST_ZOOM = 4
MAIN_COLORS = 5
_COLOR_SAMPLE = 8
_SAME_COLOR = 0.09  # in Oklab


@dataclass(frozen=True)
class View:
    """The whole map, or the map of one neuron's pictures."""

    size: tuple[int, int]
    weights: np.ndarray
    members_at: Callable[[int], Members]

    def members(self, neuron: tuple[int, int]) -> Members:
        return self.members_at(neuron_index(neuron, self.size))


def view(store: Store, trained: TrainedMap, zoom: Sequence[tuple[int, int]]) -> View:
    """`zoom` is the neurons that were opened on the way, the outermost first."""
    if not zoom:
        return View(trained.training.size, trained.weights, partial(placements.members, store))
    if len(zoom) > DEEPEST_ZOOM:
        raise UsageError(f"A map opens {DEEPEST_ZOOM} levels deep at most.")
    ids = view(store, trained, zoom[:-1]).members(zoom[-1]).ids
    if not len(ids):
        raise UsageError(f"Neuron {Neuron(*zoom[-1])} has no pictures to make a map of.")
    return store.cached(("view", *map(tuple, zoom)), lambda: _inner_view(store, trained, ids))


def cells(
    store: Store,
    shown: View,
    labels: Sequence[str | None],
    typical: int,
    as_matches: Callable[[np.ndarray], list[Match]],
) -> list[Cell]:
    lattice = Lattice(shown.size)
    members = [shown.members_at(index).ids for index in range(lattice.size)]
    pictures = iter(as_matches(np.concatenate([ids[:typical] for ids in members])))
    sampled = [ids[:_COLOR_SAMPLE] for ids in members]
    palettes = vectors.rows(store, np.concatenate(sampled), vectors.PALETTES)
    palettes_by_cell = np.split(palettes, np.cumsum([len(ids) for ids in sampled]))
    files = placements.read(store)["files"]
    return [
        Cell(
            neuron=Neuron(*divmod(index, lattice.cols)),
            count=int(files[ids].sum()),
            label=labels[index],
            typical=[next(pictures) for _ in ids[:typical]],
            colors=_main_colors(palettes_by_cell[index].ravel()),
            gap=_gap(shown.weights[index], shown.weights[lattice.adjacency[index]]),
        )
        for index, ids in enumerate(members)
    ]


def _inner_view(store: Store, trained: TrainedMap, ids: np.ndarray) -> View:
    features = trained.training.features
    samples = map_vectors(features, partial(vectors.rows, store, ids))
    drawn = np.random.default_rng(0).permutation(len(ids))[:INNER_SAMPLE]
    weights = fit_map(samples[drawn], INNER_SIZE, features).weights_
    neurons, distances = nearest(samples, weights)
    order = np.argsort(distances, kind="stable")

    def members_at(index: int) -> Members:
        chosen = order[neurons[order] == index]
        return Members(ids[chosen], distances[chosen])

    return View(INNER_SIZE, weights, members_at)


def _main_colors(entries: np.ndarray) -> list[str]:
    """Again and again, the color that has the most area near it among what is left."""
    oklab, shares = to_oklab(entries["rgb"]), entries["share"].astype(np.float32)
    squares = np.square(oklab).sum(axis=1)
    near = squares[:, None] + squares - 2 * oklab @ oklab.T < _SAME_COLOR**2
    colors: list[str] = []
    while shares.any() and len(colors) < MAIN_COLORS:
        around = near[np.argmax((near @ shares) * (shares > 0))]
        colors.append(to_hex(np.average(entries["rgb"], axis=0, weights=shares * around)))
        shares[around] = 0
    return colors


def _gap(weights: np.ndarray, neighbors: np.ndarray) -> float:
    return float(np.linalg.norm(neighbors - weights, axis=1).mean()) if len(neighbors) else 0.0
