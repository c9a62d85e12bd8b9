"""Choosing the keeper: the file that came first, as best the evidence tells."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from heapq import nlargest
from math import sqrt
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from imgsom.duplicates.catalog import Catalog, Entry
from imgsom.duplicates.deciding.comparison import MORE_PIXELS, Comparer, Question
from imgsom.duplicates.deciding.decisions import Wishes
from imgsom.duplicates.deciding.origin import Lead
from imgsom.duplicates.deciding.surroundings import Surroundings, Ties
from imgsom.duplicates.records import PictureFile
from imgsom.duplicates.verifying import Verdict

ROUNDS = 6  # of an election; each leaves only those that beat the last favorite
SHORTLIST = 50
MORE_EXTENT, MORE_BYTES = 1.015, 1.15
EARLIER = 3600.0  # seconds; files that were written closer together came in one go

# Names of the places where files pile up, and the names that programs give to a second file.
_STRAY = re.compile(
    r"(?<![a-z])(downloads?|back-?ups?|bak|cop(y|ies|ie|ia)|kopien?|dup(licate|e)?s?|te?mp|cache"
    r"|(?<![a-z] )old(?! [a-z])|unsorted|inbox|imports?|aside|desktop|whatsapp|telegram"
    r"|attachments?|recovered|untitled|new folder|conflicted)(?![a-z])|\(\d+\)",
    re.IGNORECASE,
)
_WORDS = re.compile(r"[\d\W_]*[^\W\d_]{3,}[ ,_-]+[^\W\d_]{2,}")  # not IMG_1234 or DSC01
_YEAR = re.compile(r"(?<!\d)(19|20)\d\d(?!\d)")
# In order of importance. Any other flaw ranks with a caption.
_WITHOUT = {"gray": "in color", "captioned": "no caption", "bordered": "no border"}
_SLIGHT_FLAWS = ("cropped", "retoned", "blurred")

Tree = list[tuple[int, int, Verdict]]


class Authority(NamedTuple):
    """What settles the choice before any picture is looked at, in order of importance."""

    archived: bool
    present: bool
    settled: bool  # neither set aside nor a symbolic link
    kept: int  # the latest decision is the highest
    preferred: int


_AUTHORITIES = (
    "in the archive",
    "online",
    "a file of its own",
    "you keep it",
    "in a preferred folder",
)


@dataclass(frozen=True, slots=True)
class Candidate:
    file: PictureFile
    authority: Authority
    ties: Ties
    names: set[int]
    modified: float


@dataclass(frozen=True, slots=True)
class Standing:
    """How a picture compares with the root of its cluster, by the verdicts along the way."""

    transform: np.ndarray = field(default_factory=lambda: np.eye(3))  # of the root in this one
    extent: float = 1.0
    flaws: Counter[str] = field(default_factory=Counter)  # negative where the root has them
    score: float = 1.0  # of the link by which it joined
    tone: int = -1  # pictures share this number if no change of tone lies between them


Cluster = dict[int, Standing]


def standings(tree: Tree) -> Cluster:
    """Carry the verdicts along a cluster's edges, so that any two members can be compared."""
    found = {tree[0][0]: Standing(score=tree[0][2].score)}
    for parent, child, verdict in tree:
        above = found[parent]
        flaws = above.flaws.copy()
        flaws.update(verdict.second.edits)
        flaws.subtract(verdict.first.edits)
        extent = above.extent * verdict.second.extent / verdict.first.extent
        tone = child if "retoned" in verdict.second.edits else above.tone
        transform = verdict.transform @ above.transform
        found[child] = Standing(transform, extent, flaws, verdict.score, tone)
    return found


def questions(first: int, others: Iterable[int], cluster: Cluster) -> Iterator[Question]:
    own = cluster[first]
    to_root = np.linalg.inv(own.transform)
    for number in others:
        if number != first:
            other = cluster[number]
            flaws = (own.flaws.keys() | other.flaws.keys()) - {"blurred"}
            is_edited = any(own.flaws[flaw] != other.flaws[flaw] for flaw in flaws)
            is_filtered = own.tone != other.tone or own.flaws["blurred"] != other.flaws["blurred"]
            yield Question(first, number, other.transform @ to_root, is_edited, is_filtered)


