"""`search --diverse`: how many kinds a pick covers, and how long it takes.

    python -m benchmarks.diverse kinds FOLDER [--model NAME]
    python -m benchmarks.diverse speed INDEX

For `kinds`, the folder's `groundtruth.csv` (path, group) has the kinds, and as many pictures are
picked as there are kinds.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measuring import IMGSOM, START_UP, ground_truth, median_cost, print_table, run
from imgsom import Library


def kinds(folder: Path, model: str | None) -> None:
    truth = ground_truth(folder)
    groups, random = list(truth.values()), np.random.default_rng(0)
    k = len(set(groups))
    with tempfile.TemporaryDirectory() as scratch, Library(Path(scratch, "imgsom.db")) as library:
        library.index(folder, model=model)
        covered = len({truth[match.path] for match in library.search(diverse=True, k=k)})
    chance = np.mean([len(set(random.choice(groups, k, replace=False))) for _ in range(200)])
    rows = [(model or "none", covered, f"{chance:.0f}")]
    print_table(f"{k} of {len(groups):,} pictures", ["Model", "Kinds covered", "By chance"], rows)


def speed(index: Path) -> None:
    start_up, rows = median_cost(run(*START_UP) for _ in range(5)).seconds, []
    for options in ("--diverse -k 96", "--diverse -k 1000", "--flaw blurred -k 20"):
        command = [*IMGSOM, "search", *options.split(), "--db", index]
        seconds, megabytes = median_cost(run(*command) for _ in range(3))
        rows.append((options, seconds, f"{seconds / start_up:.1f}×", round(megabytes)))
    print_table(f"Start-up takes {start_up:.2f} s", ["search", "Seconds", "Start-ups", "MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["kinds", "speed"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    if arguments.part == "kinds":
        kinds(arguments.path, arguments.model)
    else:
        speed(arguments.path)


if __name__ == "__main__":
    main()
