"""Whether two pictures differ by quantization alone, told from JPEG's 8×8 DCT coefficients.

Errors are in 8-bit levels. The transform is orthonormal, so noise keeps its strength in it.
"""

from typing import NamedTuple

import numpy as np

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
AREA, TONE_RANGE = 6, 8  # blocks a side, and levels, over which shifts are added up

# For codecs whose steps we do not know.
NOISE_REACH = 3.7  # times the noise in busy blocks
QUIET_REACH = 2.0  # times the contrast of a block and its neighbors
STRONG, GAIN = 40, 0.04  # a coefficient that any codec keeps; how much those may grow or fade
GRAIN = 0.15  # of the squared noise: what quiet blocks may gain. They may lose three times that.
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

    source: np.ndarray
    copy: np.ndarray
    trial: tuple[np.ndarray, np.ndarray]
    """Much the same source, before and after we coded it as the copy was."""
    blur: float
    """How far the copy's filters may differ from ours, as a share of a block's curvature."""
    is_color: bool = False
    kept_steps: np.ndarray | None = None
    """Those to which the source is rounded itself. If given, it must not be the copy's ghost."""


def coefficients(plane: np.ndarray, most: int | None = None) -> np.ndarray:
    """(blocks, 64), row by row. The first of each block is eight times its mean.

    A plane of more than `most` pixels gives an even sample of its blocks.
    """
    if plane.shape[0] % SIDE or plane.shape[1] % SIDE:
        plane = np.pad(plane, [(0, -length % SIDE) for length in plane.shape], "reflect")
    blocks = plane.reshape(-1, SIDE, plane.shape[1] // SIDE, SIDE).swapaxes(1, 2)
    stride = 1 + plane.size // most if most else 1
    return blocks.reshape(-1, SIDE * SIDE)[::stride].astype(np.float32) @ _DCT


def is_ghost(source: np.ndarray, jpeg: np.ndarray, steps: np.ndarray, own: np.ndarray) -> bool:
    """Whether the source came from the JPEG: its coefficients crowd at the JPEG's own values.

    An edit that is too faint to leave those steps is told by this alone. Only frequencies count at
    which the source's `own` steps are too fine to crowd anything by themselves.
    """
    telling = (own < FINER * steps) & (_FREQUENCY > 0)
    witnesses = np.flatnonzero(abs(source) > np.where(telling, steps / 2, np.inf))
    if len(witnesses) < FEWEST_WITNESSES:
        return False
    sizes = steps[witnesses % len(steps)]
    distances = abs(jpeg.ravel()[witnesses] - source.ravel()[witnesses]) / sizes
    is_coarse = sizes >= _quantile(sizes, 2 / 3)  # an edit blurs these least
    return bool(distances[is_coarse].mean() < GHOST)


def is_quantized(channel: Channel, steps: np.ndarray | None = None) -> bool:
    """Whether the copy is within reach of the source on the whole, in each block, and in tone.

    Without the `steps` of the copy's quantization, the reach is told from the error itself.
    """
    height = len(channel.copy)
    rows = SIDE * -(-height // (SIDE * (1 + channel.copy.size // BAND)))
    bands = (slice(top, top + rows) for top in range(0, height, rows))
    return all(_band_is_quantized(channel, steps, band) for band in bands)


def _band_is_quantized(channel: Channel, steps: np.ndarray | None, band: slice) -> bool:
    height, width = channel.copy[band].shape
    grid = -(-height // SIDE), -(-width // SIDE)
    source, copy = coefficients(channel.source[band]), coefficients(channel.copy[band])
    error = copy - source
    if steps is None:
        contrast = _rms(source[:, 1:])
        busy = _rms(error[:, _LOW])[contrast >= _quantile(contrast, 0.75)]
        noise = max(np.median(busy), ROUNDING)
        if not (channel.is_color or _has_same_texture(source, copy, contrast, noise)):
            return False
        reach = np.tile(QUIET_REACH * (1 + _widened(contrast, grid)), SIDE * SIDE)
        reach[:, 0] = NOISE_REACH * noise
        reach, drift = np.minimum(reach, NOISE_REACH * noise), np.full(len(source), noise)
    else:
        if channel.kept_steps is not None and is_ghost(source, copy, steps, channel.kept_steps):
            return False
        reach = REACH * steps + (abs(copy) < abs(source)) * ((REACH_TO_ZERO - REACH) * steps)
        reach[:, 0] = REACH * steps[0]
        # What clipping, halved color or a palette add to the steps shows in our own trial.
        before, after = (plane[band] for plane in channel.trial)
        trial = coefficients(after.astype(np.int16) - before)
        reach += OVERSHOOT * _widened((abs(trial) - steps / 2).max(axis=1).clip(0), grid)
        drift = trial[:, 0] if steps[0] else abs(trial[:, 0])
    reach += ROUNDING + channel.blur * _rms(source * _CURVATURE)
    reach[:, 0] += SIDE * TONE
    strays = abs(error) / reach
    peaks = strays.max(axis=1)
    usual = 1 if channel.is_color else np.clip(_quantile(peaks, 0.9), 0.5, 1)
    return bool(
        peaks.max() <= PEAK * usual
        and (steps is None or (strays[:, _LOW] > 1).mean() <= STRAYS)
        and _has_same_tone(error[:, 0], source[:, 0], drift, reach[:, 0], grid)
    )


def _has_same_texture(
    source: np.ndarray, copy: np.ndarray, contrast: np.ndarray, noise: float
) -> bool:
    """A codec keeps strong coefficients as they are, and changes little where there is little."""
    is_strong = (abs(source) > max(STRONG, 2 * NOISE_REACH * noise)) & (_FREQUENCY > 0)
    strong, kept = source[is_strong], copy[is_strong]
    is_quiet = contrast <= np.median(contrast)
    gained = np.median((_rms(copy[:, 1:]) ** 2 - contrast**2)[is_quiet])
    room = GRAIN * max(noise, np.median(contrast[is_quiet]) / 2) ** 2
    chance = NOISE_REACH * noise * np.linalg.norm(strong)
    return bool(
        abs(strong @ (kept - strong)) <= GAIN * strong @ strong + chance
        and -max(3 * room, SENSOR_NOISE) <= gained <= room + ROUNDING / 2
    )


def _has_same_tone(
    shift: np.ndarray, level: np.ndarray, drift: np.ndarray, reach: np.ndarray, grid: Grid
) -> bool:
    """Noise cancels out over many blocks. A curve, a tint, a shadow or a faint mark does not.

    `drift` is what the coding itself is expected to do to each mean.
    """
    rows, columns = np.indices(grid) // AREA
    for bins in ((rows * grid[1] + columns).ravel(), level.astype(int) // (SIDE * TONE_RANGE)):
        allowed = SIDE * TONE * np.bincount(bins) + abs(np.bincount(bins, drift))
        chance = np.sqrt(np.bincount(bins, reach**2))
        if (abs(np.bincount(bins, shift)) > allowed + chance).any():
            return False
    return True


def _quantile(values: np.ndarray, share: float) -> float:
    """In a fifth of the time of numpy's own."""
    at = int(share * values.size)
    return np.partition(values.ravel(), at)[at]


def _rms(values: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", values, values) / values.shape[1])[:, None]


def _widened(values: np.ndarray, grid: Grid) -> np.ndarray:
    """The largest of each block and its neighbors, since ringing reaches across blocks."""
    padded = np.pad(values.reshape(grid), 1, "edge")
    rows = np.maximum(np.maximum(padded[:-2], padded[1:-1]), padded[2:])
    return np.maximum(np.maximum(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:]).reshape(-1, 1)
