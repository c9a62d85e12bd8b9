"""Putting described pictures on the map, and into the packed blocks that search reads."""

import numpy as np

from imgsom.features.blocks import Blocks
from imgsom.features.location import locate
from imgsom.features.spaces import GENERATION5, project
from imgsom.records import Progress, TrainedMap
from imgsom.store import contents, placements, vectors
from imgsom.store.blocks import BLOCK_ROWS
from imgsom.store.database import Store


def place(
    store: Store,
    trained: TrainedMap,
    ids: np.ndarray,
    progress: Progress | None = None,
    *,
    only_spaces: bool = False,
) -> None:
    """`ids` are content ids, in ascending order.

    With `only_spaces`, the blocks that owe nothing to training are taken to be there already.
    """
    for start in range(0, len(ids), BLOCK_ROWS):
        chunk = ids[start : start + BLOCK_ROWS]
        described = contents.read_descriptions(store, chunk)
        blocks = Blocks(described)
        location = locate(blocks, trained)
        placements.write(store, chunk, location.neurons, location.distances, location.misfits)
        for name in trained.spaces:
            projected = location.projected.get(name) or project(blocks, name, trained.spaces)
            vectors.write(store, chunk, name, projected.codes)
        if not only_spaces:
            vectors.write(store, chunk, vectors.PALETTES, described.palette)
            vectors.write(store, chunk, GENERATION5, described.generation5)
        if progress:
            progress("Placing pictures", start + len(chunk), len(ids))