class Keepers:
    def __init__(
        self, catalog: Catalog, comparer: Comparer, wishes: Wishes, surroundings: Surroundings
    ) -> None:
        self._catalog, self._comparer = catalog, comparer
        self._wishes, self._surroundings = wishes, surroundings
        self._files: dict[int, list[Candidate]] = {}

    def files(self, number: int) -> list[Candidate]:
        """A picture's identical files, in the order in which they deserve to be kept."""
        if number not in self._files:
            entry = self._catalog[number]
            found = [self._candidate(file, entry) for file in entry.files]
            oldest = min(one.modified for one in found)
            found.sort(key=lambda one: (len(one.file.path.parts), one.file.path))
            found.sort(key=lambda one: list(self._merits(one, oldest).values()), reverse=True)
            self._files[number] = found
        return self._files[number]

    def why_first(self, number: int) -> str:
        """Why the first of identical files comes before the second."""
        found = self.files(number)
        oldest = min(one.modified for one in found)
        first, second = (self._merits(one, oldest) for one in (found * 2)[:2])
        return next((why for why in first if first[why] != second[why]), "plainest name")

    def favorite(self, cluster: Cluster) -> int:
        """The likeliest keeper, with no file opened."""
        return max(cluster, key=lambda number: self._promise(number, cluster))

    def elect(self, clusters: Sequence[Cluster]) -> list[tuple[int, str]]:
        """Each cluster's keeper and why, with every other member compared to it.

        Only the pictures that beat the favorite stay in the running. So one that beats all others
        is sure to win, though most pairs are never compared.
        """
        keepers = self._rounds([self._entrants(cluster) for cluster in clusters], clusters)
        self._compare(keepers, [list(cluster) for cluster in clusters], clusters)
        return [
            (one, self._why(one, cluster)) for one, cluster in zip(keepers, clusters, strict=True)
        ]

    def _entrants(self, cluster: Cluster) -> list[int]:
        """A crowd holds a primary, so that not all of it meets a favorite that loses."""
        if len(cluster) <= SHORTLIST:
            return list(cluster)
        likeliest = nlargest(SHORTLIST, cluster, key=lambda one: self._promise(one, cluster))
        (winner,) = self._rounds([likeliest], [cluster])
        self._compare([winner], [list(cluster)], [cluster])
        return [one for one in cluster if one == winner or self._duel(one, winner, cluster)[0] > 0]

    def _rounds(self, entrants: list[list[int]], clusters: Sequence[Cluster]) -> list[int]:
        running, keepers = list(entrants), [self.favorite(cluster) for cluster in clusters]
        for _ in range(ROUNDS):
            self._compare(keepers, running, clusters)
            for at, cluster in enumerate(clusters):
                rivals = (one for one in running[at] if one != keepers[at])
                running[at] = [
                    one for one in rivals if self._duel(one, keepers[at], cluster)[0] > 0
                ]
                if running[at]:
                    keepers[at] = max(running[at], key=lambda one: self._promise(one, cluster))
        return keepers

    def _compare(self, firsts: list[int], others: list[list[int]], of: Sequence[Cluster]) -> None:
        contests = zip(firsts, others, of, strict=True)
        self._comparer.prepare(pair for one in contests if one[1] for pair in questions(*one))

    def _why(self, keeper: int, cluster: Cluster) -> str:
        duels = (self._duel(keeper, one, cluster) for one in cluster if one != keeper)
        reasons = sorted({(place, why) for outcome, place, why in duels if outcome > 0})
        return ", ".join(list(dict.fromkeys(why for _, why in reasons))[:3]) or "as good as any"

    def _duel(self, first: int, second: int, cluster: Cluster) -> tuple[int, int, str]:
        """Positive if the first is the better keeper; the rank of the reason; and the reason."""
        for place, (why, own, other) in enumerate(self._criteria(first, second, cluster)):
            if own != other:
                return (1 if own > other else -1), place, why
        return 0, 0, ""

    def _criteria(
        self, first: int, second: int, cluster: Cluster
    ) -> Iterator[tuple[str, Any, Any]]:
        """In order of importance: a reason, and each picture's value, where more is better."""
        entry, rival = self._catalog[first], self._catalog[second]
        one, other = self.files(first)[0], self.files(second)[0]
        compared = self._comparer[first, second]
        pixels = [_resolution(entry, cluster[first]), _resolution(rival, cluster[second])]
        yield from zip(_AUTHORITIES, one.authority, other.authority, strict=True)
        yield "undamaged", not entry.damaged, not rival.damaged
        camera = "has camera metadata", _is_from_camera(entry), _is_from_camera(rival)
        if not compared.look_alike:  # a collage may seem uncropped, and a sharpened edit detailed
            yield camera
            yield from _by_edits(cluster[first], cluster[second])
        detail = "most pixels" if pixels[0] > MORE_PIXELS * pixels[1] else "most detail"
        yield detail, compared.lead == Lead.MORE_DETAIL, -compared.lead == Lead.MORE_DETAIL
        yield camera
        yield "holds the most", not compared.second_holds, not compared.first_holds
        came_first = "came first", compared.lead, -compared.lead
        if compared.look_alike:
            yield came_first
        yield "has what depends on it", one.ties.weight, other.ties.weight
        stems = one.file.path.stem, other.file.path.stem
        yield "plainest name", _has_grown(*stems), _has_grown(*stems[::-1])
        yield came_first
        yield "most pixels", *_clearly(pixels[0], pixels[1], MORE_PIXELS)
        yield "sharpest", -cluster[first].flaws["blurred"], -cluster[second].flaws["blurred"]
        yield "taken first", rival.taken_at or "~", entry.taken_at or "~"
        yield "in a sorted place", _tidiness(one.file.path), _tidiness(other.file.path)
        age = other.modified - one.modified
        yield "oldest", age > EARLIER, -age > EARLIER
        yield "least compressed", *_clearly(one.file.bytes, other.file.bytes, MORE_BYTES)
        yield "plainest name", -len(stems[0]), -len(stems[1])
        yield "largest file", one.file.bytes, other.file.bytes

    def _promise(self, number: int, cluster: Cluster) -> tuple:
        entry, standing = self._catalog[number], cluster[number]
        flaws = sum(count for flaw, count in standing.flaws.items() if flaw not in _SLIGHT_FLAWS)
        picture = round(20 * standing.extent), -flaws, _is_from_camera(entry)
        size = entry.best.width * entry.best.height, entry.format == "JPEG", entry.best.bytes
        return self.files(number)[0].authority, picture, size, -number

    def _merits(self, one: Candidate, oldest: float) -> dict[str, Any]:
        return dict(zip(_AUTHORITIES, one.authority, strict=True)) | {
            "you set it apart": self._wishes.sets_apart(one.file),
            # A file that is tied to its place stays anyway, and must not empty the sorted one.
            "in a sorted place": _tidiness(one.file.path),
            "has what depends on it": one.ties.weight,
            "has a telling name": bool(_WORDS.match(one.file.path.stem)),
            "oldest": one.modified < oldest + EARLIER,
            "plainest name": -len(one.file.path.name),
        }

    def _candidate(self, file: PictureFile, entry: Entry) -> Candidate:
        authority = Authority(
            file.id in entry.archived,
            file.id not in entry.absent,
            not (self._wishes.has_set_aside(file) or file.path.is_symlink()),
            self._wishes.keeps(file),
            self._wishes.prefers(file),
        )
        modified = float("inf")
        with suppress(OSError):
            modified = file.path.stat().st_mtime
        ties = self._surroundings.ties(file.path)
        return Candidate(file, authority, ties, self._wishes.names(entry.content_id), modified)


