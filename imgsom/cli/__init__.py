"""The command line: each command parses, calls one `Library` method and shows the result."""

import _thread
import atexit
import gc
import glob
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise

from imgsom.errors import ImgsomError, UsageError, is_from_ctrl_c
from imgsom.images.limits import tune_decoders

_PATTERN_OPTIONS = ("--exclude", "--name")


def main() -> None:
    """The one place where errors, Ctrl-C and a closed pipe become an exit status."""
    try:
        with _ending_at_ctrl_c():
            _tune_process()
            from imgsom.cli.app import build_app

            build_app("".join(sys.argv[1:2]))(_arguments(), prog_name="imgsom")
    except ImgsomError as error:
        _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        _fail(f"{error.filename or 'Input or output failed'}: {error.strerror or error}.", 1)


@contextmanager
def _ending_at_ctrl_c() -> Iterator[None]:
    sys.unraisablehook = _repeat_lost_interrupt
    try:
        yield
    except BaseException as error:
        if is_from_ctrl_c(error):
            with suppress(OSError):
                sys.stdout.flush()
            os._exit(130)  # all is tidy by now, and Python would wait for busy threads
        raise


def _repeat_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python prints a Ctrl-C that lands in a finalizer, and goes on."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(lost)


def _arguments() -> list[str]:
    """Windows' shells leave wildcards to the program, and Typer would expand patterns too."""
    if sys.platform != "win32":
        return sys.argv[1:]
    arguments = []
    for before, argument in pairwise(sys.argv):
        is_path = before not in _PATTERN_OPTIONS and ("*" in argument or "?" in argument)
        pattern = os.path.expanduser(argument).replace("[", "[[]")
        arguments += (sorted(glob.glob(pattern, recursive=True)) if is_path else []) or [argument]
    return arguments


def _tune_process() -> None:
    """Settings that suit a short command, and that a library has no right to make."""
    # Our matrices are small, and starting BLAS's threads takes longer than a query.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage. Searching them costs a third of the start-up,
    # and as much again at exit.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # A decoding thread needs the GIL for microseconds, and should not wait 5 ms for it.
    sys.setswitchinterval(0.001)
    tune_decoders()


def _fail(message: str, status: int) -> None:
    from imgsom.text import printable

    print(printable(message), file=sys.stderr)
    sys.exit(status)
