"""Searching a large library's codes with faiss, a shard to a core.

A program's first search drops each shard at once, since taking that much memory costs more than
reading. From the second on, the shards stay.
"""

import itertools
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from imgsom.store import packed
from imgsom.store.database import Store
from imgsom.store.packed import BLOCK_ROWS, Packed
from imgsom.system import pipelined

SHARD_ROWS = 64 * BLOCK_ROWS
SPARE_CANDIDATES = 32  # a scan ranks by rounded numbers, so a few more are scored exactly
# Three standard deviations of what four bits leave of a byte, for a target of length 1.
_COARSE_ERROR = 3 * 16 / 12**0.5


class _Best(NamedTuple):
    ids: np.ndarray
    merits: np.ndarray
    codes: np.ndarray
    """Empty if the shard is kept."""


class _Shard(NamedTuple):
    """Two faiss indexes. The coarse one has each code's top four bits, and takes half the time."""

    whole: Any
    coarse: Any


class Shards:
    """Some spaces' int8 codes side by side, compared by their dot product or their distance."""

    def __init__(self, store: Store, arrays: Mapping[str, Packed], by_distance: bool) -> None:
        self._store, self._names, self._arrays = store, tuple(arrays), tuple(arrays.values())
        self._by_distance = by_distance

    def search(
        self, target: np.ndarray, k: int, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ids and codes of all that may be among the `k` best, once they are scored exactly."""
        count, margin = k + SPARE_CANDIDATES, _COARSE_ERROR * float(np.linalg.norm(target))

        def scan(load: Callable[[int], Any], starts: Iterable[int]) -> dict[int, _Best]:
            masks = {at: mask for at in starts if (mask := allowed[at : at + SHARD_ROWS]).any()}
            jobs = (partial(self._scan, load(at), at, target, count, masks[at]) for at in masks)
            return dict(zip(masks, pipelined(jobs), strict=True))

        is_first = not next(self._store.kept(("searches", self._names), None, itertools.count))
        load = self._read if is_first else lambda start: self._kept(start).coarse
        if not (found := scan(load, range(0, len(allowed), SHARD_ROWS))):
            return np.empty(0, int), np.empty((0, len(target)), np.int8)
        # Where many are nearly alike, as in a timelapse, four bits cannot tell the best.
        unsettled = set() if is_first or self._by_distance else set(found)
        while True:
            ids, merits, codes = map(np.concatenate, zip(*found.values(), strict=True))
            least = np.sort(merits)[-k:][0] - margin
            crowded = {at for at in unsettled if (found[at].merits >= least).sum() == count}
            if not crowded:
                break
            found |= scan(lambda start: self._kept(start).whole, crowded)
            unsettled -= crowded
        near = np.flatnonzero(merits >= least)
        near = near[np.argsort(ids[near])]
        return ids[near], codes[near] if is_first else self.rows(ids[near])

    def rows(self, ids: np.ndarray) -> np.ndarray:
        """The codes of some contents: from memory, if their shards are there."""
        shards, places = np.divmod(ids, SHARD_ROWS)
        starts = (np.flatnonzero(np.bincount(shards)) * SHARD_ROWS).tolist()
        if not starts or not all(self._store.has_kept(*self._key_and_version(at)) for at in starts):
            return np.hstack([packed.rows(self._store, array, ids) for array in self._arrays])
        codes = np.empty((len(ids), self._kept(starts[0]).whole.d), np.int8)
        for start in starts:
            here = shards == start // SHARD_ROWS
            codes[here] = self._kept(start).whole.reconstruct_batch(places[here])
        return codes

    def _scan(
        self, shard: Any, start: int, target: np.ndarray, count: int, mask: np.ndarray
    ) -> _Best:
        """`shard` is a faiss index, or else the codes for one that is used just once."""
        import faiss

        faiss.omp_set_num_threads(1)  # holds for this thread only
        index = _as_index(shard, self._by_distance) if isinstance(shard, np.ndarray) else shard
        options = faiss.SearchParameters()
        if not mask.all():
            bits = np.packbits(mask, bitorder="little")
            selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
            options.sel = selector
        (scores,), (places,) = index.search(target[None], min(count, len(mask)), params=options)
        scores, places = scores[places >= 0], places[places >= 0]
        codes = np.empty(0) if index is shard else index.reconstruct_batch(places).astype(np.int8)
        return _Best(start + places, -scores if self._by_distance else scores, codes)

    def _kept(self, start: int) -> _Shard:
        """It is read again only when one of its blocks has changed."""

        def load() -> _Shard:
            codes = self._read(start)
            coarse = None if self._by_distance else _as_coarse_index(codes)
            whole = _as_index(codes, self._by_distance)  # last, since it overwrites the codes
            return _Shard(whole, coarse or whole)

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


def _as_index(codes: np.ndarray, by_distance: bool) -> Any:
    import faiss

    metric = faiss.METRIC_L2 if by_distance else faiss.METRIC_INNER_PRODUCT
    kind = faiss.ScalarQuantizer.QT_8bit_direct_signed
    index = faiss.IndexScalarQuantizer(codes.shape[1], kind, metric)
    codes ^= -128  # faiss counts a signed byte from the bottom of its range
    index.add_sa_codes(codes.view(np.uint8))
    return index


def _as_coarse_index(codes: np.ndarray) -> Any:
    """faiss's quickest scan is of a product quantizer. This one has a part for each number."""
    import faiss

    width, levels = codes.shape[1], (codes.view(np.uint8) ^ 128) >> 4
    index = faiss.IndexPQ(width, width, 4, faiss.METRIC_INNER_PRODUCT)
    centroids = np.tile(np.arange(-128, 128, 16, dtype=np.float32) + 7.5, width)
    faiss.copy_array_to_vector(centroids, index.pq.centroids)
    index.is_trained = True
    index.add_sa_codes(levels[:, ::2] | levels[:, 1::2] << 4)
    quick = faiss.IndexPQFastScan(index)  # type: ignore[arg-type]
    quick.implem = 15  # the default, made for many queries at once, is half as fast for one
    return quick
