"""What the benchmarks share: ground truth, timing whole processes, and printing tables."""

import csv
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

IMGSOM = [sys.executable, "-m", "imgsom"]
PEER = [sys.executable, "-m", "benchmarks.peers"]
START_UP = [sys.executable, "-c", "import numpy, sqlalchemy, typer"]
CZKAWKA = [
    sys.executable,
    "-c",
    "import czkawka, sys; finder = czkawka.ImageSimilarity();"
    "finder.set_directories(sys.argv[1:]); finder.set_similarity(10); finder.find_similar()",
]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def ground_truth(folder: Path) -> dict[Path, str]:
    with (folder / "groundtruth.csv").open(encoding="utf-8", newline="") as file:
        return {(folder / row["path"]).resolve(): row["group"] for row in csv.DictReader(file)}


def run(*command: object, **environment: str) -> Cost:
    """The wall time and peak memory of a whole process, on Linux."""
    # A child's peak starts at its parent's size, so a small process goes between the two.
    measure = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    arguments = [sys.executable, "-S", "-c", measure, *map(str, command)]
    result = subprocess.run(arguments, capture_output=True, text=True, env=os.environ | environment)
    if result.returncode:
        sys.exit(result.stderr)
    seconds, kilobytes = map(float, result.stdout.split())
    return Cost(seconds, kilobytes / 1024)


def median_cost(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def seconds_of(call: Callable[[], object], repeats: int = 5) -> float:
    """The median time of a call in this process, after one to warm up."""
    call()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def print_table(title: str, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    header = list(header)
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
