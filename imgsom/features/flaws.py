"""How blurred, dark, bright and blank a picture is. Above a severity of 1, it has that flaw.

All is judged on the picture as a whole, at 128 pixels, so a camera's file and its small copy agree.
"""

import math
from typing import NamedTuple

import numpy as np

from imgsom.features.hough import Edges
from imgsom.jit import as_pixels, kernel, summing_kernel

MILDEST, WORST = 0.01, 1000.0  # never 0, which stands for a picture that was not measured

# Blur. Across, down and the two diagonals: what the sharpest part of a usual photo reaches.
USUAL_SHARPNESS = (0.236, 0.241, 0.302, 0.302)
LEAST_SHARPNESS = 0.425  # of the usual
BLOCKS = 8  # along each side
FAINT_BLOCK = 2.0  # a block counts less if its contrast is under this many times the mean block's
FAINT_DETAIL = 0.003  # and if it is under this part of the whole picture's variance
SMALLEST_SIDE = 24  # below this, there are too few pixels to tell

# Levels of a pixel's highest channel.
BLACK, DIM, HALF, LIGHT, BRIGHT, NEARLY_CLIPPED, CLIPPED = 5, 85, 130, 215, 235, 245, 253
SHADOW, PALE, PAPER = 150, 190, 225  # grays
COLORED = 10  # between the highest and the lowest channel
FLAT, GRAINY, HARD, CRISP = 8, 24, 64, 160  # Sobel magnitudes

# The least parts of a well exposed picture.
HIGHLIGHTS, LIGHTS, SHADOWS = 0.004, 0.05, 0.002
TEXT_LINES = 0.62  # with more of its edges level than this, a picture on paper is a document
TRACE = 0.002  # added to each sign of clipping, so that a few pixels prove nothing

CELLS = 16  # along each side
LEAST_DETAIL, LEAST_CONTRAST = 1.5, 0.045  # in levels, and on top of that, of the mean level


class Flaws(NamedTuple):
    blurred: float
    dark: float
    bright: float
    blank: float


class Clipping(NamedTuple):
    """Signs that highlights were cut off, as parts of the picture.

    A white backdrop is flat and ends at one hard edge, whereas clipping eats into the detail.
    """

    clipped_grain: float
    clipped_edges: float
    specks: float
    """Colored remnants with only pale pixels around them."""
    light_shading: float
    """Soft gradients of light colors, which clipping flattens."""
    contrast: float
    """The mean Sobel magnitude, in units of `HARD`. The more edges, the more touch white."""


class Exposure(NamedTuple):
    """Parts of the picture."""

    highlights: float
    lights: float
    black: float
    shadows: float
    crisp_edges: float
    paper: float
    """Of the rim."""
    level_edges: float
    """Of all edge strength: what runs within 30° of level."""
    clipping: Clipping


# For the logarithms of the signs. `python -m benchmarks.flaws --fit` fits them to any photos.
CLIPPING_WEIGHTS = (13.3, 12.7, 6.9, -3.2, -7.9)
CLIPPING_BIAS = 109.9


def measure_flaws(pixels: np.ndarray, edges: Edges, gray: np.ndarray | None = None) -> Flaws:
    """Judge a picture squashed to (128, 128, 3) uint8, with its `sobel` planes.

    Enlarging blurs, so for a smaller picture give its own pixels as `gray`.
    """
    return Flaws(*_severities(as_pixels(pixels), *edges, edges.gray if gray is None else gray))


def sharpness(gray: np.ndarray) -> float:
    """How sharp a uint8 gray picture is in its sharpest part and its most blurred direction.

    A usual photo has about 1. A soft ground does not lower it, and a shaken camera does.
    """
    return _sharpness(np.require(gray, np.uint8, ["C", "W"]))


