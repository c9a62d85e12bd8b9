"""Whether two pictures differ by quantization alone, told from JPEG's 8×8 DCT coefficients.

Errors are in 8-bit levels. The transform is orthonormal, so noise keeps its strength in it.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image

SIDE = 8
BAND = 2_000_000  # pixels that are judged at a time

# A coefficient may lie this many steps from its source: half a step, and a little for a keeper that
# was compressed from the same master. Encoders that save bits go further, but only toward zero.
REACH, REACH_TO_ZERO = 0.6, 1.0
ROUNDING = 1.2  # between two decoders
TONE = 0.7  # by which converting colors may shift a mean
OVERSHOOT = 1.5  # times what our own coding leaves beyond half a step
STRAYS = 0.005  # the share of the low frequencies that may be out of reach
PEAK = 3.0  # times as much of the reach as most blocks use
AREA = 6  # blocks a side

# For codecs whose steps we do not know.
NOISE_REACH = 3.7  # times the noise in busy blocks
QUIET_REACH = 2.0  # times the contrast of a block and its neighbors
STRONG, GAIN = 40, 0.04  # a coefficient that any codec keeps; how much those may grow or fade
GRAIN, SMOOTHED = 0.15, 0.4  # what quiet blocks may gain and lose, as shares of the squared noise
SENSOR_NOISE = 6.0  # the variance that they may lose in any case

GHOST = 0.18  # steps from the source, on average. Rounding leaves a quarter.
FINER = 0.7  # times a step
FEWEST_WITNESSES = 150  # coefficients

_ORDER = np.arange(SIDE)
_COSINES = np.cos(np.pi * np.outer(_ORDER + 0.5, _ORDER) / SIDE)
_DCT = np.kron(*[_COSINES / np.linalg.norm(_COSINES, axis=0)] * 2).astype(np.float32)
_FREQUENCY = np.add.outer(_ORDER, _ORDER).ravel()
_LOW = np.flatnonzero((_FREQUENCY > 0) & (_FREQUENCY < 5))  # where steps are finest
_CURVATURE = np.add.outer(*[1 - np.cos(np.pi * _ORDER / SIDE)] * 2).ravel().astype(np.float32)

Grid = tuple[int, int]  # rows and columns of blocks


class Channel(NamedTuple):
    """One plane of a copy, and of the source that it may have been made from."""

    source: Image.Image
    copy: Image.Image
    trial: tuple[Image.Image, Image.Image]
    """Much the same source, before and after we coded it as the copy was."""
    steps: np.ndarray | None
    """Those of the copy's quantization, if they are known."""
    blur: float
    """How far the copy's filters may differ from ours, as a share of a block's curvature."""
    is_color: bool = False


