"""Check the decoder against folders of test files, and time each format.

    python -m benchmarks.formats FOLDER... [--speed FOLDER...]

A folder to check holds `truth.csv` (path, expect, shows; the shown pictures lie in `../truth`),
`same.csv` (path, group), or `truth.png`, which all its other files show. `--speed` times what
indexing does differently for each format, which is reading and decoding, on one thread.
"""

import argparse
import csv
import statistics
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from imgsom.errors import PictureError
from imgsom.images.decode import decode
from imgsom.images.formats import READABLE_EXTENSIONS

SIDE = 128
GRID = 6
TOLERANCE = 0.02
REPEATS = 5


def regional_means(image: Image.Image) -> np.ndarray:
    fine = np.asarray(image.resize((GRID * 16, GRID * 16), Image.Resampling.BILINEAR)) / 255
    return fine.reshape(GRID, 16, GRID, 16, 3).mean(axis=(1, 3))


def read_rows(sheet: Path) -> list[dict[str, str]]:
    with sheet.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def check_row(folder: Path, row: dict[str, str]) -> tuple[str, float]:
    """What went wrong, if anything, and how far the picture is from the one that it shows."""
    try:
        picture = decode(folder / row["path"], SIDE, with_numba=True)
    except PictureError as error:
        return (error.reason if row["expect"] == "read" else ""), 0.0
    outcome = "damaged" if picture.damaged else "read"
    if outcome != row["expect"]:
        return outcome, 0.0
    if outcome == "damaged":
        return "", 0.0
    with Image.open(folder.parent / "truth" / row["shows"]) as shown:
        truth = regional_means(shown.convert("RGB"))
    distance = float(np.abs(regional_means(picture.image) - truth).max())
    return (f"off by {distance:.3f}" if distance > TOLERANCE else ""), distance


def check_truth(folder: Path) -> None:
    # Ignoring a file is the scan's job.
    rows = [row for row in read_rows(folder / "truth.csv") if row["expect"] != "ignored"]
    results = {row["path"]: check_row(folder, row) for row in rows}
    faults = {path: fault for path, (fault, _) in results.items() if fault}
    worst = max(distance for _, distance in results.values())
    summary = f"{len(rows) - len(faults)} of {len(rows)} files right, worst mean off by {worst:.3f}"
    print_faults(summary, faults)


def check_groups(folder: Path) -> None:
    groups, faults = defaultdict(dict), {}
    for row in read_rows(folder / "same.csv"):
        try:
            image = decode(folder / row["path"], SIDE, with_numba=True).image
            groups[row["group"]][row["path"]] = regional_means(image)
        except PictureError as error:
            faults[row["path"]] = f"skipped: {error.reason}"
    agreeing = 0
    for members in groups.values():
        middle = np.median(list(members.values()), axis=0)
        distances = {path: np.abs(means - middle).max() for path, means in members.items()}
        apart = {path: f"off by {far:.3f}" for path, far in distances.items() if far > TOLERANCE}
        faults |= apart
        agreeing += not apart
    print_faults(f"{agreeing} of {len(groups)} groups agree", faults)


def check_variants(folder: Path) -> None:
    truth = regional_means(decode(folder / "truth.png").image)
    print("| File | Worst mean off by |\n|---|---|")
    for path in sorted(path for path in folder.iterdir() if path.name != "truth.png"):
        try:
            outcome = f"{np.abs(regional_means(decode(path, SIDE).image) - truth).max():.3f}"
        except PictureError as error:
            outcome = f"skipped: {error.reason}"
        print(f"| {path.name} | {outcome} |")
    print()


def print_faults(summary: str, faults: dict[str, str]) -> None:
    print(f"{summary}\n")
    if faults:
        print("| File | Outcome |\n|---|---|")
        print("".join(f"| {path} | {fault} |\n" for path, fault in faults.items()))


def seconds_to_decode(path: Path) -> float:
    start = time.perf_counter()
    decode(path.read_bytes(), SIDE, name=str(path), with_numba=True).square(SIDE)
    return time.perf_counter() - start


def time_formats(folders: list[Path], least_megapixels: float) -> None:
    """One row for all JPEGs, and one for each HEIC or RAW file, as only some have a preview."""
    rows = defaultdict(list)
    for path in sorted(path for folder in folders for path in folder.rglob("*")):
        if path.suffix.lower() not in READABLE_EXTENSIONS:
            continue
        try:
            picture = decode(path, SIDE, with_numba=True)
        except PictureError:
            continue
        megapixels = picture.width * picture.height / 1e6
        if picture.format == "RAW" or megapixels >= least_megapixels:
            label = picture.format + (f" {path.name}" if picture.format in {"HEIC", "RAW"} else "")
            rows[label].append((megapixels, min(seconds_to_decode(path) for _ in range(REPEATS))))
    print("| Format | Files | MP | ms a picture |\n|---|---|---|---|")
    for label, files in sorted(rows.items()):
        megapixels, seconds = map(statistics.mean, zip(*files, strict=True))
        print(f"| {label} | {len(files)} | {megapixels:.1f} | {1000 * seconds:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--speed", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--least-megapixels", type=float, default=4, help="of the files to time")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        print(f"### {folder.name}\n")
        if (folder / "truth.csv").exists():
            check_truth(folder)
        if (folder / "same.csv").exists():
            check_groups(folder)
        if (folder / "truth.png").exists():
            check_variants(folder)
    if arguments.speed:
        time_formats(arguments.speed, arguments.least_megapixels)


if __name__ == "__main__":
    main()
