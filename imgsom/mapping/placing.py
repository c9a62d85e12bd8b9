"""Putting described pictures on the map, and into the packed blocks that search reads."""

import numpy as np

from imgsom.features.blocks import Blocks
from imgsom.features.location import locate
from imgsom.features.spaces import GENERATION5, project
from imgsom.records import Progress, TrainedMap
from imgsom.store import contents, placements, vectors
from imgsom.store.blocks import BLOCK_ROWS
from imgsom.store.database import Store


def place(store: Store, trained: TrainedMap, ids: np.ndarray, progress: Progress | None) -> None:
    """`ids` are content ids, in ascending order."""
    for start in range(0, len(ids), BLOCK_ROWS):
        chunk = ids[start : start + BLOCK_ROWS]
        blocks = Blocks(contents.read_descriptions(store, chunk))
        location = locate(blocks, trained)
        placements.write(store, chunk, location.neurons, location.distances, location.misfits)
        vectors.write(store, chunk, vectors.PALETTES, blocks.descriptions.palette)
        for name in (*trained.spaces, GENERATION5):
            projected = location.projected.get(name) or project(blocks, name, trained.spaces)
            vectors.write(store, chunk, name, projected.codes)
        if progress:
            progress("Placing pictures", start + len(chunk), len(ids))
