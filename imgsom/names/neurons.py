"""Names on the map. Naming a neuron is a lesson; what a neuron shows follows from its pictures."""

import numpy as np

from imgsom.names import recognizing, training
from imgsom.store import files, labels, maps, packed, statements
from imgsom.store.database import Store
from imgsom.store.statements import Kind

LESSON_SIZE = 256
POLLED = 12_288  # pictures in all, to tell which names the neurons show
FEWEST_POLLED = 8  # of one neuron
_BLOCK_STEP = 8


def shown(store: Store) -> list[str | None]:
    return list(map(labels.names(store).get, labels.of_neurons(store).tolist()))


def teach(store: Store, neuron: int, label: int | None) -> set[int]:
    """Replace the lessons about a neuron's pictures. It returns the labels that are affected."""
    members, before = maps.members(store, neuron).ids, int(labels.of_neurons(store)[neuron])
    changed = {before, *statements.drop(store, members, Kind.LESSON)}
    labels.set_neurons(store, {neuron: label or 0})
    if label is not None:
        statements.add_lesson(store, evenly(members, LESSON_SIZE), label)
        changed.add(label)
    # Its strays on other neurons must not bring back a name that was taken off its last one.
    if before and before != label and not holding_lessons(store, before).size:
        statements.drop_lessons(store, before)
    return changed


def holding_lessons(store: Store, label: int) -> np.ndarray:
    """The neurons that show a name and hold pictures that it was taught by."""
    homes = maps.placements_of(store, statements.lessons(store, [label]).pictures)["neuron"]
    return np.intersect1d(homes, np.flatnonzero(labels.of_neurons(store) == label))


def taught(store: Store) -> list[str | None]:
    """What each neuron was named, as opposed to a name that has spread to it by guessing."""

    def find() -> list[str | None]:
        lessons, found = statements.lessons(store), labels.of_neurons(store).copy()
        homes = maps.placements(store)["neuron"][lessons.pictures].astype(int)
        sizes = np.bincount(maps.placements(store)["neuron"], files.live(store), len(found))
        neurons, names, counts = _pair_counts(homes, lessons.labels)
        has_lessons = np.isin(np.arange(len(found)), neurons[names == found[neurons]])
        found[~has_lessons & (sizes > 0)] = 0
        most = 2 * counts > np.minimum(sizes, LESSON_SIZE)[neurons]
        found[neurons[most]] = names[most]
        return list(map(labels.names(store).get, found.tolist()))

    return store.cached("taught neurons", find)


def tally(store: Store) -> None:
    """Let each neuron show the name that most of its pictures have. An empty one keeps its own."""
    before = labels.of_neurons(store)
    ids, homes = sample(store, max(POLLED // len(before), FEWEST_POLLED))
    known = recognizing.evidence(store, ids)
    given, sizes = known.given(), np.bincount(homes, minlength=len(before))
    neurons, names, counts = _pair_counts(homes[given.pictures], given.labels)
    # Of several, one that neurons were named by comes first, and then the rarest: it says most.
    is_lesson = np.isin(names, known.said.labels[known.said.kinds == Kind.LESSON])
    order = np.lexsort((-np.bincount(given.labels)[names], is_lesson))
    order = order[2 * counts[order] > sizes[neurons[order]]]
    now = np.where(sizes > 0, 0, before)
    now[neurons[order]] = names[order]  # the last one holds
    labels.set_neurons(store, {int(at): int(now[at]) for at in np.flatnonzero(now != before)})


def sample(store: Store, each: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `each` random pictures of every neuron, and their neurons, in ascending order."""
    ids = np.flatnonzero(files.live(store))
    homes = maps.placements(store)["neuron"][ids]
    # A neuron that has plenty in every eighth block is sampled there, which spares reading all.
    in_few = ids // packed.BLOCK_ROWS % _BLOCK_STEP == 0
    sizes = np.bincount(homes)
    has_plenty = np.bincount(homes[in_few], minlength=len(sizes)) >= 4 * each
    chosen = in_few | ~has_plenty[homes] | (len(ids) < _BLOCK_STEP**2 * packed.BLOCK_ROWS)
    ids, homes = ids[chosen], homes[chosen].astype(int)
    order = np.argsort((homes << 32) + training.scattered(ids))
    order = order[training.ranks(homes[order]) < each]
    return ids[order], homes[order]


def without_neuron(store: Store) -> set[int]:
    """The labels that were given to a neuron, and that none shows now."""
    given = {*statements.lessons(store).labels.tolist(), *labels.unused(store, labels.names(store))}
    return given - {0, *labels.of_neurons(store).tolist()}


def evenly(ids: np.ndarray, count: int) -> np.ndarray:
    return ids[np.linspace(0, len(ids), min(count, len(ids)), endpoint=False).astype(int)]


def _pair_counts(neurons: np.ndarray, names: np.ndarray) -> tuple[np.ndarray, ...]:
    pairs, counts = np.unique(neurons << 32 | names, return_counts=True)
    return *np.divmod(pairs, 2**32), counts
