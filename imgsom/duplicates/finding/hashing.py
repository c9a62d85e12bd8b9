"""Perceptual hashes of windows, and a table that finds near ones by multi-probe hashing.

A hash has two bits for each of a window's 8 x 8 lowest cosine terms: its sign, and whether it is
strong. The table files a hash under the signs of its lowest terms. A query also looks into the
buckets that it would fall in if its weakest terms had the other sign.
A picture asks over a thousand times, so a query must cost far less than one in an index of faiss.
"""

from typing import NamedTuple

import numpy as np

from imgsom.jit import summing_kernel

FREQUENCIES = 8
TERMS = FREQUENCIES**2
ONE_AXIS_WEIGHT = 0.6  # terms along one axis describe horizons and walls, which most photos have
FAINTEST = 0.002  # the mean term, in gray levels, under which a window shows nothing

KEY_TERMS, SHORTEST_KEY = 16, 6
BUCKET_SIZE = 48  # on average, until the key is as long as it can be
DOUBTS = 6  # the weakest terms of a key, whose signs a query may flip
PROBES = 14
LONGEST_SCAN = 512  # of one bucket, so that n copies of one picture do not cost n * n
SHAPE_SLACK = 0.2  # between the logarithms of two windows' width over height
LANES = 64  # hashes compared in one go, whether or not the bucket ends before
WRONG_SIGNS = 40  # times (1 - likeness): a hash with more is passed over unscored

_DOWN, _ACROSS = np.divmod(np.arange(TERMS), FREQUENCIES)
_FREQUENCY = np.hypot(_DOWN, _ACROSS)
# A photo's terms fall with their frequency, so these weights give each an equal say.
_WEIGHTS = (_FREQUENCY * np.where(_DOWN * _ACROSS, 1, ONE_AXIS_WEIGHT)).astype(np.float32)
_LOWEST_FIRST = np.roll(np.argsort(_FREQUENCY, kind="stable"), -1)  # the mean goes last
_BITS = np.uint64(1) << np.argsort(_LOWEST_FIRST).astype(np.uint64)
# Each probe is a set of doubts as a bit mask, the likeliest first: the i-th weakest term is about
# i + 1 units from zero.
_SETS = np.arange(2**DOUBTS)[:, None] >> np.arange(DOUBTS) & 1
_PROBES = _SETS[np.argsort(_SETS @ np.arange(1, DOUBTS + 1), kind="stable")[:PROBES]]
_FLIPS = np.ascontiguousarray(-_PROBES.T).astype(np.uint32)


class Hits(NamedTuple):
    """For each hit: the picture that searched and its window, and the one found and its window."""

    query: np.ndarray
    query_window: np.ndarray
    filed: np.ndarray
    filed_window: np.ndarray


def key_length(hashes: int) -> int:
    return int(np.clip(np.log2(hashes / BUCKET_SIZE).round(), SHORTEST_KEY, KEY_TERMS))


def hash_terms(terms: np.ndarray, key_bits: int) -> np.ndarray:
    """Hash (pictures, rows, FREQUENCIES, columns, FREQUENCIES) terms of a grid of windows.

    Returns (pictures, windows, 3) uint64: the signs, the strong terms, and the positions of the
    key's terms from the weakest up, in four bits each. A blank window has no strong term.
    """
    hashes = np.empty((len(terms), terms.shape[1] * terms.shape[3], 3), np.uint64)
    _hash_terms(np.ascontiguousarray(terms, np.float32), key_bits, hashes)
    return hashes


