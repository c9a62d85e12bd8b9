"""Edges and lines: Sobel gradients, and the strongest Hough line in each of several boxes."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from imgsom.jit import as_pixels, kernel


class Edges(NamedTuple):
    """Three (height, width) planes. The outermost pixels have no gradient."""

    gray: np.ndarray
    """uint8."""
    strength: np.ndarray
    """uint16: the Sobel magnitude, 1,020 across a step from black to white."""
    direction: np.ndarray
    """uint8: the gradient's angle in degrees, 0 to 179, with y pointing down."""


def sobel(pixels: np.ndarray) -> Edges:
    """Find the edges of a (height, width, 3) uint8 picture."""
    pixels = as_pixels(pixels)
    shape = pixels.shape[:2]
    edges = Edges(np.empty(shape, np.uint8), np.zeros(shape, np.uint16), np.zeros(shape, np.uint8))
    _sobel(pixels, *edges)
    return edges


@kernel
def _sobel(
    pixels: np.ndarray, gray: np.ndarray, strength: np.ndarray, direction: np.ndarray
) -> None:
    height, width = gray.shape
    for y in range(height):
        for x in range(width):
            luma = 77 * pixels[y, x, 0] + 150 * pixels[y, x, 1] + 29 * pixels[y, x, 2]
            gray[y, x] = (luma + 128) >> 8

    f32 = np.float32  # twice as many of these fit in a SIMD register as of Python's floats
    for y in range(height - 2):
        above, level, below = gray[y], gray[y + 1], gray[y + 2]
        for x in range(width - 2):
            falling = f32(below[x + 2]) - f32(above[x])
            rising = f32(above[x + 2]) - f32(below[x])
            gx = falling + rising + f32(2) * (f32(level[x + 2]) - f32(level[x]))
            gy = falling - rising + f32(2) * (f32(below[x + 1]) - f32(above[x + 1]))
            strength[y + 1, x + 1] = np.int32(np.sqrt(gx * gx + gy * gy))

            # A cubic is within 0.1° of the arctangent on 0…1, and unlike it vectorizes.
            slope = min(abs(gx), abs(gy)) / max(abs(gx), abs(gy), f32(1))
            angle = slope * (f32(45) + (f32(1) - slope) * (f32(14.02) + f32(3.8) * slope))
            angle = f32(90) - angle if abs(gy) > abs(gx) else angle
            angle = f32(180) - angle if gx * gy < f32(0) else angle
            direction[y + 1, x + 1] = np.int32(angle + f32(0.5) if angle < f32(179.5) else f32(0))


EDGE_THRESHOLD = 128
SPREAD = 6
NO_LINE = -1

_VOTE = 64
_LONGEST_SIDE = 400  # more would overflow the votes, or their places
_FRACTION = 13  # bits
_CHUNK = 256
_LANES = 16  # of SIMD: a pixel's cells are computed this many at a time

# The angles run on for a quarter turn at both ends, so that no pixel's votes have to wrap.
_THETA = np.arange(-90, 270 + _LANES) % 180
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
    fan = _fan(spread)
    lanes = len(fan) + -len(fan) % _LANES
    if not _find_lines(strength, direction, boxes, threshold, fan, lanes, _TABLE, lines):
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
    lanes: int,
    table: np.ndarray,
    lines: np.ndarray,
) -> bool:
    i32, index = np.int32, np.uint64  # an unsigned index is not checked for counting from the end
    thetas, cos, sin = table[0], table[1], table[2]
    height, width = strength.shape
    edges, earlier = _list_edges(strength, direction, threshold)
    votes = np.zeros(180 * (int(np.hypot(height, width)) + 2) + _CHUNK, np.uint16)
    origins, cells = np.empty(len(thetas), i32), np.empty((_CHUNK + width) * lanes, np.uint32)
    for box in range(len(boxes)):
        top, left, bottom, right = boxes[box, 0], boxes[box, 1], boxes[box, 2], boxes[box, 3]
        if not (0 <= top < bottom <= height and 0 <= left < right <= width):
            return False
        # Each angle has a cell for each ρ from its lowest on. In fixed point, that of ρ = 0:
        distances = int(np.hypot(bottom - top, right - left)) + 2
        for angle in range(len(origins)):
            lowest = i32(min(cos[angle], 0) * (right - left)) >> _FRACTION
            origins[angle] = 2 * (thetas[angle] * distances - lowest) + 1 << _FRACTION - 1

        # Finding the cells vectorizes and voting does not, so they take turns.
        filled = 0
        for row in range(top, bottom):
            for edge in range(earlier[index(row), index(left)], earlier[index(row), index(right)]):
                x, y = i32(edges[index(edge), 0] - left), i32(row - top)
                first = edges[index(edge), 1] + 90 - len(fan) // 2
                for step in range(lanes):
                    at = index(first + step)
                    cell = i32(origins[at] + i32(x * cos[at]) + i32(y * sin[at])) >> _FRACTION
                    cells[index(filled + step)] = cell
                filled += lanes
            if filled > _CHUNK * lanes or row == bottom - 1:
                for start in range(0, filled, lanes):
                    for step in range(len(fan)):
                        votes[cells[index(start + step)]] += fan[step]
                filled = 0

        most, peak = _peak(votes, 180 * distances // _CHUNK + 1)
        theta = peak // distances
        lines[box, 0] = theta if most else NO_LINE
        lines[box, 1] = peak - (origins[theta + 90] >> _FRACTION) if most else 0
        for place in range(180 * distances):
            votes[place] = 0
    return True


@kernel
def _list_edges(
    strength: np.ndarray, direction: np.ndarray, threshold: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each edge pixel's column and direction, row by row, and how many come before each place."""
    height, width = strength.shape
    edges = np.empty((height * width + 1, 2), np.uint16)
    earlier, count = np.empty((height, width + 1), np.uint32), np.uint64(0)
    for y in range(height):
        for x in range(width):  # without a branch, which would be guessed wrong all the time
            earlier[y, x], edges[count, 0], edges[count, 1] = count, x, direction[y, x]
            count += np.uint64(strength[y, x] >= threshold)
        earlier[y, width] = count
    return edges, earlier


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
    while votes[np.uint64(place)] != most:
        place += 1
    return most, place
