"""Palettes of any size, for a picture or a whole collection, and pictures rebuilt from them."""

import logging
import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from PIL import Image

from imgsom import som
from imgsom.color import color_names, to_hex
from imgsom.errors import ImgsomError, UsageError
from imgsom.images.picture import Picture
from imgsom.jit import summing_kernel
from imgsom.palettes.cloud import at_most, distinct, evenly_drawn, match, settle, spread_out
from imgsom.records import Palette, Swatch

RULES = ("mfd", "kohonen")
MOST_COLORS = 4096
MOST_EPOCHS = 1000
LONGEST_ROW = 8

OPAQUE = 128  # the least alpha of a pixel that counts
COARSE_POINTS, COARSE_POINTS_PER_NODE = 20_000, 32
SAMPLES_PER_NODE = 15
QUICK_EPOCHS, QUICK_RATE = 5, 0.5
PAPER_SAMPLES = (2_000, 200_000)  # between these, the map sees each pixel once an epoch
COLLECTION_SAMPLES = 40_000  # the paper's section 4.4
COLLECTION_POINTS = 1_000_000

LLOYD_STEPS = 4
BREATHS = (0.3, 0.2, 0.14, 0.1, 0.06, 0.03)  # the part of the nodes that each one may move
NUDGE = 0.001  # parts a node from its copy
MOST_ACCENTS, NODES_PER_ACCENT = 2, 8

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PaperSettings:
    """The parameters of the MFD-SOM paper, by default at its values for color."""

    epochs: int = 20
    rate: float = 0.3
    radius: float = 6.0
    epsilon: float = 0.5
    k: float = 100.0

    def __post_init__(self) -> None:
        if not 1 <= self.epochs <= MOST_EPOCHS:
            raise UsageError(f"Epochs go from 1 to {MOST_EPOCHS:,}, not {self.epochs}.")


def picture_palette(
    picture: Picture,
    size: int | tuple[int, int] = (4, 4),
    rule: str = "mfd",
    seed: int = 0,
    paper: PaperSettings | None = None,
) -> Palette:
    """The colors of `picture`, leaving transparent pixels out.

    A short training by `rule` lays out the map, which is then refined for the least error and
    for small vivid accents. With `paper`, it is the plain rule alone, at those settings.
    `size` is the map's rows and columns, or the number of colors.
    """
    shape = _shape(size)
    if picture.damaged:
        log.info("The file ends early. These are the colors of the part that could be read.")
    codes, counts = np.unique(_visible(picture), return_counts=True)
    rgb = _unpacked(codes)
    cloud = distinct(rgb, counts)
    if paper:
        samples = evenly_drawn(cloud, int(counts.sum().clip(*PAPER_SAMPLES)))
        weights = color_map(shape, rule, seed, paper).fit(samples).weights_
    else:
        points = max(COARSE_POINTS, COARSE_POINTS_PER_NODE * _node_count(shape))
        coarse = at_most(points, rgb, counts)
        trained = _quick_map(coarse, shape, rule, seed)
        weights = _refined(trained, coarse, cloud, np.random.default_rng(seed))
    swatches, grid, squared_error = _measure(cloud, weights, shape)
    psnr = -10 * math.log10(squared_error) if squared_error else math.inf
    return Palette(swatches, psnr, grid)


def collection_palette(
    entries: np.ndarray,
    size: int | tuple[int, int] = (25, 25),
    rule: str = "mfd",
    seed: int = 0,
    paper: PaperSettings | None = None,
) -> Palette:
    """The colors of many pictures, from their stored palettes: (n, 16) PALETTE_ENTRY.

    As in the paper, the map learns from entries drawn without regard to their shares, so accents
    get nodes too. The shares that it reports are of all pixels, each picture counting the same.
    """
    shape = _shape(size)
    untrained = color_map(shape, rule, seed, paper or PaperSettings(), start="samples")
    rgb, shares = entries["rgb"].reshape(-1, 3), entries["share"].ravel()
    if not shares.any():
        raise ImgsomError("There are no pictures to take colors from. Widen the choice.")
    drawn = np.random.default_rng(seed).choice(np.flatnonzero(shares), COLLECTION_SAMPLES)
    weights = untrained.fit(rgb[drawn] / 255).weights_
    swatches, grid, _ = _measure(at_most(COLLECTION_POINTS, rgb, shares), weights, shape)
    return Palette(swatches, None, grid)


def rebuilt(picture: Picture, palette: Palette) -> Image.Image:
    """`picture` with each pixel in the palette's nearest color, clear where it did not count."""
    colors = np.unique(_packed(palette.grid))
    pixels = _packed(picture.image)
    codes = np.unique(pixels)
    cloud = distinct(_unpacked(codes), np.ones(len(codes)))
    replacements = np.zeros(1 << 24, "<u4")
    replacements[codes] = colors[match(cloud, _as_weights(colors))[0]]
    image = Image.frombytes("RGB", picture.image.size, replacements[pixels].data, "raw", "RGBX")
    if picture.alpha:
        image.putalpha(picture.alpha.point(lambda alpha: 255 * (alpha >= OPAQUE)))
    return image


def _shape(size: int | tuple[int, int]) -> tuple[int, int]:
    """A few colors make one row, and more the squarest map that holds exactly so many."""
    if not isinstance(size, int):
        return size
    if not 1 <= size <= MOST_COLORS:
        raise UsageError(f"A palette has from 1 to {MOST_COLORS:,} colors, not {size:,}.")
    if size <= LONGEST_ROW:
        return 1, size
    rows = max(rows for rows in range(1, math.isqrt(size) + 1) if size % rows == 0)
    return rows, size // rows


