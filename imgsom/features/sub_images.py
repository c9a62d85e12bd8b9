"""The Generation5 vector: color mean, deviation and strongest line, whole and in sub-images."""

from functools import lru_cache

import numpy as np

from imgsom.features.edges import Edges, as_pixels, sobel
from imgsom.features.hough import NO_LINE, strongest_lines
from imgsom.jit import kernel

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
    _measure(pixels, boxes, lines, numbers)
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
def _measure(pixels: np.ndarray, boxes: np.ndarray, lines: np.ndarray, out: np.ndarray) -> None:
    for box in range(len(boxes)):
        top, left, bottom, right = boxes[box, 0], boxes[box, 1], boxes[box, 2], boxes[box, 3]
        red = green = blue = red_squares = green_squares = blue_squares = np.int64(0)
        for y in range(top, bottom):
            row = pixels[y, left:right]
            for x in range(len(row)):
                r, g, b = np.int64(row[x, 0]), np.int64(row[x, 1]), np.int64(row[x, 2])
                red, red_squares = red + r, red_squares + r * r
                green, green_squares = green + g, green_squares + g * g
                blue, blue_squares = blue + b, blue_squares + b * b

        count = (bottom - top) * (right - left)
        totals, squares = (red, green, blue), (red_squares, green_squares, blue_squares)
        for channel in range(3):
            spread = squares[channel] * count - totals[channel] * totals[channel]
            out[box, channel] = totals[channel] / (255 * count)
            out[box, 3 + channel] = np.sqrt(spread) / (255 * count)

        theta = lines[box, 0]
        out[box, 6] = np.sin(theta * np.pi / 180) if theta >= 0 else 0
        out[box, 7] = np.cos(theta * np.pi / 180) if theta >= 0 else 0
