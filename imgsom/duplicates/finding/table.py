"""A table that finds near hashes by multi-probe hashing.

It files a hash under the signs of its lowest terms. A query also looks into the buckets that it
would fall in if its weakest terms had the other sign. A picture asks over a thousand times, so a
query must cost far less than one in an index of faiss.
"""

from typing import NamedTuple

import numpy as np

from imgsom.jit import summing_kernel

TERMS = 64  # of a hash, which has a word of signs and a word that marks the strong terms
SHORTEST_KEY, LONGEST_KEY = 8, 16  # bits
BUCKET_SIZE = 32  # on average, until the key is as long as it can be
DOUBTS = 8  # the weakest terms of a key, whose signs a query may flip
LONGEST_SCAN = 512  # of one bucket, so that n copies of one picture do not cost n * n
SHAPE_SLACK = 0.2  # between the logarithms of two windows' width over height
LANES = 64  # hashes compared in one go, whether or not the bucket ends before
WRONG_SIGNS = 40  # times (1 - likeness): a hash with more is passed over unscored

# Each probe flips a set of doubts, the likeliest first: the i-th weakest term is about i + 1 units
# from zero. Its key is that of an earlier probe, with one more flip.
_SETS = sorted(range(2**DOUBTS), key=lambda s: sum(i + 1 for i in range(DOUBTS) if s >> i & 1))
_EARLIER = np.array([_SETS.index(doubts & (doubts - 1)) for doubts in _SETS], np.uint8)
_ONE_MORE = np.array([(doubts & -doubts).bit_length() - 1 for doubts in _SETS], np.int8)


class Hits(NamedTuple):
    """For each hit: the picture that searched and its window, and the one found and its window."""

    query: np.ndarray
    query_window: np.ndarray
    filed: np.ndarray
    filed_window: np.ndarray


def key_length(hashes: int) -> int:
    return int(np.clip(np.log2(hashes / BUCKET_SIZE).round(), SHORTEST_KEY, LONGEST_KEY))


class HashTable:
    """Windows come as their hashes, and as their shapes: the logarithm of width over height."""

    def __init__(
        self, pictures: np.ndarray, hashes: np.ndarray, shapes: np.ndarray, key_bits: int
    ) -> None:
        """File the (pictures, windows, 2) signs and strong terms of the pictures so numbered."""
        self._pictures, self._shapes, self._key_bits = pictures, shapes, key_bits
        signs, strong = hashes.reshape(-1, 2).T
        entries = np.flatnonzero(strong).astype(np.uint32)
        keys = self._keys(signs)[entries]
        starts = np.r_[0, np.bincount(keys, None, 2**key_bits)].cumsum(dtype=np.uint32)
        entries = np.pad(entries[np.argsort(keys, kind="stable")], (0, LANES))
        self._buckets = starts, signs[entries], strong[entries], entries

    def search(
        self,
        pictures: np.ndarray,
        hashes: np.ndarray,
        shapes: np.ndarray,
        count: int,
        least: float,
        probes: int,
    ) -> Hits:
        """For each picture, its best hit in each of the `count` likest other pictures.

        Only windows of about one shape match. A query whose shape is NaN matches any.
        """
        own_rows = np.searchsorted(self._pictures, pictures)
        own_rows[self._pictures.take(own_rows, mode="clip") != pictures] = -1
        found = np.full((len(pictures), count, 3), -1)
        # In order of key, one query after another looks into buckets that are still in the cache.
        order = np.argsort(self._keys(hashes[0]), axis=None, kind="stable")
        queries = hashes.reshape(3, -1).take(order, axis=1)
        _search(queries, order, shapes, own_rows, self._buckets, self._shapes, least, probes, found)
        query, place = np.nonzero(found[..., 0] >= 0)
        row, filed_window, window = found[query, place].T
        return Hits(pictures[query], window, self._pictures[row], filed_window)

    def _keys(self, signs: np.ndarray) -> np.ndarray:
        return signs.astype(np.uint16) & np.uint16(2**self._key_bits - 1)


