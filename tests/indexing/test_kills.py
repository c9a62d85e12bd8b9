import os
import subprocess
import sys

import pytest

from benchmarks.kills import torment
from imgsom import Library
from imgsom.indexing import run
from tests.support import FIXTURE_COUNT, save_crops


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_the_index_is_sound_after_kills_at_random_moments(tmp_path):
    outcomes = torment(save_crops(tmp_path / "crops", 400), tmp_path, kills=4)
    assert outcomes.total() == 4


def test_each_batch_can_be_queried_and_the_next_run_goes_on_from_it(
    empty_library, photos, monkeypatch, decoded
):
    monkeypatch.setattr(run, "COMMIT_SECONDS", 0)
    seen = []

    def query_then_stop(stage, done, total):
        if stage == "Describing pictures":
            with Library(empty_library.path) as other:
                seen.append(len(other.similar(photos / "astronaut-1.jpg", k=99)) + 1)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        empty_library.index(photos, progress=query_then_stop)
    decoded.clear()
    report = empty_library.index(photos)
    assert 0 < report.unchanged == seen[0] < FIXTURE_COUNT
    assert len(decoded) == report.added == FIXTURE_COUNT - seen[0]


# Ctrl-C lands in a finalizer and then in an import, while the workers wait without end.
AWKWARD_MOMENT = """
import signal, threading, time, imgsom.cli
from imgsom.indexing import run, workers

class Finalized:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def meanwhile():
    Finalized()
    try:
        for _ in range(1000):
            time.sleep(0.01)
    except KeyboardInterrupt as error:
        raise ImportError("initialization failed") from error

run.load_kernels, workers.read_files = meanwhile, lambda *_: threading.Event().wait()
imgsom.cli.main()
"""


def test_ctrl_c_is_not_lost_and_waits_for_no_thread(photos, tmp_path):
    command = [sys.executable, "-c", AWKWARD_MOMENT, "index", photos, "--db", tmp_path / "i.db"]
    result = subprocess.run(command, capture_output=True, timeout=60)
    assert (result.returncode, result.stderr) == (130, b"")
