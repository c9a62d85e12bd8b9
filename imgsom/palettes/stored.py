"""The 16 colors that the index keeps for each picture: a small MFD-SOM, in about 0.1 ms."""

import numpy as np

from imgsom.color import FULL_SHARE, PALETTE_ENTRY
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

# A step near the golden section of STEPS visits every sample once, and looks shuffled.
_ORDER = np.arange(STEPS) * 159 % STEPS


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
