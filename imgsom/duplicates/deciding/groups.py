"""From families of pictures to groups of files, each file with what it holds."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import atan2, degrees, sqrt
from pathlib import Path
from typing import NamedTuple

import numpy as np

from imgsom.duplicates.catalog import Catalog, Entry
from imgsom.duplicates.deciding.comparison import HIDDEN, MORE_DETAIL, OWN_LOOK, UNREAD, Comparer
from imgsom.duplicates.deciding.decisions import Wishes
from imgsom.duplicates.deciding.folders import is_picture, is_raw
from imgsom.duplicates.deciding.grouping import Family, Findings
from imgsom.duplicates.deciding.inventory import DEEP, FURTHER
from imgsom.duplicates.deciding.keeper import Candidate, Keepers
from imgsom.duplicates.records import Copy, CopyGroup, Kind, PictureFile
from imgsom.duplicates.verifying import Verdict

LIKELY = 0.85  # thumbnails that agree less are not worth a mention while they are unchecked
STRAIGHTENED, TURNED = 0.3, 8  # degrees
BIGGER, SQUASHED = 1.03, 1.06

MORE_SCENE, ANOTHER_SHOT = "more of the scene", "another shot"
KEPT, APART = "your word to keep it", "your word that it is not a copy"
_BETTER = frozenset({MORE_DETAIL, MORE_SCENE, HIDDEN, DEEP, FURTHER})
_FIRM = frozenset({UNREAD, MORE_SCENE})


class _Member(NamedTuple):
    """One picture of a group, against the keeper."""

    number: int
    kind: Kind
    score: float = 1.0
    differences: tuple[str, ...] = ()
    holds: Sequence[str] = ()
    cover: int | None = None  # the picture that holds all that it holds, if not the keeper


@dataclass(frozen=True)
class GroupMaker:
    catalog: Catalog
    comparer: Comparer
    keepers: Keepers
    wishes: Wishes
    has_archive: bool

    def groups(self, findings: Findings) -> list[CopyGroup]:
        """The groups of copies, with the most space to save first, and then the series."""
        own, archived = self.catalog.census["files"], self.catalog.census["archived"]
        repeated = np.flatnonzero((own > 0) & (archived > 0) if self.has_archive else own > 1)
        self.catalog.load(repeated.tolist())
        families, suspects = findings.families, self._suspects(findings)
        keepers = {*repeated.tolist(), *families, *suspects} - set(findings.copies())
        keepers -= {number for found in suspects.values() for number, _ in found}
        groups = [
            self._group(keeper, families.get(keeper, Family("")), suspects.get(keeper, []))
            for keeper in keepers
        ]
        groups = [group for group in groups if group.copies or group.unchecked]
        groups.sort(key=lambda group: (-group.spare_bytes, group.keep.hash))
        return _sparing_pictures([*groups, *map(self._series, findings.series)])

    def _group(self, keeper: int, family: Family, suspects: list[tuple[int, float]]) -> CopyGroup:
        members = [_Member(keeper, "identical")] * (not self.catalog.belong_apart(keeper, keeper))
        verdicts = family.members
        for number in sorted(verdicts, key=lambda number: (-verdicts[number].score, number)):
            members.append(self._edit(keeper, number, verdicts[number], family.covers.get(number)))
        members += [_Member(number, "unchecked", score, (), [UNREAD]) for number, score in suspects]
        keep = self.keepers.files(keeper)[0]
        paths = {file.path for number in (keeper, *verdicts) for file in self.catalog[number].files}
        found = [copy for member in members for copy in self._copies(member, keep, paths)]
        return CopyGroup(
            keep.file,
            family.why if verdicts else self.keepers.why_first(keeper),
            tuple(copy for copy in found if copy.kind != "unchecked"),
            tuple(copy for copy in found if copy.kind == "unchecked"),
        )

    def _edit(self, keeper: int, number: int, verdict: Verdict, cover: int | None) -> _Member:
        holds = [*self.comparer[keeper, number].second_holds]
        holds += [MORE_SCENE] * ("cropped" in verdict.first.edits)
        said = _differences(self.catalog[keeper], self.catalog[number], verdict)
        is_bare = self.catalog[keeper].has_metadata and not self.catalog[number].has_metadata
        said += ("no metadata",) * (is_bare and set(holds) <= {OWN_LOOK, *_BETTER})
        said = said or (("changed a little",) if OWN_LOOK in holds else ("saved again",))
        return _Member(number, "edited", verdict.score, said, holds, cover)

    def _series(self, shots: list[tuple[int, float]]) -> CopyGroup:
        keep, *others = (self.keepers.files(shot)[0] for shot, _ in shots)
        copies = (
            self._copy(one, _Member(shot, "series", score), [ANOTHER_SHOT], keep, ())
            for one, (shot, score) in zip(others, shots[1:], strict=True)
        )
        is_chosen = keep.authority > others[0].authority
        why = "in the archive" if self.has_archive else "your choice" if is_chosen else "sharpest"
        return CopyGroup(keep.file, why, tuple(copies))

    def _copies(self, member: _Member, keep: Candidate, paths: Collection[Path]) -> Iterator[Copy]:
        """The first file of a picture that holds something stays, and covers its twins."""
        first, *twins = self.keepers.files(member.number)
        cover = keep if member.cover is None else self.keepers.files(member.cover)[0]
        holds = member.holds if member.cover is None else ()
        if first is not keep:
            yield self._copy(first, member, holds, cover, paths)
        stays = holds or self._decisions(first, member, cover)
        for twin in twins:
            if self.has_archive:  # only the archive's files count as cover
                if not twin.authority.archived:
                    yield self._copy(twin, member, holds, cover, paths)
            else:
                yield self._copy(twin, member, (), first if stays else cover, paths)

    def _copy(
        self,
        one: Candidate,
        member: _Member,
        holds: Sequence[str],
        cover: Candidate,
        paths: Collection[Path],
    ) -> Copy:
        kind = member.kind if one.authority.present and cover.authority.present else "unchecked"
        companions, file = one.ties.companions(paths), one.file
        loose = [*holds, *(f"its companion {path.name}" for path in companions), *one.ties.loose]
        if one.ties.attributes - cover.ties.attributes:
            loose.append("tags in the file system")
        if one.names - cover.names:
            loose.append("a name that you gave it")
        firm = [*one.ties.firm, *self._decisions(one, member, cover)]
        firm += (_FIRM | _BETTER if self.has_archive else _FIRM).intersection(holds)
        if kind == "unchecked":
            firm.append(UNREAD)
        if not set(companions).isdisjoint(cover.ties.namesakes):
            firm.append("a companion that it shares")
        reasons = tuple(dict.fromkeys(loose + firm))
        return Copy(
            *(file.id, file.path, file.width, file.height, file.bytes, file.hash),
            kind=kind,
            score=round(min(member.score, 1.0), 4),
            differences=member.differences,
            spare=not reasons,
            holds=reasons,
            covered_by=None if reasons else cover.file.path,
            movable=not firm,
            companions=companions,
            is_edit=OWN_LOOK in holds or 0 < len(companions) == len(reasons),
        )

    def _decisions(self, one: Candidate, member: _Member, cover: Candidate) -> list[str]:
        """A picture that was set apart from any other goes only for a file with its own bytes."""
        is_apart = self.wishes.sets_apart(one.file) or (
            self.catalog.belong_apart(member.number, member.number)
            or (self.catalog.is_decided(member.number) and one.file.hash != cover.file.hash)
        )
        return [KEPT] * bool(one.authority.kept) + [APART] * is_apart

    def _suspects(self, findings: Findings) -> dict[int, list[tuple[int, float]]]:
        """Each picture that could not be checked, once, under its likeliest partner's keeper."""
        families = findings.families
        keeper_of = {one: keeper for keeper in families for one in families[keeper].members}
        suspects: dict[int, list[tuple[int, float]]] = defaultdict(list)

        def is_placed(number: int) -> bool:
            return number in keeper_of or number in families or number in suspects

        for partner, suspect, score in sorted(findings.unchecked, key=lambda pair: -pair[2]):
            is_misplaced = is_placed(suspect) or not self.catalog[partner].is_present
            if is_misplaced and not self.has_archive:
                partner, suspect = suspect, partner
            if score >= LIKELY and not is_placed(suspect):
                keeper_of[suspect] = keeper = keeper_of.get(partner, partner)
                suspects[keeper].append((suspect, score))
        return suspects


