"""Against a real `dask scheduler` and workers on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest

from imgsom import Library
from imgsom.errors import ClusterError
from imgsom.indexing import cluster
from tests.support import FIXTURE_COUNT, save_crops

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard"]
OTHER_VERSION = "import imgsom; imgsom.__version__ = '0.0.1'"
# Stands for a machine that has not mounted the folder.
NO_FOLDER = """
import os
from imgsom import identity as content
content._without_waiting = lambda path, flags: os.open(b"/not/mounted" + path, flags)
"""


@contextmanager
def dask(*arguments):
    command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        yield process
        process.kill()


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    file = tmp_path_factory.mktemp("dask") / "scheduler.json"
    with dask(
        "scheduler", "--port", 0, "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file
    ):
        for _ in range(600):
            if file.exists() and file.read_text().rstrip().endswith("}"):
                break
            time.sleep(0.1)
        yield json.loads(file.read_text())["address"]


@pytest.fixture
def start_workers(scheduler, tmp_path):
    with ExitStack() as stack, distributed.Client(scheduler, set_as_default=False) as client:

        def start(count, preload=""):
            (tmp_path / "preload.py").write_text(preload)
            options = ["--nthreads", 1, "--no-nanny", "--preload", tmp_path / "preload.py"]
            options += ["--dashboard-address", "127.0.0.1:0"]
            workers = [
                stack.enter_context(dask("worker", scheduler, *options)) for _ in range(count)
            ]
            client.wait_for_workers(count, timeout=60)
            return workers

        yield start
        stack.close()
        for _ in range(100):
            if client.nthreads():
                time.sleep(0.1)


def test_a_cluster_that_loses_a_worker_gives_what_a_local_run_gives(
    scheduler, start_workers, empty_library, photos, tmp_path
):
    save_crops(photos / "more", 300)
    (photos / "bad.jpg").write_text("no picture")
    victim, _ = start_workers(2)

    def kill_one(stage, done, total):
        if stage == "Describing pictures":
            victim.kill()

    report = empty_library.index(photos, scheduler=scheduler, progress=kill_one)
    assert victim.poll() is not None
    with Library(tmp_path / "local.db") as local:
        assert local.index(photos) == report
        assert report.added == FIXTURE_COUNT + 300
        assert local.similar(photos / "cat-1.jpg", 999) == empty_library.similar(
            photos / "cat-1.jpg", 999
        )


@pytest.mark.parametrize(
    ("preload", "message"),
    [(OTHER_VERSION, "imgsom is 0.0.1"), (NO_FOLDER, "cannot read")],
    ids=["version", "folder"],
)
def test_an_unfit_worker_stops_the_run_and_marks_no_file(
    scheduler, start_workers, library, photos, preload, message
):
    save_crops(photos / "more", 3)
    start_workers(1, preload)
    with pytest.raises(ClusterError, match=message):
        library.index(scheduler=scheduler)
    assert library.info().skipped == []
    assert library.index().added == 3


def test_an_unreachable_scheduler_gets_a_message_and_creates_no_index(imgsom, photos, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # bound but not listening, so it refuses
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        assert "No Dask scheduler answers" in imgsom.error("index", photos, "--scheduler", address)
    assert not os.path.exists("imgsom.db")
