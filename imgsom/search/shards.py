"""Searching a large library's codes with faiss, a shard to a core.

A program's first search drops each shard at once, since taking that much memory costs more than
reading. From the second on, the shards stay.
"""

import itertools
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from imgsom.store import packed
from imgsom.store.database import Store
from imgsom.store.packed import BLOCK_ROWS, Packed
from imgsom.system import pipelined

SHARD_ROWS = 64 * BLOCK_ROWS


class _Best(NamedTuple):
    ids: np.ndarray
    merits: np.ndarray
    codes: np.ndarray
    """Empty if the shard is kept."""


class _Shard(NamedTuple):
    """Two faiss indexes, which may be the same."""

    codes: Any
    scanned: Any


class Shards:
    """Some spaces' codes side by side: int8 for the dot product, or float16 for the distance."""

    def __init__(self, store: Store, arrays: Mapping[str, Packed], coarse: bool) -> None:
        """If `coarse`, kept shards are scanned by the top four bits, in half the time."""
        self._coarse = coarse
        self._store, self._names, self._arrays = store, tuple(arrays), tuple(arrays.values())

    def search(
        self, target: np.ndarray, count: int, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best's ascending ids and their codes. A shard with none allowed is never read."""
        is_first = not next(self._store.kept(("searches", self._names), None, itertools.count))
        load = self._read if is_first else self._kept
        found = pipelined(
            partial(_search_shard, load(start), start, target, count, mask)
            for start in range(0, len(allowed), SHARD_ROWS)
            if (mask := allowed[start : start + SHARD_ROWS]).any()
        )
        if not found:
            return np.empty(0, int), np.empty((0, len(target)), np.float32)
        ids, merits, codes = map(np.concatenate, zip(*found, strict=True))
        top = np.argsort(-merits, kind="stable")[:count]
        top = top[np.argsort(ids[top])]
        return ids[top], codes[top] if is_first else self.rows(ids[top])

    def rows(self, ids: np.ndarray) -> np.ndarray:
        """The codes of some ascending ids: from memory, if the shards are there."""
        starts = np.unique(ids - ids % SHARD_ROWS).tolist()
        if not all(self._store.has_kept(*self._key_and_version(start)) for start in starts):
            return np.hstack([packed.rows(self._store, array, ids) for array in self._arrays])
        parts = zip(starts, np.split(ids, ids.searchsorted(starts[1:])), strict=True)
        return np.vstack([self._kept(at).codes.reconstruct_batch(some - at) for at, some in parts])

    def _kept(self, start: int) -> _Shard:
        """It is read again only when one of its blocks has changed."""

        def load() -> _Shard:
            codes = self._read(start)
            if not self._coarse:
                return _Shard(whole := _as_index(codes), whole)
            coarse = _as_coarse_index(codes)  # first, since `_as_index` overwrites the codes
            return _Shard(_as_index(codes), coarse)

        return self._store.kept(*self._key_and_version(start), load)

    def _key_and_version(self, start: int) -> tuple[tuple, list]:
        def version() -> list:
            numbers = self._block_numbers(start).tolist()
            return [(a, *map(packed.checksums(self._store, a).get, numbers)) for a in self._arrays]

        key = "shard", self._names, start
        return key, self._store.cached(key, version)

    def _read(self, start: int) -> np.ndarray:
        numbers = self._block_numbers(start)
        parts = [packed.read_blocks(self._store, array, numbers) for array in self._arrays]
        return np.hstack(parts) if parts[1:] else parts[0]

    def _block_numbers(self, start: int) -> np.ndarray:
        end = min(start + SHARD_ROWS, packed.length(self._store))
        return np.arange(start // BLOCK_ROWS, end // BLOCK_ROWS)


def _search_shard(
    shard: _Shard | np.ndarray, start: int, target: np.ndarray, count: int, mask: np.ndarray
) -> _Best:
    import faiss

    faiss.omp_set_num_threads(1)  # holds for this thread only
    index = _as_index(shard) if isinstance(shard, np.ndarray) else shard.scanned
    options = faiss.SearchParameters()
    if not mask.all():
        bits = np.packbits(mask, bitorder="little")
        selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
        options.sel = selector
    (scores,), (places,) = index.search(target[None], min(count, len(mask)), params=options)
    merits, places = scores[places >= 0], places[places >= 0]
    codes = np.empty(0) if isinstance(shard, _Shard) else index.reconstruct_batch(places)
    return _Best(start + places, -merits if index.metric_type == faiss.METRIC_L2 else merits, codes)


def _as_index(codes: np.ndarray) -> Any:
    import faiss

    kind = faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_L2
    if codes.dtype == np.int8:
        kind = faiss.ScalarQuantizer.QT_8bit_direct_signed, faiss.METRIC_INNER_PRODUCT
        codes ^= -128  # faiss counts a signed byte from the bottom of its range
    index = faiss.IndexScalarQuantizer(codes.shape[1], *kind)
    index.add_sa_codes(codes.view(np.uint8))
    return index


def _as_coarse_index(codes: np.ndarray) -> Any:
    """faiss's quickest scan is of a product quantizer. This one has a part for each number."""
    import faiss

    width, levels = codes.shape[1], (codes.view(np.uint8) ^ 128) >> 4
    index = faiss.IndexPQ(width, width, 4, faiss.METRIC_INNER_PRODUCT)
    centroids = np.tile(np.arange(16, dtype=np.float32) - 7.5, width)
    faiss.copy_array_to_vector(centroids, index.pq.centroids)
    index.is_trained = True
    index.add_sa_codes(levels[:, ::2] | levels[:, 1::2] << 4)
    return faiss.IndexPQFastScan(index)  # type: ignore[arg-type]
