"""The results that `Library` returns, and the records that the packages pass to each other."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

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


class Stamp(NamedTuple):
    """What tells, without reading a file, that it is as it was."""

    size: int
    modified: float
    changed: float


@dataclass(frozen=True, slots=True)
class Facts:
    """What a picture's header says."""

    width: int
    height: int
    format: str
    taken_at: str | None
    has_metadata: bool
    damaged: bool


class Description(NamedTuple):
    """The numbers that stand for one picture, or, with a leading axis on each, for several."""

    generation5: np.ndarray
    histograms: np.ndarray
    palette: np.ndarray
    fingerprint: np.ndarray
    subject: np.ndarray
    """Empty without a model, and all zero where the model has not seen the picture."""


@dataclass(frozen=True)
class Query:
    """A picture that is asked about, indexed or not."""

    path: Path | None
    hash: str
    size: int
    facts: Facts
    description: Description
    content_id: int | None = None
    file_id: int | None = None


class Space(NamedTuple):
    """A linear map from a description's blocks to a short vector, fitted to one library."""

    mean: np.ndarray
    projection: np.ndarray


@dataclass(frozen=True)
class TrainedMap:
    training: Training
    weights: np.ndarray
    spaces: dict[str, Space]
    features_chosen: bool
    """Whether the user asked for these features, so that they outlast a change of model."""
    feature_version: int
    pictures: int
    last_content_id: int
    far: float
    """The misfit beyond which a picture is like nothing in the library."""

    def neuron(self, index: Any) -> Neuron:
        return Neuron(*divmod(int(index), self.training.size[1]))
