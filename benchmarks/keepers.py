"""Whether the original is the keeper, whether its plain copies go, and whether all else stays.

    python -m benchmarks.keepers FOLDER... [--groups 200] [--distinct FOLDER...] [--cases FOLDER]

Names and dates are random, and no file gets metadata, so only the pixels can tell. A `--distinct`
folder holds no copies. `--cases` holds small libraries, and `expected.csv`, whose rows name a
library, a file in it, and "stays" or "goes". ImageMagick and libvips must be installed.
"""

import argparse
import csv
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from random import Random
from statistics import mean

from PIL import Image

from benchmarks.copies_lookalikes import LOOKALIKES, burst_frame
from benchmarks.keepers_copies import (
    ENHANCEMENTS,
    PROGRAMS,
    REDUNDANT,
    SLIGHT_EDITS,
    Made,
    made_by,
    saved,
    scaled,
)
from benchmarks.measuring import print_table
from imgsom import Library
from imgsom.duplicates.records import CopyGroup
from imgsom.images.decode import decode

COPIES_A_GROUP, PHOTOS_AN_EDIT, LOOKALIKES_A_KIND, BURSTS, FRAMES = 4, 15, 24, 10, 6
YEARS = 10 * 365 * 86400

SAVES = {
    "JPEG 92": lambda image, random: saved(image, quality=92),
    "JPEG 75": lambda image, random: saved(image, quality=75),
    "WebP 80": lambda image, random: saved(image, "webp", quality=80),
    "Shrunk to 60%": lambda image, random: saved(scaled(image, 0.6, random), quality=80),
    "Enlarged to 150%": lambda image, random: saved(scaled(image, 1.5, random), quality=92),
}

FORMATS = {
    "JPEG": lambda image, random: saved(image, quality=random.randint(70, 95)),
    "PNG": lambda image, random: saved(image, "png", compress_level=1),
    **{name: REDUNDANT[name] for name in ("WebP", "AVIF", "HEIC", "GIF")},
}


def write(made: Made, folder: Path, random: Random) -> Path:
    folder.mkdir(exist_ok=True)
    path = folder / f"{random.getrandbits(48):012x}.{made[1]}"
    path.write_bytes(made[0])
    os.utime(path, (when := 1e9 + random.random() * YEARS, when))
    return path


def groups_in(folder: Path) -> list[CopyGroup]:
    with tempfile.TemporaryDirectory() as scratch, Library(Path(scratch, "index.db")) as library:
        library.index(folder, model="none")
        return library.duplicates()


def spare_in(groups: Iterable[CopyGroup]) -> set[Path]:
    return {copy.path for group in groups for copy in group.spare}


def report_keepers(photos: list[Path], folder: Path, random: Random) -> None:
    originals, by_kind = [], defaultdict(list)
    for photo in photos:
        originals.append(write((photo.read_bytes(), "jpg"), folder, random))
        image = Image.open(photo).convert("RGB")
        for kind in random.sample(list(REDUNDANT), COPIES_A_GROUP):
            by_kind[kind].append(write(REDUNDANT[kind](image, random), folder, random))
        kind = random.choice(list(PROGRAMS))
        made = made_by(PROGRAMS[kind], photo, folder.parent, random)
        by_kind[kind].append(write(made, folder, random))
    groups = groups_in(folder)
    keepers, spare = {group.keep.path for group in groups}, spare_in(groups)
    listed = {copy.path for group in groups for copy in group.copies}
    by_kind["**All copies**"] = [path for paths in by_kind.values() for path in paths]
    by_kind["**Originals**"] = originals
    rows = (
        [
            kind,
            len(paths),
            *(sum(p in s for p in paths) / len(paths) for s in (keepers, listed, spare)),
        ]
        for kind in (*REDUNDANT, *PROGRAMS, "**All copies**", "**Originals**")
        if (paths := by_kind[kind])
    )
    print_table("Keepers", ["File", "Count", "The keeper", "Listed as a copy", "Spare"], rows)


