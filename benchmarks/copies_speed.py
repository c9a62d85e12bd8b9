"""Time `duplicates` beside `index`, as whole processes.

    python -m benchmarks.copies_speed --camera FOLDER --web FOLDER... --work DIR [--sizes N...]

One picture in twenty has an edited copy. 100,000 pictures take about 5 GB in DIR.
"""

import argparse
import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.indexing import cold
from benchmarks.libraries import add_library_options, camera_library, web_library
from benchmarks.measuring import CZKAWKA, IMGSOM, print_table, run
from imgsom import Library

CROWDS = (500, 5000)


def crowd(photo: Path, folder: Path, count: int, resaved: bool) -> Path:
    if not folder.exists():
        folder.mkdir()
        image, data = Image.open(photo), photo.read_bytes()
        for number in range(count):
            if resaved:
                size = [side - number // 50 for side in image.size]
                image.resize(size).save(folder / f"{number}.jpg", quality=45 + number % 50)
            else:
                (folder / f"{number}.jpg").write_bytes(data)
    return folder


def measure(title: str, folders: list[Path]) -> list:
    with tempfile.TemporaryDirectory() as scratch:
        database = Path(scratch, "index.db")
        indexing = run(*IMGSOM, "index", *folders, "--db", database)
        first = run(*IMGSOM, "duplicates", "--db", database)
        with Library(database) as library:
            copies = sum(len(group.copies) for group in library.duplicates())
    times = (round(cost.seconds, 1) for cost in (indexing, first))
    return [title, *map(str, times), f"{first.megabytes:.0f}", f"{copies:,}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_library_options(parser)
    parser.add_argument("--sizes", nargs="*", type=int, default=[1000, 10_000, 100_000])
    arguments = parser.parse_args()
    work, (shard,) = arguments.work, web_library(arguments.web, arguments.work, 500)
    libraries = {
        f"{size:,} pictures, {size // 20:,} of them copies": web_library(arguments.web, work, size)
        for size in arguments.sizes
    }
    for kind in ("identical", "re-saved"):
        for count in CROWDS:
            folder = crowd(shard / "0.jpg", work / f"{kind}-{count}", count, kind == "re-saved")
            libraries[f"{count:,} {kind} copies of one"] = [folder]
    measure("This compiles the kernels", [shard])
    header = ["Library", "index, s", "duplicates, s", "Peak MB", "Copies found"]
    print_table("Copies", header, (measure(*library) for library in libraries.items()))

    camera = camera_library(arguments.camera, work, 300)
    row, theirs = measure("300 camera JPEGs", [camera]), cold([*CZKAWKA, camera]).seconds
    ratio = theirs / (float(row[1]) + float(row[2]))
    print_table(f"czkawka takes {theirs:.1f} s, {ratio:.2f} times as long as both", header, [row])


if __name__ == "__main__":
    main()
