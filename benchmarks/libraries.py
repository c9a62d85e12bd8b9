"""Large libraries made from a few real photos. Each is written once and then reused."""

import shutil
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime, timedelta
from functools import cache, partial
from itertools import cycle
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image

from benchmarks.copies_edits import EDITS, apply_edits
from imgsom.descriptors import APPEARANCE, FACTS, FINGERPRINT, Content, Descriptor, Facts
from imgsom.features.blocks import unit
from imgsom.identity import Stamp, as_prefix
from imgsom.indexing import upkeep
from imgsom.indexing.writer import Written
from imgsom.records import quiet
from imgsom.store import contents, files, roots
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
    """Copy an index, and fill it up with perturbed real descriptions of files that do not exist.

    Four in five get a capture time within twenty years, and one of ten cameras.
    """
    shutil.copy(source, target)
    store, random = Store(target), np.random.default_rng(0)
    real, prefix = contents.all_ids(store), as_prefix(target.with_suffix(""))
    roots.record(store, [roots.Root(prefix)])
    step = min(10_000, len(real))
    for start in range(len(real), count, step):
        drawn = np.sort(random.choice(real, min(step, count - start), replace=False))
        made = {
            descriptor: _perturbed(descriptor, contents.read(store, descriptor, drawn)[1], random)
            for descriptor in contents.scheme(store).descriptors
            if descriptor.side
        }
        sizes = random.integers(2e4, 2e5, len(drawn)).tolist()
        new = [Content(random.bytes(16).hex(), s, WIDTH, HEIGHT, "JPEG", False) for s in sizes]
        with store.writing():
            ids = list(map(contents.add(store, new).get, (content.hash for content in new)))
            described = {
                id: {d: rows[row].tobytes() for d, rows in made.items()}
                | {FACTS: _facts(id, count)}
                for row, id in enumerate(ids)
            }
            contents.describe(store, described)
            paths = (b"%s%d/IMG_%d.jpg" % (prefix, id // SHARD, id) for id in ids)
            rows = zip(paths, sizes, ids, strict=True)
            files.record(store, [files.File(p, Stamp(s, id, id), -id, id) for p, s, id in rows])
            upkeep.follow(store, Written(np.array(ids)), more_to_come=True)
    upkeep.refresh(store, quiet)
    store.close()


def _facts(id: int, count: int) -> Facts:
    taken = datetime(2005, 1, 1) + timedelta(days=7305 * id / count)
    if id // 10 % 5:
        return Facts(taken.isoformat(), f"Maker {id % 10}", True, ())
    return Facts(None, None, False, ())


def _perturbed(descriptor: Descriptor, real: np.ndarray, random: np.random.Generator) -> np.ndarray:
    def noisy(array: np.ndarray, share: float) -> np.ndarray:
        return array * (1 + share * random.standard_normal(array.shape, np.float32))

    if descriptor.model:  # mixes of four, which spread as the real ones do
        mean = unit(real).mean(axis=0)
        mixed = mean + sum(random.permutation(unit(real)) - mean for _ in range(4)) / 2
        return np.rint(127 * mixed / np.abs(mixed).max(axis=1, keepdims=True)).astype(np.int8)
    made = real.copy()
    if descriptor == APPEARANCE:
        made["palette"]["rgb"] = noisy(real["palette"]["rgb"], 0.05).clip(0, 255)
        made["generation5"] = noisy(real["generation5"], 0.05)
        made["histograms"] = noisy(real["histograms"], 0.15).clip(0, 255)
    if descriptor == FINGERPRINT:  # tiles of other thumbnails, or every picture would be a copy
        tiles = made[:, :1024].reshape(-1, 4, 8, 4, 8)
        for row, column in np.ndindex(4, 4):
            tiles[:, row, :, column] = random.permutation(tiles[:, row, :, column])
    return made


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
