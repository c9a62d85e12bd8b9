"""The one way that kernels are compiled: cached on disk and free of the GIL."""

import logging
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event

Function = TypeVar("Function", bound=Callable)

log = logging.getLogger(__name__)


def kernel(function: Function) -> Function:
    """Compile `function` on first use.

    A cached kernel does not notice edits to other files, so keep its helpers and constants
    beside it. Each dtype and memory layout compiles anew, so normalize arrays in the wrapper.
    """
    return _compile(function, fastmath=False)


def summing_kernel(function: Function) -> Function:
    """Like `kernel`, but floats may be added in any order, which lets sums use SIMD."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def as_pixels(pixels: np.ndarray) -> np.ndarray:
    """Check a picture's array, and give it the one memory layout that kernels compile for."""
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
        raise ValueError(f"Expected (height, width, 3) uint8, got {pixels.shape} {pixels.dtype}")
    return pixels if pixels.flags.carray else pixels.copy()


def _compile(function: Function, fastmath: bool | set[str]) -> Function:
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    options["no_cfunc_wrapper"] = True  # nothing calls a kernel from C, so do not compile for it
    try:
        dispatcher: Any = numba.njit(cache=True, **options)(function)
        _drop_broken_files(dispatcher.stats.cache_path)
    except RuntimeError:  # no cache folder is writable
        dispatcher = numba.njit(**options)(function)
    dispatcher.compile = _ctrl_c_deferred()(dispatcher.compile)
    return dispatcher


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """Inside numba, Ctrl-C is lost in a callback, or leaves a lock that other threads wait for."""
    handler, pressed = signal.getsignal(signal.SIGINT), []
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    signal.signal(signal.SIGINT, lambda *arguments: pressed.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if pressed:
            handler(*pressed[0])


@cache
def _drop_broken_files(folder: str) -> None:
    """numba does not flush its cache, so a power cut can leave files empty, short or all zeros."""
    for path in Path(folder).glob("*.nb[ic]"):
        with suppress(OSError):
            with path.open("rb", buffering=0) as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
                is_whole = file.read(1) == pickle.STOP
            if not is_whole:
                path.unlink()


def when_compiling(action: Callable[[], None]) -> AbstractContextManager:
    """Within this, act the first time that a kernel turns out not to be cached."""
    return event.install_listener("numba:compile", _FirstCompilation(action))


class _FirstCompilation(event.Listener):
    def __init__(self, action: Callable[[], None]) -> None:
        self._act = cache(action)

    def on_start(self, compilation: event.Event) -> None:
        if str(compilation.data["dispatcher"].py_func.__module__).startswith("imgsom."):
            self._act()

    def on_end(self, compilation: event.Event) -> None:
        pass


_NOTICE = "Compiling for this processor. That takes a few seconds, the first time only."
event.register("numba:compile", _FirstCompilation(partial(log.info, _NOTICE)))
