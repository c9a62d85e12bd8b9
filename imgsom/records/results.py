"""What `Library` returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, how many are done, and how many there are if that is known."""

Certainty = Literal["sure", "maybe", "unknown"]


class Neuron(NamedTuple):
    row: int
    col: int

    def __str__(self) -> str:
        return f"{self.row},{self.col}"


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


@dataclass(frozen=True)
class Skipped:
    path: Path
    reason: str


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


@dataclass(frozen=True)
class Answer:
    """What `whatis` says."""

    name: str | None
    certainty: Certainty
    neuron: Neuron
    tone: str | None = None
    css_name: str | None = None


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
