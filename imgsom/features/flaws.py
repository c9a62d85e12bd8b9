"""How blurred, dark, bright and blank a picture is. Above a severity of 1, it has that flaw.

All is judged on the picture as a whole, at 128 pixels, so a camera's file and its small copy agree.
"""

import math
import operator
from typing import NamedTuple

import numpy as np
from PIL import Image

from imgsom.features.hough import Edges, as_pixels
from imgsom.jit import kernel, summing_kernel

SEVERITIES = (0.01, 1000)  # never 0, which stands for a picture that was not measured

# Blur. Across, down and the two diagonals: what the sharpest part of a usual photo reaches.
USUAL_SHARPNESS = (0.236, 0.241, 0.302, 0.302)
LEAST_SHARPNESS = 0.425  # of the usual
BLOCKS = 8  # along each side
FAINT_BLOCK = 2.0  # a block counts less if its contrast is under this many times the mean block's
FAINT_DETAIL = 0.003  # and if it is under this part of the whole picture's variance
CRISP = 160  # a Sobel magnitude. With no such edge, noise may be all the fine detail there is.
SMALLEST_SIDE = 24  # below this, there are too few pixels to tell

# Darkness: levels that these brightest parts of a picture must reach.
DARKEST_HIGHLIGHTS, HIGHLIGHTS = 130, 0.004
DARKEST_LIGHTS, LIGHTS = 85, 0.05  # so that a lamp does not hide a dark room
BLACK_GROUND = 5  # with half of the picture at or below this, a small lit thing is enough

# Overexposure. These are levels of a pixel's highest or lowest channel, or their difference.
CLIPPED, WHITE, PALE, BLACK, COLORED = 248, 235, 120, 12, 20
SOFT, TEXTURED, HARD = 8, 16, 64  # Sobel magnitudes
FEW_PIXELS = 25  # keeps a mean over next to nothing near 0
LIGHTEST_SHADOWS, SHADOWS = 138, 0.002  # a level, and the part of the picture that is below it
BACKDROP_LIGHT = 25  # levels by which a white backdrop may lift the shadows of a product
PAPER = 225  # the gray of a backdrop, at least
TEXT_LINES = 0.62  # with more of its edges level than this, a picture on paper is a document

CELLS = 16  # along each side
LEAST_DETAIL, LEAST_CONTRAST = 1.5, 0.045  # in levels, and on top of that, of the mean level


class Flaws(NamedTuple):
    blurred: float
    dark: float
    bright: float
    blank: float


class Clipping(NamedTuple):
    """Signs that highlights were cut off. A white backdrop alone raises few of them.

    Parts of the picture are given as their square roots.
    """

    edges: float
    """The part of all edge strength that lies on clipped pixels."""
    pale_texture: float
    """The part of colored texture that is pale and clipped in a channel."""
    white_center: float
    texture: float
    shading: float
    """The part that has soft gradients, which clipping flattens."""
    shading_level: float
    subject_level: float
    """The mean gray of what is neither white nor black."""
    open_edges: float
    """`edges` again, as far as there is no backdrop to explain them."""


class Exposure(NamedTuple):
    highlights: int
    lights: int
    median: int
    """These three are levels of a pixel's highest channel, and `shadows` of gray."""
    shadows: int
    backdrop: float
    """The part of the rim that is as light as paper."""
    level_edges: float
    """The part of all edge strength that runs within 30° of level."""
    clipping: Clipping


# Fitted by logistic regression. `python -m benchmarks.flaws --fit` does that on any photos.
CLIPPING_WEIGHTS = Clipping(25.6, 4.9, 4.7, 13.2, -8.4, -13.2, 10.5, 5.0)
CLIPPING_BIAS = -18.1