def coefficients(plane: Image.Image | np.ndarray, most: int | None = None) -> np.ndarray:
    """(blocks, 64), row by row. The first of each block is eight times its mean.

    A plane of more than `most` pixels gives an even sample of its blocks.
    """
    levels = np.asarray(plane)
    levels = np.pad(levels, [(0, -length % SIDE) for length in levels.shape], "reflect")
    blocks = levels.reshape(-1, SIDE, levels.shape[1] // SIDE, SIDE).swapaxes(1, 2)
    stride = 1 + levels.size // most if most else 1
    return blocks.reshape(-1, SIDE * SIDE)[::stride].astype(np.float32) @ _DCT


def is_ghost(source: Image.Image, jpeg: Image.Image, steps: np.ndarray, own: np.ndarray) -> bool:
    """Whether the source came from the JPEG: its coefficients crowd at the JPEG's own values.

    An edit that is too faint to leave those steps is told by this alone. Only frequencies count at
    which the source's `own` steps are too fine to crowd anything by themselves.
    """
    made, coded = (coefficients(plane, BAND) for plane in (source, jpeg))
    witnesses = (abs(made) > steps / 2) & (own < FINER * steps) & (_FREQUENCY > 0)
    sizes = np.broadcast_to(steps, made.shape)[witnesses]
    if len(sizes) < FEWEST_WITNESSES:
        return False
    coarsest = np.argsort(sizes, kind="stable")[-len(sizes) // 3 :]  # an edit blurs these least
    return bool((abs(coded - made)[witnesses] / sizes)[coarsest].mean() < GHOST)


def is_quantized(channel: Channel) -> bool:
    """Whether the copy is within reach of the source on the whole, in each block, and in tone."""
    width, height = channel.copy.size
    rows = SIDE * -(-height // (SIDE * (1 + width * height // BAND)))
    boxes = ((0, top, width, min(top + rows, height)) for top in range(0, height, rows))
    return all(_band_is_quantized(channel, box) for box in boxes)


def _band_is_quantized(channel: Channel, box: tuple[int, int, int, int]) -> bool:
    grid = -((box[1] - box[3]) // SIDE), -(-box[2] // SIDE)
    source, copy = (coefficients(plane.crop(box)) for plane in (channel.source, channel.copy))
    error, steps = copy - source, channel.steps
    if steps is None:
        contrast = _rms(source[:, 1:])
        noise = np.median(_rms(error[:, _LOW])[contrast >= np.quantile(contrast, 0.75)])
        if not (channel.is_color or _has_same_texture(source, copy, contrast, noise)):
            return False
        reach = np.tile(QUIET_REACH * (1 + _widened(contrast, grid)), SIDE * SIDE)
        reach[:, 0] = NOISE_REACH * noise
        reach, drift = np.minimum(reach, NOISE_REACH * noise), np.full(len(source), noise)
    else:
        reach = np.where(abs(copy) < abs(source), REACH_TO_ZERO * steps, REACH * steps)
        reach[:, 0] = REACH * steps[0]
        # What clipping, halved color or a palette add to the steps shows in our own trial.
        before, after = (coefficients(plane.crop(box)) for plane in channel.trial)
        overshoot = (abs(after - before) - steps / 2).clip(0)
        reach += OVERSHOOT * _widened(overshoot.max(axis=1), grid)
        drift = steps[0] / 2 + overshoot[:, 0]
    reach += ROUNDING + channel.blur * _rms(source * _CURVATURE)
    reach[:, 0] += SIDE * TONE
    strays = abs(error) / reach
    peaks = strays.max(axis=1)
    usual = 1 if channel.is_color else np.clip(np.quantile(peaks, 0.9), 0.5, 1)
    return bool(
        peaks.max() <= PEAK * usual
        and (steps is None or (strays[:, _LOW] > 1).mean() <= STRAYS)
        and _has_same_tone(error[:, 0], source[:, 0], drift + SIDE * TONE, reach[:, 0], grid)
    )


def _has_same_texture(
    source: np.ndarray, copy: np.ndarray, contrast: np.ndarray, noise: float
) -> bool:
    """A codec keeps strong coefficients as they are, and changes little where there is little."""
    is_strong = (abs(source) > max(STRONG, 2 * NOISE_REACH * noise)) & (_FREQUENCY > 0)
    strong, kept = source[is_strong], copy[is_strong]
    gained = np.median((_rms(copy[:, 1:]) ** 2 - contrast**2)[contrast <= np.median(contrast)])
    chance = NOISE_REACH * noise * np.linalg.norm(strong)
    return bool(
        abs(strong @ (kept - strong)) <= GAIN * strong @ strong + chance
        and -max(SMOOTHED * noise**2, SENSOR_NOISE) <= gained <= GRAIN * noise**2 + ROUNDING / 2
    )


def _has_same_tone(
    shift: np.ndarray, level: np.ndarray, drift: np.ndarray, reach: np.ndarray, grid: Grid
) -> bool:
    """Noise cancels out over many blocks. A curve, a tint, a shadow or a faint mark does not.

    `drift` is the part of each mean's `reach` that may not cancel out.
    """
    rows, columns = np.indices(grid) // AREA
    areas, tones = (rows * grid[1] + columns).ravel(), level.astype(int) // (SIDE * 8)
    return all(
        np.all(
            abs(np.bincount(bins, shift))
            <= np.bincount(bins, drift) + np.sqrt(np.bincount(bins, reach**2))
        )
        for bins in (areas, tones)
    )


def _rms(values: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", values, values) / values.shape[1])[:, None]


def _widened(values: np.ndarray, grid: Grid) -> np.ndarray:
    """The largest of each block and its neighbors, since ringing reaches across blocks."""
    padded = np.pad(values.reshape(grid), 1, "edge")
    rows = np.maximum(np.maximum(padded[:-2], padded[1:-1]), padded[2:])
    return np.maximum(np.maximum(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:]).reshape(-1, 1)
