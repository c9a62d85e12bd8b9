"""The Generation5 vector: color mean, deviation and strongest line, whole and in sub-images."""

from functools import lru_cache

import numpy as np

from imgsom.features.hough import NO_LINE, Edges, sobel, strongest_lines
from imgsom.jit import as_pixels, kernel

GRID = 6
OVERLAP = 3  # the article's 10 pixels, scaled to our working size


def generation5(
    pixels: np.ndarray, *, overlap: int = OVERLAP, edges: Edges | None = None
) -> np.ndarray:
    """Describe a (height, width, 3) uint8 picture by the article's 296 numbers.

    They are the R, G, B means and deviations of the whole; the same six and then sin θ, cos θ of
    the strongest line for each sub-image, row by row; and sin θ, cos θ for the whole.

    >>> generation5(np.full((128, 128, 3), 255, np.uint8))[:6].tolist()
    [1.0, 1.0, 1.0, 0.0, 0.0, 0.0]
    """
    pixels = as_pixels(pixels)
    boxes = sub_image_boxes(*pixels.shape[:2], overlap)
    lines = strongest_lines(edges or sobel(pixels), boxes)
    numbers = np.empty((len(boxes), 8), np.float32)
    _measure(pixels.reshape(len(pixels), -1), boxes, lines, numbers)
    return np.concatenate([numbers[-1, :6], numbers[:-1].ravel(), numbers[-1, 6:]])


@lru_cache(maxsize=8)
def sub_image_boxes(height: int, width: int, overlap: int = OVERLAP) -> np.ndarray:
    """Top, left, bottom and right of the 36 sub-images, row by row, and then of the whole."""

    def spans(length: int) -> list[tuple[int, int]]:
        cuts = [round(length * part / GRID) for part in range(GRID + 1)]
        starts = [min(max(cut - overlap, 0), length - 1) for cut in cuts[:-1]]
        ends = [min(cut + overlap, length) for cut in cuts[1:]]
        return [(start, max(end, start + 1)) for start, end in zip(starts, ends, strict=True)]

    boxes = [(t, left, b, right) for t, b in spans(height) for left, right in spans(width)]
    result = np.array([*boxes, (0, 0, height, width)], np.int64)
    result.flags.writeable = False
    return result


def line_segments(pixels: np.ndarray) -> list[tuple[float, float, float, float]]:
    """Each sub-image's strongest line, clipped to it: x1, y1, x2, y2 in shares of the picture."""
    height, width = pixels.shape[:2]
    boxes = sub_image_boxes(height, width)[:-1]
    segments = []
    for box, (theta, rho) in zip(boxes, strongest_lines(sobel(pixels), boxes), strict=True):
        if theta == NO_LINE:
            continue
        normal = np.array([np.cos(np.deg2rad(theta)), np.sin(np.deg2rad(theta))])
        along = np.array([-normal[1], normal[0]]) + 1e-9
        corners = box.reshape(2, 2)[:, ::-1]
        foot = corners[0] + 0.5 + rho * normal
        enters, leaves = np.sort((corners - foot) / along, axis=0)
        ends = foot + np.outer([enters.max(), leaves.min()], along)
        x1, y1, x2, y2 = (ends / [width, height]).ravel().tolist()
        segments.append((x1, y1, x2, y2))
    return segments


@kernel
def _measure(rows: np.ndarray, boxes: np.ndarray, lines: np.ndarray, out: np.ndarray) -> None:
    """Boxes side by side share their rows, so those are summed once, down whole columns."""
    totals, squares = np.empty(rows.shape[1], np.int32), np.empty(rows.shape[1], np.int32)
    for box in range(len(boxes)):
        top, left, bottom, right = boxes[box, 0], boxes[box, 1], boxes[box, 2], boxes[box, 3]
        if box == 0 or top != boxes[box - 1, 0] or bottom != boxes[box - 1, 2]:
            for at in range(len(totals)):
                totals[at] = squares[at] = 0
            for y in range(top, bottom):
                row = rows[y]
                for at in range(len(totals)):
                    totals[at] += row[at]
                    squares[at] += row[at] * row[at]

        count = (bottom - top) * (right - left)
        for channel in range(3):
            total = square = 0
            for at in range(3 * left + channel, 3 * right, 3):
                total, square = total + totals[at], square + squares[at]
            out[box, channel] = total / (255 * count)
            out[box, 3 + channel] = np.sqrt(square * count - total * total) / (255 * count)

        theta = lines[box, 0]
        out[box, 6] = np.sin(theta * np.pi / 180) if theta >= 0 else 0
        out[box, 7] = np.cos(theta * np.pi / 180) if theta >= 0 else 0
