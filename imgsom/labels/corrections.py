"""Labels on single pictures, and the borders that they move by learning vector quantization."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from imgsom import mapping, som
from imgsom.labels.neurons import evenly, name_neuron
from imgsom.search.index import SearchIndex
from imgsom.store import files, labels, maps
from imgsom.store.database import Store
from imgsom.store.maps import TrainedMap

MOST_NODES = 1000
MOST_SAMPLES = 4000
# A new node starts part of the way from its pictures to their neuron. Pictures are noisy and
# neurons are not, so a node on the picture itself would win almost nothing but that picture.
TOWARD_NEURON = 0.3
# But it starts no nearer than lets it win this share of the neuron's other pictures.
MOST_WON = 0.1
EPOCHS, RATE = 5, 0.05
SAME_PICTURE = 0.6  # the `look` cosine from which an edited file keeps its labels


def label_pictures(
    store: Store,
    given: Sequence[tuple[int, int, Path | None]],
    name_free: bool,
) -> None:
    """Label contents. With `name_free`, their unnamed neurons take the most common label."""
    labels.set_pictures(store, given)
    placed = maps.placements_of(store, np.array([content for content, _, _ in given], int))
    fitting = placed["placed"] & (placed["misfit"] <= mapping.current(store)[1].outlier_misfit)
    votes = Counter[tuple[int, int]]()
    witnesses = {}
    for (content, label, _), neuron, fits in zip(given, placed["neuron"], fitting, strict=True):
        if name_free and fits:
            votes[int(neuron), label] += 1
            witnesses[int(neuron), label] = content
    for (neuron, label), _ in votes.most_common():
        if not labels.of_neurons(store)[neuron]:
            name_neuron(store, neuron, label, also=witnesses[neuron, label])


def follow_edits(store: Store, edits: Iterable[tuple[int, int]]) -> None:
    """A retouched or retagged file keeps its labels; another picture under its name does not."""
    for old, new in edits if labels.names(store) else ():
        before, after = SearchIndex(store).vectors({"look": 1}, np.array([old, new]))
        if before @ after >= SAME_PICTURE:
            labels.hand_down(store, old, new)
            own = labels.of_pictures(store, [old, new])
            if own.get(old) == own.get(new) and not files.live(store)[old]:
                labels.drop_picture(store, old)


def learn_borders(store: Store) -> None:
    """Add a node wherever labeled pictures disagree with their neuron, and train those by LVQ.

    The neurons themselves stay put, and their other pictures push the new nodes back.
    """
    trained, taught = mapping.current(store)[1], labels.of_pictures(store)
    ids, wanted = np.array(list(taught), int), np.array(list(taught.values()), int)
    placed, neuron_labels = maps.placements_of(store, ids), labels.of_neurons(store)
    disagree = placed["placed"] & (wanted != neuron_labels[placed["neuron"]])
    if not disagree.any():
        labels.replace_prototypes(store, [])
        return
    chosen = evenly(np.flatnonzero(disagree), MOST_SAMPLES)
    pairs = np.column_stack([placed["neuron"][chosen], wanted[chosen]])
    nodes, node_labels = _first_nodes(store, trained, ids[chosen], pairs, ids)

    agreeing = evenly(np.flatnonzero(placed["placed"] & ~disagree), MOST_SAMPLES)
    samples = ids[np.concatenate([chosen, agreeing])]
    lvq = som.LVQ(
        start=np.concatenate([trained.weights, nodes]),
        start_classes=np.concatenate([neuron_labels, node_labels]),
        fixed=np.arange(len(neuron_labels) + len(nodes)) < len(neuron_labels),
        epochs=EPOCHS,
        rate=RATE,
    )
    # Each neuron is a sample of its own name, which keeps a new node off its center.
    lvq.fit(
        np.concatenate([mapping.vectors(store, samples), trained.weights]),
        np.concatenate([wanted[chosen], wanted[agreeing], neuron_labels]),
    )
    learned = lvq.weights_[len(neuron_labels) :]
    labels.replace_prototypes(store, zip(learned, node_labels, strict=True))


def _first_nodes(
    store: Store, trained: TrainedMap, ids: np.ndarray, pairs: np.ndarray, taught: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One node for each (neuron, label) in `pairs`, the most frequent first."""
    distinct, group, sizes = np.unique(pairs, axis=0, return_inverse=True, return_counts=True)
    means = np.zeros((len(distinct), trained.weights.shape[1]), np.float32)
    np.add.at(means, group, mapping.vectors(store, ids) / sizes[group, None])
    kept = np.argsort(-sizes, kind="stable")[:MOST_NODES]
    homes, node_labels = distinct[kept].T
    offsets = means[kept] - trained.weights[homes]
    reach = 1 - TOWARD_NEURON / sizes[kept]

    examples = np.setdiff1d(labels.read_examples(store)["content"], taught)
    examples = evenly(examples, MOST_SAMPLES)
    example_homes = maps.placements_of(store, examples)["neuron"]
    example_offsets = mapping.vectors(store, examples) - trained.weights[example_homes]
    for node, (home, offset) in enumerate(zip(homes, offsets, strict=True)):
        # A node at `reach` along its offset wins the pictures that lie over half as far along it.
        along = example_offsets[example_homes == home] @ offset / max(offset @ offset, 1e-9)
        if len(along):
            reach[node] = np.clip(2 * np.quantile(along, 1 - MOST_WON), reach[node], 1.8)
    return trained.weights[homes] + reach[:, None] * offsets, node_labels
