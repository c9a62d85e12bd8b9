"""The color and texture histograms that `look` adds to the Generation5 vector and the palette."""

import numpy as np

from imgsom.color import to_oklab
from imgsom.features.blocks import HISTOGRAM_BYTES, HISTOGRAM_SLICES, WORKING_SIDE
from imgsom.features.hough import Edges
from imgsom.jit import kernel

_COLORS = 63
_PATTERNS = 59
_PATTERN_CONTRAST = 12  # a neighbor counts as brighter from this many gray levels, above noise
_RUN_STRENGTH = 40


def look_histograms(pixels: np.ndarray, edges: Edges) -> np.ndarray:
    """Measure a square picture of the working size: the blocks of `HISTOGRAM_SLICES`, in order.

    Each value is the cube root of a share, in a byte. The root keeps a large plain area from
    drowning everything else.
    """
    if pixels.shape != (WORKING_SIDE, WORKING_SIDE, 3):
        raise ValueError(f"Expected {WORKING_SIDE}×{WORKING_SIDE} pixels, got {pixels.shape}")
    shares = np.zeros(HISTOGRAM_BYTES, np.float32)
    hues, color_texture, correlogram, color_edges, patterns, edge_runs, edge_grid = (
        shares[block] for block in HISTOGRAM_SLICES.values()
    )
    planes = np.empty((3, WORKING_SIDE // 2, WORKING_SIDE // 2), np.int16)
    _count_colors(pixels, edges.strength, _HSV_BIN, _LCH_BIN, _FOCUS, planes, hues, color_texture)
    _compare_colors(planes, _STEP_BIN, correlogram, color_edges)
    _count_patterns(edges.gray.copy(), _PATTERN_BIN, patterns)
    _count_edges(edges.strength, edges.direction, _OCTANT, edge_runs, edge_grid)
    return (np.cbrt(shares) * 255 + 0.5).astype(np.uint8)


def _hsv_bins(rgb: np.ndarray) -> np.ndarray:
    """14 hues × 4 saturations × 4 values."""
    red, green, blue = rgb.T / 255
    value = rgb.max(axis=1) / 255
    saturation = 1 - rgb.min(axis=1) / 255 / value
    turn = np.arctan2(np.sqrt(3) * (green - blue), 2 * red - green - blue) / (2 * np.pi)
    quarter = [0.25, 0.5, 0.75]
    hue = np.round(turn * 14 + 1e-6).astype(int) % 14  # some colors lie exactly between two hues
    return (hue * 4 + np.digitize(saturation**0.75, quarter)) * 4 + np.digitize(value, quarter)


def _lch_bins(rgb: np.ndarray) -> np.ndarray:
    """3 lightnesses × (gray + 10 hues × 2 chromas), in Oklab."""
    lightness, a, b = to_oklab(rgb).T
    hue = np.floor(np.arctan2(b, a) / (2 * np.pi) * 10).astype(int) % 10
    chroma = np.digitize(np.hypot(a, b), [0.018, 0.07])
    tint = np.where(chroma == 0, 0, 1 + (chroma - 1) * 10 + hue)
    return tint * 3 + np.digitize(lightness, [0.42, 0.68])


def _pattern_bins() -> np.ndarray:
    """A bin for each ring of 8 neighbors with at most one bright arc, and one for the rest."""
    code = np.arange(256, dtype=np.uint8)
    uniform = np.bitwise_count(code ^ (code >> 1 | code << 7)) <= 2
    return np.where(uniform, np.cumsum(uniform) - 1, _PATTERNS - 1).astype(np.uint8)


_RGB_15_BIT = (np.indices((32, 32, 32)).reshape(3, -1).T * 8 + 4).astype(np.uint8)
_HSV_BIN = _hsv_bins(_RGB_15_BIT).astype(np.uint8)
_LCH_BIN = _lch_bins(_RGB_15_BIT).astype(np.uint8)
_PATTERN_BIN = _pattern_bins()
_STEP_BIN = np.digitize(np.arange(4096), [6, 12, 24, 48, 96, 192]).astype(np.uint8)
_OCTANT = (np.round(np.arange(180) / 22.5) % 8).astype(np.uint8)

# The subject tends to be in the middle, so pixels count by a bell curve along each axis.
_BELL = np.exp(-0.5 * (np.linspace(-0.5, 0.5, WORKING_SIDE // 2) / 0.3) ** 2)
_FOCUS = (_BELL / _BELL.sum()).astype(np.float32)


@kernel
def _count_colors(
    pixels: np.ndarray,
    strength: np.ndarray,
    hsv_bin: np.ndarray,
    lch_bin: np.ndarray,
    focus: np.ndarray,
    planes: np.ndarray,
    hues: np.ndarray,
    color_texture: np.ndarray,
) -> None:
    """At half size: each color's share, and its share on smooth, grainy and sharp ground.

    Leaves each pixel's color bin, red − green and yellow − blue in `planes`.
    """
    for y in range(WORKING_SIDE // 2):
        upper, lower = pixels[2 * y], pixels[2 * y + 1]
        for x in range(WORKING_SIDE // 2):
            left, right = 2 * x, 2 * x + 1
            red = np.int64(upper[left, 0] + upper[right, 0] + lower[left, 0] + lower[right, 0])
            green = np.int64(upper[left, 1] + upper[right, 1] + lower[left, 1] + lower[right, 1])
            blue = np.int64(upper[left, 2] + upper[right, 2] + lower[left, 2] + lower[right, 2])
            rgb = np.uint32(red >> 5 << 10 | green >> 5 << 5 | blue >> 5)
            edge = strength[2 * y, left] + strength[2 * y, right]
            edge += strength[2 * y + 1, left] + strength[2 * y + 1, right]
            weight = focus[y] * focus[x]
            hues[hsv_bin[rgb]] += weight
            color_texture[lch_bin[rgb] * 3 + (edge >= 4 * 24) + (edge >= 4 * 90)] += weight
            planes[0, y, x] = lch_bin[rgb]
            planes[1, y, x] = red - green
            planes[2, y, x] = (red + green) // 2 - blue


@kernel
def _compare_colors(
    planes: np.ndarray, step_bin: np.ndarray, correlogram: np.ndarray, color_edges: np.ndarray
) -> None:
    """How often the pixel 1 and 4 steps right or down has the same color, and how far off it is."""
    side = WORKING_SIDE // 2 - 4
    colors = planes[0]
    counts = np.zeros((_COLORS, 3), np.int32)
    for y in range(side):
        for x in range(side):
            color = np.uint8(colors[y, x])
            counts[color, 0] += (color == colors[y, x + 1]) + (color == colors[y + 1, x])
            counts[color, 1] += (color == colors[y, x + 4]) + (color == colors[y + 4, x])
            counts[color, 2] += 2
    for bin in range(_COLORS):
        for step in range(2):
            # The constant keeps a color of a few pixels from looking like a solid area.
            correlogram[step * _COLORS + bin] = counts[bin, step] / (counts[bin, 2] + 16)

    for histogram in range(4):
        plane, step = planes[1 + histogram % 2], 1 if histogram < 2 else 4
        for y in range(0, side, 2):
            for x in range(side):
                here = plane[y, x]
                change = abs(plane[y, x + step] - here) + abs(plane[y + step, x] - here)
                color_edges[histogram * 7 + step_bin[np.uint32(change)]] += 2 / (side * side)


@kernel
def _count_patterns(gray: np.ndarray, pattern_bin: np.ndarray, patterns: np.ndarray) -> None:
    """Local binary patterns at three scales. `gray` is halved in place between them."""
    side = len(gray)
    codes = np.empty(side, np.uint8)
    for scale in range(3):
        counts = np.zeros((4, 256), np.int32)  # four tallies, so that equal codes do not queue
        for y in range(side - 2):
            above, level, below = gray[y], gray[y + 1], gray[y + 2]
            for x in range(side - 2):
                bright = level[x + 1] + _PATTERN_CONTRAST
                codes[x] = (
                    (above[x] >= bright)
                    | (above[x + 1] >= bright) << 1
                    | (above[x + 2] >= bright) << 2
                    | (level[x + 2] >= bright) << 3
                    | (below[x + 2] >= bright) << 4
                    | (below[x + 1] >= bright) << 5
                    | (below[x] >= bright) << 6
                    | (level[x] >= bright) << 7
                )
            for x in range(side - 2):
                counts[x & 3, codes[x]] += 1
        for code in range(256):
            count = counts[0, code] + counts[1, code] + counts[2, code] + counts[3, code]
            patterns[scale * _PATTERNS + pattern_bin[code]] += count / ((side - 2) * (side - 2))

        side //= 2
        for y in range(side):
            upper, lower = gray[2 * y], gray[2 * y + 1]
            for x in range(side):
                total = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]
                gray[y, x] = (total + 2) >> 2


@kernel
def _count_edges(
    strength: np.ndarray,
    direction: np.ndarray,
    octant: np.ndarray,
    edge_runs: np.ndarray,
    edge_grid: np.ndarray,
) -> None:
    """How often an edge of each direction recurs 2 and 5 pixels on, and where the edges lie."""
    side = WORKING_SIDE
    runs = np.empty((side, side), np.uint8)  # the octant of a clear edge, else 8
    total = 1
    for y in range(side):
        for x in range(side):
            heading, edge = octant[direction[y, x]], strength[y, x]
            runs[y, x] = heading if edge > _RUN_STRENGTH else 8
            if (x ^ y) & 1:
                edge_grid[(y * 4 // side * 4 + x * 4 // side) * 8 + heading] += edge
                total += edge
    for cell in range(len(edge_grid)):
        edge_grid[cell] /= total

    counts = np.zeros((9, 16), np.int32)  # by heading, and by which of the four places repeat it
    for y in range(side - 5):
        row, row2, row5 = runs[y], runs[y + 2], runs[y + 5]
        for x in range(side - 5):
            heading = row[x]
            near = (row2[x] == heading) | (row[x + 2] == heading) << 1
            far = (row5[x] == heading) | (row[x + 5] == heading) << 1
            counts[heading, np.uint8(near | far << 2)] += 1
    for run in range(len(edge_runs)):
        count = repeats = 0
        for places in range(16):
            count += counts[run % 8, places]
            repeats += counts[run % 8, places] * (places >> (run // 8) & 1)
        edge_runs[run] = repeats / (count + 30)
