"""What one picture shows beyond another. A crop lies within its original, a second shot not."""

from itertools import product
from typing import NamedTuple

import numpy as np

from imgsom.duplicates.alignment import box_transform, smooth, warp
from imgsom.duplicates.verifying.detail import Detail
from imgsom.duplicates.verifying.overlay import depth_inside, pixel_scale

SLACK = 1.5  # pixels of the coarser picture
PADDING_LEVELS = 8  # by which a border may vary around its gray level
PADDED_SHARE = 0.5  # leaves room for a line of text
CARRIES_ON = 0.6  # of the share in one shade outside, which is also found just inside
FILLED = 0.97  # the share in one shade, with which corners are empty
SAME_STRIP = 0.9  # the share of a strip that is equal in both
# No hand shakes by a slope of 7 degrees, nor turns a camera about the very middle of its frame.
TILT, TILT_ABOUT_MIDDLE, SAME_MIDDLE = 0.12, 0.01, 0.004
AMPLE = 0.25  # of a picture: more than a caption adds
SEAM, SEAM_SAMPLES = 3, 64  # pixels across it, and samples along it
SEAM_RATIO = 2.0  # of the step across it to the steps beside it
PANEL_SLACK = 0.1  # of a side: how far from the middle two panels may meet
_CORNERS = np.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]])


class Surplus(NamedTuple):
    share: float = 0.0
    is_foreign: bool = False  # put around the other picture, as in a collage or a screenshot

    @property
    def own_share(self) -> float:
        return 0.0 if self.is_foreign else self.share


def juts_out(own: Detail, other: Detail, transform: np.ndarray) -> bool:
    """Whether a picture's box reaches beyond the other's."""
    into_other = np.linalg.inv(box_transform(other.box)) @ transform
    beyond = abs((into_other @ box_transform(own.box) @ _CORNERS)[:2] - 0.5).max(axis=1) - 0.5
    pixels = beyond / np.hypot(*(into_other[:2, :2] / own.gray.shape[::-1]).T)
    return pixels.max() > _slack(own, other, transform)


def surplus(own: Detail, other: Detail, transform: np.ndarray) -> Surplus:
    """What a picture's box shows that the other's box does not hold.

    A border or the empty corners of a turned picture show nothing.
    """
    if not juts_out(own, other, transform):
        return Surplus()
    depth = depth_inside(transform, own.gray.shape, other.box)[own.inner]
    outside = depth < -_slack(own, other, transform)
    if not outside.any() or _is_in_border(own, other, transform, outside):
        return Surplus()
    gray = own.gray[own.inner]
    at_level = abs(gray - np.int16(np.bincount(gray[outside]).argmax())) <= PADDING_LEVELS
    plain, is_tilted = at_level[outside].mean(), _is_tilted(transform, other)
    if is_tilted and plain >= FILLED:
        return Surplus()
    is_padded = plain >= PADDED_SHARE and not _carries_on(at_level, outside, depth)
    is_ample = outside.mean() > AMPLE and plain < FILLED and not is_tilted
    if is_padded and not is_ample:
        return Surplus()
    is_foreign = is_ample and (
        (is_padded and own.is_printed) or _has_seam(own, np.linalg.inv(transform))
    )
    return Surplus(np.count_nonzero(depth < 0) / depth.size, bool(is_foreign))


def _is_in_border(own: Detail, other: Detail, transform: np.ndarray, outside: np.ndarray) -> bool:
    """Whether the other picture has the same strip, such as of sky, which passed for its border."""
    if juts_out(own, other.with_border(), transform):
        return False
    difference = (warp(other.gray, transform, own.gray.shape) - own.gray)[own.inner][outside]
    return (abs(difference) <= 2 * PADDING_LEVELS).mean() >= SAME_STRIP


def _carries_on(at_level: np.ndarray, outside: np.ndarray, depth: np.ndarray) -> bool:
    """A strip of sky is as plain as padding, but its shade goes on inside the other's frame."""
    rim = at_level[(smooth(outside, 2, 4) > 0) & (depth > 1)]
    return rim.sum() >= CARRIES_ON * at_level[outside].mean() * len(rim)


def panels(detail: Detail) -> list[np.ndarray]:
    """The boxes of the two photos in a collage, or none if no seam runs through the middle."""
    for axis, gray in enumerate((detail.gray, detail.gray.T)):
        lines = gray[:: max(1, len(gray) // SEAM_SAMPLES)].astype(np.int16)
        steps = np.median(abs(lines[:, SEAM:] - lines[:, :-SEAM]), axis=0) + 2
        spots = (np.arange(len(steps)) + (SEAM + 1) / 2) / gray.shape[1]
        is_near = abs(spots - 0.5) < PANEL_SLACK
        is_seam = is_near & (steps > 2 * SEAM_RATIO * np.median(steps[is_near]))
        if is_seam.any():
            first, second = detail.box.copy(), detail.box.copy()
            first[axis + 2], second[axis] = spots[is_seam][[0, -1]]
            return [box for box in (first, second) if box[axis + 2] - box[axis] > AMPLE]
    return []


def _has_seam(own: Detail, into_own: np.ndarray) -> bool:
    """Whether a picture breaks off where the other one ends. Around a crop it would run on."""
    apart = SEAM / np.linalg.norm(into_own[:2, :2] * np.c_[own.gray.shape[::-1]], axis=0)
    seams = []
    for axis, end in product((0, 1), (0, 1)):
        strip, outward = np.zeros((3, 3)), (2 * end - 1) * apart[axis]
        strip[1 - axis, 0] = strip[2, 2] = 1
        strip[axis, 1:] = 5 * outward, end - 4 * outward  # four lines inside, and one beyond
        if abs((into_own @ strip @ [0.5, 1, 1])[:2] - 0.5).max() < 0.5:
            lines = warp(own.gray, into_own @ strip, (5, SEAM_SAMPLES))
            steps = np.median(abs(np.diff(lines, axis=0)), axis=1) + 2
            seams.append(steps[3] / steps[:2].mean())
    return bool(seams) and bool(np.median(np.log(seams)) >= np.log(SEAM_RATIO))


def _is_tilted(transform: np.ndarray, other: Detail) -> bool:
    x, y = abs(transform[:2, 0] * other.size)
    is_about_middle = abs(transform[:2] @ [0.5, 0.5, 1] - 0.5).max() < SAME_MIDDLE
    return bool(min(x, y) > (TILT_ABOUT_MIDDLE if is_about_middle else TILT) * max(x, y))


def _slack(own: Detail, other: Detail, transform: np.ndarray) -> float:
    return SLACK / min(1, pixel_scale(transform, own.gray, other.gray))
