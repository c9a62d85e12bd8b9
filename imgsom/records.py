"""What `Library` takes and returns."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from imgsom.errors import UsageError

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, how many are done, and how many there are if that is known."""

Certainty = Literal["sure", "maybe", "unknown"]

_NEURON = re.compile(r"\s*[\[(]?\s*([0-9]{1,4})\s*[,;. ]\s*([0-9]{1,4})\s*[\])]?\s*")
_DATE = re.compile(r"([0-9]{4})(?:[-/.:]([0-9]{1,2})(?:[-/.:]([0-9]{1,2}))?)?")


def quiet(stage: str, done: int, total: int | None) -> None:
    """The `Progress` of a caller that wants none."""


class Neuron(NamedTuple):
    row: int
    col: int

    def __str__(self) -> str:
        return f"{self.row},{self.col}"

    @classmethod
    def parse(cls, text: str) -> "Neuron":
        if not (found := _NEURON.fullmatch(text)):
            raise UsageError(
                f"{text[:40]!r} is not a neuron. Give ROW,COL counted from 0, such as 2,5."
            )
        return cls(int(found[1]), int(found[2]))


@dataclass(frozen=True)
class Selection:
    """The filters that every query takes. A picture must pass them all."""

    within: Path | None = None
    label: str | None = None
    neuron: tuple[int, int] | None = None
    zoom: tuple[tuple[int, int], ...] = ()
    """The neurons that were opened on the way to `neuron`, the outermost first."""
    after: date | None = None
    """Taken on this day or later."""
    before: date | None = None
    """Taken earlier than this day."""
    name: str | None = None
    """A glob for the file's name, in any letter case."""
    camera: str | None = None
    """A part of the camera's make and model, in any letter case."""
    among: frozenset[int] | None = None
    """For `duplicates`: only the pictures that the files with these ids show."""

    def __post_init__(self) -> None:
        if self.after and self.before and self.after >= self.before:
            raise UsageError(
                f"Nothing is taken from {self.after} on and before {self.before}. "
                "For one year, give --after 2021 --before 2022."
            )
        if self.name and "/" in self.name:
            raise UsageError("--name matches a file's name alone. Choose its folder with --in.")


def first_day(period: str | int | date) -> date:
    """The day on which a year, a month or a day begins."""
    text = period.isoformat()[:10] if isinstance(period, date) else str(period).strip()
    found = _DATE.fullmatch(text)
    try:
        return date(*map(int, found.groups("1") if found else "000"))
    except ValueError:
        raise UsageError(
            f"{text[:40]!r} is not a date. Give 2021, 2021-06 or 2021-06-05."
        ) from None


@dataclass(frozen=True, slots=True)
class Name:
    """One of a picture's names. All but a guess are facts."""

    name: str
    source: Literal["given", "folder", "keyword", "guess"]


@dataclass(frozen=True, slots=True)
class Match:
    """An indexed picture, as found by `similar` or `search`."""

    path: Path
    width: int
    height: int
    neuron: Neuron
    label: str | None
    score: float | None
    id: int
    copies: int = 0
    """How many identical files this one stands for, besides itself."""
    taken_at: str | None = None
    camera: str | None = None
    weak: bool = False
    """In a search by words: it is among the best there are, but probably does not show them."""
    estimated: bool = False
    """The model that reads words has not seen it yet, so its score is an estimate."""
    labels: tuple[Name, ...] = ()
    """All its names. `label` is the first."""
    likelier: str | None = None
    """For a suspect, the name that it looks like."""


@dataclass(frozen=True)
class Skipped:
    path: Path
    reason: str


@dataclass(frozen=True)
class CopyReport:
    """What `copy_to` did. The first two lists are of paths in the folder."""

    copied: list[Path]
    present: list[Path]
    skipped: list[Skipped]


class Vectors(NamedTuple):
    paths: list[Path]
    vectors: np.ndarray
    """float32, a row for each path. Dot products are the scores of `similar`."""
    labels: list[str | None]


