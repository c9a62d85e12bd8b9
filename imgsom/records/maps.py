"""A trained map, as the packages pass it to each other."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from imgsom.errors import UsageError
from imgsom.records.results import Neuron, Training

Namer = Callable[[np.ndarray], list[str | None]]
"""Gives the label of each content id."""


class Members(NamedTuple):
    """The content ids of one neuron, the most typical first."""

    ids: np.ndarray
    distances: np.ndarray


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
