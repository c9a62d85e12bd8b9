"""The Hough transform, cut down to finding the one strongest line in each of several boxes."""

import numpy as np

from imgsom.features.edges import Edges
from imgsom.jit import kernel

EDGE_THRESHOLD = 128
SPREAD = 9
NO_LINE = -1

# Over a short line, neighboring angles get the same votes. A slightly heavier vote along the
# gradient settles such ties, so that a vertical line comes out as 0° and not 179°.
_VOTE = 64
_LONGEST_SIDE = 500  # more would overflow the 16-bit votes

_RADIANS = np.deg2rad(np.arange(180))
_COS, _SIN = (np.round(f(_RADIANS) * 2**16).astype(np.int64) for f in (np.cos, np.sin))


def strongest_lines(
    edges: Edges, boxes: np.ndarray, *, threshold: int = EDGE_THRESHOLD, spread: int = SPREAD
) -> np.ndarray:
    """Find the line ρ = x·cos θ + y·sin θ with the most edge pixels in each box.

    `boxes` is (n, 4): top, left, bottom, right. The result is (n, 2) int64: θ in degrees, or
    `NO_LINE`, and ρ in pixels from the box's top left corner. A pixel votes for the angles within
    `spread` degrees of its gradient; 90 gives the classic transform.
    """
    height, width = edges.strength.shape
    if max(height, width) > _LONGEST_SIDE:
        raise ValueError(f"Shrink the picture to {_LONGEST_SIDE} pixels a side or fewer")
    boxes = np.array(boxes, np.int64)
    if (
        boxes.min() < 0
        or (boxes > (height, width) * 2).any()
        or (boxes[:, :2] >= boxes[:, 2:]).any()
    ):
        raise ValueError("Each box must lie inside the picture and hold a pixel")
    spread = min(spread, 90)
    votes = np.empty(180 * (2 * (height + width) + 1), np.uint16)
    lines = np.empty((len(boxes), 2), np.int64)
    _vote(edges.strength, edges.direction, boxes, threshold, spread, _COS, _SIN, votes, lines)
    return lines


@kernel
def _vote(
    strength: np.ndarray,
    direction: np.ndarray,
    boxes: np.ndarray,
    threshold: int,
    spread: int,
    cos: np.ndarray,
    sin: np.ndarray,
    votes: np.ndarray,
    lines: np.ndarray,
) -> None:
    for box in range(len(boxes)):
        top, left = boxes[box, 0], boxes[box, 1]
        height, width = boxes[box, 2] - top, boxes[box, 3] - left
        distances = 2 * width + height  # ρ runs from −width to width + height
        for cell in range(180 * distances):
            votes[cell] = 0

        most, peak = 0, np.int64(0)
        for y in range(height):
            for x in range(width):
                if strength[top + y, left + x] < threshold:
                    continue
                normal = np.int64(direction[top + y, left + x])
                for turned in range(normal - spread, normal + min(spread, 89) + 1):
                    theta = np.uint8(turned + 180 * (turned < 0) - 180 * (turned >= 180))
                    rho = (x * cos[theta] + y * sin[theta] + 2**15) >> 16
                    at = np.uint32(theta * distances + width + rho)
                    count = votes[at] + _VOTE + (turned == normal)
                    votes[at] = count
                    if count > most:
                        most, peak = count, np.int64(at)

        lines[box, 0] = peak // distances if most else NO_LINE
        lines[box, 1] = peak % distances - width if most else 0
