"""Search by color in a folder whose `groundtruth.csv` (path, group) has color names as groups.

    python -m benchmarks.color_search FOLDER [--speed]

`--speed` also times the scoring of a million palettes, without reading them from an index.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from benchmarks.measuring import ground_truth, print_table
from benchmarks.palettes import INDEX_SIDE
from imgsom.images.decode import decode
from imgsom.palettes.stored import stored_palette
from imgsom.palettes.wishes import color_scorer, parse_wishes

CHUNK, CHUNKS = 15_625, 64


def stored_palettes(paths: list[Path]) -> np.ndarray:
    return np.array([stored_palette(decode(p, INDEX_SIDE).square(INDEX_SIDE)) for p in paths])


def accuracy(palettes: np.ndarray, groups: np.ndarray) -> None:
    rows = []
    for name in np.unique(groups).tolist():
        scores = color_scorer(parse_wishes([name], {}))(palettes)
        hits = groups[np.argsort(-scores, kind="stable")] == name
        precisions = np.cumsum(hits) / np.arange(1, len(hits) + 1)
        figures = hits[:10].mean(), hits[:20].mean(), precisions[hits].mean()
        rows.append((name, hits.sum(), *map("{:.2f}".format, figures)))
    header = ["Color", "Pictures", "P@10", "P@20", "Average precision"]
    print_table(f"Search by color among {len(groups)} pictures", header, rows)


def speed(palettes: np.ndarray) -> None:
    chunk, rows = np.resize(palettes, (CHUNK, palettes.shape[1])), []
    for query in ("red", "teal:60% orange:20%"):
        start = time.perf_counter()
        score = color_scorer(parse_wishes([query], {}))
        for _ in range(CHUNKS):
            score(chunk)
        rows.append((query, f"{time.perf_counter() - start:.3f}"))
    print_table(f"Scoring {CHUNK * CHUNKS:,} palettes", ["Query", "Seconds"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--speed", action="store_true")
    arguments = parser.parse_args()
    truth = ground_truth(arguments.folder)
    palettes = stored_palettes(list(truth))
    accuracy(palettes, np.array(list(truth.values())))
    if arguments.speed:
        speed(palettes)


if __name__ == "__main__":
    main()
