"""How indexing gains from more cores, beside czkawka, as whole processes. Linux only.

    python -m benchmarks.serial_share --camera FOLDER --web FOLDER... --work DIR

The serial share is Karp and Flatt's: what Amdahl's law needs to explain the measured gain.
"""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks.indexing import cold
from benchmarks.libraries import add_library_options, camera_library, web_library
from benchmarks.measuring import CZKAWKA, IMGSOM, print_table


def gains(folders: list[Path]) -> Iterator[list]:
    available, alone = sorted(os.sched_getaffinity(0)), 0.0
    for cores in (n for n in (1, 2, 4, 8, 16, 32) if n <= len(available)):
        pinned = ["taskset", "-c", ",".join(map(str, available[:cores]))]
        ours, peer = (
            cold([*pinned, *program, *folders]).seconds for program in ([*IMGSOM, "index"], CZKAWKA)
        )
        alone = alone or ours
        share = f"{(cores * ours / alone - 1) / (cores - 1):.0%}" if cores > 1 else ""
        yield [cores, f"{ours:.1f}", f"{alone / ours:.1f}×", share, f"{peer:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_library_options(parser)
    arguments = parser.parse_args()
    web = web_library(arguments.web, arguments.work, 20_000)
    cold([*IMGSOM, "index", web[0]])  # compiles
    header = ["Cores", "Seconds", "Gain", "Serial share", "czkawka, seconds"]
    print_table("20,000 web-size JPEGs", header, gains(web))
    camera = camera_library(arguments.camera, arguments.work, 300)
    print_table("300 camera JPEGs", header, gains([camera]))


if __name__ == "__main__":
    main()
