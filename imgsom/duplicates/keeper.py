"""Choosing the best picture of a cluster, and saying how the others differ from it."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from math import atan2, degrees, sqrt

import numpy as np

from imgsom.duplicates.catalog import Catalog, Entry
from imgsom.duplicates.records import PictureFile
from imgsom.duplicates.verifying import Verdict

SAME_EXTENT, SAME_RESOLUTION, SAME_BYTES = 0.985, 0.97, 0.85
STRAIGHTENED = 0.3  # degrees
BIGGER = 1.03


@dataclass(frozen=True)
class Standing:
    """How a picture compares with the root of its cluster."""

    entry: Entry
    transform: np.ndarray = field(default_factory=lambda: np.eye(3))  # of the root in this one
    extent: float = 1.0
    flaws: Counter[str] = field(default_factory=Counter)  # negative where the root has them

    @property
    def resolution(self) -> float:
        file = self.entry.best
        return sqrt(file.width * file.height * abs(np.linalg.det(self.transform)))


# In order of importance: the reason, a measure of which more is better, and the share of the best
# measure that still ties with it.
CRITERIA: list[tuple[str, Callable[[Standing], float], float]] = [
    ("undamaged", lambda one: not one.entry.damaged, 1),
    ("uncropped", lambda one: one.extent, SAME_EXTENT),
    ("in color", lambda one: -one.flaws["gray"], 1),
    ("most pixels", lambda one: one.resolution, SAME_RESOLUTION),
    ("no caption", lambda one: -one.flaws["captioned"], 1),
    ("no border", lambda one: -one.flaws["bordered"], 1),
    ("sharpest", lambda one: -one.flaws["blurred"], 1),
    ("has its metadata", lambda one: one.entry.has_metadata, 1),
    ("least compressed", lambda one: one.entry.best.bytes, SAME_BYTES),
    # Nothing tells which of two mirror images came first, but an edit's name tends to grow.
    ("plainest name", lambda one: -len(one.entry.best.path.stem), 1),
    ("largest file", lambda one: one.entry.best.bytes, 1),
]


def standings(tree: list[tuple[int, int, Verdict]], catalog: Catalog) -> dict[int, Standing]:
    """Carry the verdicts along a cluster's edges, so that any two members can be compared."""
    root = tree[0][0]
    found = {root: Standing(catalog[root])}
    for parent, child, verdict in tree:
        above = found[parent]
        flaws = above.flaws.copy()
        flaws.update(verdict.second.edits)
        flaws.subtract(verdict.first.edits)
        extent = above.extent * verdict.second.extent / verdict.first.extent
        found[child] = Standing(catalog[child], verdict.transform @ above.transform, extent, flaws)
    return found


def choose_keeper(members: dict[int, Standing]) -> tuple[int, str]:
    """The best member, and why."""
    rivals, reasons = sorted(members), []
    for reason, measure, tie in CRITERIA:
        scores = [measure(members[number]) for number in rivals]
        enough = tie * max(scores)
        if min(scores) < enough:
            rivals = [
                number for number, score in zip(rivals, scores, strict=True) if score >= enough
            ]
            reasons.append(reason)
    return rivals[0], ", ".join(reasons) or "as good as its copies"


def differences(keeper: Entry, copy: Entry, verdict: Verdict) -> tuple[str, ...]:
    """In words, given the verdict on the keeper first and the copy second."""
    kept = verdict.first.edits
    said = [
        *_geometry(keeper.best, copy.best, verdict.transform),
        *verdict.second.edits,
        *["shows more"] * ("cropped" in kept),
        *["in color"] * ("gray" in kept),
        *["damaged"] * copy.damaged,
        *["no metadata"] * (keeper.has_metadata and not copy.has_metadata),
    ]
    return tuple(said) or ("saved again",)


def _geometry(keeper: PictureFile, copy: PictureFile, transform: np.ndarray) -> Iterable[str]:
    linear = transform[:2, :2] * [[copy.width], [copy.height]] / [keeper.width, keeper.height]
    scale = sqrt(abs(area := np.linalg.det(linear)))
    angle = degrees(atan2(linear[1, 0], linear[0, 0]))
    quarters = round(angle / 90)
    if area < 0:
        yield "mirrored"
    if quarters % 2 or (quarters and area > 0):
        yield "turned"
    if abs(angle - 90 * quarters) > STRAIGHTENED:
        yield "straightened"
    if not 1 / BIGGER < scale < BIGGER:
        yield f"{'shrunk' if scale < 1 else 'enlarged'} to {scale:.0%}"
