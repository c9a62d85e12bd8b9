"""Indexing speed beside czkawka, imagehash and the decoding floor, as whole processes.

    python -m benchmarks.indexing --camera FOLDER --web FOLDER... --work DIR [--model]

The programs take turns, and each figure is a median. The files are in the page cache.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.libraries import add_library_options, camera_library, web_library
from benchmarks.measuring import CZKAWKA, IMGSOM, PEER, Cost, median_cost, print_table, run


def cold(command: list, **environment: str) -> Cost:
    """Run with no index and no cache of hashes."""
    with tempfile.TemporaryDirectory() as scratch:
        fresh = {"IMGSOM_DB": f"{scratch}/index.db", "CZKAWKA_CACHE_PATH": scratch}
        return run(*command, **fresh, **environment)


def compare(title: str, folders: list[Path], programs: dict[str, list], repeats: int) -> None:
    cold([*programs["imgsom"], *folders])
    rounds = [[cold([*command, *folders]) for command in programs.values()] for _ in range(repeats)]
    costs = dict(zip(programs, map(median_cost, zip(*rounds, strict=True)), strict=True))
    rows = [
        [name, f"{seconds:.2f}", f"{seconds / costs['imgsom'].seconds:.2f}", f"{megabytes:.0f}"]
        for name, (seconds, megabytes) in costs.items()
    ]
    print_table(title, ["Program", "Seconds", "× imgsom's time", "Peak MB"], rows)


def first_run(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as cache:
        first, second = (cold([*IMGSOM, "index", folder], NUMBA_CACHE_DIR=cache) for _ in range(2))
    print(f"\nCompiling adds {first.seconds - second.seconds:.1f} s to the first run.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_library_options(parser)
    parser.add_argument("--model", action="store_true", help="also time --model mobilenet")
    parser.add_argument("--count", type=int, default=20_000, help="of web-size pictures")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    programs = {
        "imgsom": [*IMGSOM, "index"],
        "decoding floor": [*PEER, "floor"],
        "czkawka": CZKAWKA,
        "imagehash pHash": [*PEER, "phash"],
    }
    if arguments.model:
        programs["imgsom --model mobilenet"] = [*IMGSOM, "index", "--model", "mobilenet"]
        programs["decoding and bare inference"] = [*PEER, "inference"]
    camera = camera_library(arguments.camera, arguments.work, 300)
    compare("300 camera JPEGs", [camera], programs, arguments.repeats)
    web = web_library(arguments.web, arguments.work, arguments.count)
    compare(f"{arguments.count:,} web-size JPEGs", web, programs, arguments.repeats)
    first_run(web[0])


if __name__ == "__main__":
    main()
