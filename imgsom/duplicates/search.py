"""Proposing and screening on a pool of threads, from the index alone."""

from concurrent.futures import Executor

import faiss
import numpy as np

from imgsom.duplicates.catalog import Catalog
from imgsom.duplicates.propose import Proposer
from imgsom.duplicates.screen import LINK, Thumbnails, best_first
from imgsom.records import Progress

BATCH = 128  # pictures; their windows then fit the processor's cache


class LinkSearch:
    def __init__(self, catalog: Catalog, pool: Executor, progress: Progress) -> None:
        progress("Reading thumbnails", 0, None)
        self._thumbnails = Thumbnails(catalog.census["size"], catalog.fingerprints())
        self._pool, self._progress = pool, progress

    def links(self, wholes: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """The screened pairs, best first, between two sets of pictures given as masks."""
        wholes, parts = (
            np.flatnonzero(mask & self._thumbnails.shows_something) for mask in (wholes, parts)
        )
        found = [np.empty(0, LINK)]
        if not (len(wholes) and len(parts)):
            return found[0]
        proposer = Proposer(self._thumbnails.textures, parts)

        def search(start: int) -> np.ndarray:
            faiss.omp_set_num_threads(1)  # holds for this thread of the pool only
            return self._thumbnails.screen(proposer.propose(wholes[start : start + BATCH]))

        for links in self._pool.map(search, range(0, len(wholes), BATCH)):
            found.append(links)
            done = min(len(wholes), BATCH * (len(found) - 1))
            self._progress("Comparing thumbnails", done, len(wholes))
        return best_first(np.concatenate(found))
