"""Spreading pairs of files over the pool. Most of the work on a small pair holds the GIL."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from imgsom.pool import Pool

Task = TypeVar("Task", bound=tuple)
Result = TypeVar("Result")

BATCH_PAIRS, BATCH_PIXELS = 50, 12_000_000
# With this many small pairs, processes repay their start. Large ones share one budget of memory.
SMALL_PIXELS, LEAST_PAIRS_FOR_PROCESSES = 2_000_000, 600
MOST_PROCESSES = 4  # each takes 200 MB


def map_pairs(
    pool: Pool, function: Callable[[list[Task]], list[Result]], tasks: Sequence[Task]
) -> Iterator[Result]:
    """The result of each task, which starts with two entries. `function` takes a batch of them."""
    are_many = sum(_pixels(task) <= SMALL_PIXELS for task in tasks) >= LEAST_PAIRS_FOR_PROCESSES

    def work(batch: list[Task]) -> list[Result]:
        is_light = are_many and max(map(_pixels, batch)) <= SMALL_PIXELS
        return (is_light and pool.in_child(MOST_PROCESSES, function, batch)) or function(batch)

    for results in pool.map(work, _batches(tasks)):
        yield from results


def _batches(tasks: Sequence[Task]) -> Iterator[list[Task]]:
    """Pairs in a row that start with one picture stay together, so that it is decoded once."""
    batch: list[Task] = []
    pixels = 0
    for task in tasks:
        if len(batch) == BATCH_PAIRS or (pixels >= BATCH_PIXELS and task[0] is not batch[-1][0]):
            yield batch
            batch, pixels = [], 0
        batch.append(task)
        pixels += _pixels(task)
    if batch:
        yield batch


def _pixels(task: tuple) -> int:
    return sum(entry.best.width * entry.best.height for entry in task[:2])
