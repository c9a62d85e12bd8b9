"""What differs in content between two overlaid pictures."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from imgsom.duplicates.alignment import smooth, warp
from imgsom.duplicates.verifying.detail import Detail
from imgsom.duplicates.verifying.overlay import Overlay, depth_inside

# The difference that compression and resampling usually stay under, in gray levels.
NOISE, NOISE_BY_CONTRAST = 17.0, 0.75
# A change stands out from the typical block's largest difference, within these multiples of noise.
STANDS_OUT, LEAST_CHANGE, SURE_CHANGE = 2.2, 0.8, 1.5
BLOCKS = 6  # a side
BLOCK_CONTRAST = 2.0  # gray levels; a block with less shows too little to judge
WORST_BLOCKS = 30  # percent

# In shares of the picture's height:
TOTAL_HEIGHT = 0.35
LINE_GAP = 0.08
OUTER_PART = 0.25

SHAPE = 2.5  # a line's length without its gaps over its height, at least
STROKES = 7
ONE_SIDED, ONE_INK = 0.85, 0.95
STRAY = 0.04  # a line with less of the changes than this is noise
SMOOTH_LEVELS, SMOOTH_SHARE = 1.5, 0.75

GRAY_CHROMA = 4.0  # a picture whose strongest colors are weaker than this is gray
REPAINTED = 30.0  # unexplained chroma, which means that something has another color
SAME_HUE = 0.9  # the cosine between the two pictures' chroma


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


class Caption(NamedTuple):
    side: int  # which of the two pictures bears it
    elsewhere: np.ndarray  # broadcasts to a mask of the rest of the picture


def find_caption(changes: Changes, is_plain: bool) -> Caption | None:
    """The caption that accounts for every change, if there is one."""
    if not changes.changed.any():
        return None
    if (side := _drawn_by(changes)) is None:
        return None
    # In the middle of a smooth ground, more text is more content, as on a slide.
    is_smooth = (abs(changes.details[1 - side]) < SMOOTH_LEVELS).mean() > SMOOTH_SHARE
    anywhere = not (is_plain or is_smooth)
    if (rows := _written_rows(changes.changed, anywhere)) is not None:
        return Caption(side, ~rows[:, None])
    if (columns := _written_rows(changes.changed.T, anywhere)) is not None:
        return Caption(side, ~columns)
    return None


def _drawn_by(changes: Changes) -> int | None:
    """Which picture holds the strokes. Two different texts, or a moved thing, show in both."""
    first, second = (detail[changes.changed] for detail in changes.details)
    strokes = abs(second - first) >= abs(second - first).max() / 2
    in_second = (abs(second) > abs(first))[strokes].mean()
    # Small print on a busy ground stands out less, but it is all lighter or all darker.
    lighter = (changes.difference[changes.changed][strokes] > 0).mean()
    if max(in_second, 1 - in_second) >= ONE_SIDED or max(lighter, 1 - lighter) >= ONE_INK:
        return round(in_second)
    return None


def _written_rows(changed: np.ndarray, anywhere: bool) -> np.ndarray | None:
    """A mask of the rows that hold lines of text, or None if the changes look like no text."""
    height, counts = len(changed), changed.sum(axis=1)
    rows = np.flatnonzero(counts)
    written = np.zeros(height, bool)
    for line in np.split(rows, np.flatnonzero(np.diff(rows) > LINE_GAP * height) + 1):
        if counts[line].sum() < STRAY * counts.sum():
            continue
        if not _is_text(changed[line[0] : line[-1] + 1]):
            return None
        written[max(0, line[0] - 3) : line[-1] + 4] = True
    is_inner = abs(np.flatnonzero(written) / height - 0.5) < 0.5 - OUTER_PART
    if written.mean() > TOTAL_HEIGHT or (not anywhere and is_inner.any()):
        return None
    return written


def _is_text(strip: np.ndarray) -> bool:
    length = np.count_nonzero(strip.any(axis=0))
    strokes = (strip[:, 1:] > strip[:, :-1]).sum(axis=1).max()
    return bool(length >= SHAPE * len(strip) and strokes >= STROKES)


@dataclass(frozen=True)
class Hues:
    is_gray: tuple[bool, bool]
    repainted: bool  # beyond what a change of saturation, white balance or tint does
    same_hue: bool


def compare_hues(first: Detail, second: Detail, transform: np.ndarray) -> Hues:
    shape = first.colors.shape[1:]
    shared = depth_inside(transform, shape, second.box) > 1
    shared &= depth_inside(np.eye(3), shape, first.box) > 1
    if not shared.any():
        shared[:] = True
    one = first.colors[:, shared]
    other = np.array([warp(plane, transform, shape)[shared] for plane in second.colors])
    first_gray, second_gray = (_strongest(colors[1:]) < GRAY_CHROMA for colors in (one, other))
    if first_gray or second_gray:
        return Hues((first_gray, second_gray), repainted=False, same_hue=True)
    # Only what is colored in both counts, so a caption or a clipped highlight does not.
    norms = np.hypot(*one[1:]) @ np.hypot(*other[1:])
    return Hues(
        (False, False),
        repainted=min(_unexplained(one, other), _unexplained(other, one)) > REPAINTED,
        same_hue=bool((one[1:] * other[1:]).sum() > SAME_HUE * norms),
    )


def _unexplained(source: np.ndarray, target: np.ndarray) -> float:
    """What is left of the target's chroma after a gain on the source's and a tint by brightness."""
    brightness = np.vander(target[0] / 255, 3)
    chroma = np.vstack([source[1:], target[1:]]).T
    chroma = chroma - brightness @ np.linalg.lstsq(brightness, chroma)[0]
    given, wanted = chroma[:, :2], chroma[:, 2:]
    gain = max(0.0, (given * wanted).sum() / ((given * given).sum() + 1))
    return _strongest((wanted - gain * given).T)


def _strongest(chroma: np.ndarray) -> float:
    return float(np.hypot(*chroma).max())
