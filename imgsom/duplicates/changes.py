"""What differs in content between two overlaid pictures, and whether that is only a caption."""

import numpy as np

from imgsom.duplicates.filters import smooth
from imgsom.duplicates.overlay import Overlay

# A pixel has changed if it differs by more than compression and resampling can explain.
NOISE, NOISE_BY_CONTRAST = 17.0, 0.75
BLOCKS = 6  # a side
BLOCK_CONTRAST = 2.0  # gray levels; a block with less shows too little to judge
WORST_BLOCKS = 30  # percent

CAPTION_HEIGHT = 0.3  # all lines together, as a share of the picture
CAPTION_SHAPE = 2.5  # its length over its height, at least
CAPTION_STROKES = 6
CAPTION_INK = 0.8  # the share of the strokes that one picture must have drawn
STRAY = 0.04  # a line with less of the changes than this is noise
OUTER_PART = 0.25


class Changes:
    def __init__(self, overlay: Overlay) -> None:
        shared = overlay.shared
        # Slow differences are ignored: a change of saturation moves the gray of colorful areas.
        difference = (overlay.second - overlay.first) * shared
        self._difference = (difference - smooth(difference, 1, 2, 4)) * shared
        self._first, self._second = (
            (gray - smooth(gray, 1, 2)) * shared for gray in (overlay.first, overlay.second)
        )
        contrast = smooth(np.maximum(abs(self._first), abs(self._second)), 1, 2)
        self.excess = abs(self._difference) / (NOISE + NOISE_BY_CONTRAST * contrast)
        self.changed = self.excess > 1

    def agreement(self) -> float:
        """How well fine detail correlates in all but the worst blocks. Leaves and waves move."""
        product, first, second = (
            _block_means(one * other)
            for one, other in (
                (self._first, self._second),
                (self._first, self._first),
                (self._second, self._second),
            )
        )
        judged = np.maximum(first, second) >= min(BLOCK_CONTRAST**2, first.max() / 2)
        correlations = product[judged] / np.sqrt(first[judged] * second[judged] + 1e-6)
        return float(np.sort(correlations)[len(correlations) * WORST_BLOCKS // 100])

    def captioned_side(self, anywhere: bool) -> int | None:
        """Which picture, 0 or 1, bears a caption that accounts for every change, if any does."""
        strong = self.changed & (abs(self._difference) > abs(self._difference).max() / 3)
        drawn_by_second = (abs(self._second[strong]) > abs(self._first[strong])).mean()
        if 1 - CAPTION_INK < drawn_by_second < CAPTION_INK:
            return None
        if _is_writing(self.changed, anywhere) or _is_writing(self.changed.T, anywhere):
            return round(drawn_by_second)
        return None


def _is_writing(changed: np.ndarray, anywhere: bool) -> bool:
    """Whether the changes form a few long, low lines made of many strokes."""
    height = len(changed)
    rows = np.flatnonzero(changed.any(axis=1))
    lines = np.split(rows, np.flatnonzero(np.diff(rows) > 0.08 * height) + 1)
    lines = [line for line in lines if changed[line].sum() >= STRAY * changed.sum()]
    rows = np.concatenate(lines)
    if sum(line[-1] - line[0] for line in lines) > CAPTION_HEIGHT * height:
        return False
    if not anywhere and (abs(rows / height - 0.5) < 0.5 - OUTER_PART).any():
        return False
    for line in lines:
        strip = changed[line[0] : line[-1] + 1]
        length = np.ptp(np.flatnonzero(strip.any(axis=0)))
        strokes = (strip[:, 1:] > strip[:, :-1]).sum(axis=1).max()
        if length < CAPTION_SHAPE * len(strip) or strokes < CAPTION_STROKES:
            return False
    return True


def _block_means(values: np.ndarray) -> np.ndarray:
    blocks = min(BLOCKS, *values.shape)
    high, wide = (side // blocks for side in values.shape)
    rows = values[: blocks * high, : blocks * wide].reshape(blocks, high, -1).mean(axis=1)
    return rows.reshape(blocks, blocks, wide).mean(axis=2)
