"""What `duplicates` returns."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from imgsom.errors import UsageError
from imgsom.records import Skipped

Kind = Literal["identical", "edited", "series", "unchecked"]
Also = Literal["edits", "series"]


@dataclass(frozen=True, slots=True)
class PictureFile:
    id: int
    path: Path
    width: int
    height: int
    bytes: int
    hash: str


@dataclass(frozen=True, slots=True)
class Copy(PictureFile):
    kind: Kind
    score: float
    """How well it agrees with the keeper, up to 1."""
    differences: tuple[str, ...]
    spare: bool
    """Whether nothing would be lost if this file went."""
    holds: tuple[str, ...]
    """Why it is not spare."""
    covered_by: Path | None
    """Of a spare copy, the file that holds all that it holds: the keeper, or a copy that stays."""
    movable: bool
    """Whether it can be set aside on request."""
    companions: tuple[Path, ...]
    """The files that bear its name, and would go and return with it."""
    is_edit: bool
    """Whether it has a look of its own, or differs only in companions, which may hold an edit."""

    def goes(self, also: Collection[Also] = ()) -> bool:
        is_asked_for = (
            "series" in also if self.kind == "series" else self.is_edit and "edits" in also
        )
        return self.spare or (self.movable and is_asked_for)


@dataclass(frozen=True)
class CopyGroup:
    keep: PictureFile
    why: str
    copies: tuple[Copy, ...]
    """Each one verified against the keeper. In a series: the other shots, sharpest first."""
    unchecked: tuple[Copy, ...] = ()
    """Likely copies, where one of the two files is offline or has changed since it was indexed."""
    also: frozenset[Also] = frozenset()

    @property
    def spare(self) -> tuple[Copy, ...]:
        """The files that a move sets aside: the spare copies, and those that `also` adds."""
        return tuple(copy for copy in self.copies if copy.goes(self.also))

    @property
    def spare_bytes(self) -> int:
        return sum(copy.bytes for copy in self.spare)


@dataclass(frozen=True)
class Decision:
    """The user's word on a file to keep, a folder to prefer, or two files that are not copies."""

    kind: Literal["keep", "prefer", "not copies"]
    paths: tuple[Path, ...]
    """Fewer than were named, if a decision is older than its record of them and they are gone."""
    hashes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Move:
    copy: Copy
    target: Path
    keeper: PictureFile
    """The file that stays in its stead."""
    companions: tuple[tuple[Path, Path], ...] = ()
    """From where to where."""


@dataclass(frozen=True)
class MovePlan:
    folder: Path
    moves: tuple[Move, ...]
    held: tuple[Copy, ...] = ()
    """The copies that stay. Each says what it holds."""

    @property
    def bytes(self) -> int:
        return sum(move.copy.bytes for move in self.moves)


@dataclass(frozen=True)
class MoveReport:
    moved: list[tuple[Path, Path]]
    """From where to where."""
    skipped: list[Skipped]


def parse_also(also: str | Collection[str]) -> frozenset[Also]:
    words = frozenset([also] if isinstance(also, str) else also)
    if unknown := words - {"edits", "series"}:
        raise UsageError(f"Cannot also move {min(unknown)!r}. Choose edits or series.")
    return words  # type: ignore[return-value]
