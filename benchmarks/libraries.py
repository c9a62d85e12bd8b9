"""Large libraries made from a few real photos. Each is written once and then reused."""

import shutil
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import cycle
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image

from benchmarks.copies_edits import EDITS, apply_edits
from imgsom import Library
from imgsom.features.blocks import FEATURE_VERSION
from imgsom.records import Content, Description, Facts, Stamp
from imgsom.store import contents, files, folders
from imgsom.store.database import Store

SHARD = 500  # pictures a folder
WIDTH, HEIGHT = 500, 376


def add_library_options(parser: ArgumentParser, camera: bool = True) -> None:
    if camera:
        parser.add_argument("--camera", type=Path, required=True, help="full-size camera JPEGs")
    parser.add_argument("--web", type=Path, nargs="+", required=True, help="web-size photos")
    parser.add_argument("--work", type=Path, required=True, help="keeps the generated libraries")


def web_library(sources: list[Path], work: Path, count: int) -> list[Path]:
    """Folders with `count` web-size JPEGs: collages of crops, one in twenty an edited copy."""
    photos = sorted(path for folder in sources for path in folder.rglob("*.jpg"))
    shards = [work / "web" / f"{number:03}" for number in range(count // SHARD)]
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(_write_shard, photos), shards))
    return shards


def camera_library(source: Path, work: Path, count: int) -> Path:
    """A few appended bytes make each file new to a cache, and a copy of its namesakes."""
    folder = work / f"camera-{count}"
    if not folder.exists():
        folder.mkdir(parents=True)
        photos = [path for path in sorted(source.iterdir()) if path.suffix.lower() == ".jpg"]
        for number, photo in zip(range(count), cycle(photos)):
            (folder / f"{number}.jpg").write_bytes(photo.read_bytes() + number.to_bytes(4))
    return folder


def inflate(source: Path, target: Path, count: int) -> None:
    """Copy an index, and fill it up with perturbed real descriptions of files that do not exist."""
    shutil.copy(source, target)
    store, random = Store(target), np.random.default_rng(0)
    real = contents.described(store, FEATURE_VERSION)[1]
    facts = Facts(WIDTH, HEIGHT, "JPEG", None, False, False)
    root = bytes(target.with_suffix(""))
    folders.record(store, [folders.KnownFolder(root)])
    for start in range(len(real), count, 10_000):
        drawn = random.choice(real, min(10_000, count - start, len(real)), replace=False)
        described = _perturbed(contents.read_descriptions(store, np.sort(drawn)), random)
        new = [
            Content(
                random.bytes(16).hex(), int(random.integers(2e4, 2e5)), facts, Description(*row)
            )
            for row in zip(*described, strict=True)
        ]
        with store.writing():
            ids = contents.save(store, new, FEATURE_VERSION)
            rows = [
                files.File(
                    b"%s/%d/IMG_%d.jpg" % (root, id // 500, id), Stamp(c.size, id, id), -id, id
                )
                for c in new
                for id in [ids[c.hash]]
            ]
            files.record(store, rows)
    store.close()
    with Library(target) as library:
        library.train()


def _perturbed(real: Description, random: np.random.Generator) -> Description:
    def noisy(array: np.ndarray, share: float) -> np.ndarray:
        return array * (1 + share * random.standard_normal(array.shape, np.float32))

    palette = real.palette.copy()
    palette["rgb"] = noisy(palette["rgb"], 0.05).clip(0, 255)
    return real._replace(
        generation5=noisy(real.generation5, 0.05).astype(real.generation5.dtype),
        histograms=noisy(real.histograms, 0.15).clip(0, 255).astype(np.uint8),
        palette=palette,
    )


@cache
def _opened(path: Path) -> Image.Image:
    return Image.open(path).convert("RGB")


def _collage(photos: list[Path], random: Random) -> Image.Image:
    image = Image.new("RGB", (WIDTH, HEIGHT))
    x, y = random.randint(150, WIDTH - 150), random.randint(110, HEIGHT - 110)
    for box in ((0, 0, x, y), (x, 0, WIDTH, y), (0, y, x, HEIGHT), (x, y, WIDTH, HEIGHT)):
        photo = _opened(random.choice(photos))
        wide, high = (side * random.uniform(0.4, 0.8) for side in photo.size)
        left, top = random.uniform(0, photo.width - wide), random.uniform(0, photo.height - high)
        size, part = (box[2] - box[0], box[3] - box[1]), (left, top, left + wide, top + high)
        image.paste(photo.resize(size, Image.Resampling.BILINEAR, part), box)
    return image


def _write_shard(photos: list[Path], folder: Path) -> None:
    if (folder / f"{SHARD - 1}.jpg").exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    random, image = Random(folder.name), Image.new("RGB", (WIDTH, HEIGHT))
    for number in range(SHARD):
        if number % 20 == 19:
            image = apply_edits(image, [random.choice(list(EDITS))], random)
        else:
            image = _collage(photos, random)
        image.save(folder / f"{number}.jpg", quality=85)
