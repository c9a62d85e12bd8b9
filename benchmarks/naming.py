"""How well 49 answers name unseen pictures. Answers are simulated from groundtruth.csv.

    python -m benchmarks.naming FOLDER [--model mobilenet] [--splits 5]

Four fifths are indexed, each neuron gets the most common group among the pictures that `label`
shows for it, and `whatis` is asked about the other fifth.
"""

import argparse
import os
import statistics
import tempfile
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.measuring import ground_truth, print_table
from imgsom import Library

CORRECTIONS = 100


def accuracy(library: Library, unseen: dict[Path, str]) -> tuple[float, float, float, float]:
    """Right; sure; right among the sure; unknown."""
    answers = [(library.whatis(path), group) for path, group in unseen.items()]
    right = np.array([answer.name == group for answer, group in answers])
    certainty = np.array([answer.certainty for answer, _ in answers])
    sure = certainty == "sure"
    return right.mean(), sure.mean(), right[sure].mean(), np.mean(certainty == "unknown")


def name_neurons(library: Library, known: dict[Path, str]) -> None:
    for neuron in library.questions():
        shown = library.question(neuron).pictures
        library.label(neuron, statistics.mode(known[match.path] for match in shown))


def correct(library: Library, known: dict[Path, str], random: Random) -> None:
    wrong = [match.path for match in library.search() if match.label != known[match.path]]
    for path in random.sample(wrong, min(CORRECTIONS, len(wrong))):
        library.whatis(path, teach=known[path])


def one_split(truth: dict[Path, str], model: str | None, seed: int) -> dict[str, tuple]:
    random = Random(seed)
    unseen = {path: truth[path] for path in random.sample(list(truth), len(truth) // 5)}
    with tempfile.TemporaryDirectory() as scratch, Library(Path(scratch, "index.db")) as library:
        known = {}
        for number, path in enumerate(path for path in truth if path not in unseen):
            link = Path(scratch, f"{number}{path.suffix}").resolve()
            os.symlink(path, link)
            known[link] = truth[path]
        library.index(scratch, model=model)
        name_neurons(library, known)
        results = {"After naming the neurons": accuracy(library, unseen)}
        library.train(seed=1)
        results["After train --seed 1"] = accuracy(library, unseen)
        library.train(size=(10, 10))
        results["After train --size 10x10"] = accuracy(library, unseen)
        library.train(size=(7, 7), seed=0)
        correct(library, known, random)
        results[f"7×7 with up to {CORRECTIONS} corrections"] = accuracy(library, unseen)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--splits", type=int, default=5)
    arguments = parser.parse_args()
    truth = ground_truth(arguments.folder)
    splits = [one_split(truth, arguments.model, seed) for seed in range(arguments.splits)]
    rows = [[step, *np.mean([s[step] for s in splits], axis=0).tolist()] for step in splits[0]]
    header = ["", "Right", "Sure", "Right among sure", "Unknown"]
    print_table(f"Naming, mean of {arguments.splits} random splits", header, rows)


if __name__ == "__main__":
    main()
