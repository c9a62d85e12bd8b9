"""What differs in content between two overlaid pictures."""

import numpy as np

from imgsom.duplicates.filters import smooth
from imgsom.duplicates.overlay import Overlay

# The difference that compression and resampling usually stay under, in gray levels.
NOISE, NOISE_BY_CONTRAST = 17.0, 0.75
# A change stands out from the typical block's largest difference, within these multiples of noise.
STANDS_OUT, LEAST_CHANGE, SURE_CHANGE = 2.2, 0.8, 1.5
BLOCKS = 6  # a side
BLOCK_CONTRAST = 2.0  # gray levels; a block with less shows too little to judge
WORST_BLOCKS = 30  # percent


class Changes:
    def __init__(self, overlay: Overlay) -> None:
        shared = overlay.shared
        self.difference = (overlay.second - overlay.first) * shared
        self.details = [(g - smooth(g, 1, 2)) * shared for g in (overlay.first, overlay.second)]
        contrast = smooth(np.maximum(*map(abs, self.details)), 1, 2)
        # Slow differences are ignored: a change of saturation moves the gray of colorful areas.
        sudden = abs(self.difference - smooth(self.difference, 1, 2, 4)) * shared
        excess = sudden / (NOISE + NOISE_BY_CONTRAST * contrast)
        peaks = _by_block(excess, np.maximum)[_has_content(_by_block(contrast, np.maximum) / 3)]
        typical = np.sort(peaks)[(len(peaks) - 1) // 2]
        self.changed = excess > np.clip(STANDS_OUT * typical, LEAST_CHANGE, SURE_CHANGE)

    def agreement(self, where: np.ndarray | None = None) -> float:
        """How well fine detail correlates in all but the worst blocks. Leaves and waves move."""
        one, other = (detail if where is None else detail * where for detail in self.details)
        product, first, second = (
            _by_block(values, np.add) / (one.size / BLOCKS**2)
            for values in (one * other, one * one, other * other)
        )
        judged = _has_content(np.sqrt(np.maximum(first, second)))
        correlations = product[judged] / np.sqrt(first[judged] * second[judged] + 1e-6)
        return float(np.sort(correlations)[len(correlations) * WORST_BLOCKS // 100])


def _has_content(contrasts: np.ndarray) -> np.ndarray:
    return contrasts >= min(BLOCK_CONTRAST, contrasts.max() / 2)


def _by_block(values: np.ndarray, combine: np.ufunc) -> np.ndarray:
    blocks = min(BLOCKS, *values.shape)
    high, wide = (side // blocks for side in values.shape)
    rows = combine.reduce(values[: blocks * high, : blocks * wide].reshape(blocks, high, -1), 1)
    return combine.reduce(rows.reshape(blocks, blocks, wide), 2)
