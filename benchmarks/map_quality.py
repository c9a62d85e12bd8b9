"""The default map's purity and errors, and its training time beside MiniSom's.

    python -m benchmarks.map_quality FOLDER

FOLDER has a groundtruth.csv. MiniSom gets the same vectors and the same number of steps.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from minisom import MiniSom

from benchmarks.measuring import ground_truth, print_table, seconds_of
from imgsom import Library, mapping, som
from imgsom.mapping import fit_map
from imgsom.store import files

SEEDS = range(5)


def purity(neurons: list, groups: list[str]) -> float:
    """The share of pictures that are in the most common group of their neuron."""
    largest: dict = {}
    for (neuron, _), count in Counter(zip(neurons, groups, strict=True)).most_common():
        largest.setdefault(neuron, count)
    return sum(largest.values()) / len(groups)


def of_library(folder: Path, truth: dict[Path, str]) -> list[list]:
    def measure(**options: object) -> tuple[float, float, float]:
        trained = library.train(**options)
        found = library.search()
        pure = purity([match.neuron for match in found], [truth[match.path] for match in found])
        return pure, trained.topographic_error, trained.quantization_error

    with tempfile.TemporaryDirectory() as scratch, Library(Path(scratch, "index.db")) as library:
        library.index(folder)
        return [
            ["default", *measure()],
            ["mean of 5 seeds", *np.mean([measure(seed=seed) for seed in SEEDS], axis=0).tolist()],
            ["--rule mfd", *measure(rule="mfd", seed=0)],
            ["--features generation5", *measure(rule="kohonen", features="generation5")],
        ]


def beside_minisom(folder: Path, truth: dict[Path, str]) -> list[list]:
    with tempfile.TemporaryDirectory() as scratch, Library(Path(scratch, "index.db")) as library:
        library.index(folder)
        ids = [files.find(library._store, path).content_id for path in truth]
        vectors, groups = mapping.vectors(library._store, np.array(ids)), list(truth.values())
    ours = fit_map(vectors, (7, 7), "look")
    steps = sum(phase.epochs for phase in ours.phases) * len(vectors)
    seconds = seconds_of(lambda: fit_map(vectors, (7, 7), "look"))
    errors = ours.topographic_error(vectors), ours.quantization_error(vectors)
    rows = [
        [
            "imgsom, the default map",
            purity(ours.predict(vectors).tolist(), groups),
            *errors,
            seconds,
            "1.0×",
        ]
    ]

    def minisom(sigma: float) -> MiniSom:
        peer = MiniSom(7, 7, vectors.shape[1], sigma=sigma, random_seed=0)
        peer.random_weights_init(vectors)
        peer.train(vectors, steps, random_order=True)
        return peer

    # MiniSom's default radius starts at 1 and falls to a third, which gives up the map's order.
    narrow = som.Phase(steps // len(vectors), rate=(0.5, 0), radius=(1, 1 / 3))
    alike = som.SOM(phases=[narrow], shuffle=True, start="samples")
    taken = seconds_of(lambda: alike.fit(vectors))
    errors = alike.topographic_error(vectors), alike.quantization_error(vectors)
    pure = purity(alike.predict(vectors).tolist(), groups)
    rows.append(["imgsom.som.SOM, σ = 1", pure, *errors, taken, f"{taken / seconds:.1f}×"])
    for sigma in (1, 2):
        peer, taken = minisom(sigma), seconds_of(lambda sigma=sigma: minisom(sigma), 3)
        pure = purity([peer.winner(vector) for vector in vectors], groups)
        errors = float(peer.topographic_error(vectors)), float(peer.quantization_error(vectors))
        rows.append([f"MiniSom, σ = {sigma}", pure, *errors, taken, f"{taken / seconds:.1f}×"])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    truth = ground_truth(folder)
    measures = ["Purity", "Topographic error", "Quantization error"]
    print_table("The 7×7 map", ["Map", *measures], of_library(folder, truth))
    print_table(
        "Training", ["Trainer", *measures, "Seconds", "Time"], beside_minisom(folder, truth)
    )


if __name__ == "__main__":
    main()
