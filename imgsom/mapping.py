"""The library's map: training it on the search index's vectors, and placing pictures on it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from imgsom import som
from imgsom.descriptors import GENERATION5
from imgsom.errors import DatabaseError, UsageError
from imgsom.features.blocks import unit
from imgsom.records import Neuron, Progress, Training
from imgsom.search.fitting import SAMPLE, sample
from imgsom.search.index import SearchIndex
from imgsom.search.spaces import Projected
from imgsom.som.nearest import nearest
from imgsom.store import contents, files, maps, packed
from imgsom.store.database import Store
from imgsom.store.maps import PLACEMENT, Members, TrainedMap, neuron_index
from imgsom.system import batches

if TYPE_CHECKING:
    from imgsom.som.maps import Map

RULES = ("kohonen", "mfd")
LONGEST_SIDE = 50
STEPS_PER_NEURON = 400
SAMPLES_PER_NEURON = 20
FEWEST_TO_SPLIT = 8
# A small library fits its own map too well to show the misfit of an ordinary photo.
LEAST_OUTLIER_MISFIT = 1.5
INNER_SIZE, INNER_SAMPLE, DEEPEST_ZOOM = (7, 7), 2048, 4

_PLACED_AT_ONCE = 16 * packed.BLOCK_ROWS


class Options(NamedTuple):
    """How to train. What is None stays as it was."""

    size: tuple[int, int] | None = None
    features: str | None = None
    rule: str | None = None
    seed: int | None = None


class Draft(NamedTuple):
    """A map that was trained and filled while the index was open to other writers."""

    trained: TrainedMap
    ids: np.ndarray
    placements: np.ndarray
    checksums: list[Mapping[int, int]]
    """Of the codes that it was filled from, to tell which have changed since."""


def usable(index: SearchIndex) -> TrainedMap | None:
    """The map, unless it lies in spaces that the index no longer has."""
    trained = maps.read(index.store)
    return trained if trained and index.has(trained.shares) else None


def current(store: Store) -> tuple[SearchIndex, TrainedMap]:
    """What every query starts from."""

    def load() -> tuple[SearchIndex, TrainedMap]:
        if trained := usable(index := SearchIndex(store)):
            return index, trained
        if maps.read(store):
            raise DatabaseError(
                f"{store.path} has outdated features. Renew them with: imgsom index"
            )
        raise _no_pictures(store)

    return store.cached("search index and map", load)


def vectors(store: Store, ids: np.ndarray) -> np.ndarray:
    """Where some contents lie among the neurons' weights."""
    index, trained = current(store)
    return index.vectors(trained.shares, ids)


def features_for(index: SearchIndex, chosen: str | None) -> str:
    """The user's choice while the index has it, and else the best that it has."""
    offered = {name for name, shares in index.scheme.measures if index.has(shares)}
    return index.measure(chosen if chosen in offered else None)[0]


def train(index: SearchIndex, options: Options, progress: Progress) -> Draft:
    store = index.store
    with store.reading():
        index.check_current()
        previous = maps.read(store)
        last = previous.training if previous else Training((7, 7), "", "kohonen", 0, 0, 0)
        size, rule = options.size or last.size, options.rule or last.rule
        seed = last.seed if options.seed is None else options.seed
        _check(size, rule, seed)
        ids, live = contents.all_ids(store), np.flatnonzero(files.live(store))
        if not index.fitted or not len(ids):
            raise _no_pictures(store)
        chosen = options.features or (previous.chosen_features if previous else None)
        features, shares = index.measure(options.features or features_for(index, chosen))
        checksums = _checksums(index, shares)
        count = max(SAMPLE, SAMPLES_PER_NEURON * size[0] * size[1])
        samples = index.vectors(shares, sample(live if len(live) else ids, count))
    samples = samples[samples.any(axis=1)] if samples.any() else samples
    fit = fit_map(samples, size, features, rule, seed)
    errors = fit.quantization_error(samples), fit.topographic_error(samples)
    trained = TrainedMap(
        Training(size, features, rule, seed, *errors), fit.weights_, shares, chosen, 0
    )
    placements = _placements(index, trained, ids, progress)
    lower, upper = np.quantile(placements["misfit"], [0.25, 0.75])
    fence = max(float(upper + 2.5 * (upper - lower)), LEAST_OUTLIER_MISFIT)  # Tukey's, widened
    return Draft(replace(trained, outlier_misfit=fence), ids, placements, checksums)


