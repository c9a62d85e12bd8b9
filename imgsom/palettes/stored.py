"""The 16 colors that the index keeps for each picture: a small MFD-SOM, in about 0.1 ms.

It keeps them twice: by their shares of the picture, and of its likely foreground.
"""

import numpy as np

from imgsom.color import FULL_SHARE, PALETTE_ENTRY
from imgsom.jit import kernel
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
    rgb = np.require(pixels, np.uint8, ["C", "W"]).reshape(-1, 3)
    counted = None if opaque is None else opaque.reshape(len(rgb))[::STRIDE]
    if counted is None or not counted.any():
        counted = np.ones(len(rgb[::STRIDE]), bool)
    cloud = binned(rgb, STRIDE, counted.astype(np.int64), BITS)
    weights = spread_out(cloud, LATTICE.size)
    samples = evenly_drawn(cloud, STEPS)
    rules.mfd(weights, samples, _ORDER, LATTICE.walk, RATE, RADIUS, False, EPSILON, K)
    sizes = settle(cloud, weights, COLORS, LLOYD_STEPS, ACCENTS)

    palette = np.empty(COLORS, PALETTE_ENTRY)
    palette["rgb"] = np.rint(255 * weights[:COLORS])
    palette["share"] = np.rint(sizes * (FULL_SHARE / sizes.sum()))
    return palette[np.argsort(-sizes, kind="stable")]


def foreground_palette(
    pixels: np.ndarray, palette: np.ndarray, opaque: np.ndarray | None = None
) -> np.ndarray:
    """The picture's `palette`, with shares of what it is about in place of shares of its area.

    That is taken to be what lies near the center and does not run out to the rim.
    """
    shares = palette["share"].astype(np.int32)
    _weigh_foreground(
        np.require(pixels, np.uint8, ["C", "W"]),
        _ALL_OPAQUE if opaque is None else np.require(opaque, bool, ["C", "W"]),
        np.ascontiguousarray(palette["rgb"].T, np.int32),
        shares,
    )
    foreground = palette.copy()
    foreground["share"] = shares
    return foreground


@kernel
def _weigh_foreground(
    pixels: np.ndarray, opaque: np.ndarray, colors: np.ndarray, shares: np.ndarray
) -> None:
    height, width, _ = pixels.shape
    count = 0
    while count < COLORS and shares[count]:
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
        area = shares[color]
        mixed = BACKDROP_WORTH * area + (1 - BACKDROP_WORTH) * FULL_SHARE * center[color] / total
        shares[color] = max(mixed, min(area, ACCENT * FULL_SHARE), 1)
