"""Waits that end, so that a test fails where it would hang."""

import subprocess
import time
from contextlib import contextmanager

PATIENCE = 90  # seconds; a first run compiles the kernels


def eventually(test):
    """Its first result that is true."""
    deadline = time.monotonic() + PATIENCE
    while not (result := test()):
        assert time.monotonic() < deadline, "The wait was in vain."
        time.sleep(0.02)
    return result


def answer(client, path, until):
    """The first one that passes a test."""

    def ask():
        return until(found := client.get(path).raise_for_status().json()) and found

    return eventually(ask)


@contextmanager
def running(command, **options):
    """A process that is told to end with the block, and made to if it does not."""
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(PATIENCE)
            finally:
                process.kill()
