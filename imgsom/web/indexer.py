"""`index` beside the page. In a process of its own and of low priority, it slows no request."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from imgsom.errors import FolderError, ImgsomError
from imgsom.images.limits import tune_decoders
from imgsom.library import Library
from imgsom.system import lower_priority

Stage = tuple[str, int, int | None]  # as `Progress` is told it
STARTING: Stage = "Starting", 0, None

_NICENESS = 15  # more than that of the command, since someone is surely looking at the page
_PATIENCE_SECONDS = 3
_STARTING_SECONDS = 60
_FAILED = "Indexing stopped unexpectedly. What it had done is kept, so start it again."


@dataclass(frozen=True)
class Job:
    folders: tuple[str, ...] = ()
    model: str | None = None
    running: bool = False
    stage: Stage = STARTING
    error: str | None = None
    counts: dict[str, int] | None = None
    """What became of the files, once the job has finished."""


class Indexer:
    """Runs one job at a time. Stopping one loses nothing but the last seconds of its work."""

    def __init__(self, database: Path) -> None:
        self.job = Job()
        self._database = database
        self._process: subprocess.Popen | None = None
        self._follower = threading.Thread()
        self._is_up, self._has_begun = threading.Event(), threading.Event()
        self._lock = threading.RLock()

    def start(self, folders: Sequence[Path] = (), model: str | None = None) -> None:
        """This replaces a running job, and takes on the folders of one that did not finish."""
        with self._lock:
            self.stop()
            left = () if self.job.counts else self.job.folders
            self.job = Job(tuple(map(str, folders)) or left, model, running=True)
            # With -P, a file in the current folder cannot pass for a module.
            command = [sys.executable, "-P", "-m", __name__]
            self._process = subprocess.Popen(
                [*command, str(self._database), model or "", *self.job.folders],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                # Ctrl-C is for the server. In a new session, Linux would ignore the niceness.
                process_group=0,
            )
            self._follower = threading.Thread(
                target=self._follow, args=[self._process], daemon=True
            )
            self._follower.start()

    def check_folders(self) -> None:
        """Wait a moment, so that a mistyped folder is an error now and not only on the page."""
        self._is_up.wait(_STARTING_SECONDS)  # on a busy machine, that alone takes many moments
        self._has_begun.wait(_PATIENCE_SECONDS)
        if self.job.error:
            raise FolderError(self.job.error)

    def stop(self) -> None:
        with self._lock:
            process, self._process = self._process, None
            if process:
                process.terminate()
                self._follower.join(_PATIENCE_SECONDS)
                process.kill()
                self._follower.join(_PATIENCE_SECONDS)

    def _follow(self, process: subprocess.Popen) -> None:
        with process:
            for line in process.stdout or ():
                self.job = replace(self.job, **json.loads(line))
                self._is_up.set()
                if self.job.stage[-1]:  # the walk through the folders has no total
                    self._has_begun.set()
        has_died = process is self._process and not self.job.counts
        error = self.job.error or (_FAILED if has_died else None)
        self.job = replace(self.job, running=False, error=error)
        self._is_up.set()
        self._has_begun.set()


def _work(database: str, model: str, *folders: str) -> None:
    """The other process. It tells the fields of `Job` that change, a JSON object a line."""

    def tell(**fields: object) -> None:
        os.write(sys.stdout.fileno(), f"{json.dumps(fields)}\n".encode())

    def end_with_server() -> None:
        os.read(sys.stdin.fileno(), 1)
        signal.raise_signal(signal.SIGTERM)

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # to tidy up as after Ctrl-C
    threading.Thread(target=end_with_server, daemon=True).start()
    lower_priority(_NICENESS)
    tune_decoders()
    try:
        with Library(database) as library:
            report = library.index(
                *folders, model=model or None, progress=lambda *stage: tell(stage=stage)
            )
    except (ImgsomError, OSError) as error:
        tell(error=str(error))
    else:
        counts = {key: getattr(report, key) for key in ("added", "changed", "moved", "missing")}
        tell(counts=counts | {"skipped": len(report.skipped)})


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, BrokenPipeError):
        _work(*sys.argv[1:])
