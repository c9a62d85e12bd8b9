"""The 16 colors that the index keeps for each picture: a small MFD-SOM, in about 0.1 ms.

It keeps them twice: by their shares of the picture, and of its likely foreground.
"""

from functools import lru_cache

import numpy as np

from imgsom.color import FULL_SHARE, PALETTE_ENTRY
from imgsom.jit import as_pixels, kernel
from imgsom.palettes.cloud import binned, evenly_drawn, settle, spread_out
from imgsom.som import Lattice, rules

COLORS = 16
LATTICE = Lattice((5, 5), wrap=True)  # merging spare nodes leaves better colors than a 4×4 finds
STRIDE = 3  # every third pixel, which falls on diagonals in rows of 128
BITS = 5
STEPS = 256
RATE, RADIUS = (0.4, 0.1), (1.5, 0.0)
EPSILON, K = 0.5, 100.0  # the paper's
LLOYD_STEPS = 3
ACCENTS = 2

SAMPLES = 24  # along each side
CENTER_SPREAD, RIM = 0.18, 0.08  # in sides of the picture
BACKDROP_WORTH = 0.15  # the part of a foreground share that goes by plain area
ACCENT = 0.005  # of the picture; up to here, an area counts in full wherever it lies

# A step near the golden section of STEPS visits every sample once, and looks shuffled.
_ORDER = np.arange(STEPS) * 159 % STEPS
_ALL_OPAQUE = np.empty((0, 0), bool)


def stored_palette(pixels: np.ndarray, opaque: np.ndarray | None = None) -> np.ndarray:
    """The palette of `pixels` (height, width, 3) uint8: (16,) PALETTE_ENTRY, largest share first.

    `opaque` (height, width) bool leaves the other pixels out, unless none would be left.
    """
    rgb = as_pixels(pixels).reshape(-1, 3)
    counted = _ones(-(-len(rgb) // STRIDE))
    if opaque is not None and opaque.ravel()[::STRIDE].any():
        counted = counted * opaque.ravel()[::STRIDE]
    cloud = binned(rgb, STRIDE, counted, BITS)
    weights = spread_out(cloud, LATTICE.size)
    samples = evenly_drawn(cloud, STEPS)
    rules.mfd(weights, samples, _ORDER, LATTICE.walk, RATE, RADIUS, False, EPSILON, K)
    palette = np.empty(COLORS, PALETTE_ENTRY)
    _enter(weights, settle(cloud, weights, COLORS, LLOYD_STEPS, ACCENTS), palette)
    return palette


@lru_cache(maxsize=1)
def _ones(count: int) -> np.ndarray:
    return np.ones(count, np.int64)


@kernel
def _enter(weights: np.ndarray, sizes: np.ndarray, palette: np.ndarray) -> None:
    """Fill in the palette, largest share first. NumPy is slow with so few records."""
    total = 0.0
    for node in range(COLORS):
        total += sizes[node]
    for node in range(COLORS):
        rank = 0
        for other in range(COLORS):
            rank += sizes[other] >= sizes[node] if other < node else sizes[other] > sizes[node]
        for channel in range(3):
            palette[rank].rgb[channel] = np.rint(np.float32(255) * weights[node, channel])
        palette[rank].share = np.rint(sizes[node] * (FULL_SHARE / total))


def foreground_palette(
    pixels: np.ndarray, palette: np.ndarray, opaque: np.ndarray | None = None
) -> np.ndarray:
    """The picture's `palette`, with shares of what it is about in place of shares of its area.

    That is taken to be what lies near the center and does not run out to the rim.
    """
    foreground = np.frombuffer(bytearray(palette), PALETTE_ENTRY)  # a quicker copy
    mask = _ALL_OPAQUE if opaque is None else np.require(opaque, bool, ["C", "W"])
    _weigh_foreground(as_pixels(pixels), mask, foreground)
    return foreground


@kernel
def _weigh_foreground(pixels: np.ndarray, opaque: np.ndarray, palette: np.ndarray) -> None:
    height, width, _ = pixels.shape
    colors, count = np.empty((3, COLORS), np.int32), 0
    while count < COLORS and palette[count].share:
        for channel in range(3):
            colors[channel, count] = palette[count].rgb[channel]
        count += 1
    places, bell = np.empty(SAMPLES), np.empty(SAMPLES)
    for i in range(SAMPLES):
        places[i] = (i + 0.5) / SAMPLES
        bell[i] = np.exp(-0.5 * ((places[i] - 0.5) / CENTER_SPREAD) ** 2)
    center, rim = np.zeros(count), np.zeros(count)
    all_center = all_rim = 0.0
    for row in range(SAMPLES):
        for column in range(SAMPLES):
            y, x = int(places[row] * height), int(places[column] * width)
            weight = bell[row] * bell[column]
            on_rim = max(abs(places[row] - 0.5), abs(places[column] - 0.5)) > 0.5 - RIM
            all_center, all_rim = all_center + weight, all_rim + on_rim
            if opaque.size and not opaque[y, x]:
                continue
            least = 1 << 30
            for color in range(count):
                r = pixels[y, x, 0] - colors[0, color]
                g = pixels[y, x, 1] - colors[1, color]
                b = pixels[y, x, 2] - colors[2, color]
                least = min(least, (r * r + g * g + b * b) * COLORS + color)
            center[least % COLORS] += weight
            rim[least % COLORS] += on_rim
    total = 1e-9
    for color in range(count):
        central = center[color] / all_center
        center[color] = central * central / (central + rim[color] / all_rim + 1e-9)
        total += center[color]
    for color in range(count):
        area = palette[color].share
        mixed = BACKDROP_WORTH * area + (1 - BACKDROP_WORTH) * FULL_SHARE * center[color] / total
        palette[color].share = max(mixed, min(area, ACCENT * FULL_SHARE), 1)
