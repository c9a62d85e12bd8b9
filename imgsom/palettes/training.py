"""Maps of colors, trained by either rule at the same settings."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from imgsom import som
from imgsom.errors import UsageError

RULES = ("mfd", "kohonen")
MOST_COLORS = 4096
MOST_EPOCHS = 1000


@dataclass(frozen=True)
class PaperSettings:
    """The parameters of the MFD-SOM paper, by default at its values for color."""

    epochs: int = 20
    rate: float = 0.3
    radius: float = 6.0
    epsilon: float = 0.5
    k: float = 100.0

    def __post_init__(self) -> None:
        if not 1 <= self.epochs <= MOST_EPOCHS:
            raise UsageError(f"Epochs go from 1 to {MOST_EPOCHS:,}, not {self.epochs}.")


def node_count(shape: tuple[int, int]) -> int:
    count = som.Lattice(shape).size
    if count > MOST_COLORS:
        raise UsageError(f"A palette has up to {MOST_COLORS:,} colors (64x64), not {count:,}.")
    return count


def color_map(
    shape: tuple[int, int],
    rule: str,
    seed: int,
    settings: PaperSettings,
    start: Literal["random", "samples"] | np.ndarray = "random",
) -> "som.SOM | som.MFDSOM":
    """An untrained torus with the paper's schedule and linear neighborhood, for RGB in 0..1."""
    node_count(shape)
    if rule not in RULES:
        raise UsageError(f"The rule is mfd or kohonen, not {rule!r}.")
    phases = som.paper_phases(settings.epochs, settings.rate, settings.radius)
    same: dict[str, Any] = {"seed": seed, "phases": phases, "start": start}
    if rule == "mfd":
        return som.MFDSOM(shape, epsilon=settings.epsilon, k=settings.k, **same)
    return som.SOM(shape, neighborhood="linear", wrap=True, shuffle=True, **same)
