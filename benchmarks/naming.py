"""How right and how lasting names are, with answers simulated from a folder's groundtruth.csv.

    python -m benchmarks.naming FOLDER [--model siglip] [--unrelated FOLDER...] [--map OUT.png]
    python -m benchmarks.naming --speed INDEX.db

A neuron is named by the most common group among the pictures that `label` shows for it. Each
picture is described once: the splits link other pictures into one library. `--speed` works on a
copy of a large index, such as one that benchmarks.scale has kept.
"""

import argparse
import csv
import shutil
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.measuring import IMGSOM, START_UP, ground_truth, median_cost, print_table, run
from benchmarks.palettes import photos_in
from imgsom import Library
from imgsom.render.map import draw_map

WRONG, SEARCHED = 0.03, 0.04
UNRELATED = 100
NAMES, SIDE = 500, 23

Truth = Mapping[Path, str]


class Bench:
    """A library whose pictures are links, so that it can hold any part of a folder."""

    def __init__(self, scratch: Path, truth: Truth, model: str | None) -> None:
        self.truth, self._scratch = truth, scratch
        self._numbers = {path: number for number, path in enumerate(truth)}
        with Library(scratch / "all.db") as library:
            self._link(dict.fromkeys(truth, "all"))
            library.index(scratch / "pictures", model=model)

    @contextmanager
    def library(self, paths: Sequence[Path]) -> Iterator[Library]:
        """With spaces and a map that are fitted to these pictures alone."""
        with Library(shutil.copy(self._scratch / "all.db", self._scratch / "part.db")) as library:
            for part in (paths[: len(self.truth) // 5], paths):
                self.hold(library, dict.fromkeys(part, "all"))
            yield library

    def hold(self, library: Library, folders: Truth) -> None:
        self._link(folders)
        library.index()

    def name_neurons(self, library: Library, count: int | None = None) -> None:
        for neuron in library.questions()[:count]:
            shown = library.question(neuron).pictures
            library.label(neuron, statistics.mode(self.truth[m.path.resolve()] for m in shown))

    def accuracy(self, library: Library, paths: Sequence[Path]) -> list[int]:
        """Counts: all; named; right; sure; sure and right."""
        answers = library.whatis(list(paths))
        named, right, sure = np.array(
            [
                (bool(one.name), one.name == self.truth.get(path, ""), one.certainty == "sure")
                for one, path in zip(answers, paths, strict=True)
            ]
        ).T
        return [len(paths), named.sum(), right.sum(), sure.sum(), (sure & right).sum()]

    def _link(self, folders: Truth) -> None:
        shutil.rmtree(self._scratch / "pictures", ignore_errors=True)
        for path, folder in folders.items():
            link = self._scratch / "pictures" / folder / f"{self._numbers[path]}{path.suffix}"
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)


def accuracies(
    bench: Bench, paths: list[Path], unrelated: list[Path]
) -> Iterator[tuple[str, list[int]]]:
    """Four fifths are indexed."""
    inside, outside = paths[: len(paths) * 4 // 5], paths[len(paths) * 4 // 5 :]
    kinds = defaultdict(list)
    for path in inside:
        kinds[bench.truth[path]].append(path)
    three_each = [path for some in kinds.values() for path in some[:3]]
    with bench.library(inside) as library:
        for title, taught in [("1", inside[:1]), ("10", inside[:10]), ("3 a kind", three_each)]:
            for kind, some in kinds.items():
                if chosen := [path for path in some if path in taught]:
                    library.label_picture(chosen, kind)
            rest = [path for path in paths if path not in taught]
            yield f"Pictures named: {title}", bench.accuracy(library, rest)
            library.unlabel(taught)
        bench.name_neurons(library, 10)
        yield "Neurons named: 10", bench.accuracy(library, paths)
        for name in library.names():
            library.remove_label(name)
        bench.name_neurons(library)
        yield "All neurons named: indexed pictures", bench.accuracy(library, inside)
        yield "All neurons named: outside pictures", bench.accuracy(library, outside)
        if unrelated:
            yield "All neurons named: unrelated pictures", bench.accuracy(library, unrelated)


def kept_names(bench: Bench, paths: list[Path]) -> float:
    """The share that keep their name when the library grows fivefold and the map to 10×10."""
    first = paths[: len(paths) // 5]
    with bench.library(first) as library:
        bench.name_neurons(library)
        before = library.whatis(first)
        bench.hold(library, dict.fromkeys(paths, "all"))
        library.train(size=(10, 10))
        pairs = zip(before, library.whatis(first), strict=True)
        return statistics.mean(old.name == new.name for old, new in pairs if old.name)


def found_suspects(bench: Bench, paths: list[Path], random: Random) -> float:
    """The share of misfiled pictures that are among the first suspects."""
    groups, wrong = set(bench.truth.values()), paths[: round(WRONG * len(paths))]
    misfiled = {path: random.choice(sorted(groups - {bench.truth[path]})) for path in wrong}
    with bench.library(paths) as library:
        bench.hold(library, {**bench.truth, **misfiled})
        library.label_from_folders(library.info().folders[0].path)
        first = library.search(suspect=True, k=int(SEARCHED * len(paths)))
        return sum(match.path.resolve() in misfiled for match in first) / len(wrong)


def quality(
    folder: Path, model: str | None, splits: int, map_file: Path | None, unrelated: list[Path]
) -> None:
    truth, counts, kept, found = ground_truth(folder), defaultdict(int), [], []
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch).resolve(), truth, model)
        if map_file:
            with Library(Path(scratch, "all.db")) as library:
                draw_map(library.map()).save(map_file)
        for random in map(Random, range(splits)):
            paths = random.sample(list(truth), len(truth))
            for title, numbers in accuracies(bench, paths, unrelated):
                counts[title] += np.array(numbers)
            kept.append(kept_names(bench, paths))
            found.append(found_suspects(bench, paths, random))

    def share(part: int, whole: int) -> float | str:
        return float(part / whole) if whole else ""

    print_table(
        f"Names, over {splits} random splits",
        ["", "Guessed", "Right", "Right among guessed", "Sure", "Right among sure"],
        (
            [title, named / n, right / n, share(right, named), sure / n, share(both, sure)]
            for title, (n, named, right, sure, both) in counts.items()
        ),
    )
    print(f"\nKeep their name at five times the size: {statistics.mean(kept):.3f}")
    print(
        f"Misfiled pictures in the first {SEARCHED:.0%} of suspects: {statistics.mean(found):.3f}"
    )


def speed(index: Path) -> None:
    """First with 500 named neurons, and then with a fact for every picture too."""
    with tempfile.TemporaryDirectory(dir=index.parent) as scratch:
        db, sheet = Path(shutil.copy(index, scratch)), Path(scratch, "names.csv")

        def apply(library: Library, column: str, rows: Iterator[tuple[object, str]]) -> None:
            with sheet.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([(column, "label"), *rows])
            library.import_labels(sheet)

        with Library(db) as library:
            library.train(size=(SIDE, SIDE))
            names = {at: f"name {n}" for n, at in enumerate(library.questions()[:NAMES])}
            apply(library, "neuron", ((str(at), name) for at, name in names.items()))
            (neuron, *_), picture = names, library.search(k=1)[0].path
            _time_commands(db, str(neuron), picture, f"{len(names)} named neurons")
            every = ((m.path, names[m.neuron]) for m in library.search() if m.neuron in names)
            apply(library, "path", every)
            _time_commands(db, str(neuron), picture, "The same names as facts too")


def _time_commands(db: Path, neuron: str, picture: Path, title: str) -> None:
    commands = {
        "label --neuron": ["label", "--neuron", neuron, "new {}"],
        "whatis --as": ["whatis", picture, "--as", "name {}"],
        "whatis": ["whatis", picture],
        "search --label -k 20": ["search", "--label", "name 7", "-k", 20],
        "similar": ["similar", picture],
        "similar --label": ["similar", picture, "--label", "name 7"],
    }
    start_up, rows = median_cost(run(*START_UP) for _ in range(5)).seconds, []
    for name, words in commands.items():
        runs = ([w.format(n) if isinstance(w, str) else w for w in words] for n in range(1, 6))
        seconds, megabytes = median_cost(run(*IMGSOM, *given, "--db", db) for given in runs)
        rows.append([name, seconds, seconds / start_up, round(megabytes)])
    print_table(title, ["", "Seconds", "Times start-up", "MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("folder", type=Path, nargs="?")
    task.add_argument("--speed", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--unrelated", type=Path, nargs="+", default=[], help="Of other kinds.")
    parser.add_argument("--map", type=Path, help="Draw the unnamed map, with its suggestions.")
    arguments = parser.parse_args()
    if arguments.speed:
        speed(arguments.speed)
    else:
        unrelated = photos_in(arguments.unrelated, UNRELATED) if arguments.unrelated else []
        quality(arguments.folder, arguments.model, arguments.splits, arguments.map, unrelated)


if __name__ == "__main__":
    main()
