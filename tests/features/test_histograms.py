"""Each histogram kernel against a plain NumPy version."""

import numpy as np
import pytest

from imgsom import features
from imgsom.color import to_oklab
from imgsom.features.blocks import HISTOGRAM_SLICES
from imgsom.images.decode import decode
from tests.support import FIXTURES

PIXELS = decode(FIXTURES / "astronaut-1.jpg").square(128)
EDGES = features.sobel(PIXELS)


def sums_of_four(plane):
    return plane.astype(int).reshape(len(plane) // 2, 2, -1, 2, *plane.shape[2:]).sum(axis=(1, 3))


RGB = (sums_of_four(PIXELS) >> 5) * 8 + 4
BELL = np.exp(-0.5 * (np.linspace(-0.5, 0.5, 64) / 0.3) ** 2)


def shares(bins, length, weights=None):
    counts = np.bincount(bins.ravel(), None if weights is None else weights.ravel(), length)
    return counts / counts.sum()


def color_bins():
    lightness, a, b = np.moveaxis(to_oklab(RGB), -1, 0)
    hue = (np.degrees(np.arctan2(b, a)) // 36).astype(int) % 10
    tint = np.select([np.hypot(a, b) < 0.018, np.hypot(a, b) < 0.07], [0, 1 + hue], 11 + hue)
    return 3 * tint + (lightness >= 0.42) + (lightness >= 0.68)


def hues():
    red, green, blue = np.moveaxis(RGB, -1, 0)
    hue = np.angle(red + green * np.exp(2j * np.pi / 3) + blue * np.exp(-2j * np.pi / 3)) * (
        RGB.std(-1) > 0
    )
    saturation = np.minimum(4 * (1 - RGB.min(-1) / RGB.max(-1)) ** 0.75, 3).astype(int)
    bins = (
        np.round(hue * 7 / np.pi + 1e-6).astype(int) % 14 * 16 + saturation * 4 + RGB.max(-1) // 64
    )
    return shares(bins, 224, np.outer(BELL, BELL))


def color_texture():
    ground = np.digitize(sums_of_four(EDGES.strength) / 4, [24, 90])
    return shares(3 * color_bins() + ground, 189, np.outer(BELL, BELL))


def correlogram():
    colors = color_bins()
    here = colors[:60, :60]
    same = [
        (here == colors[:60, d : 60 + d]) * 1 + (here == colors[d : 60 + d, :60]) for d in (1, 4)
    ]
    counts = [np.bincount(here.ravel(), repeats.ravel(), 63) for repeats in same]
    return np.ravel(counts / (2 * np.bincount(here.ravel(), minlength=63) + 16))


def color_edges():
    red, green, blue = np.moveaxis(sums_of_four(PIXELS), -1, 0)
    changes = [
        abs(p[:60:2, d : 60 + d] - p[:60:2, :60]) + abs(p[d : 60 + d : 2, :60] - p[:60:2, :60])
        for d in (1, 4)
        for p in (red - green, (red + green) // 2 - blue)
    ]
    return np.ravel([shares(np.digitize(c, 6 * 2 ** np.arange(6)), 7) for c in changes])


def patterns():
    rings = [f"{code:08b}" for code in range(256)]
    uniform = [c for c, ring in enumerate(rings) if (ring + ring[0]).count("01") <= 1]
    bin_of = np.array([uniform.index(code) if code in uniform else 58 for code in range(256)])
    gray, result = EDGES.gray.astype(int), []
    for _ in range(3):
        windows = np.lib.stride_tricks.sliding_window_view(gray, (3, 3))
        bits = (windows >= windows[..., 1:2, 1:2] + 12) * [[1, 2, 4], [128, 0, 8], [64, 32, 16]]
        result.append(shares(bin_of[bits.sum(axis=(2, 3))], 59))
        gray = (sums_of_four(gray) + 2) // 4
    return np.ravel(result)


def octants():
    return np.round(EDGES.direction / 22.5).astype(int) % 8


def edge_runs():
    runs = np.where(EDGES.strength > 40, octants(), 8)
    here = runs[:123, :123]
    return np.array([
        np.sum((here == h) & (runs[y : 123 + y, x : 123 + x] == h)) / (np.sum(here == h) + 30)
        for y, x in ((2, 0), (0, 2), (5, 0), (0, 5))
        for h in range(8)
    ])  # fmt: skip


def edge_grid():
    y, x = np.indices((128, 128))
    return shares((y // 32 * 4 + x // 32) * 8 + octants(), 128, EDGES.strength * ((x + y) % 2))


@pytest.mark.parametrize(
    "reference", [hues, color_texture, correlogram, color_edges, patterns, edge_runs, edge_grid]
)
def test_block_agrees_with_numpy(reference):
    stored = features.look_histograms(PIXELS, EDGES)[HISTOGRAM_SLICES[reference.__name__]]
    np.testing.assert_allclose(stored, 255 * np.cbrt(reference()), atol=0.6)
