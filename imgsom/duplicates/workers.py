"""Spreading pairs of files over the pool. Most of the work on a small pair holds the GIL."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import TypeVar

from imgsom.errors import DatabaseError
from imgsom.pool import Pool
from imgsom.records import Progress

Key = TypeVar("Key")
Task = TypeVar("Task", bound=tuple)
Result = TypeVar("Result")

A_SAVE = 500  # pairs
BATCH_PAIRS, BATCH_PIXELS = 50, 12_000_000
# With this many small pairs, processes repay their start. Large ones share one budget of memory.
SMALL_PIXELS, LEAST_PAIRS_FOR_PROCESSES = 2_000_000, 600
MOST_PROCESSES = 4  # each takes 200 MB

log = logging.getLogger(__name__)


class Workers:
    def __init__(self, pool: Pool, progress: Progress) -> None:
        self._pool, self._progress = pool, progress
        self._done: Counter[str] = Counter()
        self._can_save = True

    def run(
        self,
        stage: str,
        function: Callable[[list[Task]], list[Result]],
        tasks: Mapping[Key, Task],
        save: Callable[[dict[Key, Result]], None],
    ) -> dict[Key, Result]:
        """Each task starts with two entries, and `function` takes a batch of tasks.

        Results are saved as they come, so that an interrupted run is not lost.
        """
        results = zip(tasks, self._map(function, list(tasks.values())), strict=True)
        found, total = {}, self._done[stage] + len(tasks)
        if tasks:
            self._progress(stage, self._done[stage], total)
        while some := dict(islice(results, A_SAVE)):
            found.update(some)
            try:
                if self._can_save:
                    save(some)
            except DatabaseError as error:  # an index that cannot be written still gives its answer
                self._can_save = False
                log.info("These checks will not be remembered. %s", error)
            self._done[stage] += len(some)
            self._progress(stage, self._done[stage], total)
        return found

    def _map(
        self, function: Callable[[list[Task]], list[Result]], tasks: list[Task]
    ) -> Iterator[Result]:
        are_many = sum(_pixels(task) <= SMALL_PIXELS for task in tasks) >= LEAST_PAIRS_FOR_PROCESSES

        def work(batch: list[Task]) -> list[Result]:
            is_light = are_many and max(map(_pixels, batch)) <= SMALL_PIXELS
            in_child = is_light and self._pool.in_child(MOST_PROCESSES, function, batch)
            return in_child or function(batch)

        return chain.from_iterable(self._pool.map(work, _batches(tasks)))


def _batches(tasks: Iterable[Task]) -> Iterator[list[Task]]:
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