class HashTable:
    """Windows come as their hashes, and as their shapes: the logarithm of width over height."""

    def __init__(
        self, pictures: np.ndarray, hashes: np.ndarray, shapes: np.ndarray, key_bits: int
    ) -> None:
        """File the (pictures, windows, 2) signs and strong terms of the pictures so numbered."""
        self._pictures, self._shapes = pictures, shapes
        signs, strong = hashes.reshape(-1, 2).T
        entries = np.flatnonzero(strong).astype(np.uint32)
        keys = signs.astype(np.uint16)[entries] & np.uint16(2**key_bits - 1)
        starts = np.r_[0, np.bincount(keys, None, 2**key_bits)].cumsum(dtype=np.uint32)
        entries = np.pad(entries[np.argsort(keys, kind="stable")], (0, LANES))
        self._buckets = starts, signs[entries], strong[entries], entries

    def search(
        self, pictures: np.ndarray, hashes: np.ndarray, shapes: np.ndarray, count: int, least: float
    ) -> Hits:
        """For each picture, its best hit in each of the `count` likest other pictures.

        Only windows of about one shape match. A query whose shape is NaN matches any.
        """
        own_rows = np.searchsorted(self._pictures, pictures)
        own_rows[self._pictures.take(own_rows, mode="clip") != pictures] = -1
        found = np.full((len(hashes), count, 3), -1)
        _search(hashes, shapes, own_rows, self._buckets, self._shapes, least, found)
        query, place = np.nonzero(found[..., 0] >= 0)
        row, filed_window, window = found[query, place].T
        return Hits(pictures[query], window, self._pictures[row], filed_window)


@summing_kernel
def _hash_terms(terms: np.ndarray, key_bits: int, hashes: np.ndarray) -> None:
    count, rows, _, columns, _ = terms.shape
    values, sizes = np.empty(TERMS, np.float32), np.full(KEY_TERMS, np.inf, np.float32)
    order = sizes.view(np.int32)  # positive floats sort like their bits
    for picture in range(count):
        for window in range(rows * columns):
            grid = terms[picture, window // columns, :, window % columns]
            for down in range(FREQUENCIES):
                for across in range(FREQUENCIES):
                    values[down * FREQUENCIES + across] = grid[down, across]
            total = np.float32(0)
            for term in range(TERMS):
                values[term] *= _WEIGHTS[term]
                total += abs(values[term])
            mean = total / np.float32(TERMS)
            signs = strong = doubts = np.uint64(0)
            for term in range(TERMS):
                signs |= _BITS[term] * np.uint64(values[term] > 0)
                strong |= _BITS[term] * np.uint64(abs(values[term]) > mean)
            for bit in range(key_bits):
                sizes[bit] = abs(values[_LOWEST_FIRST[bit]])
                order[bit] = order[bit] & -KEY_TERMS | bit  # so that no two tie
            for bit in range(key_bits):
                rank = np.int32(0)
                for other in range(KEY_TERMS):
                    rank += np.int32(order[other] < order[bit])
                doubts |= np.uint64(bit) << np.uint64(4 * rank)
            hashes[picture, window, 0], hashes[picture, window, 2] = signs, doubts
            hashes[picture, window, 1] = strong if mean > FAINTEST else 0


@summing_kernel
def _search(
    hashes: np.ndarray,
    shapes: np.ndarray,
    own_rows: np.ndarray,
    buckets: tuple[np.ndarray, ...],
    filed_shapes: np.ndarray,
    least: float,
    found: np.ndarray,
) -> None:
    starts, signs, strong, entries = buckets
    scores, keys = np.empty(found.shape[1]), np.empty(PROBES, np.uint32)
    near = np.empty(PROBES * LONGEST_SCAN + 1, np.uint32)
    for query in range(len(hashes)):
        scores[:] = least
        for window in range(hashes.shape[1]):
            own_signs, own_strong = hashes[query, window, 0], hashes[query, window, 1]
            if not own_strong:
                continue
            keys[:] = np.uint32(own_signs) & np.uint32(len(starts) - 2)
            for rank in range(DOUBTS):
                bit = np.uint32(1 << (np.int64(hashes[query, window, 2]) >> 4 * rank & 15))
                for probe in range(PROBES):
                    keys[probe] ^= bit & _FLIPS[rank, probe]
            most_wrong = int(WRONG_SIGNS * (1 - scores[-1]))
            for hit in range(
                _scan(keys, starts, signs, own_signs, most_wrong, own_rows[query], near)
            ):
                at = near[hit]
                score = _likeness(own_signs ^ signs[at], own_strong, strong[at])
                if score <= scores[-1]:
                    continue
                row, filed_window = divmod(np.int64(entries[at]), filed_shapes.shape[1])
                is_bent = abs(filed_shapes[row, filed_window] - shapes[query, window]) > SHAPE_SLACK
                if row != own_rows[query] and not is_bent:
                    _rank(score, (row, filed_window, window), scores, found[query])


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
