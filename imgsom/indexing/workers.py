"""Spreading batches of files over threads or processes, with a bound on the work in flight."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile

from imgsom.indexing.plan import Task
from imgsom.indexing.reading import Job, Reading, read_files
from imgsom.pool import Pool
from imgsom.system import usable_cores

BATCH_FILES = 32
BATCH_BYTES = 40 << 20
BATCHES_PER_WORKER = 12  # enough to keep the workers busy while the writer commits

# A fifth of the work on a small JPEG holds the GIL. With this many, processes repay their start.
SMALL_FILE_BYTES, LEAST_FILES_FOR_PROCESSES = 500_000, 4000
MOST_COPIES_OF_A_MODEL = 4  # each process takes 130 MB; further workers share this one


@dataclass(frozen=True)
class Workers:
    count: int
    submit: Callable[[Job, list[bytes], bool], Future]
    """The flag says that the batch is one of many in which Python itself does much of the work."""
    collect: Callable[[Future, list[bytes]], list[Reading]]

    def run(
        self, job: Job, tasks: Sequence[Task], meanwhile: Callable[[], None]
    ) -> Iterator[list[tuple[Task, Reading]]]:
        """Yield each batch's readings in the order of `tasks`, so that runs are repeatable."""
        window: deque[tuple[list[Task], Future]] = deque()
        batches = _batches(tasks, self.count)
        many_small = sum(map(_is_small, tasks)) >= LEAST_FILES_FOR_PROCESSES
        many_light = many_small and job.needs_pixels and not job.is_slow
        while True:
            while len(window) < BATCHES_PER_WORKER * self.count and (batch := next(batches, None)):
                is_light = many_light and all(map(_is_small, batch))
                window.append((batch, self.submit(job, [task.path for task in batch], is_light)))
            if not window:
                return
            meanwhile()
            batch, future = window.popleft()
            readings = self.collect(future, [task.path for task in batch])
            yield list(zip(batch, readings, strict=True))


@contextmanager
def local_workers(count: int | None) -> Iterator[Workers]:
    """Threads as a rule: decoders and models release the GIL, and share one budget of memory."""
    count = count or usable_cores()
    stopping = threading.Event()

    def work(job: Job, paths: list[bytes], is_light: bool) -> list[Reading]:
        most = MOST_COPIES_OF_A_MODEL if any(d.model for d in job.wanted) else count
        if is_light and (readings := pool.in_child(most, read_files, job, paths)):
            return readings
        # After Ctrl-C, a batch ends with the file that it is at.
        return read_files(job, takewhile(lambda _: not stopping.is_set(), paths))

    with Pool(count) as pool:
        try:
            yield Workers(
                count, lambda *batch: pool.submit(work, *batch), lambda future, _: future.result()
            )
        finally:
            stopping.set()


def _is_small(task: Task) -> bool:
    return task.size <= SMALL_FILE_BYTES and task.path.lower().endswith((b".jpg", b".jpeg"))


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