@kernel
def _severities(
    pixels: np.ndarray,
    gray: np.ndarray,
    strength: np.ndarray,
    direction: np.ndarray,
    unenlarged: np.ndarray,
) -> tuple[float, float, float, float]:
    detail, level = _largest_detail(pixels)
    blank = (LEAST_DETAIL + LEAST_CONTRAST * level) / (detail + 0.01)
    if blank > 1:  # a picture of nothing is only blank
        return MILDEST, MILDEST, MILDEST, min(blank, WORST)
    light = exposure(pixels, gray, strength, direction)
    return (
        min(_blur(unenlarged, light.crisp_edges > 0), WORST),
        256 / (level + 1) if _is_dark(light) else MILDEST,
        256 / (256 - level) if _is_overexposed(light) else MILDEST,
        max(blank, MILDEST),
    )


@kernel
def _blur(gray: np.ndarray, has_crisp_edge: bool) -> float:
    fine = _sharpness(gray)
    if fine >= LEAST_SHARPNESS and has_crisp_edge:  # with none, the fine detail may be noise
        return LEAST_SHARPNESS / fine
    smaller = _halved(gray)
    half, quarter = _sharpness(smaller), _sharpness(_halved(smaller))
    if min(fine, half, quarter) >= LEAST_SHARPNESS:
        return LEAST_SHARPNESS / fine
    # With the finest detail gone, only coarser detail tells bad from worse.
    return 1 + LEAST_SHARPNESS / (half * quarter + 1e-6)


@kernel
def _is_dark(light: Exposure) -> bool:
    """A lamp does not hide a dark room, but on a black ground a small lit thing is enough."""
    return light.highlights < HIGHLIGHTS or (light.lights < LIGHTS and light.black < 0.5)


@kernel
def _is_overexposed(light: Exposure) -> bool:
    """Either the highlights are cut off, or the picture is washed out and has no shadows."""
    if light.paper > 0.5 and light.level_edges > TEXT_LINES:
        return False
    log_odds = CLIPPING_BIAS
    for sign, weight in enumerate(CLIPPING_WEIGHTS):
        log_odds += weight * math.log(light.clipping[sign] + TRACE)
    return log_odds > 0 or light.shadows < SHADOWS


