"""The fingerprint from which copies are proposed: a tiny gray picture without its border."""

import numpy as np

from imgsom.jit import kernel

THUMBNAIL_SIDE = 32
# The thumbnail row by row, then the left, top, right and bottom of the part that it shows.
FINGERPRINT_BYTES = THUMBNAIL_SIDE * THUMBNAIL_SIDE + 4
BOX_UNITS = 128  # the box is counted in this many steps across the picture

BORDER_NOISE = 10  # gray levels by which compression may disturb a plain border
NESTED_BORDERS = 3  # such as a frame around a mat, with a caption
SMALLEST_BOX = 8
CORNER = 2  # pixels at each end of a line, into which another border may bleed
# In shares of the picture's side:
STRAIGHT_EDGE = 0.5
BLENDED_LINES = 0.015
TEXT_HEIGHT = 0.12


def fingerprint(gray: np.ndarray) -> np.ndarray:
    """Reduce a (side, side) uint8 gray picture to `FINGERPRINT_BYTES` bytes."""
    gray = np.require(gray, np.uint8, ["C", "W"])
    box = content_box(gray)
    packed = np.empty(FINGERPRINT_BYTES, np.uint8)
    _shrink(gray, *box, packed)
    packed[-4:] = [edge * BOX_UNITS // len(gray) for edge in box]
    return packed


def unpack(fingerprints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split (..., FINGERPRINT_BYTES) bytes into thumbnails and boxes in shares of the picture."""
    shape = (*fingerprints.shape[:-1], THUMBNAIL_SIDE, THUMBNAIL_SIDE)
    return fingerprints[..., :-4].reshape(shape), fingerprints[..., -4:] / BOX_UNITS


def content_box(gray: np.ndarray) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of a uint8 gray picture inside its plain borders."""
    height, width = gray.shape
    flat = np.require(gray, np.uint8, ["C", "W"]).ravel()
    box = left, top, right, bottom = 0, 0, width, height
    for _ in range(NESTED_BORDERS):
        across, down = right - left, bottom - top
        first, last = top * width + left, (bottom - 1) * width + right - 1
        left += _border_lines(flat, first, 1, width, across, down)
        top += _border_lines(flat, first, width, 1, down, across)
        right -= _border_lines(flat, last, -1, -width, across, down)
        bottom -= _border_lines(flat, last, -width, -1, down, across)
        if min(right - left, bottom - top) < SMALLEST_BOX or box == (left, top, right, bottom):
            break
        box = left, top, right, bottom
    return box


@kernel
def _border_lines(
    flat: np.ndarray, corner: int, inward: int, along: int, lines: int, length: int
) -> int:
    """Count the lines of a one-color band at an edge, which may hold a line of text.

    The band must end in a straight edge. A sky or a backdrop does not, and belongs to the picture.
    """
    level = float(flat[corner + length // 2 * along])
    last_plain = -1
    for line in range(lines // 2):
        others = 0
        for step in range(CORNER, length - CORNER):
            others += abs(flat[corner + line * inward + step * along] - level) > BORDER_NOISE
        if others == 0:
            last_plain = line
        elif last_plain < 0 or line - last_plain > TEXT_HEIGHT * lines:
            break
        elif others > STRAIGHT_EDGE * length and line - last_plain <= BLENDED_LINES * lines + 1:
            return line + 1
    return 0


@kernel
def _shrink(
    gray: np.ndarray, left: int, top: int, right: int, bottom: int, out: np.ndarray
) -> None:
    """Average 4 x 4 evenly spread samples of the box into each thumbnail pixel."""
    steps = 8 * THUMBNAIL_SIDE
    for row in range(THUMBNAIL_SIDE):
        for column in range(THUMBNAIL_SIDE):
            total = 8
            for down in range(4):
                y = top + (8 * row + 2 * down + 1) * (bottom - top) // steps
                for across in range(4):
                    total += gray[y, left + (8 * column + 2 * across + 1) * (right - left) // steps]
            out[row * THUMBNAIL_SIDE + column] = total >> 4
