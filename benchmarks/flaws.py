"""Flaws: spoil a tenth of some photos, from mild to severe, and see what `search --flaw` lists.

    python -m benchmarks.flaws FOLDER... [--rounds N] [--long-side PIXELS] [--cleanvision PYTHON]
    python -m benchmarks.flaws FOLDER... --fit | --cost

Each round spoils another tenth. A photo that was not spoiled counts as flawless, whatever it
looks like. `--long-side 4000` first brings every photo to a camera's size. `--cleanvision` names
a Python that has that package, which then judges the same files at its defaults.

`--fit` prints the weights of the signs of clipping, and `--cost` what measuring adds to indexing.
"""

import argparse
import io
import json
import shutil
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image, ImageFilter
from scipy import ndimage, optimize, signal, special

from benchmarks.measuring import print_table
from benchmarks.palettes import photos_in
from imgsom import Library
from imgsom.color import LINEAR_LIGHT
from imgsom.descriptors import APPRAISAL, FLAWS, Scheme, scheme_for
from imgsom.features import Square
from imgsom.features.flaws import CLIPPING_WEIGHTS, TRACE, exposure
from imgsom.images.decode import decode
from imgsom.system import usable_cores

FLAWLESS_WEIGHT = 100  # in fitting, since bright pictures are rare
UNTELLABLE = 0.3  # the most that are taken to show no sign of their overexposure

CLEANVISION = """
import json, sys
from cleanvision import Imagelab
issues = dict(blurred="blurry", dark="dark", bright="light", blank="low_information")
lab = Imagelab(data_path=sys.argv[1], verbose=False)
lab.find_issues({issue: {} for issue in issues.values()}, n_jobs=int(sys.argv[2]), verbose=False)
found = {f: list(lab.issues.index[lab.issues[f"is_{i}_issue"]]) for f, i in issues.items()}
print(json.dumps(found))
"""


def between(mild: float, severe: float, severity: float) -> float:
    return mild * (severe / mild) ** severity


def out_of_focus(image: Image.Image, severity: float, _: np.random.Generator) -> np.ndarray:
    sigma = between(0.005, 0.02, severity) * max(image.size)
    return np.asarray(image.filter(ImageFilter.GaussianBlur(sigma)))


def shaken(image: Image.Image, severity: float, random: np.random.Generator) -> np.ndarray:
    reach = round(between(0.025, 0.08, severity) * max(image.size) / 2)
    line = np.zeros((2 * reach + 1,) * 2, np.float32)
    line[reach] = 1
    line = ndimage.rotate(line, random.uniform(0, 180), reshape=False, order=1)
    padded = np.pad(np.asarray(image, np.float32), [(reach,) * 2] * 2 + [(0, 0)], "reflect")
    return signal.fftconvolve(padded, line[..., None] / line.sum(), "valid", axes=(0, 1))


def exposed(image: Image.Image, stops: float) -> np.ndarray:
    return np.interp(LINEAR_LIGHT * 2**stops, LINEAR_LIGHT, np.arange(256))[np.asarray(image)]


def underexposed(image: Image.Image, severity: float, _: np.random.Generator) -> np.ndarray:
    return exposed(image, -between(2.5, 6, severity))


def dimmed(image: Image.Image, severity: float, _: np.random.Generator) -> np.ndarray:
    return np.asarray(image, np.float32) * between(0.4, 0.1, severity)


def overexposed(image: Image.Image, severity: float, _: np.random.Generator) -> np.ndarray:
    return exposed(image, between(2, 4, severity))


def washed_out(image: Image.Image, severity: float, _: np.random.Generator) -> np.ndarray:
    return 255 - (255 - np.asarray(image, np.float32)) * between(0.4, 0.2, severity)


def wall(image: Image.Image, severity: float, random: np.random.Generator) -> np.ndarray:
    """A plain color, black or white, with uneven light and noise."""
    color = [np.mean(image.resize((1, 1)), axis=(0, 1)), (4,) * 3, (250,) * 3][random.integers(3)]
    y, x = np.ogrid[-1 : 1 : image.height * 1j, -1 : 1 : image.width * 1j]
    slope_y, slope_x, falloff = random.uniform(-0.08, 0.08, 3) * (1 - severity)
    light = 1 + slope_y * y + slope_x * x - abs(falloff) * (x * x + y * y)
    noise = random.standard_normal((*light.shape, 1), np.float32) * 6 * (1 - severity)
    return light[..., None] * color + noise


SPOILERS = {
    "blurred": (out_of_focus, shaken),
    "dark": (underexposed, dimmed),
    "bright": (overexposed, overexposed, washed_out),
    "blank": (wall,),
}


def as_image(levels: np.ndarray) -> Image.Image:
    return Image.fromarray(np.rint(levels).clip(0, 255).astype(np.uint8))


def opened(path: Path, long_side: int | None) -> Image.Image:
    image = decode(path).image
    scale = long_side / max(image.size) if long_side else 1
    return image.resize([round(side * scale) for side in image.size], Image.Resampling.LANCZOS)


