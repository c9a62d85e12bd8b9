"""The schedules by which a map learns a set of vectors."""

from typing import TYPE_CHECKING

import numpy as np

from imgsom import som
from imgsom.errors import UsageError
from imgsom.features.spaces import GENERATION5
from imgsom.som.schedule import Phase, paper_phases

if TYPE_CHECKING:
    from imgsom.som.maps import Map

RULES = ("kohonen", "mfd")
LONGEST_SIDE = 50
STEPS_PER_NEURON = 400


def check(size: tuple[int, int], rule: str, seed: int) -> None:
    if not 1 <= min(size) <= max(size) <= LONGEST_SIDE:
        raise UsageError(f"A map has 1 to {LONGEST_SIDE} neurons a side, such as 7x7.")
    if rule not in RULES:
        raise UsageError(f"There is no rule {rule!r}. Use {' or '.join(RULES)}.")
    if seed < 0:
        raise UsageError("The seed is a whole number from 0 up.")


def fit_map(
    vectors: np.ndarray, size: tuple[int, int], features: str, rule: str = "kohonen", seed: int = 0
) -> "Map":
    if features == GENERATION5 and rule == "kohonen":
        return som.SOM(size, seed=seed).fit(vectors)  # the article's schedule, to the letter
    epochs = int(np.clip(STEPS_PER_NEURON * size[0] * size[1] // len(vectors), 4, 20))
    radius = max(size) / 2
    if rule == "mfd":
        # The paper's K is for colors in the unit cube; this keeps its meaning at any spread.
        k = 4 * vectors.shape[1] / max(float(vectors.var(axis=0).sum()), 1e-6)
        phases = paper_phases(epochs, radius=radius)
        return som.MFDSOM(size, seed=seed, phases=phases, wrap=False, start="samples", k=k).fit(
            vectors
        )
    phases = (
        Phase(epochs - epochs // 2, rate=(0.5, 0.1), radius=(radius, 0.8)),
        Phase(epochs // 2, rate=(0.1, 0), radius=(0.8, 0.52)),
    )
    return som.SOM(size, seed=seed, phases=phases, shuffle=True, start="samples").fit(vectors)
