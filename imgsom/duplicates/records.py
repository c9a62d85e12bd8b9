"""What `duplicates` returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from imgsom.records import Skipped

Kind = Literal["identical", "edited", "series", "unchecked"]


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
    differences: tuple[str, ...] = ()


@dataclass(frozen=True)
class CopyGroup:
    keep: PictureFile
    why: str
    copies: tuple[Copy, ...]
    """Each one verified against the keeper. In a series: the other shots, sharpest first."""
    unchecked: tuple[Copy, ...] = ()
    """Likely copies, where one of the two files is offline or has changed since it was indexed."""

    @property
    def spare(self) -> tuple[Copy, ...]:
        """The files that can be set aside. The shots of a series are not among them."""
        return tuple(copy for copy in self.copies if copy.kind in ("identical", "edited"))

    @property
    def spare_bytes(self) -> int:
        return sum(copy.bytes for copy in self.spare)


@dataclass(frozen=True)
class Move:
    copy: PictureFile
    target: Path
    keeper: PictureFile


@dataclass(frozen=True)
class MovePlan:
    folder: Path
    moves: tuple[Move, ...]

    @property
    def bytes(self) -> int:
        return sum(move.copy.bytes for move in self.moves)


@dataclass(frozen=True)
class MoveReport:
    moved: list[tuple[Path, Path]]
    """From where to where."""
    skipped: list[Skipped]
