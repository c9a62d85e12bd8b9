"""What one picture shows beyond another. A crop lies within its original, a second shot not."""

import numpy as np

from imgsom.duplicates.alignment import box_placement
from imgsom.duplicates.detail import Detail
from imgsom.duplicates.filters import smooth
from imgsom.duplicates.overlay import depth_inside, pixel_scale

SLACK = 1.5  # pixels of the coarser picture
PADDING_LEVELS = 8  # by which a border may vary around its gray level
PADDED_SHARE = 0.5  # leaves room for a line of text
CARRIES_ON = 0.6
_CORNERS = np.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]])


def juts_out(own: Detail, other: Detail, placement: np.ndarray) -> bool:
    """Whether a picture's box reaches beyond the other's."""
    into_other = np.linalg.inv(box_placement(other.box)) @ placement
    beyond = abs((into_other @ box_placement(own.box) @ _CORNERS)[:2] - 0.5).max(axis=1) - 0.5
    pixels = beyond / np.hypot(*(into_other[:2, :2] / own.gray.shape[::-1]).T)
    return pixels.max() > _slack(own, other, placement)


def surplus(own: Detail, other: Detail, placement: np.ndarray) -> float:
    """The share of a picture's box that shows something which the other's box does not hold.

    A border or the empty corners of a straightened picture show nothing.
    """
    if not juts_out(own, other, placement):
        return 0.0
    gray = own.gray[own.inner]
    depth = depth_inside(placement, own.gray.shape, other.box)[own.inner]
    outside = depth < -_slack(own, other, placement)
    if not outside.any():
        return 0.0
    level = np.bincount(gray[outside]).argmax()
    at_level = abs(gray - np.int16(level)) <= PADDING_LEVELS
    if (plain := at_level[outside].mean()) >= PADDED_SHARE:
        # A strip of sky is plain too, but it carries on inside.
        rim = at_level[(smooth(outside, 2, 4) > 0) & (depth > 1)]
        if rim.sum() < CARRIES_ON * plain * len(rim):
            return 0.0
    return np.count_nonzero(depth < 0) / depth.size


def _slack(own: Detail, other: Detail, placement: np.ndarray) -> float:
    return SLACK / min(1, pixel_scale(placement, own.gray, other.gray))