def report_edits(photos: list[Path], scratch: Path, random: Random) -> None:
    """Each edit has a photo to itself, so either file being spare is a loss."""
    lost = defaultdict(list)
    for save_name, save in SAVES.items():
        pairs = defaultdict(list)
        for number, photo in enumerate(photos[: PHOTOS_AN_EDIT * len(SLIGHT_EDITS)]):
            name = list(SLIGHT_EDITS)[number % len(SLIGHT_EDITS)]
            edited = SLIGHT_EDITS[name](image := Image.open(photo).convert("RGB"), random)
            if edited != image:  # a gray photo gets no more color
                files = (photo.read_bytes(), "jpg"), save(edited, random)
                pairs[name].append([write(file, scratch / save_name, random) for file in files])
        spare = spare_in(groups_in(scratch / save_name))
        for name, found in pairs.items():
            lost[name].append(float(mean(not spare.isdisjoint(pair) for pair in found)))
        originals = (original in spare for found in pairs.values() for original, _ in found)
        lost["**The original is spare**"].append(float(mean(originals)))
    rows = ([name, *shares] for name, shares in lost.items())
    print_table("Slight edits that pass for spare", ["Edit", *SAVES], rows)


def report_enhancements(photos: list[Path], folder: Path, random: Random) -> None:
    """A first generation in each format, beside one enhancement of it."""
    originals, kinds = defaultdict(list), list(product(FORMATS, ENHANCEMENTS))
    for photo, (format, name) in zip(photos, kinds * PHOTOS_AN_EDIT, strict=False):
        source = Image.open(photo).convert("RGB").crop((3, 3, *Image.open(photo).size))
        original = write(FORMATS[format](source, random), folder, random)
        edit = ENHANCEMENTS[name](decode(original).image, random)
        write(SAVES[random.choice(["JPEG 92", "JPEG 75", "WebP 80"])](edit, random), folder, random)
        originals[format].append(original)
    spare = spare_in(groups_in(folder))
    rows = ([format, len(all), len(spare.intersection(all))] for format, all in originals.items())
    print_table("Originals beside their enhancements", ["Format", "Count", "Spare"], rows)


def report_lookalikes(photos: list[Path], distinct: list[Path], scratch: Path) -> None:
    random, opened = Random(0), [Image.open(path).convert("RGB") for path in photos[:BURSTS]]
    for kind, make in LOOKALIKES.items():
        for number in range(LOOKALIKES_A_KIND):
            image = make(number, opened[0])
            ending = "png" if image.mode == "RGBA" or number // 12 else "jpg"
            write(saved(image, ending, quality=85, compress_level=1), scratch / kind, random)
    for photo in opened:
        for frame in range(FRAMES):
            write(saved(burst_frame(frame, photo), quality=90), scratch / "bursts", random)
    folders = [scratch / kind for kind in (*LOOKALIKES, "bursts")] + distinct
    rows = ([folder.name, len(spare_in(groups_in(folder)))] for folder in folders)
    print_table("Different pictures", ["Folder", "Spare"], rows)


def report_cases(cases: Path, scratch: Path) -> None:
    expected = defaultdict(dict)
    with (cases / "expected.csv").open(encoding="utf-8", newline="") as file:
        for name, path, fate in list(csv.reader(file))[1:]:
            expected[name][path] = fate == "stays"
    rows = []
    for name, stays in expected.items():
        folder = shutil.copytree(cases / name, scratch / name, copy_function=shutil.copyfile)
        for inner in (folder, *folder.rglob("*/")):
            inner.chmod(0o700)
        with Library(folder / "imgsom.db") as library:
            library.index(folder)
            library.move_copies(library.plan_move(library.duplicates(), folder / "aside"))
        wrong = [path for path in stays if (folder / path).exists() != stays[path]]
        rows.append([name, ", ".join(wrong) or "none"])
    print_table("Libraries", ["Library", "Files in the wrong place"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--groups", type=int, default=200)
    parser.add_argument("--distinct", nargs="*", type=Path, default=[])
    parser.add_argument("--cases", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    random = Random(arguments.seed)
    photos = sorted(path for folder in arguments.folders for path in folder.rglob("*.jpg"))
    random.shuffle(photos)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        report_keepers(photos[: arguments.groups], scratch / "keepers", random)
        report_edits(photos, scratch, random)
        report_enhancements(photos, scratch / "enhancements", random)
        report_lookalikes(photos, [folder.resolve() for folder in arguments.distinct], scratch)
        if arguments.cases:
            report_cases(arguments.cases, scratch)


if __name__ == "__main__":
    main()
