"""Names on the map. Naming a neuron is a lesson; what a neuron shows follows from its pictures."""

from collections.abc import Collection

import numpy as np

from imgsom import mapping
from imgsom.names import recognizing, training
from imgsom.store import files, labels, maps, packed, statements
from imgsom.store.database import Store
from imgsom.store.statements import Kind

LESSON_SIZE = 256
POLLED = 32_768  # pictures in all, to tell which names the neurons show
FEWEST_POLLED = 16  # of one neuron

_LARGE = 32 * packed.BLOCK_ROWS
_LAST_POLL, _UNFELT = "polled counts", 0.02
_FEW_LABELS, _NEAR_NEURONS, _POLLED_BLOCKS, _POLLED_NEAR = 4, 12, 32, 48


def shown(store: Store) -> list[str | None]:
    return list(map(labels.names(store).get, labels.of_neurons(store).tolist()))


def teach(store: Store, neuron: int, label: int | None) -> set[int]:
    """Replace the lessons about a neuron's pictures. It returns the labels that are affected."""
    members, before = maps.members(store, neuron).ids, int(labels.of_neurons(store)[neuron])
    changed = {before, *statements.drop(store, members, Kind.LESSON)}
    labels.set_neurons(store, {neuron: label or 0})
    if label is not None:
        statements.add_lesson(store, evenly(_in_few_blocks(members), LESSON_SIZE), label)
        changed.add(label)
    # Its strays on other neurons must not bring back a name that was taken off its last one.
    if before and before != label and not holding_lessons(store, before).size:
        statements.drop_lessons(store, before)
    return changed


def holding_lessons(store: Store, label: int) -> np.ndarray:
    """The neurons that show a name and hold pictures that it was taught by."""
    homes = maps.placements_of(store, statements.lessons(store, [label]).pictures)["neuron"]
    return homes[labels.of_neurons(store)[homes] == label]


def taught(store: Store) -> list[str | None]:
    """What each neuron was named, as opposed to a name that has spread to it by guessing."""

    def find() -> list[str | None]:
        lessons, found = statements.lessons(store), labels.of_neurons(store).copy()
        homes = maps.placements(store)["neuron"][lessons.pictures].astype(int)
        sizes = np.bincount(maps.placements(store)["neuron"], files.live(store), len(found))
        neurons, names, counts = _pair_counts(homes, lessons.labels)
        has_lessons = np.isin(np.arange(len(found)), neurons[names == found[neurons]])
        found[~has_lessons & (sizes > 0)] = 0
        most = 2 * counts > np.minimum(sizes, LESSON_SIZE // 2)[neurons]
        found[neurons[most]] = names[most]
        return list(map(labels.names(store).get, found.tolist()))

    return store.cached("taught neurons", find)


def tally(store: Store, changed: Collection[int] | None = None) -> None:
    """Let each neuron show the name that most of its pictures have. An empty one keeps its own.

    After a few labels have `changed` in a large library, only the neurons near them are polled.
    """
    before = labels.of_neurons(store)
    if changed is not None and len(changed) <= _FEW_LABELS and packed.length(store) > _LARGE:
        before, ids, homes = _poll_near(store, changed)
        store.set_setting(_LAST_POLL, None)
    else:
        ids = np.flatnonzero(files.live(store))
        each = max(POLLED // len(before), FEWEST_POLLED)
        ids, homes = _sample(ids, maps.placements(store)["neuron"][ids], each)
        store.set_setting(_LAST_POLL, maps.counts(store, len(before)).tolist())
    known = recognizing.evidence(store, ids)
    given, sizes = known.given(), np.bincount(homes, minlength=len(before))
    neurons, names, counts = _pair_counts(homes[given.pictures], given.labels)
    # Of several, one that neurons were named by comes first, and then the rarest: it says most.
    is_lesson = np.isin(names, known.said.labels[known.said.kinds == Kind.LESSON])
    order = np.lexsort((-np.bincount(given.labels)[names], is_lesson))
    order = order[2 * counts[order] > sizes[neurons[order]]]
    now = np.where(sizes > 0, 0, before)
    now[neurons[order]] = names[order]  # the last one holds
    different = np.flatnonzero(now != labels.of_neurons(store))
    labels.set_neurons(store, {int(at): int(now[at]) for at in different})


def is_poll_due(store: Store) -> bool:
    """In a large library, a few pictures more or fewer change no neuron's majority."""
    then, neurons = store.setting(_LAST_POLL) or (), len(labels.of_neurons(store))
    if packed.length(store) <= _LARGE or len(then) != neurons:
        return True
    return not np.allclose(maps.counts(store, neurons), then, _UNFELT)


def without_neuron(store: Store) -> set[int]:
    """The labels that were given to a neuron, and that none shows now."""
    given = {*statements.lessons(store).labels.tolist(), *labels.unused(store, labels.names(store))}
    return given - {0, *labels.of_neurons(store).tolist()}


def evenly(ids: np.ndarray, count: int) -> np.ndarray:
    return ids[np.linspace(0, len(ids), min(count, len(ids)), endpoint=False).astype(int)]


def _sample(ids: np.ndarray, homes: np.ndarray, each: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `each` random ones of the pictures on every neuron, and their neurons."""
    homes = homes.astype(int)
    order = np.argsort((homes << 32) + training.scattered(ids))
    order = order[training.ranks(homes[order]) < each]
    return ids[order], homes[order]


def _poll_near(store: Store, changed: Collection[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What the neurons show unless a poll says otherwise; and the polled pictures and neurons.

    Those are the neurons that show a changed label, or have most pictures that now may get one.
    """
    index, shown = mapping.current(store)[0], labels.of_neurons(store)
    numbers = np.arange(packed.length(store) // packed.BLOCK_ROWS)
    ids = packed.ids_of(evenly(numbers, _POLLED_BLOCKS))
    ids = ids[packed.rows(store, files.COUNTS, ids) > 0]
    homes = maps.placements_of(store, ids)["neuron"]
    is_near = np.isin(shown, [label for label in changed if label])
    if predictor := training.predictor(index):
        few, their_homes = _sample(ids, homes, FEWEST_POLLED // 2)
        vectors = index.vectors(training.shares_of(index), few)
        for label in changed:
            votes = np.bincount(their_homes[predictor.candidates(label, vectors)])
            is_near[np.argsort(-votes)[: min(_NEAR_NEURONS, np.count_nonzero(votes))]] = True
    is_near &= np.bincount(homes, minlength=len(shown)) >= FEWEST_POLLED
    if gone := labels.unused(store, changed):
        shown = np.where(np.isin(shown, gone) & (maps.counts(store, len(shown)) > 0), 0, shown)
    return shown, *_sample(ids[is_near[homes]], homes[is_near[homes]], _POLLED_NEAR)


def _in_few_blocks(ids: np.ndarray) -> np.ndarray:
    """Pictures from all over a large library, without the reading of every block."""
    numbers = np.flatnonzero(np.bincount(ids // packed.BLOCK_ROWS))
    fewer = ids[np.isin(ids // packed.BLOCK_ROWS, evenly(numbers, 2 * _POLLED_BLOCKS))]
    return fewer if len(fewer) >= LESSON_SIZE // 2 else ids


def _pair_counts(neurons: np.ndarray, names: np.ndarray) -> tuple[np.ndarray, ...]:
    pairs, counts = np.unique(neurons << 32 | names, return_counts=True)
    return *np.divmod(pairs, 2**32), counts
