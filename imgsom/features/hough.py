"""The Hough transform, cut down to finding the one strongest line in each of several boxes."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from imgsom.features.edges import Edges
from imgsom.jit import kernel

EDGE_THRESHOLD = 128
SPREAD = 6
NO_LINE = -1

_VOTE = 64
_LONGEST_SIDE = 400  # more would overflow the votes, or their places
_FRACTION = 13  # bits
_CHUNK = 256

# The angles run on for a quarter turn at both ends, so that no pixel's votes have to wrap.
_THETA = np.arange(-90, 270) % 180
_TABLE = np.array(
    [_THETA, *(np.round(f(np.deg2rad(_THETA)) * 2**_FRACTION) for f in (np.cos, np.sin))], np.int32
)


def strongest_lines(
    edges: Edges, boxes: ArrayLike, *, threshold: int = EDGE_THRESHOLD, spread: int = SPREAD
) -> np.ndarray:
    """Find the line ρ = x·cos θ + y·sin θ with the most edge pixels in each box.

    `boxes` is (n, 4): top, left, bottom, right. The result is (n, 2) int64: θ in degrees, or
    `NO_LINE`, and ρ in pixels from the box's top left corner. A pixel votes for the angles within
    `spread` degrees of its gradient; 90 gives the classic transform.
    """
    _, strength, direction = edges
    if max(strength.shape) > _LONGEST_SIDE:
        raise ValueError(f"Shrink the picture to {_LONGEST_SIDE} pixels a side or fewer")
    boxes = np.array(boxes, np.int64).reshape(-1, 4)
    lines = np.empty((len(boxes), 2), np.int64)
    if not _find_lines(strength, direction, boxes, threshold, _fan(spread), _TABLE, lines):
        raise ValueError("Each box must lie inside the picture and hold a pixel")
    return lines


@cache
def _fan(spread: int) -> tuple[int, ...]:
    """A pixel's votes, from one side to the other. As a tuple, their loop is unrolled.

    Over a short line, neighboring angles get the same votes. A slightly heavier one along the
    gradient settles such ties, so that a vertical line comes out as 0° and not 179°.
    """
    turns = range(-min(spread, 90), min(spread, 89) + 1) if spread > 0 else [0]
    return tuple(_VOTE + (turn == 0) for turn in turns)


@kernel
def _find_lines(
    strength: np.ndarray,
    direction: np.ndarray,
    boxes: np.ndarray,
    threshold: int,
    fan: tuple[int, ...],
    table: np.ndarray,
    lines: np.ndarray,
) -> bool:
    thetas, cos, sin = table[0], table[1], table[2]
    votes = np.empty(180 * (2 * strength.shape[1] + strength.shape[0]) + _CHUNK, np.uint16)
    columns, starts = np.empty(strength.shape[1], np.int32), np.empty(len(thetas), np.int32)
    for box in range(len(boxes)):
        top, left, bottom, right = boxes[box, 0], boxes[box, 1], boxes[box, 2], boxes[box, 3]
        if not (0 <= top < bottom <= strength.shape[0] and 0 <= left < right <= strength.shape[1]):
            return False
        width = right - left
        distances = 2 * width + bottom - top  # ρ runs from −width to width + height
        chunks = 180 * distances // _CHUNK + 1
        for cell in range(chunks * _CHUNK):
            votes[cell] = 0
        # In fixed point, the cell that each angle gives the first pixel of the current row.
        for angle in range(len(starts)):
            starts[angle] = (2 * (thetas[angle] * distances + width) + 1) << _FRACTION - 1

        for y in range(top, bottom):
            strengths, directions = strength[y, left:right], direction[y, left:right]
            count = np.uint64(0)
            for x in range(width):  # without a branch, which would be guessed wrong all the time
                columns[count] = x
                count += np.uint64(strengths[x] >= threshold)
            for edge in range(count):
                x = columns[edge]
                first = np.uint64(directions[np.uint64(x)] + 90 - len(fan) // 2)
                for step in range(len(fan)):
                    at = first + np.uint64(step)
                    votes[np.uint64((starts[at] + x * cos[at]) >> _FRACTION)] += fan[step]
            for angle in range(len(starts)):
                starts[angle] += sin[angle]

        most, peak = _peak(votes, chunks)
        lines[box, 0] = peak // distances if most else NO_LINE
        lines[box, 1] = peak % distances - width if most else 0
    return True


@kernel
def _peak(votes: np.ndarray, chunks: int) -> tuple[int, int]:
    """The highest count and its first place. A maximum vectorizes; its position does not."""
    most, place = 0, 0
    for start in range(0, chunks * _CHUNK, _CHUNK):
        highest = np.uint16(0)
        for cell in range(_CHUNK):
            highest = max(highest, votes[np.uint64(start + cell)])
        if highest > most:
            most, place = int(highest), start
    while votes[place] != most:
        place += 1
    return most, place