def _node_count(shape: tuple[int, int]) -> int:
    count = som.Lattice(shape).size
    if count > MOST_COLORS:
        raise UsageError(f"A palette has up to {MOST_COLORS:,} colors (64x64), not {count:,}.")
    return count


def color_map(
    shape: tuple[int, int],
    rule: str,
    seed: int,
    settings: PaperSettings,
    start: Literal["random", "samples"] | np.ndarray = "random",
) -> "som.SOM | som.MFDSOM":
    """An untrained torus with the paper's schedule and linear neighborhood, for RGB in 0..1."""
    _node_count(shape)
    if rule not in RULES:
        raise UsageError(f"The rule is mfd or kohonen, not {rule!r}.")
    phases = som.paper_phases(settings.epochs, settings.rate, settings.radius)
    same: dict[str, Any] = {"seed": seed, "phases": phases, "start": start}
    if rule == "mfd":
        return som.MFDSOM(shape, epsilon=settings.epsilon, k=settings.k, **same)
    return som.SOM(shape, neighborhood="linear", wrap=True, shuffle=True, **same)


def _quick_map(cloud: np.ndarray, shape: tuple[int, int], rule: str, seed: int) -> np.ndarray:
    nodes = _node_count(shape)
    settings = PaperSettings(QUICK_EPOCHS, QUICK_RATE, radius=max(shape) / 2)
    untrained = color_map(shape, rule, seed, settings, spread_out(cloud, nodes))
    return untrained.fit(evenly_drawn(cloud, SAMPLES_PER_NODE * nodes)).weights_


def _measure(
    cloud: np.ndarray, weights: np.ndarray, shape: tuple[int, int]
) -> tuple[tuple[Swatch, ...], np.ndarray, float]:
    """With weights rounded to whole levels: the colors in use, the map, the mean squared error."""
    grid = np.rint(255 * weights).clip(0, 255).astype(np.uint8).reshape(*shape, 3)
    codes = np.unique(_packed(grid))
    owners, errors = match(cloud, _as_weights(codes))
    sizes = np.bincount(owners, cloud[3])
    pixels, rgb = float(sizes.sum()), _unpacked(codes)
    names = color_names(rgb)
    swatches = tuple(
        Swatch(to_hex(rgb[color]), float(sizes[color]) / pixels, names[color])
        for color in np.argsort(-sizes, kind="stable")
        if sizes[color]
    )
    return swatches, grid, errors.sum() / (3 * pixels)


def _visible(picture: Picture) -> np.ndarray:
    codes = _packed(picture.image)
    if picture.alpha:
        opaque = np.asarray(picture.alpha).ravel() >= OPAQUE
        return codes[opaque] if opaque.any() else codes
    return codes


def _packed(image: Image.Image | np.ndarray) -> np.ndarray:
    """Each pixel as one number below 2²⁴, which sorts many times faster than three."""
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    return np.frombuffer(image.tobytes("raw", "RGBX"), "<u4") & 0xFFFFFF


def _unpacked(codes: np.ndarray) -> np.ndarray:
    return codes.astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3]


def _as_weights(codes: np.ndarray) -> np.ndarray:
    return (_unpacked(codes) / 255).astype(np.float32)


def _refined(
    trained: np.ndarray, coarse: np.ndarray, fine: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Better weights (nodes, 3), laid out like `trained`. Most work is on the `coarse` cloud."""
    nodes = len(trained)
    if fine.shape[1] <= nodes:
        return _arranged(np.resize(fine[:3].T, (nodes, 3)), trained)
    weights = trained.copy()
    settle(coarse, weights, nodes, LLOYD_STEPS, 0)
    for depth in BREATHS:
        weights = _breathe(coarse, weights, math.ceil(depth * nodes), random)
    settle(fine, weights, nodes, LLOYD_STEPS, min(MOST_ACCENTS, nodes // NODES_PER_ACCENT))
    return _arranged(weights, trained)


def _breathe(
    cloud: np.ndarray, weights: np.ndarray, depth: int, random: np.random.Generator
) -> np.ndarray:
    """Split the nodes with the most error, then merge as many, as in breathing k-means.

    Lloyd steps alone cannot carry a spare node across the color cube to where it is needed.
    """
    owners, errors = match(cloud, weights)
    worst = np.argsort(-np.bincount(owners, errors, len(weights)), kind="stable")[:depth]
    copies = weights[worst] + NUDGE * random.standard_normal((depth, 3), np.float32)
    grown = np.concatenate([weights, copies])
    settle(cloud, grown, len(grown), LLOYD_STEPS - 1, 0)
    settle(cloud, grown, len(weights), LLOYD_STEPS, 0)
    merged = grown[: len(weights)]
    return merged if match(cloud, merged)[1].sum() < errors.sum() else weights


@summing_kernel
def _arranged(colors: np.ndarray, trained: np.ndarray) -> np.ndarray:
    """Swap `colors` in place until no swap brings two of them nearer to the map's own."""
    swapped = True
    while swapped:
        swapped = False
        for a in range(len(colors)):
            for b in range(a):
                loss = 0.0
                for c in range(3):
                    loss += (colors[a, c] - colors[b, c]) * (trained[a, c] - trained[b, c])
                if loss < -1e-6:  # below rounding, a swap could be undone forever
                    swapped = True
                    for c in range(3):
                        colors[a, c], colors[b, c] = colors[b, c], colors[a, c]
    return colors