def _by_edits(one: Standing, other: Standing) -> Iterator[tuple[str, Any, Any]]:
    def marks(standing: Standing) -> int:
        known = (*_WITHOUT, *_SLIGHT_FLAWS)
        return sum(count for flaw, count in standing.flaws.items() if flaw not in known)

    yield "uncropped", *_clearly(one.extent, other.extent, MORE_EXTENT)
    yield "nothing added", -marks(one), -marks(other)
    for flaw, why in _WITHOUT.items():
        yield why, -one.flaws[flaw], -other.flaws[flaw]


def _clearly(one: float, other: float, factor: float) -> tuple[bool, bool]:
    return one > factor * other, other > factor * one


def _has_grown(stem: str, into: str) -> bool:
    """An edit of IMG_1 tends to be named IMG_1-bw. IMG_10 is another name."""
    return into.startswith(stem) and into != stem and not into[len(stem)].isdigit()


def _resolution(entry: Entry, standing: Standing) -> float:
    (a, b), (c, d) = standing.transform[:2, :2].tolist()
    return sqrt(entry.best.width * entry.best.height * abs(a * d - b * c))


def _is_from_camera(entry: Entry) -> bool:
    return bool(entry.camera or entry.taken_at)


def _tidiness(path: Path) -> tuple[int, bool]:
    """The folders that two paths share count for both, and so for neither."""
    return -len(_STRAY.findall(str(path))), bool(_YEAR.search(path.parent.name))