def _sparing_pictures(groups: list[CopyGroup]) -> list[CopyGroup]:
    """No picture goes along as a companion, but for the other half of a RAW and JPEG shot."""
    staying = {group.keep.path for group in groups}
    staying.update(copy.path for group in groups for copy in group.copies if not copy.movable)

    def may_go(path: Path, copy: Copy) -> bool:
        is_other_half = copy.kind == "series" and is_raw(path) != is_raw(copy.path)
        return not is_picture(path) or (is_other_half and path not in staying)

    def checked(copy: Copy) -> Copy:
        is_free = all(may_go(path, copy) for path in copy.companions)
        return copy if is_free else replace(copy, movable=False)

    return [replace(group, copies=tuple(map(checked, group.copies))) for group in groups]


def _differences(keeper: Entry, copy: Entry, verdict: Verdict) -> tuple[str, ...]:
    """In words, given the verdict on the keeper first and the copy second."""
    kept = verdict.first.edits
    said = [
        *_geometry(keeper.best, copy.best, verdict.transform),
        *verdict.second.edits,
        *["shows more"] * ("cropped" in kept),
        *["in color"] * ("gray" in kept),
        *[f"converted to {copy.format}"] * (copy.format != keeper.format),
        *["damaged"] * copy.damaged,
    ]
    return tuple(dict.fromkeys(said))


def _geometry(keeper: PictureFile, copy: PictureFile, transform: np.ndarray) -> Iterable[str]:
    linear = transform[:2, :2] * [[copy.width], [copy.height]] / [keeper.width, keeper.height]
    (a, b), (c, d) = linear.tolist()
    area, angle = a * d - b * c, degrees(atan2(c, a))
    quarters = round(angle / 90)
    tilt = abs(angle - 90 * quarters)
    if area < 0:
        yield "mirrored"
    if quarters % 2 or (quarters and area > 0) or tilt > TURNED:
        yield "turned"
    if STRAIGHTENED < tilt <= TURNED:
        yield "straightened"
    if not 1 / SQUASHED**2 < (a * a + c * c) / (b * b + d * d) < SQUASHED**2:
        yield "squashed"
    if not 1 / BIGGER < (scale := sqrt(abs(area))) < BIGGER:
        yield f"{'shrunk' if scale < 1 else 'enlarged'} to {scale:.0%}"
