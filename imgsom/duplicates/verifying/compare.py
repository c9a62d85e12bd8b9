"""The fine check: is one picture an edit of the other, another shot of the scene, or neither?"""

from dataclasses import dataclass, replace

import numpy as np

from imgsom.duplicates.verifying.changes import Changes, Hues, compare_hues
from imgsom.duplicates.verifying.covers import Cover, find_cover
from imgsom.duplicates.verifying.detail import PLAIN, Detail
from imgsom.duplicates.verifying.framing import Surplus, juts_out, panels, surplus
from imgsom.duplicates.verifying.overlay import Overlay, align, overlays, pixel_scale
from imgsom.duplicates.verifying.verdict import Relation, Side, Verdict
from imgsom.features.flaws import sharpness
from imgsom.system import cached_property

# The least agreement of fine detail, for:
SERIES_AGREEMENT, COPY_AGREEMENT = 0.25, 0.78
SPARSE_AGREEMENT = 0.88  # a copy that shows little
PANEL_AGREEMENT = 0.95  # a copy in a collage
EQUAL_AGREEMENT = 0.975  # a copy that might well be another shot

OFF_CENTER = 0.12  # of a collage's side
SPARSE = 0.93  # the plain share of an icon, a logo or a lone word
STRAY_PIXELS = 1
ZOOMED = 0.8  # of the area
UNTURNED = 0.004  # a slope
RESAVED_TONE, RETONED = 1.5, 6  # gray levels, on average
# Brightening leaves a white backdrop as it is, too. So a subject that keeps its hue may shift more.
RECOLORED, RECOLORED_IN_ONE_HUE = 15, 45
BLURRED = 2  # steps; resampling alone takes one


def compare(first: Detail, second: Detail, transform: np.ndarray) -> Verdict:
    """Judge two pictures, given roughly where the first lies in the second."""
    verdict = _compare(first, second, transform)
    if verdict.relation is Relation.COPY:
        return verdict
    backward = _in_collage(second, first, np.linalg.inv(transform))
    return backward.reversed() if backward else _in_collage(first, second, transform) or verdict


def _in_collage(collage: Detail, photo: Detail, transform: np.ndarray) -> Verdict | None:
    """Whether one panel of a collage shows the middle of a photo, which was cut to fit it."""
    middle = (np.linalg.inv(transform) @ [0.5, 0.5, 1])[:2]
    if abs(middle - 0.5).max() < OFF_CENTER:
        return None
    for box in panels(collage):
        if (abs(middle - (box[:2] + box[2:]) / 2) < OFF_CENTER).all():
            verdict = _compare(replace(collage, box=box), photo, transform)
            if verdict.relation is Relation.COPY and verdict.score >= PANEL_AGREEMENT:
                return replace(verdict, first=Side(edits=("cropped", "embedded")))
    return None


def _compare(first: Detail, second: Detail, transform: np.ndarray) -> Verdict:
    # A word or an icon cannot pin down a transform, and if it has moved, it is another picture.
    exact = np.eye(3) if _is_sparse(first, second) else align(first, second, transform)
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
    has_more = all(one.size.prod() > 1.5 * one.gray.size for one in (first, second))
    return has_more and not is_one_exposure


def _is_plain(first: Detail, second: Detail) -> bool:
    return min(first.plain_share, second.plain_share) >= PLAIN


def _is_sparse(first: Detail, second: Detail) -> bool:
    return min(first.plain_share, second.plain_share) >= SPARSE