@kernel
def _halved(gray: np.ndarray) -> np.ndarray:
    half = np.empty((gray.shape[0] // 2, gray.shape[1] // 2), np.uint8)
    for y in range(half.shape[0]):
        upper, lower = gray[2 * y], gray[2 * y + 1]
        for x in range(half.shape[1]):
            half[y, x] = (
                upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 2
            ) >> 2
    return half


@summing_kernel
def _sharpness(gray: np.ndarray) -> float:
    """Of all directions, the least of the best block's second differences at steps of 1 over 2.

    Blur takes away the first long before the second, whatever the contrast.
    """
    height, width = gray.shape
    if min(height, width) < SMALLEST_SIDE:
        return 1.0
    flat, inner = gray.ravel(), width - 4
    levels = squares = np.float32(0)
    for at in range(len(flat)):
        level = np.float32(flat[at]) - np.float32(flat[0])
        levels += level
        squares += level * level
    noise = len(flat) + FAINT_DETAIL * (squares - levels / len(flat) * levels)
    least = np.inf
    fine, coarse = np.empty(inner, np.float32), np.empty(inner, np.float32)
    fines, coarses = np.empty(BLOCKS**2, np.float32), np.empty(BLOCKS**2, np.float32)
    for direction, step in enumerate((1, width, width + 1, width - 1)):
        total = np.float32(0)
        for band in range(BLOCKS):
            for x in range(inner):  # a slice takes far longer to compile
                fine[x] = coarse[x] = 0
            for y in range((height - 4) * band // BLOCKS, (height - 4) * (band + 1) // BLOCKS):
                at = (y + 2) * width + 2
                before, middle, after = flat[at - step :], flat[at:], flat[at + step :]
                far_before, far_after = flat[at - 2 * step :], flat[at + 2 * step :]
                for x in range(inner):
                    twice = np.float32(2) * np.float32(middle[x])
                    near = np.float32(before[x]) + np.float32(after[x]) - twice
                    far = np.float32(far_before[x]) + np.float32(far_after[x]) - twice
                    fine[x] += near * near
                    coarse[x] += far * far
            for block in range(BLOCKS):
                near = far = np.float32(0)
                for x in range(inner * block // BLOCKS, inner * (block + 1) // BLOCKS):
                    near, far = near + fine[x], far + coarse[x]
                fines[band * BLOCKS + block], coarses[band * BLOCKS + block] = near, far
                total += far
        floor = (FAINT_BLOCK * total + noise) / BLOCKS**2
        best = 0.0
        for block in range(BLOCKS * BLOCKS):
            best = max(best, fines[block] / (coarses[block] + floor))
        least = min(least, best / USUAL_SHARPNESS[direction])
    return least


@summing_kernel
def exposure(
    pixels: np.ndarray, gray: np.ndarray, strength: np.ndarray, direction: np.ndarray
) -> Exposure:
    """Counted in every second row, from the third to the third last."""
    height, width = gray.shape
    f32, rim = np.float32, width // 40  # float32 sums fill SIMD registers best
    highlights = lights = black = shadows = crisp = edges = level_edges = f32(0)
    clipped_grain = clipped_edges = specks = light_shading = f32(0)
    highs, lows, flat = np.empty(width, f32), np.empty(width, f32), gray.ravel()
    for y in range(2, height - 2, 2):
        row, left, right = pixels[y].ravel(), flat[y * width - 2 :], flat[y * width + 2 :]
        levels, above, below = gray[y], gray[y - 2], gray[y + 2]
        for x in range(width):
            red, green, blue = row[3 * x], row[3 * x + 1], row[3 * x + 2]
            highs[x], lows[x] = max(red, green, blue), min(red, green, blue)
        for x in range(width):
            high, edge, angle = highs[x], f32(strength[y, x]), direction[y, x]
            around = min(left[x], right[x], above[x], below[x])
            is_clipped, is_colored = high >= CLIPPED, high - lows[x] > COLORED
            is_soft, is_grainy, is_hard = edge > FLAT, edge > GRAINY, edge > HARD
            highlights += f32(high >= HALF)
            lights += f32(high >= DIM)
            black += f32(high <= BLACK)
            shadows += f32(levels[x] <= SHADOW)
            crisp += f32(edge >= CRISP)
            edges += edge
            level_edges += edge * f32((angle >= 60) & (angle <= 120))
            clipped_grain += f32(is_clipped & is_grainy & ~is_hard)
            clipped_edges += f32(is_clipped & is_hard)
            specks += f32(is_colored & is_grainy & (high < BRIGHT) & (around > PALE))
            light_shading += f32(
                is_colored & is_soft & ~is_hard & (high >= LIGHT) & (high < NEARLY_CLIPPED)
            )
    paper = 0
    for at in range(width):
        for side in (gray[rim, at], gray[-rim, at], gray[at, rim], gray[at, -rim]):
            paper += side >= PAPER
    count = width * ((height - 3) // 2)
    return Exposure(
        highlights / count,
        lights / count,
        black / count,
        shadows / count,
        crisp / count,
        paper / (4 * width),
        float(level_edges / (edges + 1)),
        Clipping(
            clipped_grain / count,
            clipped_edges / count,
            specks / count,
            light_shading / count,
            edges / HARD / count,
        ),
    )


@kernel
def _largest_detail(pixels: np.ndarray) -> tuple[float, float]:
    """The most that a cell's mean differs from its two neighbors', and the mean level.

    Noise averages out within a cell, and uneven light cancels between the neighbors.
    """
    size = len(pixels) // CELLS
    rows = pixels.reshape(len(pixels), -1)
    cells = np.zeros((CELLS, CELLS, 3), np.int32)
    line = np.empty(rows.shape[1], np.uint16)
    for y in range(CELLS):
        line[:] = 0
        for row in rows[y * size : (y + 1) * size]:
            for at in range(len(line)):
                line[at] += row[at]
        for x in range(CELLS):
            for column in range(x * size, (x + 1) * size):
                for channel in range(3):
                    cells[y, x, channel] += line[3 * column + channel]
    most = 0
    for a in range(CELLS):
        for b in range(1, CELLS - 1):
            for c in range(3):
                across = cells[a, b - 1, c] + cells[a, b + 1, c] - 2 * cells[a, b, c]
                down = cells[b - 1, a, c] + cells[b + 1, a, c] - 2 * cells[b, a, c]
                most = max(most, abs(across), abs(down))
    return most / (2 * size**2), cells.sum() / pixels.size