def measure_flaws(pixels: np.ndarray, edges: Edges, gray: np.ndarray | None = None) -> Flaws:
    """Judge a picture squashed to (128, 128, 3) uint8, with its `sobel` planes.

    Enlarging blurs, so for a smaller picture give its own pixels as `gray`.
    """
    light = exposure(pixels, edges)
    detail, level = _largest_detail(as_pixels(pixels))
    blank = (LEAST_DETAIL + LEAST_CONTRAST * level) / (detail + 0.01)
    others = (
        _blur(edges.gray if gray is None else gray, edges.strength.max() >= CRISP),
        _darkness(light),
        256 / (256 - level) if _is_overexposed(light) else 0,
    )
    least, most = SEVERITIES
    ceiling = 1 if blank > 1 else most  # a picture of nothing is only blank
    blurred, dark, bright = (min(max(severity, least), ceiling) for severity in others)
    return Flaws(blurred, dark, bright, min(max(blank, least), most))


def sharpness(gray: np.ndarray) -> float:
    """How sharp a uint8 gray picture is in its sharpest part and its most blurred direction.

    A usual photo has about 1. A soft ground does not lower it, and a shaken camera does.
    """
    if min(gray.shape) < SMALLEST_SIDE:
        return 1
    ratios = _fine_over_coarse(np.require(gray, np.uint8, ["C", "W"])).tolist()
    return min(ratio / usual for ratio, usual in zip(ratios, USUAL_SHARPNESS, strict=True))


def exposure(pixels: np.ndarray, edges: Edges) -> Exposure:
    (highlights, lights, median, shadows), backdrop, level_edges, signs = _exposure(
        as_pixels(pixels), *edges
    )
    return Exposure(highlights, lights, median, shadows, backdrop, level_edges, Clipping(*signs))


def _blur(gray: np.ndarray, has_crisp_edge: bool) -> float:
    fine = sharpness(gray)
    if fine >= LEAST_SHARPNESS and has_crisp_edge:
        return LEAST_SHARPNESS / fine
    half, quarter = (sharpness(np.asarray(Image.fromarray(gray).reduce(n))) for n in (2, 4))
    if min(fine, half, quarter) >= LEAST_SHARPNESS:
        return LEAST_SHARPNESS / fine
    # With the finest detail gone, only coarser detail tells bad from worse.
    return 1 + LEAST_SHARPNESS / (half * quarter + 1e-6)


def _darkness(light: Exposure) -> float:
    dimness = DARKEST_LIGHTS / light.lights if light.median > BLACK_GROUND else 0
    return max(DARKEST_HIGHLIGHTS / max(light.highlights, 1), dimness)


def _is_overexposed(light: Exposure) -> bool:
    """Either the highlights are cut off, or the picture is washed out and has no shadows."""
    if light.backdrop > 0.5 and light.level_edges > TEXT_LINES:
        return False
    log_odds = CLIPPING_BIAS + sum(map(operator.mul, CLIPPING_WEIGHTS, light.clipping))
    return log_odds > 0 or light.shadows > LIGHTEST_SHADOWS + BACKDROP_LIGHT * light.backdrop


