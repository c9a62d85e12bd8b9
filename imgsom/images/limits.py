"""What one picture may cost, and the memory that all decoding threads share."""

import ctypes
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache

MAX_PIXELS = 250_000_000
MAX_BYTES = 1_300_000_000

# Claims this small skip the queue, which keeps locks out of the path of an ordinary JPEG.
_SMALL_CLAIM = 2_000_000
_NO_CLAIM = nullcontext()
_LARGE_CLAIM = 50_000_000
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGEST_KEPT_BLOCK = 2**21


class Unreadable(Exception):
    """A reader gives up on a file. The message is the reason that the user sees."""


class MemoryBudget:
    """Makes threads wait until their bytes fit. A claim above the capacity runs alone."""

    def __init__(self, capacity: int) -> None:
        self._capacity = self._free = capacity
        self._released = threading.Condition()
        # Only the head of the queue waits for room, so small claims cannot starve a large one.
        self._queue = threading.Lock()

    def claim(self, size: int) -> AbstractContextManager[None]:
        if size <= _SMALL_CLAIM:
            return _NO_CLAIM
        if size > MAX_BYTES:
            raise Unreadable(f"too large (needs {size / 1e9:.1f} GB of memory to decode)")
        if size > _LARGE_CLAIM:
            _stop_hoarding()
        return self._hold(min(size, self._capacity))

    @contextmanager
    def _hold(self, size: int) -> Iterator[None]:
        with self._queue, self._released:
            self._released.wait_for(lambda: self._free >= size)
            self._free -= size
        try:
            yield
        finally:
            with self._released:
                self._free += size
                self._released.notify()


# Some decoders read a whole file before they can tell its size in pixels. A thread claims that
# first and the pixels second; one budget for both could deadlock.
FILE_MEMORY = MemoryBudget(150_000_000)
PIXEL_MEMORY = MemoryBudget(800_000_000)


@cache
def _stop_hoarding() -> None:
    """Have glibc give large freed blocks back: it would keep each thread's largest picture."""
    if sys.platform == "linux":
        with suppress(AttributeError):
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT_BLOCK)
            mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_KEPT_BLOCK)


def check_size(size: tuple[int, int]) -> None:
    """Refuse a picture by the size in its header."""
    width, height = size
    if width * height > MAX_PIXELS:
        raise Unreadable(f"too large ({width}×{height}; the limit is {MAX_PIXELS // 10**6} MP)")
    if width * height == 0:
        raise Unreadable("the picture has no pixels")
