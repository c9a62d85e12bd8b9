"""What is known of a file and of the picture in it."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import NamedTuple

import numpy as np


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


FACT_NAMES = tuple(field.name for field in fields(Facts))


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