def _judge(first: Detail, second: Detail, transform: np.ndarray) -> Verdict:
    is_plain, is_printed = _is_plain(first, second), first.is_printed and second.is_printed
    # On a slide, what looks like a border is content: it holds the title.
    one, other = (first.with_border(), second.with_border()) if is_printed else (first, second)
    score = 0.0
    for overlaid in overlays(one, other, transform):
        pair = _Pair(one, other, transform, overlaid, is_plain, is_printed)
        agreement = pair.changes.agreement(pair.cover.elsewhere if pair.cover else None)
        if agreement >= pair.least_agreement and pair.is_copy():
            return Verdict(Relation.COPY, agreement, transform, *pair.sides())
        score = max(score, agreement)
    taken_apart = differ_in_time(first.taken_at, second.taken_at)
    if score >= SERIES_AGREEMENT and (taken_apart or not is_plain):
        sides = Side(sharpness=sharpness(first.gray)), Side(sharpness=sharpness(second.gray))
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

    @property
    def taken_apart(self) -> bool:
        return differ_in_time(self.first.taken_at, self.second.taken_at)

    @property
    def least_agreement(self) -> float:
        # A crop has fewer pixels than its original, as a rule. A closer shot has just as many.
        area = abs(np.linalg.det(self.transform))
        has_as_many = sorted(self.first.size) == sorted(self.second.size)
        if self.taken_apart or (has_as_many and min(area, 1 / area) < ZOOMED):
            return EQUAL_AGREEMENT
        return SPARSE_AGREEMENT if _is_sparse(self.first, self.second) else COPY_AGREEMENT

    def is_copy(self) -> bool:
        if self.taken_apart and not self._is_unedited():
            return False
        has_changed = np.count_nonzero(self.changes.changed) > STRAY_PIXELS
        if self.cover is None and (has_changed or self.hues.repainted):
            return False
        is_inset = any(one.is_foreign for one in self.surpluses) and not all(self.wider)
        if (all(one.share for one in self.surpluses) and not is_inset) or self._is_panned():
            return False
        return not self.is_plain or self._is_same_artwork()

    def _is_unedited(self) -> bool:
        return self.same_frame and self.cover is None and self.overlay.retoning <= RESAVED_TONE

    def _is_panned(self) -> bool:
        """One frame, shifted: a moved camera, even if all that came into view is plain."""
        is_unturned = abs(self.transform[:2, :2] - np.eye(2)).max() < UNTURNED
        return all(self.wider) and is_unturned and (self.first.size == self.second.size).all()

    def _is_same_artwork(self) -> bool:
        """Where little is shown, a new color, shape or direction makes a new picture."""
        first, second, hues = self.first, self.second, self.hues
        is_icon = _is_sparse(first, second) or first.is_transparent or second.is_transparent
        limit = RECOLORED if is_icon or hues.is_gray[0] != hues.is_gray[1] else RECOLORED_IN_ONE_HUE
        if not hues.same_hue or (self.overlay.same_backdrop and self.overlay.retoning > limit):
            return False
        return not is_icon or (self.same_frame and bool((np.diag(self.transform) > 0.5).all()))

    @cached_property
    def changes(self) -> Changes:
        return Changes(self.overlay)

    @cached_property
    def cover(self) -> Cover | None:
        return None if self.is_printed else find_cover(self.changes, self.is_plain)

    @cached_property
    def hues(self) -> Hues:
        uncovered = np.ones(self.first.gray.shape, bool)
        if self.cover:
            uncovered[self.overlay.cut] = self.cover.elsewhere
        return compare_hues(self.first, self.second, self.transform, uncovered)

    @cached_property
    def surpluses(self) -> tuple[Surplus, Surplus]:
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
        own, others = self.surpluses[side], self.surpluses[1 - side].own_share
        covers = {self.cover.edit} if self.cover and self.cover.side == side else set()
        edits = {
            "cropped": others > 0 and not self.same_frame and not own.is_foreign,
            "embedded": own.is_foreign,
            "bordered": self.wider[side] and not own.share,
            "captioned": "captioned" in covers or (others > 0 and self.same_frame),
            "covered": "covered" in covers,
            "gray": self.hues.is_gray[side] and not self.hues.is_gray[1 - side],
            "blurred": (self.overlay.blur if side else -self.overlay.blur) >= BLURRED,
            "retoned": self.overlay.retoning > RETONED,
        }
        return Side(
            1 / (1 - own.own_share), edits=tuple(name for name, made in edits.items() if made)
        )
