"""Whether copies are still found as the library around them grows, and at what cost.

    python -m benchmarks.copies_scale FOLDER... --web FOLDER... --work DIR [--sizes N...]

1,000 pictures are made from the photos in FOLDER: 640 originals, 240 hard edits and 120 common
ones. Collages of the `--web` photos fill the library up to 100,000, and beyond that descriptions
of files that do not exist.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path
from random import Random
from statistics import fmean

from benchmarks.copies import PASTED, distinct_photos, in_turn, make_copies, pairs_within
from benchmarks.copies_edits import EDITS, HARD_EDITS
from benchmarks.libraries import add_library_options, inflate, web_library
from benchmarks.measuring import IMGSOM, print_table, run

ORIGINALS, HARD, COMMON = 640, 240, 120
PLANTED = ORIGINALS + HARD + COMMON
MOST_FILES = 100_000


def measure(size: int, index: Path, truth: dict) -> list:
    """Run on a copy of the index, which then remembers no verdict of an earlier run."""
    database, listing = index.with_name(f"{size}.db"), index.with_name(f"{size}.json")
    if size > MOST_FILES:
        inflate(index, database, size)
    else:
        shutil.copy(index, database)
    command = *IMGSOM, "duplicates", "--db", database, "--format", "json"
    cost = run("sh", "-c", 'exec "$@" > "$0"', listing, *command)
    groups = json.loads(listing.read_text())
    found = pairs_within([g["keep"], *(copy["path"] for copy in g["copies"])] for g in groups)
    recalls = [
        fmean(pair in found for pair, (name,) in truth.items() if name in edits)
        for edits in (EDITS, HARD_EDITS)
    ]
    return [f"{size:,}", *recalls, f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    add_library_options(parser, camera=False)
    parser.add_argument("--sizes", nargs="*", type=int, default=[1000, 100_000, 1_000_000])
    arguments, random, rows = parser.parse_args(), Random(0), []
    photos = distinct_photos(arguments.folders, ORIGINALS + PASTED, random)
    edits = in_turn(HARD_EDITS, HARD) + in_turn(EDITS, COMMON)
    arguments.work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=arguments.work) as scratch:
        planted, index = Path(scratch, "planted").resolve(), Path(scratch, "index.db")
        truth = make_copies(photos, edits, planted, random)
        for size in sorted(arguments.sizes):
            others = web_library(arguments.web, arguments.work, min(size, MOST_FILES) - PLANTED)
            run(*IMGSOM, "index", planted, *others, "--db", index)
            rows.append(measure(size, index, truth))
    header = ["Pictures", "Recall, common edits", "Recall, hard edits", "duplicates, s", "Peak MB"]
    print_table("Copies in a growing library", header, rows)


if __name__ == "__main__":
    main()