@summing_kernel
def _fine_over_coarse(gray: np.ndarray) -> np.ndarray:
    """For each direction, the best block's ratio of second differences at steps of 1 and of 2.

    Blur takes away the first long before the second, whatever the contrast.
    """
    height, width = gray.shape
    flat, inner = gray.ravel(), width - 4
    levels = squares = np.float32(0)
    for at in range(len(flat)):
        level = np.float32(flat[at]) - np.float32(flat[0])
        levels += level
        squares += level * level
    noise = len(flat) + FAINT_DETAIL * (squares - levels / len(flat) * levels)
    ratios = np.zeros(4, np.float32)
    fine, coarse = np.empty(inner, np.float32), np.empty(inner, np.float32)
    blocks = np.empty((2, BLOCKS * BLOCKS), np.float32)
    for direction, step in enumerate((1, width, width + 1, width - 1)):
        for band in range(BLOCKS):
            fine[:] = coarse[:] = 0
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
                blocks[:, band * BLOCKS + block] = 0
                for x in range(inner * block // BLOCKS, inner * (block + 1) // BLOCKS):
                    blocks[0, band * BLOCKS + block] += fine[x]
                    blocks[1, band * BLOCKS + block] += coarse[x]
        floor = (FAINT_BLOCK * blocks[1].sum() + noise) / BLOCKS**2
        for block in range(BLOCKS * BLOCKS):
            ratios[direction] = max(
                ratios[direction], blocks[0, block] / (blocks[1, block] + floor)
            )
    return ratios


@kernel
def _exposure(
    pixels: np.ndarray, gray: np.ndarray, strength: np.ndarray, direction: np.ndarray
) -> tuple[tuple[int, ...], float, float, tuple[float, ...]]:
    """`Exposure`, from every second pixel of every second row."""
    height, width = gray.shape
    highs, grays = np.zeros(256, np.int32), np.zeros(256, np.int32)
    count = edges = clipped_edges = level_edges = textured = colored_texture = pale_texture = 0
    shaded = shaded_levels = subject = subject_levels = 0
    center = white_center = rim = paper_rim = 0
    samples = np.empty((5, (width - 1) // 2), np.int32)
    for y in range(1, height - 1, 2):
        # Gathered first, so that the sums below run along plain rows, which suits SIMD.
        for i in range(samples.shape[1]):
            at = np.uint64(2 * i + 1)
            red, green, blue = pixels[y, at, 0], pixels[y, at, 1], pixels[y, at, 2]
            samples[0, i], samples[1, i] = max(red, green, blue), min(red, green, blue)
            samples[2, i], samples[3, i] = strength[y, at], gray[y, at]
            samples[4, i] = direction[y, at]
            highs[max(red, green, blue)] += 1
            grays[gray[y, at]] += 1
        for i in range(samples.shape[1]):
            high, low, edge, level = samples[0, i], samples[1, i], samples[2, i], samples[3, i]
            angle, x = samples[4, i], 2 * i + 1
            is_clipped, is_white, is_colored = high >= CLIPPED, low >= WHITE, high - low > COLORED
            is_shaded, is_subject = (edge > SOFT) & (edge < HARD), (low < WHITE) & (high > BLACK)
            is_colored_texture = is_colored & (edge > TEXTURED)
            inset = min(x, y, width - 1 - x, height - 1 - y)
            in_center, on_rim = 4 * inset > width, 20 * inset < width
            count += 1
            edges += edge
            clipped_edges += edge * is_clipped
            level_edges += edge * ((angle >= 60) & (angle <= 120))
            textured += edge > TEXTURED
            colored_texture += is_colored_texture
            pale_texture += is_colored_texture & is_clipped & (low > PALE)
            shaded += is_shaded
            shaded_levels += high * is_shaded
            subject += is_subject
            subject_levels += level * is_subject
            center += in_center
            white_center += in_center & is_white
            rim += on_rim
            paper_rim += on_rim & (level >= PAPER)
    edges += SOFT * FEW_PIXELS
    clipping, backdrop = math.sqrt(clipped_edges / edges), paper_rim / rim
    signs = (
        clipping,
        math.sqrt(pale_texture / (colored_texture + FEW_PIXELS)),
        math.sqrt(white_center / center),
        math.sqrt(textured / count),
        math.sqrt(shaded / count),
        shaded_levels / (shaded + FEW_PIXELS) / 255,
        subject_levels / (subject + FEW_PIXELS) / 255,
        clipping * (1 - backdrop),
    )
    levels = (
        _level_above(highs, (1 - HIGHLIGHTS) * count),
        _level_above(highs, (1 - LIGHTS) * count),
        _level_above(highs, 0.5 * count),
        _level_above(grays, SHADOWS * count),
    )
    return levels, backdrop, level_edges / edges, signs


@kernel
def _level_above(histogram: np.ndarray, count: float) -> int:
    for level in range(256):
        count -= histogram[level]
        if count < 0:
            return level
    return 255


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
