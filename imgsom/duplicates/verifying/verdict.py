"""What the fine check found out about two pictures, in a form that the index can keep."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

VERDICT_VERSION = 5  # raise it when the fine check would decide differently


class Relation(StrEnum):
    COPY = "edited"
    SERIES = "series"
    DIFFERENT = "different"
    UNCHECKED = "unchecked"  # a file could not be read; never remembered


@dataclass(frozen=True)
class Side:
    """One of the two pictures, against the other."""

    extent: float = 1.0  # how much it shows, where 1 is what both show
    sharpness: float = 0.0
    edits: tuple[str, ...] = ()


@dataclass(frozen=True)
class Verdict:
    relation: Relation
    score: float = 0.0
    transform: np.ndarray = field(default_factory=lambda: np.eye(3))  # of the first in the second
    first: Side = Side()
    second: Side = Side()

    def reversed(self) -> "Verdict":
        backward = np.linalg.inv(self.transform)
        return Verdict(self.relation, self.score, backward, self.second, self.first)

    def to_row(self) -> tuple[str, float, dict[str, Any]]:
        if self.relation is Relation.DIFFERENT:
            return self.relation.value, self.score, {}
        sides = [asdict(self.first), asdict(self.second)]
        detail = {"transform": self.transform.tolist(), "sides": sides}
        return self.relation.value, self.score, detail

    @staticmethod
    def from_row(kind: str, score: float, detail: dict[str, Any]) -> "Verdict":
        if not detail:
            return Verdict(Relation(kind), score)
        sides = [Side(**side | {"edits": tuple(side["edits"])}) for side in detail["sides"]]
        return Verdict(Relation(kind), score, np.array(detail["transform"]), *sides)
