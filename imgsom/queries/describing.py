"""`palette` and `features`: what one picture is made of, or the colors of a collection."""

import numpy as np

from imgsom import features, mapping
from imgsom.errors import UsageError
from imgsom.features.blocks import WORKING_SIDE
from imgsom.images.decode import Source, decode
from imgsom.palettes import quantize
from imgsom.queries import selection
from imgsom.queries.choosing import PALETTES
from imgsom.records import Features, Palette
from imgsom.search.examples import as_file
from imgsom.store import packed
from imgsom.store.database import Store

PICTURE_SIZE, COLLECTION_SIZE = (4, 4), (25, 25)


def palette(
    store: Store,
    image: Source | None,
    filters: selection.Filters,
    size: int | tuple[int, int] | None,
    rule: str,
    seed: int,
    paper: quantize.PaperSettings | None,
) -> Palette:
    if image is not None:
        if any(value is not None for value in filters.values()):
            raise UsageError("Filters such as --in are for the collection. Leave out the image.")
        size = PICTURE_SIZE if size is None else size
        return quantize.picture_palette(decode(image), size, rule, seed, paper)
    chosen = selection.parse(store, filters)
    with store.reading():
        mapping.current(store)
        entries = packed.rows(store, PALETTES, np.flatnonzero(selection.allowed(store, chosen)))
    size = COLLECTION_SIZE if size is None else size
    return quantize.collection_palette(entries, size, rule, seed, paper)


def generation5(image: Source) -> Features:
    pixels = decode(image, WORKING_SIDE, with_numba=True).square(WORKING_SIDE)
    numbers = features.generation5(pixels).astype(float).round(6).tolist()
    return Features(as_file(image), numbers, features.line_segments(pixels))
