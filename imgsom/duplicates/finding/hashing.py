"""Perceptual hashes of windows.

A hash has two bits for each of a window's 8 x 8 lowest cosine terms: its sign, and whether it is
strong.
"""

import numpy as np

from imgsom.jit import summing_kernel

FREQUENCIES = 8
TERMS = FREQUENCIES**2
ONE_AXIS_WEIGHT = 0.6  # terms along one axis describe horizons and walls, which most photos have
FAINTEST = 0.002  # the mean term, in gray levels, under which a window shows nothing
TAPER = 0.04  # of a window, at each end: a border or a seam just inside it should not decide
SUBPIXELS = 16
BLOCK = 128  # pictures hashed in one go

_DOWN, _ACROSS = np.divmod(np.arange(TERMS), FREQUENCIES)
_FREQUENCY = np.hypot(_DOWN, _ACROSS)
# A photo's terms fall with their frequency, so these weights give each an equal say.
_WEIGHTS = (_FREQUENCY * np.where(_DOWN * _ACROSS, 1, ONE_AXIS_WEIGHT)).astype(np.float32)
_TERM_OF_BIT = np.roll(np.argsort(_FREQUENCY, kind="stable"), -1)  # the lowest first, the mean last


def cosines(spans: np.ndarray, side: int) -> np.ndarray:
    """(spans, FREQUENCIES, side) waves, for (spans, 2) starts and ends from 0 to 1."""
    start, end = spans.T[:, :, None, None]
    spots = ((np.arange(side * SUBPIXELS) + 0.5) / (side * SUBPIXELS) - start) / (end - start)
    weights = (np.minimum(spots, 1 - spots) / TAPER).clip(0, 1)
    weights /= weights.sum(axis=2, keepdims=True)
    waves = np.cos(np.pi * np.arange(FREQUENCIES)[:, None] * spots) * weights
    waves[:, 1:] -= waves[:, 1:].sum(axis=2, keepdims=True) * weights  # blind to brightness again
    return waves.reshape(len(spans), FREQUENCIES, side, SUBPIXELS).sum(axis=3, dtype=np.float32)


def hash_windows(
    grays: np.ndarray, waves: np.ndarray, pairs: np.ndarray, key_bits: int
) -> np.ndarray:
    """Hash windows of (pictures, side, side) grays.

    A row of `pairs` names a window's span across and its span down, as rows of `waves`.
    Returns (3, pictures, windows) uint64: the signs, the strong terms, and the positions of the
    key's terms from the weakest up, in four bits each. A blank window has no strong term.
    """
    hashes = np.empty((3, len(grays), len(pairs)), np.uint64)
    _hash_windows(np.require(grays, np.float32, ["C", "W"]), waves, pairs, key_bits, hashes)
    return hashes


@summing_kernel
def _hash_windows(
    grays: np.ndarray, waves: np.ndarray, pairs: np.ndarray, key_bits: int, hashes: np.ndarray
) -> None:
    """A block of pictures goes through the cosine transform side by side, in SIMD."""
    side = grays.shape[1]
    planes = np.zeros((side, side, BLOCK), np.float32)
    rows = np.empty((side, FREQUENCIES, BLOCK), np.float32)
    terms = np.empty((FREQUENCIES, FREQUENCIES * BLOCK), np.float32)
    sizes, words = np.empty((TERMS, BLOCK), np.float32), np.empty((3, BLOCK), np.uint64)
    for start in range(0, len(grays), BLOCK):
        count = min(BLOCK, len(grays) - start)
        for y in range(side):
            for lane in range(count):
                for x in range(side):
                    planes[y, x, lane] = grays[start + lane, y, x]
        for window, (across, down) in enumerate(pairs):
            if not window or across != pairs[window - 1, 0]:
                for y in range(side):
                    _multiply(waves[across], planes[y], rows[y])
            _multiply(waves[down], rows.reshape(side, -1), terms)
            _hash_block(terms.reshape(TERMS, BLOCK), key_bits, sizes, words)
            for lane in range(count):
                for word in range(3):
                    hashes[word, start + lane, window] = words[word, lane]


@summing_kernel
def _multiply(waves: np.ndarray, lines: np.ndarray, out: np.ndarray) -> None:
    """A matrix product that skips the lines outside the window. It adds four lines at a time."""
    out[:] = 0
    for at in range(0, len(lines), 4):
        if waves[0, at] or waves[0, at + 3]:
            a, b, c, d = lines[at], lines[at + 1], lines[at + 2], lines[at + 3]
            for wave in range(FREQUENCIES):
                p, q, r, s = waves[wave, at : at + 4]
                for spot in range(lines.shape[1]):
                    out[wave, spot] += p * a[spot] + q * b[spot] + r * c[spot] + s * d[spot]


@summing_kernel
def _hash_block(terms: np.ndarray, key_bits: int, sizes: np.ndarray, words: np.ndarray) -> None:
    words[:] = 0
    signs, strong, doubts = words[0], words[1], words[2]
    means = np.zeros(BLOCK, np.float32)
    for bit in range(np.uint64(TERMS)):
        term = _TERM_OF_BIT[bit]
        for lane in range(BLOCK):
            value = _WEIGHTS[term] * terms[term, lane]
            signs[lane] |= np.uint64(value > 0) << bit
            sizes[bit, lane] = abs(value)
            means[lane] += sizes[bit, lane] * np.float32(1 / TERMS)
    for bit in range(np.uint64(TERMS)):
        for lane in range(BLOCK):
            is_strong = (sizes[bit, lane] > means[lane]) & (means[lane] > FAINTEST)
            strong[lane] |= np.uint64(is_strong) << bit
    ranks = np.zeros((key_bits, BLOCK), np.uint32)
    for bit in range(key_bits):
        for lower in range(bit):  # one of each two moves up, so that no ranks tie
            for lane in range(BLOCK):
                is_stronger = sizes[bit, lane] > sizes[lower, lane]
                ranks[bit, lane] += is_stronger
                ranks[lower, lane] += not is_stronger
    for bit in range(np.uint64(key_bits)):
        for lane in range(BLOCK):
            doubts[lane] |= bit << np.uint64(4 * ranks[bit, lane])
