"""Search by color: things of a named color, and photos by their own five main colors.

    python -m benchmarks.color_search named FOLDER
    python -m benchmarks.color_search own FOLDER...
    python -m benchmarks.color_search speed INDEX

For `named`, the folder's `groundtruth.csv` (path, group) has color names as groups. `speed` times
queries of one and of five colors on an index, as whole processes and in a running one.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measuring import IMGSOM, ground_truth, median_cost, print_table, run, seconds_of
from benchmarks.palettes import INDEX_SIDE, photos_in
from imgsom import Library
from imgsom.images.decode import decode
from imgsom.palettes.matching import ColorQuery
from imgsom.palettes.quantize import picture_palette
from imgsom.palettes.stored import foreground_palette, stored_palette
from imgsom.palettes.wishes import parse_wishes

TIMED = (
    "red",
    "teal:60% orange:20%",
    "#264653 #2a9d8f #e9c46a #f4a261 #e76f51",
    "#81889e:31% #a2aebc:23% #c6d2d9:21% #50566a:15% #23252f:10%",
    "gray white black brown sand",
)


def squares(paths: list[Path]) -> list[np.ndarray]:
    return [decode(path, INDEX_SIDE).square(INDEX_SIDE) for path in paths]


def stored_palettes(paths: list[Path]) -> np.ndarray:
    return np.array([stored_palette(pixels) for pixels in squares(paths)])


def query(text: str) -> ColorQuery:
    return ColorQuery(parse_wishes([text], {}))


def named(folders: list[Path]) -> None:
    truth = ground_truth(folders[0])
    palettes, groups = stored_palettes(list(truth)), np.array(list(truth.values()))
    foregrounds = np.array(list(map(foreground_palette, squares(list(truth)), palettes)))
    rows = []
    for name in np.unique(groups).tolist():
        row = [name, np.sum(groups == name)]
        for searched in (foregrounds, palettes):
            scores = query(name).scores(searched)
            hits = groups[np.argsort(-scores, kind="stable")] == name
            precisions = np.cumsum(hits) / np.arange(1, len(hits) + 1)
            row += [f"{hits[:20].mean():.2f}", f"{precisions[hits].mean():.2f}"]
        rows.append(row)
    header = ["Color", "Pictures", "P@20", "Average precision", "P@20 by area", "AP by area"]
    print_table(f"Search by color among {len(groups)} pictures", header, rows)


def own(folders: list[Path]) -> None:
    paths = photos_in(folders)
    palettes, ranks = stored_palettes(paths), {}
    for number, picture in enumerate(map(decode, paths)):
        for source, size in (("The largest five of 16", 16), ("--size 5", 5)):
            colors = picture_palette(picture, size).colors[:5]
            with_shares = " ".join(f"{c.hex}:{max(c.share, 0.0001):.2%}" for c in colors)
            for shares, text in (("yes", with_shares), ("no", " ".join(c.hex for c in colors))):
                scores = query(text).scores(palettes, 10)
                rank = np.sum(scores >= scores[number]) if scores[number] else np.inf
                ranks.setdefault((source, shares), []).append(rank)
    rows = [
        (*how, np.mean(np.array(got) <= 10), np.mean(np.array(got) == 1))
        for how, got in ranks.items()
    ]
    header = ["Colors", "With shares", "In the first ten", "First"]
    print_table(f"Each of {len(paths):,} photos, asked for by its own colors", header, rows)


def speed(indexes: list[Path]) -> None:
    rows = []
    with Library(indexes[0]) as library:
        for text in TIMED:
            command = [*IMGSOM, "search", "--color", text, "--db", indexes[0]]
            whole = median_cost(run(*command) for _ in range(5))
            running = seconds_of(partial(library.search, color=text))
            rows.append((text, whole.seconds, f"{whole.megabytes:.0f}", f"{1000 * running:.0f}"))
    print_table("Color queries", ["Query", "Whole process, s", "MB", "Running, ms"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (named, own, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("paths", nargs="+", type=Path)
    arguments = parser.parse_args()
    parts[arguments.part](arguments.paths)


if __name__ == "__main__":
    main()