def install(index: SearchIndex, draft: Draft) -> None:
    """Make it the index's map, as part of a transaction, and place what came in meanwhile."""
    store, now = index.store, _checksums(index, draft.trained.shares)
    index.check_current()
    maps.replace(store, draft.trained)
    maps.place(store, draft.ids, draft.placements)
    pairs = zip(draft.checksums, now, strict=True)
    changed = {number for before, after in pairs for number, _ in after.items() - before.items()}
    newer = np.arange(draft.ids[-1] + 1, packed.length(store))
    place(index, draft.trained, np.union1d(packed.ids_of(np.array([*changed], int)), newer))


def place(index: SearchIndex, trained: TrainedMap, ids: np.ndarray) -> None:
    if len(ids := contents.all_ids(index.store, ids)):
        maps.place(index.store, ids, _placements(index, trained, ids))


def locate(
    index: SearchIndex, trained: TrainedMap, projected: Callable[[str], Projected]
) -> tuple[np.ndarray, np.ndarray]:
    """Some pictures' vectors on the map, and a `PLACEMENT` for each."""
    parts = [projected(name) for name in trained.shares]
    vectors = index.side_by_side(trained.shares, (part.codes for part in parts))
    records = np.zeros(len(vectors), PLACEMENT)
    records["placed"] = vectors.any(axis=1)
    records["neuron"], records["distance"] = nearest(vectors, trained.weights)
    is_raw = GENERATION5 in trained.shares
    records["misfit"] = (
        records["distance"] if is_raw else _misfits(trained, parts, records["neuron"])
    )
    return vectors, records


