"""Spreading batches of files over threads or processes, with a bound on the work in flight."""

import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile

from imgsom.indexing.plan import Task
from imgsom.indexing.reading import Job, Reading, read_files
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
    threads: list[int] = []
    pool = ThreadPoolExecutor(count, "imgsom", lambda: threads.append(threading.get_ident()))
    stopping = threading.Event()
    children: dict[int, _Child] = {}

    def work(job: Job, paths: list[bytes], is_light: bool) -> list[Reading]:
        thread = threading.get_ident()
        most = MOST_COPIES_OF_A_MODEL if any(d.model for d in job.wanted) else count
        if is_light and 0 < threads.index(thread) < most:  # one can work here without waiting
            # Whatever went wrong over there goes wrong in plain sight here, or not at all.
            with suppress(OSError, EOFError, pickle.PickleError):
                if thread not in children:
                    children[thread] = _Child()
                return children[thread].read_files(job, paths)
        # After Ctrl-C, a batch ends with the file that it is at.
        return read_files(job, takewhile(lambda _: not stopping.is_set(), paths))

    try:
        yield Workers(
            count, lambda *batch: pool.submit(work, *batch), lambda future, _: future.result()
        )
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)
        for child in children.values():
            child.stop()


class _Child:
    """A process that one thread hands its batches to.

    A process pool would run the user's script again, report each Ctrl-C once a process, and leave
    them behind after a kill. This one ends with its pipes.
    """

    def __init__(self) -> None:
        settings = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", "from imgsom.indexing.reading import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | settings,
        )

    def read_files(self, job: Job, paths: list[bytes]) -> list[Reading]:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None
        assert replies is not None
        pickle.dump((job, paths), requests)
        requests.flush()
        return pickle.load(replies)

    def stop(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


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
