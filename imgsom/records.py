"""The results that `Library` returns, and the records that the packages pass to each other."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from imgsom.errors import UsageError

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, how many are done, and how many there are if that is known."""

Certainty = Literal["sure", "maybe", "unknown"]


Namer = Callable[[np.ndarray], list[str | None]]
"""Gives the label of each content id."""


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


class Members(NamedTuple):
    """The content ids of one neuron, the most typical first."""

    ids: np.ndarray
    distances: np.ndarray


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


class Content(NamedTuple):
    """What a file's bytes show, whatever the file is called."""

    hash: str
    size: int
    facts: Facts
    description: Description


@dataclass(frozen=True)
class Query:
    """A picture that is asked about, indexed or not."""

    path: Path | None
    content: Content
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
    chosen_features: str | None
    """What the user asked for. Without that, the features follow the index's model."""
    feature_version: int
    model: str | None
    """The identity of the model behind the subject space."""
    pictures: int
    """How many it was trained for; 0 if it only stands in until `index` ends."""
    last_content_id: int
    far: float
    """The misfit beyond which a picture is like nothing in the library."""

    def neuron(self, index: Any) -> Neuron:
        return Neuron(*divmod(int(index), self.training.size[1]))

    def index(self, neuron: tuple[int, int]) -> int:
        return neuron_index(neuron, self.training.size)


def neuron_index(neuron: tuple[int, int], size: tuple[int, int]) -> int:
    (row, col), (rows, cols) = neuron, size
    if not (0 <= row < rows and 0 <= col < cols):
        raise UsageError(
            f"There is no neuron {row},{col}. They go from 0,0 to {rows - 1},{cols - 1}."
        )
    return row * cols + col
