"""What differs between two overlaid pictures, in content and in color."""

from dataclasses import dataclass

import numpy as np

from imgsom.duplicates.alignment import smooth, warp
from imgsom.duplicates.verifying.detail import Detail
from imgsom.duplicates.verifying.overlay import Overlay, depth_inside

# The difference that compression and resampling usually stay under, in gray levels.
NOISE, NOISE_BY_CONTRAST = 17.0, 0.75
NOISE_BY_RANGE, LEAST_NOISE = 0.15, 4.0  # in a faint picture, a faint change is content
RETONING_NOISE = 12.0  # at most: colors clip one by one, which no curve of gray can follow
BLOCKS = 6  # a side
BLOCK_CONTRAST = 2.0  # gray levels; a block with less shows too little to judge
WORST_BLOCKS = 30  # percent

GRAY_CHROMA = 4.0  # a picture whose strongest colors are weaker than this is gray
REPAINTED = 30.0  # unexplained chroma, which means that something has another color
SAME_HUE = 0.9  # the cosine between the two pictures' chroma


class Changes:
    def __init__(self, overlay: Overlay) -> None:
        shared = overlay.shared
        self.overlay = overlay
        self.difference = (overlay.second - overlay.first) * shared
        self.details = [(g - smooth(g, 1, 2)) * shared for g in (overlay.first, overlay.second)]
        contrast = smooth(np.maximum(*map(abs, self.details)), 1, 2)
        # Slow differences are ignored: a change of saturation moves the gray of colorful areas.
        sudden = abs(self.difference - smooth(self.difference, 1, 2, 4)) * shared
        noise = np.clip(NOISE_BY_RANGE * np.ptp(overlay.first), LEAST_NOISE, NOISE)
        noise += min(overlay.retoning, RETONING_NOISE)
        self.changed = sudden > noise + NOISE_BY_CONTRAST * contrast

    def agreement(self, where: np.ndarray | None = None) -> float:
        """How well fine detail correlates in all but the worst blocks. Leaves and waves move."""
        one, other = (detail if where is None else detail * where for detail in self.details)
        product, first, second = map(_block_means, (one * other, one * one, other * other))
        contrasts = np.sqrt(np.maximum(first, second))
        judged = contrasts >= min(BLOCK_CONTRAST, contrasts.max() / 2)
        correlations = product[judged] / np.sqrt(first[judged] * second[judged] + 1e-6)
        return float(np.sort(correlations)[len(correlations) * WORST_BLOCKS // 100])


def _block_means(values: np.ndarray) -> np.ndarray:
    blocks = min(BLOCKS, *values.shape)
    high, wide = (side // blocks for side in values.shape)
    rows = values[: blocks * high, : blocks * wide].reshape(blocks, high, -1).mean(axis=1)
    return rows.reshape(blocks, blocks, wide).mean(axis=2)


@dataclass(frozen=True)
class Hues:
    is_gray: tuple[bool, bool]
    repainted: bool  # beyond what a change of saturation, white balance or tint does
    same_hue: bool


def compare_hues(first: Detail, second: Detail, transform: np.ndarray, where: np.ndarray) -> Hues:
    shape = first.colors.shape[1:]
    shared = depth_inside(transform, shape, second.box) > 1
    shared &= depth_inside(np.eye(3), shape, first.box) > 1
    shared &= warp(smooth(where, 2, 4, 8), np.eye(3), shape) > 0.95 if not where.all() else True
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
        repainted=_unexplained(one, other) > REPAINTED and _unexplained(other, one) > REPAINTED,
        same_hue=bool((one[1:] * other[1:]).sum() > SAME_HUE * norms),
    )


def _unexplained(source: np.ndarray, target: np.ndarray) -> float:
    """What is left of the target's chroma after a gain on the source's and a tint by brightness."""
    brightness = target[0] / 128 - 1
    tints = np.array([np.ones_like(brightness), brightness, brightness * brightness])
    chroma = np.vstack([source[1:], target[1:]])
    chroma -= np.linalg.solve(tints @ tints.T + 0.01 * np.eye(3), tints @ chroma.T).T @ tints
    given, wanted = chroma[:2], chroma[2:]
    gain = max(0.0, np.vdot(given, wanted) / (np.vdot(given, given) + 1))
    return _strongest(wanted - gain * given)


def _strongest(chroma: np.ndarray) -> float:
    return float(np.sqrt((chroma * chroma).sum(axis=0).max()))