@summing_kernel
def _search(
    hashes: np.ndarray,
    order: np.ndarray,
    shapes: np.ndarray,
    own_rows: np.ndarray,
    buckets: tuple[np.ndarray, ...],
    filed_shapes: np.ndarray,
    least: float,
    probes: int,
    found: np.ndarray,
) -> None:
    starts, signs, strong, entries = buckets
    scores, keys = np.full(found.shape[:2], least), np.empty(probes, np.uint32)
    near = np.empty(probes * LONGEST_SCAN + 1, np.uint32)
    for place, spot in enumerate(order):
        own_signs, own_strong, doubts = hashes[0, place], hashes[1, place], hashes[2, place]
        if not own_strong:
            continue
        query, window = divmod(spot, shapes.shape[1])
        keys[0] = np.uint32(own_signs) & np.uint32(len(starts) - 2)
        for probe in range(1, probes):
            bit = np.int64(doubts) >> 4 * _ONE_MORE[probe] & 15
            keys[probe] = keys[_EARLIER[probe]] ^ 1 << bit
        most_wrong = int(WRONG_SIGNS * (1 - scores[query, -1]))
        for hit in range(_scan(keys, starts, signs, own_signs, most_wrong, own_rows[query], near)):
            at = near[hit]
            score = _likeness(own_signs ^ signs[at], own_strong, strong[at])
            if score <= scores[query, -1]:
                continue
            row, filed_window = divmod(np.int64(entries[at]), filed_shapes.shape[1])
            is_bent = abs(filed_shapes[row, filed_window] - shapes[query, window]) > SHAPE_SLACK
            if row != own_rows[query] and not is_bent:
                _rank(score, (row, filed_window, window), scores[query], found[query])


@summing_kernel
def _scan(
    keys: np.ndarray,
    starts: np.ndarray,
    signs: np.ndarray,
    wanted: np.uint64,
    most_wrong: int,
    seed: int,
    near: np.ndarray,
) -> int:
    """List the places in these buckets whose signs are near the wanted ones, and count them."""
    count = 0
    for key in keys:
        start, end = np.int64(starts[key]), np.int64(starts[key + np.uint32(1)])
        if end - start > LONGEST_SCAN:  # each query sees another part of a crowded bucket
            start += seed * 7919 % (end - start - LONGEST_SCAN + 1)
            end = start + LONGEST_SCAN
        for first in range(start, end, LANES):
            lanes = np.uint64(0)
            for lane in range(np.uint64(LANES)):
                wrong = _count_bits(wanted ^ signs[np.uint64(first) + lane])
                lanes |= np.uint64(wrong <= most_wrong) << lane
            while lanes:
                lower = lanes - np.uint64(1)
                near[count] = at = first + _count_bits(~lanes & lower)
                count += 1 if at < end else 0
                lanes &= lower
    return count


@summing_kernel
def _likeness(wrong: np.uint64, first_strong: np.uint64, second_strong: np.uint64) -> float:
    """The cosine between two hashes, where a weak term counts 1 and a strong one 2."""
    both, one = first_strong & second_strong, first_strong ^ second_strong
    product = TERMS + _count_bits(one) + 3 * _count_bits(both)
    product -= 2 * (_count_bits(wrong) + _count_bits(wrong & one) + 3 * _count_bits(wrong & both))
    powers = (TERMS + 3 * _count_bits(first_strong)) * (TERMS + 3 * _count_bits(second_strong))
    return product / np.sqrt(powers)


@summing_kernel
def _rank(score: float, hit: tuple[int, int, int], scores: np.ndarray, best: np.ndarray) -> None:
    """Insert a hit into the sorted list of the best, in which each picture is listed once."""
    place = 0
    while place < len(best) - 1 and best[place, 0] != hit[0]:
        place += 1
    if score <= scores[place]:
        return
    while place and score > scores[place - 1]:
        scores[place] = scores[place - 1]
        for field in range(3):
            best[place, field] = best[place - 1, field]
        place -= 1
    scores[place] = score
    best[place, 0], best[place, 1], best[place, 2] = hit


@summing_kernel
def _count_bits(bits: np.uint64) -> np.int64:
    """The compiler knows this idiom, and puts the processor's own instruction in its place."""
    bits -= bits >> np.uint64(1) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    bits = (bits & pairs) + (bits >> np.uint64(2) & pairs)
    bits = bits + (bits >> np.uint64(4)) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64(bits * np.uint64(0x0101010101010101) >> np.uint64(56))
