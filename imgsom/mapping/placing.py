"""Putting described pictures on the map, and into the packed blocks that search reads."""

import numpy as np

from imgsom.features.location import locate
from imgsom.features.spaces import GENERATION5, project
from imgsom.records import Progress, TrainedMap
from imgsom.store import blocks, contents, placements, vectors
from imgsom.store.database import Store

CHUNK = 2 * blocks.BLOCK_ROWS


def place(store: Store, trained: TrainedMap, ids: np.ndarray, progress: Progress | None) -> None:
    """`ids` are content ids, in ascending order."""
    for start in range(0, len(ids), CHUNK):
        chunk = ids[start : start + CHUNK]
        descriptions = contents.read_descriptions(store, chunk)
        location = locate(descriptions, trained)
        placements.write(store, chunk, location.neurons, location.distances, location.misfits)
        vectors.write(store, chunk, vectors.PALETTES, descriptions.palette)
        for name in (*trained.spaces, GENERATION5):
            projected = location.projected.get(name) or project(descriptions, name, trained.spaces)
            vectors.write(store, chunk, name, projected.codes)
        if progress:
            progress("Placing pictures", start + len(chunk), len(ids))
