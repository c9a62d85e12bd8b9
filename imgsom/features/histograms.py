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
_STEPS = (6, 12, 24, 48, 96, 192)  # between the bins of a change of color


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
    rows = pixels.reshape(WORKING_SIDE, -1)
    _count_colors(rows, edges.strength, _HSV_BIN, _LCH_BIN, _FOCUS, planes, hues, color_texture)
    _compare_colors(planes, correlogram, color_edges)
    _count_patterns(edges.gray, _PATTERN_BIN, patterns)
    _count_edges(edges.strength, edges.direction, edge_runs, edge_grid)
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

# The subject tends to be in the middle, so pixels count by a bell curve along each axis.
_BELL = np.exp(-0.5 * (np.linspace(-0.5, 0.5, WORKING_SIDE // 2) / 0.3) ** 2)
_FOCUS = (_BELL / _BELL.sum()).astype(np.float32)


@kernel
def _count_colors(
    rows: np.ndarray,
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
    side = WORKING_SIDE // 2
    sums = np.empty(3 * WORKING_SIDE, np.int16)
    colors, grounds = np.empty(side, np.uint16), np.empty(side, np.uint8)
    for y in range(side):
        for at in range(len(sums)):
            sums[at] = rows[2 * y, at] + rows[2 * y + 1, at]
        for x in range(side):
            red, green = sums[6 * x] + sums[6 * x + 3], sums[6 * x + 1] + sums[6 * x + 4]
            blue = sums[6 * x + 2] + sums[6 * x + 5]
            colors[x] = red >> 5 << 10 | green >> 5 << 5 | blue >> 5
            planes[1, y, x] = red - green
            planes[2, y, x] = (red + green >> 1) - blue
        upper, lower = strength[2 * y], strength[2 * y + 1]
        for x in range(side):
            edge = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]
            grounds[x] = (edge >= 4 * 24) + (edge >= 4 * 90)
        for x in range(side):
            weight, color = focus[y] * focus[x], lch_bin[colors[x]]
            hues[hsv_bin[colors[x]]] += weight
            color_texture[np.uint8(color * 3 + grounds[x])] += weight
            planes[0, y, x] = color


@kernel
def _compare_colors(planes: np.ndarray, correlogram: np.ndarray, color_edges: np.ndarray) -> None:
    """How often the pixel 1 and 4 steps right or down has the same color, and how far off it is."""
    side = WORKING_SIDE // 2
    inner = side - 4
    colors, codes = planes[0].ravel(), np.empty(inner * side, np.uint16)
    for at in range(len(codes)):
        color = colors[at]
        near = (color == colors[at + 1]) + (color == colors[at + side])
        far = (color == colors[at + 4]) + (color == colors[at + 4 * side])
        codes[at] = color * 9 + near * 3 + far
    counts = _tally(codes, side, inner, _COLORS * 9)
    for color in range(_COLORS):
        pairs = 16  # this start keeps a color of a few pixels from looking like a solid area
        for near in range(3):
            for far in range(3):
                count = counts[color * 9 + near * 3 + far]
                pairs += 2 * count
                correlogram[color] += near * count
                correlogram[_COLORS + color] += far * count
        correlogram[color] /= pairs
        correlogram[_COLORS + color] /= pairs

    changes = np.empty(inner // 2 * inner, np.int16)
    for histogram in range(4):
        plane, step = planes[1 + histogram % 2], 1 if histogram < 2 else 4
        for y in range(inner // 2):
            row, right, below = plane[2 * y], plane[2 * y, step:], plane[2 * y + step]
            for x in range(inner):
                changes[np.uint64(y * inner + x)] = abs(right[x] - row[x]) + abs(below[x] - row[x])
        total = reaching = len(changes)
        for bin in range(len(_STEPS)):
            beyond, limit = np.int16(0), np.int16(_STEPS[bin])
            for at in range(len(changes)):
                beyond = np.int16(beyond + (changes[at] >= limit))
            color_edges[histogram * 7 + bin] = (reaching - beyond) / total
            reaching = int(beyond)
        color_edges[histogram * 7 + len(_STEPS)] = reaching / total


@kernel
def _count_patterns(gray: np.ndarray, pattern_bin: np.ndarray, patterns: np.ndarray) -> None:
    """Local binary patterns at three scales."""
    side, level = len(gray), gray.ravel()
    for scale in range(3):
        above, middle, below = level, level[side:], level[2 * side :]
        codes = np.empty((side - 2) * side, np.uint16)
        for at in range(len(codes) - 2):
            bright = middle[at + 1] + _PATTERN_CONTRAST
            codes[at] = (
                (above[at] >= bright)
                | (above[at + 1] >= bright) << 1
                | (above[at + 2] >= bright) << 2
                | (middle[at + 2] >= bright) << 3
                | (below[at + 2] >= bright) << 4
                | (below[at + 1] >= bright) << 5
                | (below[at] >= bright) << 6
                | (middle[at] >= bright) << 7
            )
        counts = _tally(codes, side, side - 2, len(pattern_bin))
        for code in range(256):
            patterns[scale * _PATTERNS + pattern_bin[code]] += counts[code] * (1 / (side - 2) ** 2)

        side //= 2
        halved = np.empty(side * side, np.uint8)
        for y in range(side):
            upper, lower = level[4 * y * side :], level[(4 * y + 2) * side :]
            for x in range(side):
                total = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]
                halved[np.uint64(y * side + x)] = (total + 2) >> 2
        level = halved


@kernel
def _count_edges(
    strength: np.ndarray, direction: np.ndarray, edge_runs: np.ndarray, edge_grid: np.ndarray
) -> None:
    """How often an edge of each direction recurs 2 and 5 pixels on, and where the edges lie."""
    side = WORKING_SIDE
    edges, angles = strength.ravel(), direction.ravel()
    octants, runs = np.empty(side * side, np.uint8), np.empty(side * side, np.uint8)
    for at in range(side * side):
        octants[at] = np.uint16(angles[at] * 182 + 2048) >> 12 & 7  # the angle / 22.5, rounded
        runs[at] = octants[at] if edges[at] > _RUN_STRENGTH else 8

    sums, total = np.zeros(len(edge_grid), np.int32), 1
    for y in range(side):
        for x in range(y + 1 & 1, side // 4, 2):
            for column in range(4):
                pixel = np.uint64(y * side + column * (side // 4) + x)
                sums[np.uint64((y * 4 // side * 4 + column) * 8 + octants[pixel])] += edges[pixel]
                total += edges[pixel]
    for cell in range(len(edge_grid)):
        edge_grid[cell] = sums[cell] / total

    codes = np.empty((side - 5) * side, np.uint16)  # the heading, and which places repeat it
    for at in range(len(codes)):
        heading = runs[at]
        near = (runs[at + 2 * side] == heading) | (runs[at + 2] == heading) << 1
        far = (runs[at + 5 * side] == heading) | (runs[at + 5] == heading) << 1
        codes[at] = heading << 4 | near | far << 2
    counts = _tally(codes, len(strength), side - 5, 9 * 16)
    for run in range(len(edge_runs)):
        count = repeats = 0
        for places in range(16):
            count += counts[run % 8 << 4 | places]
            repeats += counts[run % 8 << 4 | places] * (places >> (run // 8) & 1)
        edge_runs[run] = repeats / (count + 30)


@kernel
def _tally(codes: np.ndarray, side: int, columns: int, kinds: int) -> np.ndarray:
    """How often each code occurs in the first `columns` of rows that are `side` long.

    Finding codes vectorizes and counting them does not, which is why those are separate loops.
    """
    counts = np.zeros((4, kinds), np.int32)  # four tallies, so that equal codes do not queue
    for start in range(0, len(codes), side):
        for x in range(0, columns - 3, 4):
            for turn in range(4):
                counts[turn, codes[np.uint64(start + x + turn)]] += 1
        for x in range(columns & ~3, columns):
            counts[0, codes[np.uint64(start + x)]] += 1
    for kind in range(kinds):
        counts[0, kind] += counts[1, kind] + counts[2, kind] + counts[3, kind]
    return counts[0]
