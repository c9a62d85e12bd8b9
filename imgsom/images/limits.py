"""What one picture may cost, and what all decoding threads share."""

import logging
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

MAX_PIXELS = 250_000_000
MAX_SIDE = 1_000_000
MAX_BYTES = 1_300_000_000

# Claims this small skip the queue, which keeps locks out of the path of an ordinary JPEG.
_SMALL_CLAIM = 2_000_000
_NO_CLAIM = nullcontext()
_LARGE_CLAIM = 50_000_000
_REUSED_BYTES = 24 << 20

one_thread_a_picture = threading.Event()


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
        return self._hold(min(size, self._capacity))

    @contextmanager
    def _hold(self, size: int) -> Iterator[None]:
        with self._queue, self._released:
            self._released.wait_for(lambda: self._free >= size)
            self._free -= size
        try:
            yield
        except Exception:
            # Several decoders report a failed allocation as a broken file. If it was that, so
            # does this one fail, with the error that says so. It touches no page.
            bytes(size)
            raise
        finally:
            if size > _LARGE_CLAIM:
                _return_freed_memory()
            with self._released:
                self._free += size
                self._released.notify()


# Some decoders read a whole file before they can tell its size in pixels. A thread claims that
# first and the pixels second; one budget for both could deadlock.
FILE_MEMORY = MemoryBudget(150_000_000)
PIXEL_MEMORY = MemoryBudget(800_000_000)


def check_size(size: tuple[int, int]) -> None:
    """Refuse a picture by the size in its header."""
    width, height = size
    if width * height > MAX_PIXELS:
        raise Unreadable(f"too large ({width}×{height}; the limit is {MAX_PIXELS // 10**6} MP)")
    if max(size) > MAX_SIDE:
        raise Unreadable(f"too long ({width}×{height}; the limit is {MAX_SIDE:,} pixels a side)")
    if width * height == 0:
        raise Unreadable("the picture has no pixels")


def tune_decoders() -> None:
    """Settings for the whole process, which only its owner may make. None changes a result.

    Nothing is imported here: a decoder with threads of its own reads `one_thread_a_picture`.
    """
    # What is wrong with a file is reported as a `PictureError`, or does not matter.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    logging.getLogger("tifffile").disabled = True
    one_thread_a_picture.set()


def reuse_freed_memory() -> None:
    """Once it has freed a block this large, glibc stops unmapping each small picture's memory."""
    bytes(_REUSED_BYTES)


def _return_freed_memory() -> None:
    """glibc would keep each thread's largest picture: 3 GB for sixteen threads and 48 MP."""
    if sys.platform == "linux":
        import ctypes

        with suppress(AttributeError):
            ctypes.CDLL(None).malloc_trim(0)
