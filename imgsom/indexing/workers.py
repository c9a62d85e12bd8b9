"""Spreading batches of files over an executor, with a bound on the work in flight."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile

from imgsom.indexing.plan import Task
from imgsom.indexing.reading import Reading
from imgsom.system import usable_cores

Job = Callable[[Iterable[bytes]], list[Reading]]

BATCH_FILES = 32
BATCH_BYTES = 40 << 20
BATCHES_PER_WORKER = 12  # enough to keep the workers busy while the writer commits


@dataclass(frozen=True)
class Workers:
    count: int
    submit: Callable[[Job, list[bytes]], Future]
    collect: Callable[[Future, list[bytes]], list[Reading]] = lambda future, _: future.result()

    def run(
        self,
        job: Job,
        tasks: Sequence[Task],
        meanwhile: Callable[[], None],
    ) -> Iterator[list[tuple[Task, Reading]]]:
        """Yield each batch's readings in the order of `tasks`, so that runs are repeatable."""
        window: deque[tuple[list[Task], Future]] = deque()
        batches = _batches(tasks, self.count)
        while True:
            while len(window) < BATCHES_PER_WORKER * self.count and (batch := next(batches, None)):
                window.append((batch, self.submit(job, [task.path for task in batch])))
            if not window:
                return
            meanwhile()
            batch, future = window.popleft()
            readings = self.collect(future, [task.path for task in batch])
            yield list(zip(batch, readings, strict=True))


@contextmanager
def local_workers(count: int | None) -> Iterator[Workers]:
    """Threads, since decoding and the kernels all release the GIL."""
    count = count or usable_cores()
    pool, stopping = ThreadPoolExecutor(count, "imgsom"), threading.Event()

    def submit(job: Job, paths: list[bytes]) -> Future:
        # After Ctrl-C, a batch ends with the file that it is at.
        return pool.submit(job, takewhile(lambda _: not stopping.is_set(), paths))

    try:
        yield Workers(count, submit)
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)


def _batches(tasks: Sequence[Task], workers: int) -> Iterator[list[Task]]:
    """They shrink toward the end, so that the workers finish together."""
    batch, size = [], 0
    for done, task in enumerate(tasks, 1):
        batch.append(task)
        size += task.size
        fair_share = (len(tasks) - done) / (2 * workers)
        if len(batch) >= min(BATCH_FILES, fair_share) or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
