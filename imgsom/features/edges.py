"""Gray levels and Sobel gradients: what the line and texture features are measured on."""

from typing import NamedTuple

import numpy as np

from imgsom.jit import kernel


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


def as_pixels(pixels: np.ndarray) -> np.ndarray:
    """Check a picture's array, and give it the one memory layout that kernels compile for."""
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
        raise ValueError(f"Expected (height, width, 3) uint8, got {pixels.shape} {pixels.dtype}")
    return pixels if pixels.flags.carray else pixels.copy()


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
