"""JPEG's 8×8 DCT coefficients, and the traces that rounding them leaves in a picture.

The transform is orthonormal, so noise keeps its strength in it.
"""

from functools import cache

import numpy as np
from PIL import Image

from imgsom.duplicates.deciding.versions import through_jpeg

SIDE = 8
SAMPLE, FEW_BLOCKS = 250_000, 100  # pixels and blocks that are enough to tell

FINER = 0.7  # times a step
CERTAIN = 3.3  # standard errors
PLAIN = 0.3  # crowding, where 1 means equal values
OWN_CROWDING = 0.3  # what a source's own steps may add, times the square of their share
QUALITIES = (*range(10, 50, 5), *range(50, 96))  # those that people and programs choose
EXPLAINED = 0.7  # the share of the error that an earlier save may leave
LEVELS = 128  # of a frequency, that are told apart
COUNTED, ROUGH = 16, 12.0  # levels whose counts tell; and a squared bend that is no chance
CLIPPED = 0.7  # levels by which a block is off its own steps
FLAT = 0.5  # the contrast below which a block's mean is rounded to whole levels

_ORDER = np.arange(SIDE)
FREQUENCY = np.add.outer(_ORDER, _ORDER).ravel()
LOW = np.flatnonzero((FREQUENCY > 0) & (FREQUENCY < 5))  # where steps are finest
MOST = np.flatnonzero((FREQUENCY > 0) & (FREQUENCY < 9))
_MID_GRAY = (FREQUENCY == 0) * np.float32(128 * SIDE)
CURVATURE = np.add.outer(*[1 - np.cos(np.pi * _ORDER / SIDE)] * 2).ravel().astype(np.float32)


def coefficients(plane: np.ndarray, most: int | None = None, side: int = SIDE) -> np.ndarray:
    """(blocks, side²), row by row. The first of each block is `side` times its mean.

    A plane of more than `most` pixels gives an even sample of its blocks.
    """
    if plane.shape[0] % side or plane.shape[1] % side:
        plane = np.pad(plane, [(0, -length % side) for length in plane.shape], "reflect")
    blocks = plane.reshape(-1, side, plane.shape[1] // side, side).swapaxes(1, 2)
    if most and plane.size > most:
        numbers = np.arange(0, plane.size // side**2, 1 + plane.size // most)
        blocks = blocks[np.divmod(numbers, blocks.shape[1])]
    return blocks.reshape(-1, side * side).astype(np.float32) @ _dct(side)


@cache
def _dct(side: int) -> np.ndarray:
    cosines = np.cos(np.pi * np.outer(np.arange(side) + 0.5, np.arange(side)) / side)
    return np.kron(*[cosines / np.linalg.norm(cosines, axis=0)] * 2).astype(np.float32)


def rms(blocks: np.ndarray) -> np.ndarray:
    """(blocks, 1)."""
    return np.sqrt(np.einsum("ij,ij->i", blocks, blocks) / blocks.shape[1])[:, None]


def contrast(blocks: np.ndarray) -> np.ndarray:
    return rms(blocks[:, 1:])


def is_ghost(
    source: np.ndarray, jpeg: np.ndarray, steps: np.ndarray, own: np.ndarray, plainly: bool = False
) -> bool:
    """Whether the source came from the JPEG: its coefficients crowd at the JPEG's steps.

    Those of a true source lie anywhere in between. Only frequencies count at which the source's
    `own` steps are too fine to crowd anything by themselves. An older JPEG in its past may share
    some steps with this one, but does not crowd `plainly` at the coarse ones.
    """
    is_telling = own < FINER * steps
    if not is_telling.any():
        return False
    prior = 5 * steps**2
    gain = ((jpeg * jpeg).sum(axis=0) + prior) / ((jpeg * source).sum(axis=0).clip(0) + prior)
    source = source * np.where(FREQUENCY > 0, gain, 1)  # undoes sharpening and blur
    # Nearly all weak coefficients are near zero, which tells nothing.
    weight = ((abs(source) - steps / 2) / (own + 0.3) + 0.5).clip(0, 1)
    levels = np.rint((jpeg - _MID_GRAY) / steps)
    is_clipped = rms(jpeg - _MID_GRAY - levels * steps) > CLIPPED  # which draws it to any source
    weight *= is_telling & (contrast(source) > FLAT) & ~is_clipped
    # Where many are clipped, the others are those that happened to lie near the steps.
    plainly |= bool(2 * is_clipped.sum() > weight.any(axis=1).sum())
    at = np.flatnonzero(weight)
    if plainly and len(at):
        sizes = steps[at % len(steps)] * (at % len(steps) > 0)
        at = at[sizes >= max(1, np.median(sizes))]
    frequency = at % len(steps)
    step = steps[frequency]
    crowding = np.cos(2 * np.pi * (source.take(at) - jpeg.take(at)) / step)
    crowding -= PLAIN * plainly + OWN_CROWDING * (own[frequency] / step) ** 2
    # Blocks that share a value may be one plain area, so they are one witness.
    witness = levels.take(at).astype(int) % LEVELS * len(steps) + frequency
    votes = np.bincount(witness, crowding * weight.take(at), LEVELS * len(steps))
    votes = votes / np.sqrt(np.bincount(witness, minlength=len(votes)).clip(1))
    means, others = np.split(votes.reshape(-1, len(steps)), [1], axis=1)
    return any(some.sum() > CERTAIN * np.linalg.norm(some) for some in (means, others))


def roughness(plane: np.ndarray, steps: np.ndarray) -> float:
    """Of the counts of a JPEG's levels. Rounding twice leaves gaps and peaks in them."""
    levels = abs(coefficients(plane, SAMPLE)[:, MOST]) / steps[MOST]
    levels = np.rint(levels).clip(0, COUNTED).astype(int)
    counts = np.array([np.bincount(one, minlength=COUNTED + 1)[1:-1] for one in levels.T])
    bends = np.diff(np.sqrt(counts), 2)  # chance alone gives each a variance of 1.5
    return float((bends**2 - ROUGH).clip(0).sum()) + ROUGH


def earlier_quality(source: np.ndarray, copy: np.ndarray, steps: np.ndarray) -> int | None:
    """That of a JPEG which plainly lay between the source and a copy that has these `steps`."""
    few = slice(None, None, 1 + len(source) // FEW_BLOCKS)
    before, after = source[few, MOST], copy[few, MOST]

    def error(values: np.ndarray) -> np.ndarray:
        return np.square(rounded(values, steps[MOST]) - after).sum(axis=(-2, -1))

    twice = error(rounded(before, np.array([*map(steps_at, QUALITIES)])[:, None, MOST]))
    if twice.min() >= EXPLAINED * error(before):
        return None
    # A much coarser table would also explain away grain, so it must have left its mark.
    quality = QUALITIES[twice.argmin()]
    is_fine = steps_at(quality)[0] <= 2 * steps[0]
    return quality if is_fine or came_from(copy, steps, source, quality) else None


def came_from(picture: np.ndarray, own: np.ndarray, source: np.ndarray, quality: int) -> bool:
    """Whether a picture with its `own` steps is the ghost of the source at this quality."""
    table = steps_at(quality)
    return is_ghost(picture, rounded(source - _MID_GRAY, table) + _MID_GRAY, table, own)


@cache
def steps_at(quality: int) -> np.ndarray:
    """libjpeg's, which most programs use."""
    return through_jpeg(Image.new("L", (1, 1)), quality=quality).steps()[0]


def rounded(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return np.rint(values / steps.clip(0.01)) * steps.clip(0.01)
