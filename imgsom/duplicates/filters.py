"""The few filters of the comparison, on float32 gray pictures. SciPy's take ten times as long."""

import numpy as np

from imgsom.duplicates.alignment import TEXTURE_UNIT, in_pixels
from imgsom.jit import summing_kernel

# Faint areas count less than this share of the mean power, so that noise is not amplified.
FAINT_POWER = 0.1


def smooth(gray: np.ndarray, *reaches: int) -> np.ndarray:
    """Blur (..., height, width) by 1-2-1 once for each reach, the distance between the taps.

    Reaches of 1, 2, 4 come close to a Gaussian, whose variance is half the sum of their squares.
    """
    stack = np.require(gray, np.float32, ["C", "W", "E"]).reshape(-1, *gray.shape[-2:])
    for reach in reaches:
        stack, source = np.empty_like(stack), stack
        _smooth(source, reach, stack)
    return stack.reshape(gray.shape)


def texture(gray: np.ndarray) -> np.ndarray:
    """Structure without brightness or contrast, as int8: what edits to the tone leave alone."""
    gray = smooth(gray, 1)
    detail = gray - smooth(gray, 1, 2, 3)
    power = smooth(detail * detail, 1, 2, 3)
    power += FAINT_POWER * power.mean(axis=(-2, -1), keepdims=True) + 1
    return np.clip(np.rint(TEXTURE_UNIT * detail / np.sqrt(power)), -127, 127).astype(np.int8)


def halve(gray: np.ndarray) -> np.ndarray:
    """Average each 2 x 2 pixels of (..., height, width), both even."""
    rows = gray[..., ::2, :].astype(np.float32) + gray[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]) / 4


def warp(gray: np.ndarray, placement: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Draw a picture of `shape` from the spots of `gray` to which `placement` takes its pixels."""
    warped = np.empty(shape, np.float32)
    _warp(np.require(gray, np.float32, ["C", "W"]), in_pixels(placement, shape, gray.shape), warped)
    return warped


@summing_kernel
def _smooth(source: np.ndarray, reach: int, target: np.ndarray) -> None:
    count, height, width = source.shape
    padded = np.empty(width + 2 * reach, np.float32)
    middle, right = padded[reach:], padded[2 * reach :]
    for index in range(count):
        for y in range(height):
            above, here = source[index, max(y - reach, 0)], source[index, y]
            below, out = source[index, min(y + reach, height - 1)], target[index, y]
            for x in range(width):
                middle[x] = above[x] + here[x] + here[x] + below[x]
            for x in range(reach):
                padded[x], middle[width + x] = middle[0], middle[width - 1]
            for x in range(width):
                out[x] = (padded[x] + middle[x] + middle[x] + right[x]) * np.float32(1 / 16)


@summing_kernel
def _warp(source: np.ndarray, matrix: np.ndarray, target: np.ndarray) -> None:
    last_x, last_y = source.shape[1] - 1.001, source.shape[0] - 1.001
    for row in range(target.shape[0]):
        for column in range(target.shape[1]):
            x = min(max(matrix[0, 0] * column + matrix[0, 1] * row + matrix[0, 2], 0.0), last_x)
            y = min(max(matrix[1, 0] * column + matrix[1, 1] * row + matrix[1, 2], 0.0), last_y)
            left, top = int(x), int(y)
            x, y = x - left, y - top
            upper = source[top, left] * (1 - x) + source[top, left + 1] * x
            lower = source[top + 1, left] * (1 - x) + source[top + 1, left + 1] * x
            target[row, column] = upper + y * (lower - upper)
