"""Where each content lies on the map, and how many files have it."""

import numpy as np
from sqlalchemy import delete, func, select

from imgsom.records import Members
from imgsom.store import blocks
from imgsom.store.database import Store, among
from imgsom.store.schema import files, placements

# A content whose files are all gone keeps its place, since it may return, but is in no result.
PLACEMENT = np.dtype(
    [("placed", "?"), ("neuron", "<u2"), ("files", "<u4"), ("distance", "<f4"), ("misfit", "<f4")]
)


def read(store: Store) -> np.ndarray:
    """`PLACEMENT` records, indexed by content id."""
    return blocks.read(store, blocks.PLACEMENTS, PLACEMENT)


def rows(store: Store, ids: np.ndarray) -> np.ndarray:
    return blocks.read_rows(store, blocks.PLACEMENTS, PLACEMENT, ids)


def live(store: Store) -> np.ndarray:
    """Which content ids are in the results."""
    return store.cached("live", lambda: read(store)["placed"] & (read(store)["files"] > 0))


def counts(store: Store, neurons: int) -> np.ndarray:
    """How many files each neuron holds."""

    def count() -> np.ndarray:
        placed = read(store)
        weights = placed["files"] * placed["placed"]
        return np.bincount(placed["neuron"], weights, neurons).astype(np.int64)

    return store.cached("counts", count)


def members(store: Store, neuron: int) -> Members:
    """The live contents of a neuron."""
    neurons = store.cached(
        "neurons", lambda: np.where(live(store), read(store)["neuron"], 2**16 - 1)
    )
    return store.cached(("members", neuron), lambda: by_distance(store, neurons == neuron))


def by_distance(store: Store, chosen: np.ndarray) -> Members:
    ids = np.flatnonzero(chosen)
    distances = read(store)["distance"][ids]
    order = np.argsort(distances, kind="stable")
    return Members(ids[order], distances[order])


def write(
    store: Store, ids: np.ndarray, neurons: np.ndarray, distances: np.ndarray, misfits: np.ndarray
) -> None:
    columns = [np.ones(len(ids), bool), neurons, _count_files(store, ids), distances, misfits]
    records = np.rec.fromarrays(columns, dtype=PLACEMENT)
    blocks.write_rows(store, blocks.PLACEMENTS, PLACEMENT, ids, records)
    pairs = zip(ids.tolist(), neurons.tolist(), strict=True)
    store.upsert(placements, [{"content_id": id, "neuron_id": neuron} for id, neuron in pairs])


def recount(store: Store, content_ids: set[int]) -> None:
    """Bring the counts up to date after files were added or removed."""
    ids = np.array(sorted(content_ids), np.int64)
    records = rows(store, ids)
    records["files"] = _count_files(store, ids)
    blocks.write_rows(store, blocks.PLACEMENTS, PLACEMENT, ids, records)


def erase(store: Store, ids: np.ndarray) -> None:
    blocks.write_rows(store, blocks.PLACEMENTS, PLACEMENT, ids, np.zeros(len(ids), PLACEMENT))


def clear(store: Store) -> None:
    blocks.clear(store, [blocks.PLACEMENTS])
    store.change(delete(placements))


def _count_files(store: Store, ids: np.ndarray) -> np.ndarray:
    query = select(files.c.content_id, func.count()).where(among(files.c.content_id, ids))
    found = store.pairs(query.group_by(files.c.content_id))
    return np.array([found.get(id, 0) for id in ids.tolist()], np.uint32)
