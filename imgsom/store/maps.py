"""What is fitted to the library: the search index's spaces, the map, and each content's place."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sqlalchemy import delete, insert, select, update

from imgsom.errors import UsageError
from imgsom.records import Neuron, Training
from imgsom.store import files, packed, schema
from imgsom.store.database import Store, among, checksum, each
from imgsom.store.schema import contents, neurons, spaces

PLACEMENT = np.dtype([("placed", "?"), ("neuron", "<u2"), ("distance", "<f4"), ("misfit", "<f4")])
PLACEMENTS = packed.Packed("placements", PLACEMENT)
_FIT_NUMBER = "<f2"  # its rounding is lost in that of the codes


class Fit(NamedTuple):
    """A linear map from a descriptor's numbers to a short vector."""

    name: str
    descriptor_id: int
    matrix: np.ndarray
    """(numbers, 1 + dimensions) float32: the library's mean, and then the projection."""
    pictures: int
    """How many it was fitted for; 0 if it only stands in until `index` ends."""
    last_content_id: int
    active: bool = False
    """Until then it is being packed, and queries use the one before it."""
    id: int = 0
    estimator: tuple[np.ndarray, ...] = ()
    """For a deferred descriptor: what stands in for it where it is not computed yet."""


@dataclass(frozen=True)
class TrainedMap:
    training: Training
    weights: np.ndarray
    shares: Mapping[str, float]
    """The spaces that it was trained on, side by side, and the weight of each."""
    chosen_features: str | None
    """What the user asked for. Without that, the features follow the index's model."""
    outlier_misfit: float
    """Beyond this, a picture is like nothing in the library."""

    @cached_property
    def neurons(self) -> list[Neuron]:
        return list(map(Neuron._make, np.ndindex(self.training.size)))

    def index(self, neuron: tuple[int, int]) -> int:
        return neuron_index(neuron, self.training.size)


class Members(NamedTuple):
    """The content ids of one neuron, the most typical first."""

    ids: np.ndarray
    distances: np.ndarray


def neuron_index(neuron: tuple[int, int], size: tuple[int, int]) -> int:
    (row, col), (rows, cols) = neuron, size
    if not (0 <= row < rows and 0 <= col < cols):
        raise UsageError(
            f"There is no neuron {row},{col}. They go from 0,0 to {rows - 1},{cols - 1}."
        )
    return row * cols + col


def fits(store: Store) -> list[Fit]:
    def load() -> list[Fit]:
        found = []
        for row in store.rows(select(spaces)):
            if checksum(row.data) != row.checksum:
                raise store.damaged(f"the space {row.name!r}")
            numbers = np.frombuffer(row.data, _FIT_NUMBER).astype(np.float32)
            parts = np.split(numbers, np.cumsum(list(map(math.prod, row.shapes)))[:-1])
            matrix, *estimator = map(np.reshape, parts, row.shapes)
            facts = row.pictures, row.last_content_id, row.active, row.id
            found.append(Fit(row.name, row.descriptor_id, matrix, *facts, tuple(estimator)))
        return found

    with store.reading():
        version = store.cached(
            "fits", lambda: store.tuples(select(*spaces.c["id", "active", "pictures"]))
        )
        return store.kept("fits", version, load)


def add_fit(store: Store, fit: Fit) -> None:
    row, arrays = fit._asdict(), (fit.matrix, *fit.estimator)
    del row["id"], row["matrix"], row["estimator"]
    data = b"".join(array.astype(_FIT_NUMBER).tobytes() for array in arrays)
    row |= {"shapes": [array.shape for array in arrays], "checksum": checksum(data), "data": data}
    store.change(insert(spaces).values(row))


def set_coverage(store: Store, id: int, pictures: int, last_content_id: int) -> None:
    fit = update(spaces).filter_by(id=id)
    store.change(fit.values(pictures=pictures, last_content_id=last_content_id))


def activate_fits(store: Store, ids: Iterable[int]) -> None:
    """Make these the ones that queries use, in place of all that they have used so far."""
    chosen = among(spaces.c.id, ids)
    with store.writing():
        store.change(delete(spaces).where(spaces.c.active, ~chosen))
        store.change(update(spaces).where(chosen).values(active=True))


def read(store: Store) -> TrainedMap | None:
    return store.cached("map", lambda: _load(store))


def replace(store: Store, trained: TrainedMap) -> None:
    """Store a new map. Its neurons have no names until they are carried over."""
    with store.writing():
        for table in (neurons, schema.placements):
            store.change(delete(table))
        nodes = [
            {"id": index, "weights": to_blob(weights)} | trained.neurons[index]._asdict()
            for index, weights in enumerate(trained.weights)
        ]
        store.change(insert(neurons), nodes)
        facts = asdict(trained) | {"checksum": checksum(to_blob(trained.weights))}
        del facts["weights"]
        store.set_setting("map", facts)


def placements(store: Store) -> np.ndarray:
    """`PLACEMENT` records, indexed by content id."""
    return packed.read(store, PLACEMENTS)


def placements_of(store: Store, ids: np.ndarray) -> np.ndarray:
    return packed.rows(store, PLACEMENTS, ids)


def place(store: Store, ids: np.ndarray, records: np.ndarray) -> None:
    packed.write(store, PLACEMENTS, ids, records)
    # As one parameter, a million pairs go in five times as fast as row by row.
    pair = each(ids << 16 | records["neuron"])
    known = select(contents.c.id, pair.bitwise_and(0xFFFF))
    known = known.where(contents.c.id == pair.bitwise_rshift(16))
    statement = insert(schema.placements).from_select(["content_id", "neuron_id"], known)
    store.change(statement.prefix_with("OR REPLACE"))


def counts(store: Store, neurons: int) -> np.ndarray:
    """How many files each neuron holds."""

    def count() -> np.ndarray:
        return np.bincount(placements(store)["neuron"], files.counts(store), neurons).astype(int)

    return store.cached("counts", count)


def members(store: Store, neuron: int) -> Members:
    def nearest_first() -> Members:
        ids = np.flatnonzero(store.cached("neurons", live_neurons) == neuron)
        distances = placements(store)["distance"][ids]
        order = np.argsort(distances, kind="stable")
        return Members(ids[order], distances[order])

    def live_neurons() -> np.ndarray:
        return np.where(files.live(store), placements(store)["neuron"], 2**16 - 1)

    return store.cached(("members", neuron), nearest_first)


def to_blob(array: np.ndarray) -> bytes:
    return array.astype("<f4").tobytes()


def from_blob(blob: bytes) -> np.ndarray:
    return np.frombuffer(blob, "<f4")


def _load(store: Store) -> TrainedMap | None:
    if not (facts := dict(store.setting("map") or {})):
        return None
    blobs = [blob for (blob,) in store.tuples(select(neurons.c.weights).order_by(neurons.c.id))]
    if checksum(data := b"".join(blobs)) != facts.pop("checksum"):
        raise store.damaged("the map")
    facts["training"] = Training(**facts["training"] | {"size": tuple(facts["training"]["size"])})
    return TrainedMap(weights=from_blob(data).reshape(len(blobs), -1), **facts)
