"""From families of contents to groups of files."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from imgsom.duplicates.catalog import Catalog
from imgsom.duplicates.grouping import Family, Findings
from imgsom.duplicates.keeper import differences
from imgsom.duplicates.records import Copy, CopyGroup, Kind, PictureFile

LIKELY = 0.85  # thumbnails that agree less are not worth a mention while they are unchecked


def file_groups(catalog: Catalog, findings: Findings, has_archive: bool) -> list[CopyGroup]:
    """The groups of copies, with the most space to save first, and then the series."""
    own, archived = catalog.census["files"], catalog.census["archived"]
    repeated = np.flatnonzero((own > 0) & (archived > 0) if has_archive else own > 1).tolist()
    catalog.load(repeated)
    suspects = _suspects(catalog, findings, has_archive)
    keepers = {*repeated, *findings.families, *suspects} - set(findings.copies())
    keepers -= {number for found in suspects.values() for number, _ in found}
    groups = []
    for keeper in keepers:
        family = findings.families.get(keeper) or Family("in the archive" if has_archive else "")
        groups.append(_group(catalog, keeper, family, suspects.get(keeper, [])))
    groups = [group for group in groups if group.copies or group.unchecked]
    groups.sort(key=lambda group: (-group.spare_bytes, group.keep.hash))
    return groups + [_series(catalog, shots, has_archive) for shots in findings.series]


def _group(
    catalog: Catalog, keeper: int, family: Family, suspects: list[tuple[int, float]]
) -> CopyGroup:
    entry = catalog[keeper]
    found: list[Copy] = []
    if not catalog.belong_apart(keeper, keeper):
        found += _copies(catalog, keeper, entry.best, "identical", 1.0)
    for number, verdict in sorted(
        family.members.items(), key=lambda item: (-item[1].score, item[0])
    ):
        said = differences(entry, catalog[number], verdict)
        found += _copies(catalog, number, entry.best, "edited", verdict.score, said)
    for number, score in suspects:
        found += _copies(catalog, number, entry.best, "unchecked", score)
    return CopyGroup(
        entry.best,
        family.why if family.members or entry.archived else "plainest name",
        tuple(copy for copy in found if copy.kind != "unchecked"),
        tuple(copy for copy in found if copy.kind == "unchecked"),
    )


def _copies(
    catalog: Catalog,
    number: int,
    keep: PictureFile,
    kind: Kind,
    score: float,
    said: tuple[str, ...] = (),
) -> Iterator[Copy]:
    entry = catalog[number]
    for file in entry.files:
        if file is not keep and file.id not in entry.archived:
            is_absent = file.id in entry.absent or keep.id in entry.absent
            yield _copy(file, "unchecked" if is_absent else kind, score, said)


def _series(catalog: Catalog, shots: list[tuple[int, float]], has_archive: bool) -> CopyGroup:
    (first, _), *others = shots
    copies = tuple(_copy(catalog[shot].best, "series", score) for shot, score in others)
    return CopyGroup(catalog[first].best, "in the archive" if has_archive else "sharpest", copies)


def _copy(file: PictureFile, kind: Kind, score: float, said: tuple[str, ...] = ()) -> Copy:
    fields = file.id, file.path, file.width, file.height, file.bytes, file.hash
    return Copy(*fields, kind, round(min(score, 1.0), 4), said)


def _suspects(
    catalog: Catalog, findings: Findings, has_archive: bool
) -> dict[int, list[tuple[int, float]]]:
    """Each picture that could not be checked, once, under the keeper of its likeliest partner."""
    keeper_of = {
        member: keeper for keeper, family in findings.families.items() for member in family.members
    }
    suspects: dict[int, list[tuple[int, float]]] = defaultdict(list)
    for partner, suspect, score in sorted(findings.unchecked, key=lambda pair: -pair[2]):
        is_placed = suspect in keeper_of or suspect in findings.families or suspect in suspects
        if not has_archive and (is_placed or not catalog[partner].is_present):
            partner, suspect = suspect, partner
        is_placed = suspect in keeper_of or suspect in findings.families or suspect in suspects
        if score >= LIKELY and not is_placed:
            keeper_of[suspect] = keeper = keeper_of.get(partner, partner)
            suspects[keeper].append((suspect, score))
    return suspects
