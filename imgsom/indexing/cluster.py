"""The same workers, on a Dask cluster that sees the pictures at the same paths."""

import logging
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from functools import partial
from typing import Any

import imgsom
from imgsom.descriptors import scheme_for
from imgsom.errors import ClusterError
from imgsom.indexing.reading import Job, Reading, load_kernels, read_files
from imgsom.indexing.workers import Workers

CONNECT_SECONDS = 5
WORKER_SECONDS = 10

_VERSIONS = ", ".join(f"{d.name} {d.version}" for d in scheme_for(None).descriptors)
_RELEASE = f"{imgsom.__version__} ({_VERSIONS})"
# Asked as an expression, so that a worker without this very module can still answer.
_ASK_VERSION = "__import__('imgsom').__version__"


@contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    with _connect(address) as client:
        threads = _count_threads(client, address)
        _check_versions(client)

        def submit(job: Job, paths: list[bytes], _: bool) -> Future:
            # The scheduler runs a lost worker's batches again elsewhere.
            with _explained(address):
                return client.submit(_run_on_worker, _RELEASE, job, paths, pure=False)

        yield Workers(threads, submit, partial(_collect, address=address))


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        message = "A cluster needs Dask. In your clone of imgsom, run: pip install '.[cluster]'"
        raise ClusterError(message) from error
    for name in ("distributed", "distributed.client"):  # they log tracebacks of what we explain
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        message = f"No Dask scheduler answers at {address}. Check the address, and that it runs."
        raise ClusterError(message) from error


def _count_threads(client: Any, address: str) -> int:
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError as error:
        raise ClusterError(
            f"The cluster has no workers. Start some: dask worker {address}"
        ) from error
    return sum(client.nthreads().values())


def _check_versions(client: Any) -> None:
    for worker, version in client.run(eval, _ASK_VERSION, on_error="return").items():
        if version != imgsom.__version__:
            raise _wrong_release(
                worker, version if isinstance(version, str) else "missing", _RELEASE
            )


def _run_on_worker(release: str, job: Job, paths: Sequence[bytes]) -> tuple[str, list[Reading]]:
    from distributed import get_worker

    worker = get_worker().address
    if release != _RELEASE:  # it joined after the check at the start
        raise _wrong_release(worker, _RELEASE, release)
    load_kernels()
    return worker, read_files(job, paths)


def _collect(future: Future, paths: list[bytes], address: str) -> list[Reading]:
    """A file that a worker cannot reach, but we can, is the cluster's fault and not the file's."""
    with _explained(address):
        worker, readings = future.result()
    for path, reading in zip(paths, readings, strict=True):
        if reading.unreachable and os.path.isfile(path) and os.access(path, os.R_OK):
            raise ClusterError(
                f"The worker {worker} cannot read {os.fsdecode(path)}: {reading.problem}. "
                "Give every worker the folder at the same path."
            )
    return readings


@contextmanager
def _explained(address: str) -> Iterator[None]:
    from distributed import KilledWorker
    from distributed.client import ClosedClientError

    try:
        yield
    except (CancelledError, ClosedClientError, KilledWorker, OSError, ImportError) as error:
        raise ClusterError(
            f"The cluster at {address} stopped working ({type(error).__name__}). "
            "Check it, then run index again to go on."
        ) from error


def _wrong_release(worker: str, theirs: str, ours: str) -> ClusterError:
    return ClusterError(f"On the worker {worker}, imgsom is {theirs}. Install {ours} there.")
