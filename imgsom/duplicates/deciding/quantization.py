"""Whether two planes of a picture differ by quantization alone. Errors are in 8-bit levels."""

from typing import NamedTuple

import numpy as np

from imgsom.duplicates.deciding.coefficients import (
    CURVATURE,
    FREQUENCY,
    LOW,
    SIDE,
    coefficients,
    contrast,
    rms,
)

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
GAIN = 0.04  # by which contrast, color or strong coefficients may grow or fade
FAINT = 0.1  # a change of contrast or color by less than this is rounding

# For codecs whose steps we do not know.
NOISE_REACH = 3.7  # times the noise in busy blocks
QUIET_REACH = 2.0  # times the contrast of a block and its neighbors
STRONG = 40  # a coefficient that any codec keeps
GRAIN = 0.15  # of the squared noise: what quiet blocks may gain. They may lose three times that.
SENSOR_NOISE = 6.0  # the variance that they may lose in any case


class Channel(NamedTuple):
    """One plane of a copy, and of the source that it may have been made from."""

    source: np.ndarray
    copy: np.ndarray
    trial: tuple[np.ndarray, np.ndarray]
    """Much the same source, before and after we coded it as the copy was."""
    blur: float
    """How far the copy's filters may differ from ours, as a share of a block's curvature."""
    noise: float = 0.0
    """That of the keeper's own coding, which a copy of the same master lacks."""
    is_color: bool = False


def is_quantized(channel: Channel, steps: np.ndarray | None = None) -> bool:
    """Whether the copy is within reach of the source on the whole, in each block, and in tone.

    Without the `steps` of the copy's quantization, the reach is told from the error itself.
    """
    height = len(channel.copy)
    rows = SIDE * -(-height // (SIDE * (1 + channel.copy.size // BAND)))
    bands = (_Band(channel, slice(top, top + rows)) for top in range(0, height, rows))
    return all(band.fits_unknown_steps() if steps is None else band.fits(steps) for band in bands)


class _Band:
    def __init__(self, channel: Channel, rows: slice) -> None:
        self._channel, self._rows = channel, rows
        self._source, self._copy = (coefficients(plane[rows]) for plane in channel[:2])
        self._error = self._copy - self._source
        self._grid = [-(-length // SIDE) for length in channel.copy[rows].shape]
        self._blur = channel.blur * rms(self._source * CURVATURE)

    def fits(self, steps: np.ndarray) -> bool:
        # What clipping, halved color or a palette add to the steps shows in our own trial.
        before, after = (plane[self._rows] for plane in self._channel.trial)
        trial = coefficients(after.astype(np.int16) - before)
        overshoot = (abs(trial) - steps / 2).clip(0)
        is_to_zero = (abs(self._copy) < abs(self._source)) & (FREQUENCY > 0)
        reach = np.where(is_to_zero, REACH_TO_ZERO * steps, REACH * steps)
        reach += OVERSHOOT * self._widened(overshoot.max(axis=1))
        if not self._channel.is_color:  # grain pushes many coefficients a little too far
            beyond = abs(self._error[:, LOW]) - steps[LOW] / 2 * (1 + is_to_zero[:, LOW])
            room = TONE**2 + self._channel.noise**2 + (self._blur / 2) ** 2
            room += 2 * self._widened(_variance(overshoot[:, LOW], steps[LOW]))
            if (_variance(beyond.clip(0), steps[LOW]) / room).mean() > 1:
                return False
        return self._is_within(reach, trial[:, 0] if steps[0] else abs(trial[:, 0]), STRAYS)

    def fits_unknown_steps(self) -> bool:
        busyness = contrast(self._source)
        busy = rms(self._error[:, LOW])[busyness >= _quantile(busyness, 0.75)]
        noise = max(_quantile(busy, 0.5), ROUNDING)
        if not (self._channel.is_color or self._has_same_texture(busyness, noise)):
            return False
        reach = np.tile(QUIET_REACH * (1 + self._widened(busyness)), SIDE * SIDE)
        reach[:, 0] = np.inf
        return self._is_within(reach.clip(0, NOISE_REACH * noise), np.full(len(reach), noise), 1)

    def _is_within(self, reach: np.ndarray, drift: np.ndarray, most_strays: float) -> bool:
        """`drift` is what the coding itself is expected to do to each block's mean."""
        reach += ROUNDING + self._blur
        reach[:, 0] += SIDE * TONE
        strays = abs(self._error) / reach
        peaks = strays.max(axis=1)
        usual = 1 if self._channel.is_color else np.clip(_quantile(peaks, 0.9), 0.5, 1)
        return bool(
            peaks.max() <= PEAK * usual
            and (strays[:, LOW] > 1).mean() <= most_strays
            and self._has_same_tone(drift, reach[:, 0])
        )

    def _has_same_texture(self, busyness: np.ndarray, noise: float) -> bool:
        """A codec keeps strong coefficients, and changes little where there is little."""
        is_strong = (abs(self._source) > max(STRONG, 2 * NOISE_REACH * noise)) & (FREQUENCY > 0)
        strong, change = self._source[is_strong], self._error[is_strong]
        is_quiet = busyness <= _quantile(busyness, 0.5)
        gained = _quantile((contrast(self._copy) ** 2 - busyness**2)[is_quiet], 0.5)
        room = GRAIN * max(noise, _quantile(busyness, 0.25) / 2) ** 2
        chance = NOISE_REACH * noise * np.linalg.norm(strong)
        return bool(
            abs(strong @ change) <= GAIN * strong @ strong + chance
            and -max(3 * room, SENSOR_NOISE) <= gained <= room + ROUNDING / 2
        )

    def _has_same_tone(self, drift: np.ndarray, reach: np.ndarray) -> bool:
        """Noise cancels out over many blocks. A curve, a tint, a shadow or a faint mark stays."""
        level, shift = self._source[:, 0], self._error[:, 0]
        rows, columns = np.indices(self._grid) // AREA
        areas = (rows * self._grid[1] + columns).ravel()
        for bins in (areas, level.astype(int) // (SIDE * TONE_RANGE)):
            allowed = SIDE * TONE * np.bincount(bins) + abs(np.bincount(bins, drift))
            chance = np.sqrt(np.bincount(bins, reach**2))
            if (abs(np.bincount(bins, shift)) > allowed + chance).any():
                return False
        # One number for the whole band is surer still, and sees more color in a pale picture.
        swing = level - level.mean()
        allowed = GAIN * swing @ swing + SIDE * FAINT * abs(swing).sum() + max(0, drift @ swing)
        return shift @ swing <= allowed + np.linalg.norm(reach * swing) / 2

    def _widened(self, values: np.ndarray) -> np.ndarray:
        """The largest of each block and its neighbors, since ringing reaches across blocks."""
        padded = np.pad(values.reshape(self._grid), 1, "edge")
        rows = np.maximum(np.maximum(padded[:-2], padded[1:-1]), padded[2:])
        return np.maximum(np.maximum(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:]).reshape(-1, 1)


def _variance(beyond: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Of the noise in each block that would push its coefficients this far beyond their steps."""
    return (beyond * (4 * steps + beyond)).mean(axis=1, keepdims=True)


def _quantile(values: np.ndarray, share: float) -> float:
    """In a fifth of the time of numpy's own."""
    at = int(share * values.size)
    return np.partition(values.ravel(), at)[at]
