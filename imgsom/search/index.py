"""Exact search over every content's codes. It knows nothing of files, the map or names."""

from collections.abc import Collection, Iterable, Sequence
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from imgsom.descriptors import GENERATION5, MEASURE_NAMES, Descriptor, Scheme, Shares
from imgsom.errors import IndexChangedError, ModelError, UsageError
from imgsom.search.shards import SPARE_CANDIDATES, Shards
from imgsom.search.spaces import (
    FittedSpace,
    Generation5Space,
    Projected,
    Space,
    encode,
    exact_array,
)
from imgsom.store import contents, maps, packed
from imgsom.store.database import Store
from imgsom.store.maps import Fit

SMALL = 32_768  # up to this many contents, NumPy has answered before faiss is imported


class Query(NamedTuple):
    """What to search for: a target in each of a measure's spaces."""

    shares: Shares
    targets: dict[str, np.ndarray]


class SearchIndex:
    """The spaces that are in use, or those of `fits` that suit `scheme`."""

    def __init__(
        self, store: Store, fits: Iterable[Fit] | None = None, scheme: Scheme | None = None
    ) -> None:
        self.store, self.scheme = store, scheme or contents.scheme(store)
        fits = (fit for fit in maps.fits(store) if fit.active) if fits is None else fits
        self.fitted = {
            fit.name: FittedSpace(recipe, fit)
            for fit in fits
            if (recipe := self.scheme.recipes.get(fit.name))
            and fit.descriptor_id == contents.descriptor_id(store, recipe.descriptor)
        }
        self.spaces: dict[str, Space] = {**self.fitted, GENERATION5: Generation5Space()}

    def has(self, shares: Shares) -> bool:
        return bool(self.fitted) and shares.keys() <= self.spaces.keys()

    def measure(self, name: str | None) -> tuple[str, Shares]:
        """The measure of this name, or without one the best that the index has."""
        if name is not None and name not in MEASURE_NAMES:
            raise UsageError(f"There is no descriptor {name!r}. Use {', '.join(MEASURE_NAMES)}.")
        for offered, shares in self.scheme.measures:
            if name in (None, offered) and self.has(shares):
                return offered, shares
        raise ModelError("This index has no model. Add one with: imgsom index --model siglip")

    def descriptors(self, spaces: Iterable[str]) -> set[Descriptor]:
        return {self.spaces[name].descriptor for name in spaces}

    def check_current(self) -> None:
        """For a job that spans transactions: its spaces may have been replaced since."""
        if {space.fit.id for space in self.fitted.values()} - {f.id for f in maps.fits(self.store)}:
            raise IndexChangedError(self.store.path)

    def projected(self, space: str, ids: np.ndarray) -> Projected:
        return self.spaces[space].stored(self.store, ids)

    def codes(self, spaces: Collection[str], ids: np.ndarray) -> list[np.ndarray]:
        """For each space, a row for each content."""
        if GENERATION5 in spaces:
            return [self.projected(GENERATION5, ids).codes]
        return list(self.apart(spaces, self._shards(spaces).rows(ids)).values())

    def vectors(self, shares: Shares, ids: np.ndarray) -> np.ndarray:
        """A float row for each content. Their distances rank as the measure does."""
        return self.side_by_side(shares, self.codes(shares, ids))

    def exact(self) -> np.ndarray:
        """Which content ids have every deferred descriptor, and so rest on no estimate."""
        deferred = (descriptor for descriptor in self.scheme.descriptors if descriptor.deferred)
        masks = [packed.read(self.store, exact_array(descriptor)) for descriptor in deferred]
        return reduce(np.logical_and, masks) if masks else np.ones(packed.length(self.store), bool)

    def side_by_side(self, shares: Shares, codes: Iterable[np.ndarray]) -> np.ndarray:
        parts = zip(shares.items(), codes, strict=True)
        return np.hstack([self.spaces[n].floats(c) * share**0.5 for (n, share), c in parts])

    def apart(self, spaces: Collection[str], joined: np.ndarray) -> dict[str, np.ndarray]:
        """Each space's part of rows that lie side by side."""
        ends = [*accumulate(self.spaces[name].arrays[0].dtype.shape[0] for name in spaces)]
        return {n: joined[..., a:b] for n, a, b in zip(spaces, [0, *ends], ends, strict=False)}

    def search(self, query: Query, k: int, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The `k` best of the contents that the mask allows, and their scores, best first."""
        shares = query.shares
        if len(allowed) <= SMALL:
            ids = np.flatnonzero(allowed)
            scores = self._scores(query, [self._floats(name) for name in shares])[ids]
        else:
            target = np.hstack([share * query.targets[name] for name, share in shares.items()])
            target = Generation5Space.rounded(target) if GENERATION5 in shares else encode(target)
            ids, codes = self._shards(shares).search(target.astype(np.float32), k, allowed)
            parts = self.apart(shares, codes).items()
            scores = self._scores(query, [self.spaces[name].floats(part) for name, part in parts])
        if GENERATION5 in shares:  # its numbers were scanned rounded
            ids = np.sort(ids[best(scores, k + SPARE_CANDIDATES)])
            scores = self._scores(query, [self.vectors(shares, ids)])
        order = best(scores, k)
        return ids[order], scores[order]

    def _scores(self, query: Query, floats: Sequence[np.ndarray]) -> np.ndarray:
        parts = zip(query.shares.items(), floats, strict=True)
        return np.sum([s * self.spaces[n].scores(query.targets[n], f) for (n, s), f in parts], 0)

    def _floats(self, name: str) -> np.ndarray:
        store, space = self.store, self.spaces[name]
        version = space.arrays[0], packed.length(store), packed.checksums(store, space.arrays[0])
        return store.kept(
            ("floats", name), version, lambda: space.floats(packed.read(store, space.arrays[0]))
        )

    def _shards(self, names: Iterable[str]) -> Shards:
        arrays = {name: self.spaces[name].arrays[0] for name in names}
        return Shards(self.store, arrays, by_distance=GENERATION5 in arrays)


def best(scores: np.ndarray, k: int | None) -> np.ndarray:
    """The places of the `k` highest scores, best first, leaving out those of −∞."""
    floor = np.finfo(np.float32).min
    whole = len(scores) - len(scores) % packed.BLOCK_ROWS
    peaks = scores[:whole].reshape(-1, packed.BLOCK_ROWS).max(axis=1)
    if k is not None and k <= len(peaks):
        # At least k scores reach the k-th highest peak, and that bound spares a million-long sort.
        floor = max(floor, np.partition(peaks, -k)[-k])
    places = np.flatnonzero(scores >= floor)
    if k is not None and k < len(places):
        places = places[scores[places] >= np.partition(scores[places], -k)[-k]]
    return places[np.argsort(-scores[places], kind="stable")[:k]]
