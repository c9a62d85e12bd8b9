"""The fine check: is one picture an edit of the other, another shot of the scene, or neither?"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imgsom.duplicates.alignment import distortion
from imgsom.duplicates.changes import Changes
from imgsom.duplicates.detail import PLAIN, Detail, sharpness
from imgsom.duplicates.framing import juts_out, surplus
from imgsom.duplicates.hues import Hues, compare_hues
from imgsom.duplicates.overlay import Overlay, align, overlay, pixel_scale
from imgsom.duplicates.verdict import Relation, Side, Verdict

COPY_AGREEMENT = 0.78
SERIES_AGREEMENT = 0.25
PHOTO_EXCESS = 1.2  # highlights and saturated colors stray further than ink does
DRAWING = 0.93
DISTORTION = 0.03
RETONED = 6  # gray levels, on average
RECOLORED = 15
BLURRED = 2  # steps; resampling alone takes one


def compare(first: Detail, second: Detail, placement: np.ndarray) -> Verdict:
    """Judge two pictures, given roughly where the first lies in the second."""
    exact = align(first, second, placement)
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
    if verdict.relation is not Relation.COPY or not is_plain(first, second):
        return False
    is_one_exposure = first.taken_at is not None and first.taken_at == second.taken_at
    is_blurred = "blurred" in verdict.first.edits + verdict.second.edits
    has_more = all(one.size.prod() > 1.5 * one.gray.size for one in (first, second))
    return has_more and not is_one_exposure and not is_blurred


def is_plain(first: Detail, second: Detail) -> bool:
    return min(first.plain_share, second.plain_share) >= PLAIN


def _judge(first: Detail, second: Detail, placement: np.ndarray) -> Verdict:
    # On a page, an empty margin is content: the next slide has a bullet there.
    printed = first.is_printed and second.is_printed
    plain = is_plain(first, second)
    one, other = (first.with_border(), second.with_border()) if plain else (first, second)
    overlaid = overlay(one, other, placement)
    if overlaid is None:
        return Verdict(Relation.DIFFERENT)
    pair = _Pair(one, other, placement, overlaid, Changes(overlaid), printed)
    score = pair.changes.agreement()
    taken_apart = differ_in_time(first.taken_at, second.taken_at)
    if score >= COPY_AGREEMENT and not taken_apart and pair.is_copy():
        return Verdict(Relation.COPY, score, placement, *pair.sides())
    if score >= SERIES_AGREEMENT and (taken_apart or not plain) and not pair.hues.repainted:
        sides = Side(sharpness=sharpness(first)), Side(sharpness=sharpness(second))
        return Verdict(Relation.SERIES, score, placement, *sides)
    return Verdict(Relation.DIFFERENT)


@dataclass(frozen=True)
class _Pair:
    first: Detail
    second: Detail
    placement: np.ndarray
    overlay: Overlay
    changes: Changes
    printed: bool

    def is_copy(self) -> bool:
        if min(self.surpluses) > 0:
            return False
        if self.captioned is None and (self.has_changed or self.hues.repainted):
            return False
        return not is_plain(self.first, self.second) or self._is_same_artwork()

    def _is_same_artwork(self) -> bool:
        """Where little is shown, a new color, shape or direction makes a new picture."""
        first, second = self.first, self.second
        if not self.hues.same_hue or self.overlay.is_recolored(RECOLORED):
            return False
        if distortion(self.placement, first.size, second.size) > DISTORTION:
            return False
        is_drawing = min(first.plain_share, second.plain_share) >= DRAWING
        if is_drawing or first.is_transparent or second.is_transparent:
            is_upright = (np.diag(self.placement) > 0.5).all()
            return bool(is_upright) and self.same_frame and self.overlay.retoning <= RETONED
        return True

    @cached_property
    def surpluses(self) -> tuple[float, float]:
        return (
            surplus(self.first, self.second, self.placement),
            surplus(self.second, self.first, np.linalg.inv(self.placement)),
        )

    @cached_property
    def same_frame(self) -> bool:
        first, second = self.first.with_border(), self.second.with_border()
        backward = np.linalg.inv(self.placement)
        return not (juts_out(first, second, self.placement) or juts_out(second, first, backward))

    @cached_property
    def has_changed(self) -> bool:
        return bool(self.changes.excess.max() > (1 if self.printed else PHOTO_EXCESS))

    @cached_property
    def hues(self) -> Hues:
        return compare_hues(self.first, self.second, self.placement)

    @cached_property
    def captioned(self) -> int | None:
        if self.printed or not self.has_changed:
            return None
        return self.changes.captioned_side(anywhere=not is_plain(self.first, self.second))

    def sides(self) -> tuple[Side, Side]:
        return (
            self._side(0, self.first, self.second, self.placement),
            self._side(1, self.second, self.first, np.linalg.inv(self.placement)),
        )

    def _side(self, side: int, own: Detail, other: Detail, placement: np.ndarray) -> Side:
        shows_less = self.surpluses[1 - side] > 0
        is_wider = juts_out(own.with_border(), other.with_border(), placement)
        blur = self.overlay.blur if side else -self.overlay.blur
        edits = {
            "cropped": shows_less and not self.same_frame,
            "bordered": is_wider and not self.surpluses[side],
            "captioned": self.captioned == side or (shows_less and self.same_frame),
            "gray": self.hues.is_gray[side] and not self.hues.is_gray[1 - side],
            "blurred": blur >= BLURRED,
            "retoned": self.overlay.retoning > RETONED,
        }
        extent = 1 / (1 - self.surpluses[side])
        return Side(extent, sharpness(own), tuple(name for name, made in edits.items() if made))