@dataclass(frozen=True)
class IndexReport:
    added: int
    changed: int
    moved: int
    unchanged: int
    missing: int
    skipped: list[Skipped]
    damaged: list[Path]
    offline: list[Skipped]
    """Folders that could not be seen. Their pictures stay in the index."""
    unsupported: dict[str, int]
    """Pictures in formats that are not read, counted by extension."""
    placeholders: int
    """Files that are only in the cloud. They are not read, and what is known of them stays."""
    estimated: int = 0
    """How many pictures the model that reads words has yet to see."""


@dataclass(frozen=True)
class ForgetReport:
    files: int
    folders: int


@dataclass(frozen=True)
class Training:
    size: tuple[int, int]
    features: str
    rule: str
    seed: int
    quantization_error: float
    topographic_error: float
    names_carried: int = 0
    names_without_neuron: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Cell:
    """One neuron of the map."""

    neuron: Neuron
    count: int
    label: str | None
    typical: list[Match]
    colors: list[str]
    """The main colors of its typical pictures, as hex."""
    gap: float
    """The mean distance to the neurons around it: high at the borders between groups."""
    suggestion: str | None = None
    """What a model that reads words takes its pictures for."""
    named: bool = False
    """Whether the user gave the neuron its `label`. Otherwise that comes from its pictures."""


@dataclass(frozen=True)
class Answer:
    """What `whatis` says."""

    name: str | None
    certainty: Certainty
    neuron: Neuron
    tone: str | None = None
    css_name: str | None = None
    labels: tuple[Name, ...] = ()
    """All of a picture's names. `name` is the first."""
    path: Path | None = None


@dataclass(frozen=True)
class Question:
    """A neuron to be named, with a fair sample of its pictures."""

    neuron: Neuron
    count: int
    label: str | None
    pictures: list[Match]
    suggestion: str | None


@dataclass(frozen=True)
class Label:
    """A name and what it is on. With no neuron, path or color, it has lost its neuron."""

    label: str
    neuron: Neuron | None = None
    path: Path | None = None
    color: str | None = None
    hash: str | None = None
    """The picture's content, or the neuron's most typical one: it finds them after a change."""
    source: str | None = None
    """Of a name on a picture: given, folder, keyword, or rejected for one that was taken off.
    It is cleared, and the label empty, for the `examples` of a neuron that is to have no name."""
    examples: tuple[str, ...] = ()
    """The hashes of the pictures for which a neuron was named."""


@dataclass(frozen=True)
class FolderNames:
    """What naming pictures by their folders did."""

    pictures: int
    names: list[str]
    in_several: list[list[Path]]
    """The files of each picture that lies in several folders, and so got all their names."""
    in_none: int
    """How many lie in the folder itself, and so got no name."""


@dataclass(frozen=True)
class SidecarChange:
    path: Path
    is_new: bool
    added: list[str]
    removed: list[str]
    """Guesses that were written earlier and no longer hold."""


@dataclass(frozen=True)
class SidecarReport:
    changes: list[SidecarChange]
    skipped: list[Skipped]


@dataclass(frozen=True)
class Features:
    path: Path | None
    generation5: list[float]
    lines: list[tuple[float, float, float, float]]
    """The sub-images' strongest lines: x1, y1, x2, y2 in shares of the width and height."""


@dataclass(frozen=True)
class Swatch:
    hex: str
    share: float
    name: str


@dataclass(frozen=True)
class Palette:
    colors: tuple[Swatch, ...]
    psnr: float | None
    grid: np.ndarray = field(repr=False, compare=False)
    """The color map itself: (rows, columns, 3) uint8."""


class Changes(NamedTuple):
    """Counters that rise when the index changes: through this `Library`, and by anyone else."""

    own: int
    others: int


@dataclass(frozen=True)
class Folder:
    path: Path
    pictures: int
    online: bool
    excludes: list[str]


@dataclass(frozen=True)
class Info:
    database: Path
    bytes: int
    pictures: int
    distinct: int
    folders: list[Folder]
    skipped: list[Skipped]
    damaged: list[Path]
    labels: int
    model: str | None
    map: Training | None
    reads_words: bool
    """Whether `search` takes words now."""
    estimated: int
    """How many pictures the model that reads words has yet to see."""
