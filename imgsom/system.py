"""What the machine offers: its cores, ways to keep them busy, and a folder for a cache."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from imgsom.errors import is_from_ctrl_c

Result = TypeVar("Result")

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property as cached_property
else:

    class cached_property:
        """That of Python 3.11 has one lock for all instances, so threads would take turns."""

        def __init__(self, compute: Callable) -> None:
            self._compute = compute

        def __get__(self, instance: Any, owner: type) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


def cache_folder() -> Path:
    import platformdirs  # not at the top: no query needs it

    chosen = os.environ.get("IMGSOM_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("imgsom", False)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def lower_priority(niceness: int = 10) -> None:
    """Give way to other programs. Any nicer, a busy machine would leave the index long locked.

    It cannot be undone, so it is for commands alone. On Linux, threads that exist keep theirs.
    """
    with suppress(AttributeError, OSError):  # Windows has no such call
        os.nice(max(0, niceness - os.nice(0)))


def batches(items: Any, size: int) -> Iterator[Any]:
    """Slices of a sequence or an array."""
    return (items[start : start + size] for start in range(0, len(items), size))


class Threads(ThreadPoolExecutor):
    """After Ctrl-C they are not waited for: it can leave a lock held, such as that of imports."""

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.shutdown(wait=not is_from_ctrl_c(error), cancel_futures=True)


def pipelined(jobs: Iterable[Callable[[], Result]]) -> list[Result]:
    """Run jobs on all cores while this thread prepares the next, of which only a few wait."""
    cores, results = usable_cores(), []
    running: deque[Future[Result]] = deque()
    with Threads(cores) as pool:
        for job in jobs:
            running.append(pool.submit(job))
            if len(running) > cores:
                results.append(running.popleft().result())
        return results + [future.result() for future in running]
