"""Whether copies are still found as the library around them grows, and at what cost.

    python -m benchmarks.copies_scale FOLDER... --among INDEX...

1,000 pictures are made from the photos in FOLDER: 640 originals, 240 hard edits and 120 common
ones. They are searched alone, and then in a copy of each INDEX, such as those that
`benchmarks.scale` keeps. The copy is made beside the INDEX.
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
from benchmarks.measuring import IMGSOM, print_table, run
from imgsom import Library

ORIGINALS, HARD, COMMON = 640, 240, 120


def measure(planted: Path, truth: dict, among: Path | None, scratch: Path) -> list:
    database, listing = scratch / "index.db", scratch / "groups.json"
    if among:
        shutil.copy(among, database)
    run(*IMGSOM, "index", planted, "--db", database)
    with Library(database) as library:
        size = library.info().pictures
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
    parser.add_argument("--among", nargs="*", type=Path, default=[])
    arguments, random, rows = parser.parse_args(), Random(0), []
    photos = distinct_photos(arguments.folders, ORIGINALS + PASTED, random)
    edits = in_turn(HARD_EDITS, HARD) + in_turn(EDITS, COMMON)
    with tempfile.TemporaryDirectory() as pictures:
        planted = Path(pictures, "planted").resolve()
        truth = make_copies(photos, edits, planted, random)
        for among in (None, *arguments.among):
            with tempfile.TemporaryDirectory(dir=among and among.parent) as scratch:
                rows.append(measure(planted, truth, among, Path(scratch)))
    header = ["Pictures", "Recall, common edits", "Recall, hard edits", "duplicates, s", "Peak MB"]
    print_table("Copies in a growing library", header, rows)


if __name__ == "__main__":
    main()
