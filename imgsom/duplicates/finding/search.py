"""Proposing pairs by their hashes and screening them by their thumbnails, from the index alone."""

from collections.abc import Iterator
from concurrent.futures import Executor

import numpy as np

from imgsom.duplicates.catalog import Catalog
from imgsom.duplicates.finding.screening import LINK, best_first, screen
from imgsom.duplicates.finding.sweeps import SWEEPS, Sweep
from imgsom.duplicates.finding.table import HashTable, key_length
from imgsom.duplicates.finding.thumbnails import ThumbnailFile
from imgsom.records import Progress
from imgsom.system import batches

BATCH = 512  # pictures a task
OVERHEAD = 150  # a picture costs a sweep as much as this many windows more


class LinkSearch:
    def __init__(self, catalog: Catalog, pool: Executor, progress: Progress) -> None:
        progress("Reading thumbnails", 0, None)
        self._thumbnails = ThumbnailFile(catalog.census["size"], catalog.fingerprints())
        self._pool, self._progress = pool, progress

    def links(self, wholes: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """The screened pairs, best first, between two sets of pictures given as masks."""
        wholes, parts = np.flatnonzero(wholes), np.flatnonzero(parts)
        widths, heights = self._thumbnails.sizes[wholes].T
        searching = {sweep: wholes[heights >= sweep.least_tallness * widths] for sweep in SWEEPS}
        costs = {sweep: len(sweep.queries) + OVERHEAD for sweep in SWEEPS}
        found, done = [np.empty(0, LINK)], 0
        total = sum(costs[sweep] * len(some) for sweep, some in searching.items())
        for sweep, some in searching.items():
            for searched, links in self._sweep(sweep, some, parts):
                found.append(links)
                done += costs[sweep] * searched
                self._progress("Comparing thumbnails", len(wholes) * done // total, len(wholes))
        return best_first(np.concatenate(found))

    def _sweep(
        self, sweep: Sweep, wholes: np.ndarray, parts: np.ndarray
    ) -> Iterator[tuple[int, np.ndarray]]:
        """For each batch of `wholes`, its length and its links."""
        if not (len(wholes) and len(parts)):
            return
        key_bits = key_length(len(parts) * len(sweep.filed))

        def describe(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            thumbnails = self._thumbnails[numbers]
            signs, strong, _ = sweep.filed.hashes(thumbnails, key_bits)
            return np.stack([signs, strong], axis=-1), sweep.filed.shapes(thumbnails)

        def search(numbers: np.ndarray) -> tuple[int, np.ndarray]:
            thumbnails, windows = self._thumbnails[numbers], sweep.queries
            hashes, shapes = windows.hashes(thumbnails, key_bits), windows.shapes(thumbnails)
            shapes[:, windows.fills_cell] = np.nan
            hits = table.search(
                numbers, hashes, shapes, sweep.partners, sweep.least_likeness, sweep.probes
            )
            return len(numbers), screen(self._thumbnails, sweep, hits)

        described = self._pool.map(describe, batches(parts, BATCH))
        hashes, shapes = map(np.concatenate, zip(*described, strict=True))
        table = HashTable(parts, hashes, shapes, key_bits)
        del hashes  # the table has its own copy, in another order
        yield from self._pool.map(search, batches(wholes, BATCH))
