"""What a picture is called: its own label, else that of the nearest neuron or correction."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from imgsom import mapping
from imgsom.features.blocks import unit
from imgsom.labels.discriminant import likeliest
from imgsom.records import Answer
from imgsom.search.examples import Example
from imgsom.som.nearest import nearest
from imgsom.store import files, labels, maps
from imgsom.store.database import Store, batches
from imgsom.store.maps import TrainedMap

# An answer is sure if its node is at most this far, as a share of the way to another name's,
SURE_RATIO = 0.9
# and at most this many times as far as the library's pictures are from theirs.
SURE_REACH = 1.35
_LEAST_USUAL = 0.5  # in a tiny library each picture has a neuron to itself, at no distance
_CHUNK = 1 << 15


def recognize(store: Store, query: Example) -> Answer:
    index, trained = mapping.current(store)
    vectors, (placement,) = mapping.locate(index, trained, partial(query.projected, index))
    if query.content_id and not query.described:
        (placement,) = maps.placements_of(store, np.array([query.content_id]))
    neuron, names = trained.neuron(placement["neuron"]), labels.names(store)
    if not names:
        return Answer(None, "unknown", neuron)
    if query.content_id and (own := labels.of_pictures(store, [query.content_id])):
        return Answer(names[own[query.content_id]], "sure", neuron)

    weights, node_labels = _nodes(store, trained)
    distances = np.linalg.norm(weights - vectors, axis=1)
    label, distance = node_labels[distances.argmin()], distances.min()
    corrected = distances.argmin() >= len(weights) - len(labels.read_prototypes(store)[1])
    usual = max(trained.training.quantization_error, _LEAST_USUAL)
    # A picture that is far from the whole library may still be close to one that was taught.
    near_correction = corrected and distance < usual
    if not label or (placement["misfit"] > trained.outlier_misfit and not near_correction):
        return Answer(None, "unknown", neuron)
    close = node_labels[(SURE_RATIO * distances < distance) & (node_labels > 0)]
    rivals = np.setdiff1d(close, label)
    if len(rivals) and not corrected and query.content_id is None:
        label = likeliest(store, vectors[0], np.append(label, rivals))
    is_sure = not len(rivals) and distance <= SURE_REACH * usual
    return Answer(names[label], "sure" if is_sure else "maybe", neuron)


def names_of(store: Store, ids: np.ndarray) -> list[str | None]:
    names = labels.names(store)
    if not names:
        return [None] * len(ids)
    return list(map(names.get, _label_ids(store, ids).tolist()))


def neuron_names(store: Store) -> list[str | None]:
    return list(map(labels.names(store).get, labels.of_neurons(store).tolist()))


def having(store: Store, label: int) -> np.ndarray:
    """Which content ids have this label."""

    def find() -> np.ndarray:
        chosen = files.live(store).copy()
        if label not in labels.read_prototypes(store)[1]:  # then it cannot reach other neurons
            own = [content for content, id in labels.of_pictures(store).items() if id == label]
            possible = (labels.of_neurons(store) == label)[maps.placements(store)["neuron"]]
            possible[own] = True
            chosen &= possible
        ids = np.flatnonzero(chosen)
        chosen[ids] = _label_ids(store, ids) == label
        return chosen

    return store.cached(("having", label), find)


def unlikeness(store: Store, chosen: np.ndarray) -> np.ndarray:
    """For the `chosen` content ids, 1 − the cosine to their mean: how badly each fits the rest."""
    ids = np.flatnonzero(chosen)
    scores = np.zeros(len(chosen), np.float32)
    if len(ids):
        center = unit(np.sum([chunk.sum(axis=0) for chunk in _vectors(store, ids)], 0))
        scores[ids] = 1 - np.concatenate([unit(c) @ center for c in _vectors(store, ids)])
    return scores


def _label_ids(store: Store, ids: np.ndarray) -> np.ndarray:
    placed = maps.placements_of(store, ids)
    result = labels.of_neurons(store)[placed["neuron"]]
    weights, node_labels = labels.read_prototypes(store)
    if len(weights) and len(ids):
        found = [nearest(chunk, weights) for chunk in _vectors(store, ids)]
        nodes, distances = map(np.concatenate, zip(*found, strict=True))
        result = np.where(distances < placed["distance"], node_labels[nodes], result)
    own = labels.of_pictures(store, ids if len(ids) < _CHUNK else None)
    has_own = np.isin(ids, list(own))
    result[has_own] = [own[id] for id in ids[has_own].tolist()]
    return result


def _nodes(store: Store, trained: TrainedMap) -> tuple[np.ndarray, np.ndarray]:
    """The neurons, then the corrections. An empty neuron was never asked about, and has no say."""
    neuron_labels = labels.of_neurons(store)
    asked = (neuron_labels > 0) | (maps.counts(store, len(neuron_labels)) > 0)
    asked |= not asked.any()
    weights, node_labels = labels.read_prototypes(store)
    extra = weights.reshape(-1, trained.weights.shape[1])
    return np.concatenate([trained.weights[asked], extra]), np.append(
        neuron_labels[asked], node_labels
    )


def _vectors(store: Store, ids: np.ndarray) -> Iterator[np.ndarray]:
    return (mapping.vectors(store, some) for some in batches(ids, _CHUNK))
