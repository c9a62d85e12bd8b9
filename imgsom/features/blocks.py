"""What is stored of a picture's look, and the weighted blocks of comparable numbers made of it."""

from collections.abc import Mapping
from functools import cache
from itertools import accumulate

import numpy as np

from imgsom.color import FULL_SHARE, PALETTE_ENTRY, to_oklab

WORKING_SIDE = 128

_HISTOGRAM_SIZES = {
    "hues": 224,
    "color_texture": 189,
    "correlogram": 126,
    "color_edges": 28,
    "patterns": 177,
    "edge_runs": 32,
    "edge_grid": 128,
}
HISTOGRAM_BYTES = sum(_HISTOGRAM_SIZES.values())
HISTOGRAM_SLICES = {
    name: slice(end - size, end)
    for (name, size), end in zip(
        _HISTOGRAM_SIZES.items(), accumulate(_HISTOGRAM_SIZES.values()), strict=True
    )
}

LOOK = np.dtype(
    [
        ("generation5", "<f2", 296),
        ("histograms", "u1", HISTOGRAM_BYTES),
        ("palette", PALETTE_ENTRY, 16),
    ]
)

# Fixed, and not scaled to each library's variance: that would blow up the color noise in a
# library of gray pictures. `benchmarks.retrieval --ablation` shows what each block is worth.
WEIGHTS: Mapping[str, Mapping[str, float]] = {
    "look": {
        "generation5": 0.15,
        "palette": 0.25,
        "hues": 0.8,
        "color_texture": 0.7,
        "correlogram": 0.2,
        "color_edges": 0.8,
        "patterns": 1.0,
        "edge_runs": 1.6,
    },
    "layout": {"generation5": 1, "edge_grid": 4},
    "color": {"hues": 1, "palette": 0.6},
}

_PALETTE_BITS = 4
_PALETTE_REACH = 0.06  # in Oklab


def joined(weights: Mapping[str, float], looks: np.ndarray) -> np.ndarray:
    """The weighted blocks of some `LOOK` records side by side: (pictures, numbers) float32."""
    blocks = [_block(looks, name) for name in weights]
    matrix = np.concatenate(blocks, axis=1, dtype=np.float32)
    matrix *= np.repeat(
        [weights[name] / (255 if name in HISTOGRAM_SLICES else 1) for name in weights],
        [block.shape[1] for block in blocks],
    ).astype(np.float32)
    return matrix


def _block(looks: np.ndarray, name: str) -> np.ndarray:
    if name == "generation5":
        return _sub_images(looks["generation5"].astype(np.float32))
    if name == "palette":
        return _palette_colors(looks["palette"])
    return looks["histograms"][:, HISTOGRAM_SLICES[name]]


def _sub_images(generation5: np.ndarray) -> np.ndarray:
    """The Generation5 numbers, made fit to subtract.

    A line's angle is doubled, so that 179° lies beside 0°, and counts by its sub-image's contrast,
    since the line of a plain sub-image is noise.
    """
    cells = generation5[:, 6:-2].reshape(len(generation5), -1, 8).transpose(2, 0, 1)
    red, green, blue, *deviations, sine, cosine = np.ascontiguousarray(cells)
    contrast = sum(deviations) / 3
    means = [(red + green + blue) / 3, 2 * (red - green), red + green - 2 * blue]
    lines = [2 * sine * cosine * contrast, (cosine**2 - sine**2) * contrast]
    return np.concatenate([*means, 3 * np.sqrt(contrast), *lines], axis=1)


def _palette_colors(palettes: np.ndarray) -> np.ndarray:
    """How present each of a fixed set of colors is. A small accent counts for much."""
    red, green, blue = np.moveaxis(palettes["rgb"] >> (8 - _PALETTE_BITS), -1, 0).astype(np.intp)
    nearness = _nearness_to_anchors()[(red << _PALETTE_BITS | green) << _PALETTE_BITS | blue]
    presence = np.sqrt(palettes["share"] / np.float32(FULL_SHARE))
    return np.sqrt(presence[:, None] @ nearness)[:, 0]


@cache
def _nearness_to_anchors() -> np.ndarray:
    def cube(levels: int) -> np.ndarray:
        return to_oklab(np.indices((levels,) * 3).reshape(3, -1).T * 255 // (levels - 1))

    colors, anchors = cube(2**_PALETTE_BITS), cube(4)
    squares = sum(np.subtract.outer(*axis) ** 2 for axis in zip(colors.T, anchors.T, strict=True))
    return np.exp(np.maximum(squares / (-2 * _PALETTE_REACH**2), -30))


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1, as float32. Zero rows stay zero."""
    floats = vectors.astype(np.float32)
    floats /= np.maximum(lengths(floats), 1e-12)[..., None]
    return floats


def lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.vecdot(vectors, vectors))
