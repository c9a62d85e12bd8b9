"""Which edited copies are found, and which lookalikes are taken for copies, beside three hashes.

    python -m benchmarks.copies FOLDER... [--distinct FOLDER...] [--photos 600] [--model NAME]

The photos in FOLDER each get a copy with one common edit, and then with two. For the hard edits,
two thirds as many get a copy, and other photos stand beside them. A `--distinct` folder holds no
copies, so every pair reported in it counts against the method. Needs the packages czkawka,
imagehash and pdqhash.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import combinations, cycle, islice
from pathlib import Path
from random import Random

import czkawka
import imagehash
import numpy as np
import pdqhash
from PIL import Image

from benchmarks.copies_edits import EDITS, HARD_EDITS, apply_edits
from benchmarks.copies_lookalikes import LOOKALIKES, burst_frame
from imgsom import Library

Pairs = set[frozenset[str]]

PASTED = 50
LOOKALIKES_A_KIND = 48
BURSTS, FRAMES = 20, 6


def pictures(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".png"))


def pairs_within(groups: Iterable[Iterable[Path]]) -> Pairs:
    return {frozenset(map(str, pair)) for group in groups for pair in combinations(group, 2)}


def near_bits(paths: list[Path], bits: np.ndarray, limit: int) -> Pairs:
    """`bits` is (pictures, orientations, bits), with the upright hash first."""
    signs = 2 * bits.astype(np.float32) - 1
    distances = (bits.shape[2] - (signs @ signs[:, 0].T).max(axis=1)) / 2
    return pairs_within((paths[a], paths[b]) for a, b in np.argwhere(distances <= limit) if a != b)


def by_imgsom(folder: Path, model: str = "none") -> Pairs:
    with tempfile.TemporaryDirectory() as scratch, Library(Path(scratch, "index.db")) as library:
        library.index(folder, model=model)
        groups = library.duplicates()
    return pairs_within([file.path for file in (group.keep, *group.copies)] for group in groups)


def by_czkawka(folder: Path) -> Pairs:
    finder = czkawka.ImageSimilarity()
    finder.set_directories([folder])
    finder.set_similarity(10)
    return pairs_within(finder.find_similar())


def phash_bits(paths: list[Path]) -> np.ndarray:
    return np.array([imagehash.phash(Image.open(path)).hash.reshape(1, -1) for path in paths])


def by_phash(folder: Path) -> Pairs:
    return near_bits(paths := pictures(folder), phash_bits(paths), 10)


@cache
def pdq_bits(path: Path) -> np.ndarray:
    return np.array(pdqhash.compute_dihedral(np.array(Image.open(path).convert("RGB")))[0], "u1")


def near_by_pdq(paths: list[Path], limit: int) -> Pairs:
    return near_bits(paths, np.array([pdq_bits(path) for path in paths]), limit)


def by_pdq(limit: int, folder: Path) -> Pairs:
    return near_by_pdq(pictures(folder), limit)


METHODS: dict[str, Callable[[Path], Pairs]] = {
    "imgsom": by_imgsom,
    "czkawka": by_czkawka,
    "pHash": by_phash,
    "PDQ ≤ 31": partial(by_pdq, 31),
    "PDQ ≤ 80": partial(by_pdq, 80),
}


def distinct_photos(folders: list[Path], count: int, random: Random) -> list[Path]:
    """Public sets hold a few near-identical shots. Those that PDQ matches are left out."""
    paths = [path for folder in folders for path in pictures(folder)]
    random.shuffle(paths)
    paths = paths[: count + count // 10]
    repeated = set().union(*near_by_pdq(paths, 80))
    return [path for path in paths if str(path) not in repeated][:count]


def make_copies(photos: list[Path], edits: list[list[str]], folder: Path, random: Random) -> dict:
    """Write the photos, a copy for each list of edits, and return the edits by true pair.

    The last `PASTED` photos stay out of the folder if they go into collages and stickers.
    """
    folder.mkdir()
    is_hard = any(names[0] in HARD_EDITS for names in edits)
    photos, pasted = (photos[:-PASTED], photos[-PASTED:]) if is_hard else (photos, [])
    originals = [folder / f"{number}-{photo.name}" for number, photo in enumerate(photos)]
    for photo, original in zip(photos, originals, strict=True):
        original.write_bytes(photo.read_bytes())
    truth = {}
    for number, (original, names) in enumerate(zip(originals, edits, strict=False)):
        image = Image.open(original).convert("RGB")
        if names[0] in HARD_EDITS:
            other = Image.open(random.choice(pasted)).convert("RGB")
            image = HARD_EDITS[names[0]](image, other, random)
        apply_edits(image, names, random).save(copy := folder / f"{number}-copy.jpg", quality=90)
        truth[frozenset([str(original), str(copy)])] = names
    return truth


def in_turn(edits: Iterable[str], count: int) -> list[list[str]]:
    return [[name] for name in islice(cycle(edits), count)]


def make_lookalikes(photos: list[Path], scratch: Path) -> list[Path]:
    opened = [Image.open(path).convert("RGB") for path in photos[:BURSTS]]
    for kind, make in LOOKALIKES.items():
        (scratch / kind).mkdir()
        for number in range(LOOKALIKES_A_KIND):
            image = make(number, opened[0])
            is_lossless = image.mode == "RGBA" or kind in ("screenshots", "blanks")
            image.save(scratch / kind / f"{number}.{'png' if is_lossless else 'jpg'}", quality=85)
    (scratch / "bursts").mkdir()
    for burst, photo in enumerate(opened):
        for frame in range(FRAMES):
            burst_frame(frame, photo).save(scratch / "bursts" / f"{burst}-{frame}.jpg", quality=90)
    return [scratch / kind for kind in (*LOOKALIKES, "bursts")]


def print_row(*cells: object) -> None:
    print("|", " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells), "|")


def print_head(title: str) -> None:
    print()
    print_row(title, *METHODS)
    print("|---" * (len(METHODS) + 1) + "|")


def name_false_pairs(pairs: Pairs) -> None:
    for pair in sorted(map(sorted, pairs)):
        print("imgsom reported:", *pair, file=sys.stderr)


def report_recall(title: str, folder: Path, truth: dict) -> None:
    found = [method(folder) for method in METHODS.values()]
    print_head(title)
    for edit in (*EDITS, *HARD_EDITS):
        if wanted := {pair for pair, names in truth.items() if edit in names}:
            print_row(edit, *(len(pairs & wanted) / len(wanted) for pairs in found))
    print_row("**Recall**", *(len(pairs & set(truth)) / len(truth) for pairs in found))
    print_row("**Precision**", *(len(pairs & set(truth)) / max(1, len(pairs)) for pairs in found))
    name_false_pairs(found[0] - set(truth))


def report_false_pairs(folders: list[Path]) -> None:
    print_head("Pairs among different pictures")
    for folder in folders:
        found = [method(folder) for method in METHODS.values()]
        print_row(f"{folder.name} ({len(pictures(folder))})", *map(len, found))
        name_false_pairs(found[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--distinct", nargs="*", type=Path, default=[])
    parser.add_argument("--photos", type=int, default=600)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", default="none")
    arguments = parser.parse_args()
    METHODS["imgsom"] = partial(by_imgsom, model=arguments.model)
    random, count = Random(arguments.seed), arguments.photos
    photos = distinct_photos(arguments.folders, 4 * count // 3 + PASTED, random)
    libraries = {
        "One edit": (photos[:count], in_turn(EDITS, count)),
        "Two edits": (photos[:count], [random.sample(list(EDITS), 2) for _ in range(count)]),
        "Hard edits": (photos, in_turn(HARD_EDITS, 2 * count // 3)),
    }
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        for title, library in libraries.items():
            report_recall(title, scratch / title, make_copies(*library, scratch / title, random))
        distinct = [folder.resolve() for folder in arguments.distinct]
        report_false_pairs(make_lookalikes(photos, scratch) + distinct)


if __name__ == "__main__":
    main()
