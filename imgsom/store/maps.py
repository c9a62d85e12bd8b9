"""The trained map: its neurons, and the spaces that its vectors lie in."""

from dataclasses import asdict

import numpy as np
from sqlalchemy import delete, insert, select

from imgsom.records import Space, TrainedMap, Training
from imgsom.store import settings
from imgsom.store.database import Store
from imgsom.store.schema import neurons, prototypes, spaces

_FACTS = ("chosen_features", "feature_version", "model", "pictures", "last_content_id", "far")


def read(store: Store) -> TrainedMap | None:
    return store.cached("map", lambda: _load(store))


def replace(store: Store, trained: TrainedMap) -> None:
    """Store a new map. Its neurons have no names until `labels` carries them over."""
    with store.writing():
        for table in (neurons, spaces, prototypes):
            store.change(delete(table))
        nodes = [
            {"id": index, "weights": to_blob(weights)} | trained.neuron(index)._asdict()
            for index, weights in enumerate(trained.weights)
        ]
        store.change(insert(neurons), nodes)
        projections = [
            {"name": name, "mean": to_blob(space.mean), "projection": to_blob(space.projection)}
            for name, space in trained.spaces.items()
        ]
        store.change(insert(spaces), projections)
        facts = {name: getattr(trained, name) for name in _FACTS}
        settings.write(store, "map", facts | {"training": asdict(trained.training)})


def to_blob(array: np.ndarray) -> bytes:
    return array.astype("<f4").tobytes()


def from_blob(blob: bytes) -> np.ndarray:
    return np.frombuffer(blob, "<f4")


def _load(store: Store) -> TrainedMap | None:
    facts = settings.read(store, "map")
    if facts is None:
        return None
    blobs = store.rows(select(neurons.c.weights).order_by(neurons.c.id))
    fitted = {}
    for name, mean, projection in store.rows(select(spaces)):
        center = from_blob(mean)
        fitted[name] = Space(center, from_blob(projection).reshape(len(center), -1))
    return TrainedMap(
        training=Training(**facts["training"] | {"size": tuple(facts["training"]["size"])}),
        weights=np.stack([from_blob(blob) for (blob,) in blobs]),
        spaces=fitted,
        **{name: facts[name] for name in _FACTS},
    )
