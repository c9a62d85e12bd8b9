"""How much of indexing cannot be spread over cores: the writer, and the workers' time in the GIL.

    python -m benchmarks.serial_share --camera FOLDER --web FOLDER... --work DIR

The writer's ceiling is a whole `index` whose workers hand back ready descriptions at once.
A worker's share of time in the GIL is sampled by py-spy.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from benchmarks.libraries import add_library_options, camera_library, web_library
from benchmarks.measuring import print_table, seconds_of
from imgsom import Library
from imgsom.descriptors import scheme_for
from imgsom.indexing import reading, workers

WANTED = reading.Job(scheme_for(None).descriptors)
CORES = 16
SAMPLES_A_SECOND = 500
WORKER = (
    "import sys, time; from imgsom.indexing import reading; reading.load_kernels();"
    "wanted = reading.Job(reading.scheme_for(None).descriptors);"
    "paths = [path.encode() for path in sys.argv[1:]]; start = time.perf_counter()\n"
    "while time.perf_counter() < start + 5: reading.read_files(wanted, paths)"
)


def paths_in(folders: list[Path]) -> list[bytes]:
    return [os.fsencode(path) for folder in folders for path in sorted(folder.resolve().iterdir())]


def writer_seconds(folders: list[Path]) -> float:
    paths = paths_in(folders)
    ready = dict(zip(paths, reading.read_files(WANTED, paths), strict=True))

    def index() -> None:
        with tempfile.TemporaryDirectory() as scratch, Library(Path(scratch, "i.db")) as library:
            library.index(*folders, workers=1)

    with patch.object(workers, "read_files", lambda _, batch: [ready[path] for path in batch]):
        return seconds_of(index, 1) / len(paths)


def share_in_gil(paths: list[bytes]) -> float:
    def samples(*options: str) -> int:
        with tempfile.NamedTemporaryFile("r") as stacks:
            spy = [Path(sys.executable).with_name("py-spy"), "record", "--nonblocking", *options]
            spy += ["-r", str(SAMPLES_A_SECOND), "-f", "raw", "-o", stacks.name]
            subprocess.run([*spy, "--", sys.executable, "-c", WORKER, *paths], capture_output=True)
            return sum(int(line.split()[-1]) for line in stacks if "read_files" in line)

    return samples("--gil") / samples("--idle")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_library_options(parser)
    arguments = parser.parse_args()
    reading.load_kernels()
    web = web_library(arguments.web, arguments.work, 10_000)
    writer = writer_seconds(web)
    print(f"The writer's ceiling is {1 / writer:,.0f} pictures a second.")
    rows = []
    camera = camera_library(arguments.camera, arguments.work, 300)
    for name, paths in {"Camera": paths_in([camera])[:36], "Web-size": paths_in(web[:1])}.items():
        worker = seconds_of(lambda p=paths: reading.read_files(WANTED, p), 1) / len(paths)
        total, serial = writer + worker, writer + worker * share_in_gil(paths)
        speedup = total / (serial + (total - serial) / CORES)
        rows.append([name, 1000 * total, 1000 * serial, f"{serial / total:.1%}", f"{speedup:.1f}×"])
    header = ["JPEGs", "ms a picture", "Serial ms", "Share", f"Amdahl's law at {CORES} cores"]
    print_table("The serial share", header, rows)


if __name__ == "__main__":
    main()
