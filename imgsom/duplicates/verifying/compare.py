"""The fine check: is one picture an edit of the other, another shot of the scene, or neither?"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imgsom.duplicates.alignment import box_transform, distortion, smooth
from imgsom.duplicates.verifying.changes import Caption, Changes, Hues, compare_hues, find_caption
from imgsom.duplicates.verifying.detail import PLAIN, Detail, sharpness
from imgsom.duplicates.verifying.overlay import Overlay, align, depth_inside, overlay, pixel_scale
from imgsom.duplicates.verifying.verdict import Relation, Side, Verdict

COPY_AGREEMENT = 0.78
SERIES_AGREEMENT = 0.25
STRAY_PIXELS = 1
DRAWING = 0.93  # the plain share of an icon or a logo
DISTORTION = 0.03
UNTURNED = 0.004
RETONED, RECOLORED = 6, 15  # gray levels, on average
BLURRED = 2  # steps; resampling alone takes one

SLACK = 1.5  # pixels of the coarser picture
PADDING_LEVELS = 8  # by which a border may vary around its gray level
PADDED_SHARE = 0.5  # leaves room for a line of text
CARRIES_ON = 0.6
_CORNERS = np.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]])


def compare(first: Detail, second: Detail, transform: np.ndarray) -> Verdict:
    """Judge two pictures, given roughly where the first lies in the second."""
    if first.is_printed and second.is_printed:
        first, second = first.with_border(), second.with_border()
    exact = align(first, second, transform)
    if exact is None or first.has_frames or second.has_frames:
        return Verdict(Relation.DIFFERENT)
    if pixel_scale(exact, first.gray, second.gray) < 1:
        return _judge(second, first, np.linalg.inv(exact)).reversed()
    return _judge(first, second, exact)


def differ_in_time(first: str | None, second: str | None) -> bool:
    """Whether two capture times are known to differ. Many editors drop the fraction of a second."""
    if not first or not second:
        return False
    return not (first.startswith(second) or second.startswith(first))


def needs_closer_look(first: Detail, second: Detail, verdict: Verdict) -> bool:
    """Whether these seeming copies could be pages that differ in a word too small to see yet."""
    if verdict.relation is not Relation.COPY or not _is_plain(first, second):
        return False
    is_one_exposure = first.taken_at is not None and first.taken_at == second.taken_at
    is_blurred = "blurred" in verdict.first.edits + verdict.second.edits
    has_more = all(one.size.prod() > 1.5 * one.gray.size for one in (first, second))
    return has_more and not is_one_exposure and not is_blurred


def _is_plain(first: Detail, second: Detail) -> bool:
    return min(first.plain_share, second.plain_share) >= PLAIN


def _judge(first: Detail, second: Detail, transform: np.ndarray) -> Verdict:
    # On a slide, what looks like a border is content: it holds the title.
    is_plain = _is_plain(first, second)
    one, other = (first.with_border(), second.with_border()) if is_plain else (first, second)
    overlaid = overlay(one, other, transform)
    if overlaid is None:
        return Verdict(Relation.DIFFERENT)
    pair = _Pair(one, other, transform, overlaid, is_plain, first.is_printed and second.is_printed)
    score = pair.changes.agreement(pair.caption.elsewhere if pair.caption else None)
    taken_apart = differ_in_time(first.taken_at, second.taken_at)
    if score >= COPY_AGREEMENT and not taken_apart and pair.is_copy():
        return Verdict(Relation.COPY, score, transform, *pair.sides())
    if score >= SERIES_AGREEMENT and (taken_apart or not is_plain):
        sides = Side(sharpness=sharpness(first)), Side(sharpness=sharpness(second))
        return Verdict(Relation.SERIES, score, transform, *sides)
    return Verdict(Relation.DIFFERENT)


@dataclass(frozen=True)
class _Pair:
    """Each finding is worked out only if the decision comes to it."""

    first: Detail
    second: Detail
    transform: np.ndarray
    overlay: Overlay
    is_plain: bool
    is_printed: bool

    def is_copy(self) -> bool:
        has_changed = np.count_nonzero(self.changes.changed) > STRAY_PIXELS
        if self.caption is None and (has_changed or self.hues.repainted):
            return False
        if min(self.surpluses) > 0 or self._is_panned():
            return False
        return not self.is_plain or self._is_same_artwork()

    def _is_panned(self) -> bool:
        """One frame, shifted: a moved camera, even if all that came into view is plain."""
        is_unturned = abs(self.transform[:2, :2] - np.eye(2)).max() < UNTURNED
        return all(self.wider) and is_unturned and (self.first.size == self.second.size).all()

    def _is_same_artwork(self) -> bool:
        """Where little is shown, a new color, shape or direction makes a new picture."""
        first, second = self.first, self.second
        if not self.hues.same_hue or self.overlay.is_recolored(RECOLORED):
            return False
        if distortion(self.transform, first.size, second.size) > DISTORTION:
            return False
        is_drawing = min(first.plain_share, second.plain_share) >= DRAWING
        if is_drawing or first.is_transparent or second.is_transparent:
            is_upright = (np.diag(self.transform) > 0.5).all()
            return bool(is_upright) and self.same_frame and self.overlay.retoning <= RETONED
        return True

    @cached_property
    def changes(self) -> Changes:
        return Changes(self.overlay)

    @cached_property
    def caption(self) -> Caption | None:
        return None if self.is_printed else find_caption(self.changes, self.is_plain)

    @cached_property
    def hues(self) -> Hues:
        return compare_hues(self.first, self.second, self.transform)

    @cached_property
    def surpluses(self) -> tuple[float, float]:
        return (
            surplus(self.first, self.second, self.transform),
            surplus(self.second, self.first, np.linalg.inv(self.transform)),
        )

    @cached_property
    def wider(self) -> tuple[bool, bool]:
        """Whether each picture's frame, border and all, reaches beyond the other's."""
        first, second = self.first.with_border(), self.second.with_border()
        backward = np.linalg.inv(self.transform)
        return juts_out(first, second, self.transform), juts_out(second, first, backward)

    @property
    def same_frame(self) -> bool:
        return not any(self.wider)

    def sides(self) -> tuple[Side, Side]:
        return self._side(0), self._side(1)

    def _side(self, side: int) -> Side:
        shows_less = self.surpluses[1 - side] > 0
        is_written_on = self.caption is not None and self.caption.side == side
        edits = {
            "cropped": shows_less and not self.same_frame,
            "bordered": self.wider[side] and not self.surpluses[side],
            "captioned": is_written_on or (shows_less and self.same_frame),
            "gray": self.hues.is_gray[side] and not self.hues.is_gray[1 - side],
            "blurred": (self.overlay.blur if side else -self.overlay.blur) >= BLURRED,
            "retoned": self.overlay.retoning > RETONED,
        }
        extent = 1 / (1 - self.surpluses[side])
        return Side(extent, edits=tuple(name for name, made in edits.items() if made))


def juts_out(own: Detail, other: Detail, transform: np.ndarray) -> bool:
    """Whether a picture's box reaches beyond the other's."""
    into_other = np.linalg.inv(box_transform(other.box)) @ transform
    beyond = abs((into_other @ box_transform(own.box) @ _CORNERS)[:2] - 0.5).max(axis=1) - 0.5
    pixels = beyond / np.hypot(*(into_other[:2, :2] / own.gray.shape[::-1]).T)
    return pixels.max() > _slack(own, other, transform)


def surplus(own: Detail, other: Detail, transform: np.ndarray) -> float:
    """The share of a picture's box that shows something which the other's box does not hold.

    A border or the empty corners of a straightened picture show nothing.
    """
    if not juts_out(own, other, transform):
        return 0.0
    gray = own.gray[own.inner]
    depth = depth_inside(transform, own.gray.shape, other.box)[own.inner]
    outside = depth < -_slack(own, other, transform)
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


def _slack(own: Detail, other: Detail, transform: np.ndarray) -> float:
    return SLACK / min(1, pixel_scale(transform, own.gray, other.gray))
