"""A large JPEG at an eighth of its size, which is the mean of each block of 8 × 8 pixels.

libjpeg decodes all 64 coefficients of a block to give that. Only the first is needed, so here the
others are stepped over, several at a time. A file that is unusual or broken is left to libjpeg.
"""

import io
from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import zigzag_index

from imgsom.images.jpeg_header import (
    BASELINE_FRAME,
    HUFFMAN_TREES,
    RESTART_INTERVAL,
    START_OF_SCAN,
    JpegFile,
)
from imgsom.jit import kernel

_RESTART = 0xD0  # a marker, as are the next seven
_ALL_COEFFICIENTS = bytes([0, 63, 0])
_ZIGZAG = np.argsort(zigzag_index)
_YCBCR_TO_RGB = (1, 0, 1.402, -179.456, 1, -0.344136, -0.714136, 135.458816, 1, 1.772, 0, -226.816)

_NO_CODE = 17 << 8  # as in libjpeg, bits that mean nothing end the block
_STRIDE_BITS = 13  # with more, the tables no longer fit the processor's fastest cache
_ENDS_BLOCK = 128
_PADDING = 2048  # bytes: more than the six blocks of a unit can take, whatever the file holds


def block_means(header: JpegFile, data: bytes) -> Image.Image | None:
    """What libjpeg gives at that scale, or None unless it is a sound baseline JPEG in YCbCr."""
    scan = header.segments[START_OF_SCAN][0]
    trees = dict(_trees(b"".join(header.segments.get(HUFFMAN_TREES, ()))))
    tree_ids = [id for both in scan[2:7:2] for id in (both >> 4, 16 + both % 16)]
    channels, across, down, _ = zip(*header.layer, strict=True)
    if not (
        BASELINE_FRAME in header.segments
        and (scan[:1], scan[1:7:2], scan[7:]) == (b"\3", bytes(channels), _ALL_COEFFICIENTS)
        and bytes(channels) != b"RGB"
        and header.info.get("adobe_transform", 1) == 1
        and {across, down} <= {(1, 1, 1), (2, 1, 1)}
        and {*tree_ids} <= trees.keys()
        and all(size < 16 for id in tree_ids[::2] for size in trees[id][1])
    ):
        return None
    stream = _unstuffed(np.frombuffer(data, np.uint8, offset=header.header_bytes))
    weights = np.ascontiguousarray((header.steps()[..., None] * _quarter_means())[:, _ZIGZAG])
    interval = int.from_bytes(header.segments.get(RESTART_INTERVAL, [b""])[-1])
    width, height = (-(-side // 8) for side in header.size)
    means = np.empty((height + height % down[0], width + width % across[0], 3), np.uint8)
    codes, strides = _tables(tuple(trees[id] for id in tree_ids))
    if not _decode(stream, codes, strides, weights, across[0], down[0], interval, means):
        return None
    return Image.fromarray(means[:height, :width]).convert("RGB", _YCBCR_TO_RGB)


def _trees(segment: bytes) -> Iterator[tuple[int, tuple[bytes, bytes]]]:
    """By id, each Huffman tree: how many codes it has of each length, and their symbols."""
    file = io.BytesIO(segment)
    while head := file.read(17):
        yield head[0], (head[1:], file.read(sum(head[1:])))


@cache
def _quarter_means() -> np.ndarray:
    """What each coefficient adds to the mean of each quarter of a block."""
    waves = np.cos(np.outer(np.arange(8), np.arange(8) + 0.5) * np.pi / 8) / 2
    waves[0] /= 2**0.5
    halves = waves.reshape(8, 2, 4).mean(axis=2)
    return np.kron(halves, halves).astype(np.float32)


@lru_cache(16)  # a camera writes the same trees into every file
def _tables(trees: tuple[tuple[bytes, bytes], ...]) -> tuple[np.ndarray, np.ndarray]:
    """For each channel, by the next bits: the length and symbol of a code, and a stride.

    A channel has one tree for its blocks' first coefficients, and one for the rest.
    """
    codes = np.full((len(trees), 1 << 16), _NO_CODE, np.uint16)
    for table, (counts, symbols) in zip(codes, trees, strict=True):
        lengths = np.repeat(np.arange(1, 17, dtype=np.uint16), list(counts))
        entries = np.repeat(lengths << 8 | np.frombuffer(symbols, np.uint8), 1 << 16 - lengths)
        table[: len(entries)] = entries
    return codes.reshape(3, 2, -1), np.stack([_strides(table) for table in codes[1::2]])


@kernel
def _strides(codes: np.ndarray) -> np.ndarray:
    """All the codes that some bits begin with: the coefficients and the bits that they pass."""
    strides = np.empty(1 << _STRIDE_BITS, np.uint16)
    for ahead in range(len(strides)):
        bits = passed = end = 0
        while bits < _STRIDE_BITS and not end:
            length, run, size = _fields(codes[ahead << 16 - _STRIDE_BITS + bits & 0xFFFF])
            if bits + length > _STRIDE_BITS:
                break
            bits, passed, end = bits + length + size, passed + run, 0 if run else _ENDS_BLOCK
        strides[ahead] = (passed if bits else 64) << 8 | end | bits
    return strides


@kernel
def _unstuffed(data: np.ndarray) -> np.ndarray:
    """The scan without the zero behind each 0xFF, and then padding. Empty if it has no end."""
    stream, count, is_escaped = np.empty(len(data) + _PADDING, np.uint8), 0, False
    for byte in data:
        if not is_escaped or byte & 0xF8 == _RESTART:
            stream[np.uint64(count)] = byte
            count += 1
        elif byte:
            return stream[: count - 1 + _PADDING]
        is_escaped = byte == 0xFF
    return stream[:0]


@kernel
def _decode(
    stream: np.ndarray,
    codes: np.ndarray,
    strides: np.ndarray,
    weights: np.ndarray,
    across: int,
    down: int,
    restart_interval: int,
    means: np.ndarray,
) -> bool:
    """A unit is `across` × `down` blocks of brightness, and then one of each color for them all."""
    end, bit, units, bright_blocks = 8 * (len(stream) - _PADDING), 0, 0, across * down
    firsts = np.zeros(3, np.int64)
    for top in range(0, means.shape[0], down):
        for left in range(0, means.shape[1], across):
            if restart_interval and units == restart_interval:
                bit += -bit % 8
                if _word_at(stream, bit) >> np.uint64(48) & 0xFFF8 != 0xFF00 | _RESTART:
                    return False
                firsts[0] = firsts[1] = firsts[2] = units = 0
                bit += 16
            if bit >= end:
                return False
            units += 1
            for block in range(bright_blocks + 2):
                channel = max(0, block + 1 - bright_blocks)
                word = _word_at(stream, bit)
                bits, _, change = _coefficient(word, codes[channel, 0, word >> np.uint64(48)])
                firsts[channel] += change
                mean = np.float32(firsts[channel]) * weights[channel, 0, 0] + np.float32(128.5)
                if channel and bright_blocks == 4:  # libjpeg gives such a block four pixels
                    bit, quarters = _add_rest(stream, bit + bits, codes, weights, channel, mean)
                else:
                    bit = _skip_rest(stream, bit + bits, codes, strides, channel)
                    quarters = mean, mean, mean, mean
                if channel:
                    for place in range(4):
                        y, x = top + (place >> 1 & down - 1), left + (place & across - 1)
                        means[y, x, channel] = _byte(quarters[place])
                else:
                    means[top + (block >> across - 1), left + (block & across - 1), 0] = _byte(mean)
    return bit <= end


@kernel
def _skip_rest(
    stream: np.ndarray, bit: int, codes: np.ndarray, strides: np.ndarray, channel: int
) -> int:
    """The bit behind the block. Arrays come whole, since numba counts references to each view."""
    index, word, is_last = 0, _word_at(stream, bit), False
    while index < 63 and not is_last:
        fuller = _word_at(stream, bit)  # for the next turn, so that no look-up waits for it
        stride = strides[channel, word >> np.uint64(64 - _STRIDE_BITS)]
        passed, bits, is_last = stride >> 8, stride & 63, stride & _ENDS_BLOCK != 0
        if index + passed >= 63:  # a full block has no code to end it, so go one at a time
            length, passed, size = _fields(codes[channel, 1, word >> np.uint64(48)])
            bits, is_last = length + size, passed == 0
        index, bit, word = index + passed, bit + bits, fuller << np.uint64(bits)
    return bit


@kernel
def _add_rest(
    stream: np.ndarray, bit: int, codes: np.ndarray, weights: np.ndarray, channel: int, mean: float
) -> tuple[int, tuple[float, float, float, float]]:
    """The bit behind the block, and the means of its quarters."""
    index, run, word = 0, 1, _word_at(stream, bit)
    a = b = c = d = mean
    while run and index < 63:
        fuller = _word_at(stream, bit)
        bits, run, value = _coefficient(fuller, codes[channel, 1, word >> np.uint64(48)])
        index, bit, word = min(index + run, 63), bit + bits, fuller << np.uint64(bits)
        at, amount = np.uint64(index), np.float32(value)
        a, b = a + amount * weights[channel, at, 0], b + amount * weights[channel, at, 1]
        c, d = c + amount * weights[channel, at, 2], d + amount * weights[channel, at, 3]
    return bit, (a, b, c, d)


@kernel
def _coefficient(word: np.uint64, code: int) -> tuple[int, int, int]:
    """The bits that it takes, the coefficients that it passes, and its value."""
    length, run, size = _fields(code)
    value = int(np.int64(word << np.uint64(length) >> np.uint64(48))) >> 16 - size
    return length + size, run, value - ((1 << size) - 1) * (2 * value < 1 << size)


@kernel
def _byte(level: float) -> int:
    return min(max(int(level), 0), 255)


@kernel
def _fields(code: int) -> tuple[int, int, int]:
    """Its length, the coefficients that it passes (0 ends the block), and its value's length."""
    zeros, size = code >> 4 & 15, code & 15
    return code >> 8, zeros + 1 if size or zeros == 15 else 0, size


@kernel
def _word_at(stream: np.ndarray, bit: int) -> np.uint64:
    """At least 57 bits, the first on top. This compiles to one load."""
    word = np.uint64(0)
    for byte in range(8):
        word |= np.uint64(stream[np.uint64((bit >> 3) + byte)]) << np.uint64(56 - 8 * byte)
    return word << np.uint64(bit & 7)
