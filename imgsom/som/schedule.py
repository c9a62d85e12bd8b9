"""How the learning rate and the neighborhood's radius fall during training."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from imgsom.errors import UsageError

Span = tuple[float, float]


@dataclass(frozen=True)
class Phase:
    """Passes over the samples in which rate and radius go linearly from (start) to (end)."""

    epochs: int
    rate: Span
    radius: Span

    def __post_init__(self) -> None:
        if self.epochs < 0:
            raise UsageError(f"The number of epochs cannot be negative, as {self.epochs} is.")
        for rate in self.rate:
            if not 0 <= rate <= 1:
                raise UsageError(f"The learning rate goes from 0 to 1, not {rate}.")
        for radius in self.radius:
            if not 0 <= radius < math.inf:
                raise UsageError(f"The radius is a number from 0 up, not {radius}.")

    def by_epoch(self) -> Iterator[tuple[Span, Span]]:
        """The rate and the radius at the start and the end of each epoch."""
        for epoch in range(self.epochs):
            yield self._during(self.rate, epoch), self._during(self.radius, epoch)

    def _during(self, span: Span, epoch: int) -> Span:
        slope = (span[1] - span[0]) / self.epochs
        return span[0] + slope * epoch, span[0] + slope * (epoch + 1)


# The Generation5 article: a phase that orders the map, and one that fine-tunes it.
GENERATION5_PHASES = (
    Phase(epochs=15, rate=(0.9, 0.1), radius=(3, 1)),
    Phase(epochs=5, rate=(0.1, 0), radius=(1, 1)),
)


def paper_phases(epochs: int = 20, rate: float = 0.3, radius: float = 6) -> tuple[Phase, ...]:
    """Equations 4 and 5 of the MFD-SOM paper. The defaults are its settings for color."""
    if epochs < 1:
        raise UsageError(f"Training needs at least one epoch, not {epochs}.")
    progress = (epoch / epochs for epoch in range(epochs))
    levels = ((rate * math.exp(-done), radius * (1 - done)) for done in progress)
    return tuple(Phase(1, (alpha, alpha), (sigma, sigma)) for alpha, sigma in levels)
