"""Names on neurons. A name is tied to the pictures that it was given for, and follows them."""

from collections import Counter

import numpy as np

from imgsom.store import files, labels, maps
from imgsom.store.database import Store

MOST_EXAMPLES = 256
# After training, this much of a neuron must be pictures that had a name for it to take one.
QUORUM = 1 / 3


def name_neuron(store: Store, neuron: int, label: int, also: int | None = None) -> None:
    """Give a neuron a label, or with 0 none. `also` is a content that counts as its member."""
    _drop_name(store, neuron)
    labels.set_neurons(store, {neuron: label})
    members = maps.members(store, neuron).ids
    if also is not None and also not in members:
        members = np.append(members, also)
    if label and len(members):
        chosen = evenly(members, MOST_EXAMPLES)
        # Each stands for a share of the library, so names given at any size weigh alike.
        share = len(members) / max(int(files.live(store).sum()), 1) / len(chosen)
        labels.add_examples(store, label, chosen, share)


def carry_over(store: Store) -> None:
    """Name a new map's neurons by a vote among the pictures that the names were given for."""
    examples = labels.read_examples(store)
    if not len(examples):
        return
    placed = maps.placements_of(store, examples["content"])
    taught = np.isin(examples["content"], list(labels.of_pictures(store, examples["content"])))
    counts = placed["placed"] & (files.live(store)[examples["content"]] | taught)
    votes: Counter[tuple[int, int]] = Counter()
    for neuron, (_, label, share) in zip(
        placed["neuron"][counts].tolist(), examples[counts].tolist(), strict=True
    ):
        votes[neuron, label] += share

    neuron_count = len(labels.of_neurons(store))
    population = maps.placements(store)["neuron"][files.live(store)]
    needed = QUORUM * np.bincount(population, minlength=neuron_count) / len(population)
    turnout = np.bincount(placed["neuron"][counts], examples["share"][counts], neuron_count)
    winners: dict[int, int] = {}
    for (neuron, label), _ in votes.most_common():
        if turnout[neuron] >= needed[neuron]:
            winners.setdefault(neuron, label)
    # A name that has won nowhere still takes the free neuron where most of its pictures are.
    for (neuron, label), _ in votes.most_common():
        if label not in winners.values():
            winners.setdefault(neuron, label)
    labels.set_neurons(store, winners)


def without_neuron(store: Store) -> dict[int, int]:
    """The labels that were given to a neuron and have none now, each with one of its contents.

    That is 0 if the neuron had no pictures.
    """
    examples = labels.read_examples(store)
    lost = examples[~np.isin(examples["label"], labels.of_neurons(store))]
    bare = dict.fromkeys(labels.names(store).keys() - labels.in_use(store), 0)
    return bare | dict(zip(lost["label"].tolist(), lost["content"].tolist(), strict=True))


def evenly(ids: np.ndarray, count: int) -> np.ndarray:
    return ids[np.linspace(0, len(ids), min(count, len(ids)), endpoint=False).astype(int)]


def _drop_name(store: Store, neuron: int) -> None:
    if label := int(labels.of_neurons(store)[neuron]):
        examples = labels.read_examples(store)
        ids = examples["content"][examples["label"] == label]
        labels.drop_examples(store, label, ids[maps.placements_of(store, ids)["neuron"] == neuron])