def fit_map(
    vectors: np.ndarray, size: tuple[int, int], features: str, rule: str = "kohonen", seed: int = 0
) -> "Map":
    if features == GENERATION5 and rule == "kohonen":
        return som.SOM(size, seed=seed).fit(vectors)  # the article's schedule, to the letter
    epochs = int(np.clip(STEPS_PER_NEURON * size[0] * size[1] // len(vectors), 4, 20))
    radius = max(size) / 2
    if rule == "mfd":
        # The paper's K is for colors in the unit cube; this keeps its meaning at any spread.
        k = 4 * vectors.shape[1] / max(float(vectors.var(axis=0).sum()), 1e-6)
        phases = som.paper_phases(epochs, radius=radius)
        mfd = som.MFDSOM(size, seed=seed, phases=phases, wrap=False, start="samples", k=k)
        return mfd.fit(vectors)
    phases = (
        som.Phase(epochs - epochs // 2, rate=(0.5, 0.1), radius=(radius, 0.8)),
        som.Phase(epochs // 2, rate=(0.1, 0), radius=(0.8, 0.52)),
    )
    fit = som.SOM(size, seed=seed, phases=phases, shuffle=True, start="samples").fit(vectors)
    _fill_empty_neurons(fit.weights_, vectors, som.Lattice(size))
    return fit


def _fill_empty_neurons(weights: np.ndarray, vectors: np.ndarray, lattice: som.Lattice) -> None:
    """Those between distinct groups win nothing, so each takes half of its fullest neighbor."""
    homes = nearest(vectors, weights)[0]
    for empty in np.setdiff1d(np.arange(lattice.size), homes):
        counts = np.bincount(homes, minlength=lattice.size) * lattice.adjacency[empty]
        if counts[full := counts.argmax()] >= max(len(vectors) / lattice.size, FEWEST_TO_SPLIT):
            rows = np.flatnonzero(homes == full)
            toward = vectors[rows] @ (weights[empty] - weights[full])
            far, near = np.array_split(rows[np.argsort(toward)], 2)
            weights[full], weights[empty] = vectors[far].mean(axis=0), vectors[near].mean(axis=0)
            homes[near] = empty


@dataclass(frozen=True)
class View:
    """The whole map, or the map of one neuron's pictures."""

    size: tuple[int, int]
    weights: np.ndarray
    members_at: Callable[[int], Members]

    def members(self, neuron: tuple[int, int]) -> Members:
        return self.members_at(neuron_index(neuron, self.size))


def view(store: Store, zoom: Sequence[tuple[int, int]]) -> View:
    """`zoom` is the neurons that were opened on the way, the outermost first."""
    if not zoom:
        _, trained = current(store)
        return View(trained.training.size, trained.weights, partial(maps.members, store))
    if len(zoom) > DEEPEST_ZOOM:
        raise UsageError(f"A map opens {DEEPEST_ZOOM} levels deep at most.")
    ids = view(store, zoom[:-1]).members(zoom[-1]).ids
    if not len(ids):
        raise UsageError(f"Neuron {Neuron(*zoom[-1])} has no pictures to make a map of.")
    return store.cached(("view", *map(tuple, zoom)), lambda: _inner_view(store, zoom, ids))


def _inner_view(store: Store, zoom: Sequence[tuple[int, int]], ids: np.ndarray) -> View:
    """It stays until the outer map is another, or its pictures' count passes a power of two."""
    samples, features = vectors(store, ids), current(store)[1].training.features
    drawn = np.random.default_rng(0).permutation(len(ids))[:INNER_SAMPLE]
    weights = store.kept(
        ("inner map", *map(tuple, zoom)),
        (hash(view(store, zoom[:-1]).weights.tobytes()), len(ids).bit_length()),
        lambda: fit_map(samples[drawn], INNER_SIZE, features).weights_,
    )
    neurons, distances = nearest(samples, weights)
    order = np.argsort(distances, kind="stable")

    def members_at(neuron: int) -> Members:
        chosen = order[neurons[order] == neuron]
        return Members(ids[chosen], distances[chosen])

    return View(INNER_SIZE, weights, members_at)


def _placements(
    index: SearchIndex, trained: TrainedMap, ids: np.ndarray, progress: Progress | None = None
) -> np.ndarray:
    found: list[np.ndarray] = []
    for some in batches(ids, _PLACED_AT_ONCE):
        with index.store.reading():
            index.check_current()
            projected = {name: index.projected(name, some) for name in trained.shares}
        found.append(locate(index, trained, projected.__getitem__)[1])
        if progress:
            progress("Placing pictures", sum(map(len, found)), len(ids))
    return np.concatenate(found)


def _misfits(trained: TrainedMap, parts: Sequence[Projected], neurons: np.ndarray) -> np.ndarray:
    """How much of each picture its neuron's weights leave unexplained.

    Unlike the distance on the map, this counts what the projection drops, which is most of a
    picture that is like nothing in the library.
    """
    squares, start = np.zeros(len(neurons), np.float32), 0
    for share, (codes, lengths) in zip(trained.shares.values(), parts, strict=True):
        directions = unit(trained.weights[:, start : start + codes.shape[1]])[neurons]
        inside, whole = lengths.T
        explained = np.clip(inside * np.vecdot(unit(codes), directions), 0, whole)
        squares += share * (whole**2 - explained**2)
        start += codes.shape[1]
    return np.sqrt(squares)


def _checksums(index: SearchIndex, shares: Mapping[str, float]) -> list[Mapping[int, int]]:
    return [packed.checksums(index.store, index.spaces[name].arrays[0]) for name in shares]


def _check(size: tuple[int, int], rule: str, seed: int) -> None:
    if not 1 <= min(size) <= max(size) <= LONGEST_SIDE:
        raise UsageError(f"A map has 1 to {LONGEST_SIDE} neurons a side, such as 7x7.")
    if rule not in RULES:
        raise UsageError(f"There is no rule {rule!r}. Use {' or '.join(RULES)}.")
    if seed < 0:
        raise UsageError("The seed is a whole number from 0 up.")


def _no_pictures(store: Store) -> DatabaseError:
    return DatabaseError(
        f"The index {store.path} has no pictures. Add some with: imgsom index FOLDER"
    )
