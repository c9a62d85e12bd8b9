"""A pool of threads that hand work to child processes, where the GIL would make them take turns."""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from imgsom.images.limits import reuse_freed_memory, tune_decoders
from imgsom.system import Threads


class Pool(Threads):
    def __init__(self, threads: int) -> None:
        super().__init__(threads, "imgsom", lambda: self._idents.append(threading.get_ident()))
        self._idents: list[int] = []
        self._children: dict[int, _Child] = {}

    def in_child(self, most_processes: int, function: Callable, *arguments: Any) -> Any:
        """Have the child of the calling thread make a call. Returns None if it did not.

        The first thread has no child, so that work begins while the others start theirs. Whatever
        went wrong over there goes wrong in plain sight when the thread tries, or not at all.
        """
        if 0 < (thread := self._idents.index(threading.get_ident())) < most_processes:
            with suppress(OSError, EOFError, pickle.PickleError):
                if thread not in self._children:
                    self._children[thread] = _Child()
                return self._children[thread].call(function, arguments)
        return None

    def __exit__(self, *outcome: Any) -> None:
        super().__exit__(*outcome)
        for child in list(self._children.values()):
            child.close()


def start_in_child(function: Callable, *arguments: Any) -> None:
    """For a call whose effect is welcome, and not needed."""

    def call() -> None:
        with suppress(OSError, EOFError, pickle.PickleError), closing(_Child()) as child:
            child.call(function, arguments)

    threading.Thread(target=call, daemon=True).start()


class _Child:
    """A process that one thread hands its calls to.

    A process pool would run the user's script again, report each Ctrl-C once a process, and leave
    them behind after a kill. This one ends with its pipes.
    """

    def __init__(self) -> None:
        settings = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", "from imgsom.pool import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | settings,
        )

    def call(self, function: Callable, arguments: tuple) -> Any:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None
        assert replies is not None
        pickle.dump((function, arguments), requests)
        requests.flush()
        return pickle.load(replies)

    def close(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


def serve() -> None:
    """Be a child: read pickled calls from stdin, until it closes, and answer on stdout."""
    gc.set_threshold(500_000)
    tune_decoders()
    reuse_freed_memory()
    while True:
        function, arguments = pickle.load(sys.stdin.buffer)
        sys.stdout.buffer.write(pickle.dumps(function(*arguments)))
        sys.stdout.buffer.flush()