def build(paths: list[Path], folder: Path, rounds: int, long_side: int | None) -> None:
    """Each file's name starts with its flaw or "sound", and then has its severity."""
    random = np.random.default_rng(0)
    order, spoiled = random.permutation(len(paths)), len(paths) // 10
    for number, path in enumerate(paths):
        if long_side:
            opened(path, long_side).save(folder / f"sound_0_{number}.jpg", quality=90)
        else:
            shutil.copyfile(path, folder / f"sound_0_{number}{path.suffix}")
    for turn, number in enumerate(order[: rounds * spoiled]):
        flaw, severity = FLAWS[turn % len(FLAWS)], random.random()
        spoil = SPOILERS[flaw][random.integers(len(SPOILERS[flaw]))]
        image = as_image(spoil(opened(paths[number], long_side), severity, random))
        image.save(folder / f"{flaw}_{severity:.3f}_{number}.jpg", quality=90)


def by_imgsom(folder: Path) -> dict[str, list[Path]]:
    with Library(folder.parent / "imgsom.db") as library:
        library.index(folder)
        return {flaw: [match.path for match in library.search(flaw=flaw)] for flaw in FLAWS}


def by_cleanvision(python: str, folder: Path) -> dict[str, list[Path]]:
    command = [python, "-c", CLEANVISION, folder, str(usable_cores())]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return {f: list(map(Path, paths)) for f, paths in json.loads(printed.splitlines()[-1]).items()}


def scored(found: dict[str, list[Path]], folder: Path) -> Iterator[tuple]:
    """All rounds lie in one folder, so sound photos are weighed as if there were nine to one."""
    files = Counter(path.name.split("_")[0] for path in folder.iterdir())
    weight = 9 * (files.total() - files["sound"]) / files["sound"]
    for flaw, paths in found.items():
        listed = Counter(path.name.split("_")[0] for path in paths)
        weighed = listed.total() + (weight - 1) * listed["sound"]
        f1 = 2 * listed[flaw] / (weighed + files[flaw])
        precision, recall = listed[flaw] / max(weighed, 1), listed[flaw] / files[flaw]
        yield flaw, *map("{:.2f}".format, (f1, precision, recall)), listed["sound"]


def compare(paths: list[Path], rounds: int, long_side: int | None, python: str | None) -> None:
    tools: dict[str, Callable] = {"imgsom": by_imgsom}
    if python:
        tools["cleanvision"] = partial(by_cleanvision, python)
    rows, rates = [], []
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "photos")).mkdir()
        build(paths, folder, rounds, long_side)
        for name, tool in tools.items():
            start = time.perf_counter()
            found = tool(folder)
            rates.append((name, round(len([*folder.iterdir()]) / (time.perf_counter() - start))))
            rows += [(name, *row) for row in scored(found, folder)]
    header = ["Tool", "Flaw", "F1", "Precision", "Recall", "Unspoiled photos listed"]
    print_table(f"A tenth of {len(paths):,} photos spoiled, in {rounds} rounds", header, rows)
    print_table("From the files to the lists", ["Tool", "Pictures a second"], rates)


def fit(paths: list[Path]) -> None:
    """Logistic regression, allowing that some overexposed pictures, such as drawings, look fine."""
    random, rows = np.random.default_rng(1), []
    for image in (decode(path).image for path in paths):
        for version in (image, as_image(overexposed(image, random.random(), random))):
            version.save(file := io.BytesIO(), "JPEG", quality=85)
            square = Square(decode(file.getvalue(), 128))
            rows.append(exposure(square.pixels, *square.edges).clipping)
    signs = np.log(np.array(rows) + TRACE)
    middle = signs.mean(axis=0)

    def loss(fitted: np.ndarray) -> float:
        weights, bias = fitted[:-1], fitted[-1]
        sound, spoiled = ((signs - middle) @ weights + bias).reshape(-1, 2).T
        misses = -np.log(UNTELLABLE + (1 - UNTELLABLE) * special.expit(spoiled)).sum()
        return misses + FLAWLESS_WEIGHT * np.logaddexp(0, sound).sum() + 0.1 * weights @ weights

    fitted = optimize.minimize(loss, [*CLIPPING_WEIGHTS, -20], method="L-BFGS-B").x
    weights = fitted[:-1].round(1)
    print("Weights", weights.tolist(), "and bias", round(fitted[-1] - weights @ middle, 1))


def cost(folders: list[Path], repeats: int = 7) -> None:
    def without_appraisal(model: None) -> Scheme:
        scheme = scheme_for(model)
        return replace(scheme, descriptors=tuple(d for d in scheme.descriptors if d != APPRAISAL))

    ways = {
        "With": nullcontext,
        "Without": partial(patch, "imgsom.store.contents.scheme_for", without_appraisal),
    }
    seconds = defaultdict(list)
    for _ in range(repeats):
        for name, way in ways.items():
            with way(), tempfile.TemporaryDirectory() as scratch:
                start = time.process_time()
                with Library(Path(scratch, "imgsom.db")) as library:
                    library.index(*folders)
                seconds[name].append(time.process_time() - start)
    rows = [(name, min(got), min(got) / min(seconds["Without"])) for name, got in seconds.items()]
    print_table("Indexing, at best", ["Flaws and foreground", "CPU seconds", "Ratio"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--photos", type=int, help="use only this many")
    parser.add_argument("--rounds", type=int, default=10, choices=range(1, 11))
    parser.add_argument("--long-side", type=int)
    parser.add_argument("--cleanvision", metavar="PYTHON")
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--cost", action="store_true")
    arguments = parser.parse_args()
    paths = photos_in(arguments.folders, arguments.photos)
    if arguments.fit:
        fit(paths)
    elif arguments.cost:
        cost(arguments.folders)
    else:
        compare(paths, arguments.rounds, arguments.long_side, arguments.cleanvision)


if __name__ == "__main__":
    main()
