"""Zero 4 KB of an index at random, then query it, run `index`, and query it again.

python -m benchmarks.damage FOLDER [--trials 200]
"""

import argparse
import logging
import shutil
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path
from random import Random

from benchmarks.measuring import print_table
from imgsom import ImgsomError, Library

ZEROED = 4096


def answers(index: Path, picture: Path) -> list:
    with Library(index) as library:
        measures = ("look", "color", "layout", "generation5")
        return [
            *(library.similar(picture, 50, by=by) for by in measures),
            library.search(),
            library.search(name="*1*"),
            library.search(color="red"),
            library.search(outliers=True),
            library.whatis(picture),
            library.map(),
            library.labels(),
        ]


right_answers = cache(answers)


def trial(index: Path, copy: Path, picture: Path, offset: int, mend: bool) -> str:
    def results() -> str:
        try:
            return "unharmed" if answers(copy, picture) == right else "silently different"
        except ImgsomError:
            return "reported"

    right = right_answers(index, picture)
    shutil.copy(index, copy)
    with copy.open("r+b") as file:
        file.seek(offset)
        file.write(bytes(ZEROED))
    if (outcome := results()) != "reported" or not mend:
        return outcome
    try:
        with Library(copy) as library:
            library.index()
    except ImgsomError:
        return "reported, and beyond repair"
    after = {"unharmed": "to the same answers", "reported": "in vain"}.get(results(), "to others")
    return f"reported, and repaired {after}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", type=int, default=200)
    arguments = parser.parse_args()
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch:
        index, copy, random = Path(scratch, "index.db"), Path(scratch, "copy.db"), Random(0)
        with Library(index) as library:
            library.index(arguments.folder)
            picture = library.search(k=1)[0].path
            library.whatis(picture, teach="first")
        offsets = random.sample(range(0, index.stat().st_size, ZEROED), arguments.trials)
        outcomes = Counter(trial(index, copy, picture, offset, True) for offset in offsets)
    print_table("Damage", ["Outcome", "Trials"], outcomes.most_common())


if __name__ == "__main__":
    main()
