"""Time `duplicates` beside `index`, as whole processes. Run it on a quiet Linux machine.

    python -m benchmarks.copies_speed FOLDER... [--sizes 1000 10000] [--camera FOLDER]

The libraries are collages of random parts of the photos in FOLDER, so that any number of them
differ. One in twenty has an edited copy. 100,000 take about 4 GB in the temporary folder.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import cycle
from pathlib import Path
from random import Random

from PIL import Image

from benchmarks.copies_edits import EDITS, apply_edits

SHARD = 500  # pictures a folder; a library is the first few folders
WIDTH, HEIGHT = 500, 376
IMGSOM = [sys.executable, "-c", "from imgsom.cli import main; main()"]
CZKAWKA = (
    "import czkawka, sys; finder = czkawka.ImageSimilarity();"
    "finder.set_directories(sys.argv[1:]); finder.set_similarity(10); finder.find_similar()"
)


@cache
def opened(path: Path) -> Image.Image:
    return Image.open(path).convert("RGB")


def collage(photos: list[Path], random: Random) -> Image.Image:
    image = Image.new("RGB", (WIDTH, HEIGHT))
    x, y = random.randint(150, WIDTH - 150), random.randint(110, HEIGHT - 110)
    for box in ((0, 0, x, y), (x, 0, WIDTH, y), (0, y, x, HEIGHT), (x, y, WIDTH, HEIGHT)):
        photo = opened(random.choice(photos))
        wide, high = (side * random.uniform(0.4, 0.8) for side in photo.size)
        left, top = random.uniform(0, photo.width - wide), random.uniform(0, photo.height - high)
        size, part = (box[2] - box[0], box[3] - box[1]), (left, top, left + wide, top + high)
        image.paste(photo.resize(size, Image.Resampling.BILINEAR, part), box)
    return image


def write_shard(photos: list[Path], folder: Path) -> None:
    folder.mkdir()
    random, image = Random(folder.name), Image.new("RGB", (WIDTH, HEIGHT))
    for number in range(SHARD):
        if number % 20 == 19:
            image = apply_edits(image, [random.choice(list(EDITS))], random)
        else:
            image = collage(photos, random)
        image.save(folder / f"{number}.jpg", quality=85)


def write_crowd(photo: Path, folder: Path, count: int, resaved: bool) -> None:
    folder.mkdir()
    image, data = opened(photo), photo.read_bytes()
    for number in range(count):
        if resaved:
            size = [side - number // 50 for side in image.size]
            image.resize(size).save(folder / f"{number}.jpg", quality=45 + number % 50)
        else:
            (folder / f"{number}.jpg").write_bytes(data)


def write_camera(source: Path, folder: Path, count: int) -> None:
    """A few appended bytes make each file new to a cache, and a copy of its namesakes."""
    folder.mkdir()
    photos = [path for path in sorted(source.iterdir()) if path.suffix.lower() == ".jpg"]
    for number, photo in zip(range(count), cycle(photos)):
        (folder / f"{number}.jpg").write_bytes(photo.read_bytes() + number.to_bytes(4))


def run(command: list, **environment: str) -> tuple[float, float, int]:
    """Seconds, peak memory in GB, and lines printed."""
    start = time.perf_counter()
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=os.environ | environment
    )
    lines = sum(1 for _ in process.stdout)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return time.perf_counter() - start, usage.ru_maxrss / 2**20, lines


def measure(title: str, folders: list[Path], quiet: bool = False) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        imgsom = partial(run, IMGSOM_DB=str(Path(scratch, "index.db")))
        indexing, _, _ = imgsom([*IMGSOM, "index", *folders])
        first, memory, copies = imgsom([*IMGSOM, "duplicates", "--format", "paths"])
        again, _, _ = imgsom([*IMGSOM, "duplicates", "--format", "paths"])
    if not quiet:
        times = " | ".join(f"{seconds:.1f}" for seconds in (indexing, first, again))
        print(f"| {title} | {times} | {memory:.2f} | {copies:,} |", flush=True)
    return indexing + first


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--sizes", nargs="*", type=int, default=[1000, 10000])
    parser.add_argument("--crowds", nargs="*", type=int, default=[500, 5000])
    parser.add_argument("--camera", type=Path, help="a folder of full-size camera JPEGs")
    parser.add_argument("--camera-files", type=int, default=300)
    arguments = parser.parse_args()
    photos = sorted(path for folder in arguments.folders for path in folder.rglob("*.jpg"))
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        shards = [scratch / str(n) for n in range(max([SHARD, *arguments.sizes]) // SHARD)]
        with ProcessPoolExecutor() as pool:
            list(pool.map(partial(write_shard, photos), shards))
        measure("compiling", shards[:1], quiet=True)
        print("| Library | index, s | duplicates, s | again, s | Peak GB | Copies found |")
        print("|---|---|---|---|---|---|")
        for size in arguments.sizes:
            measure(f"{size:,} pictures, {size // 20:,} of them copies", shards[: size // SHARD])
        for kind in ("identical", "re-saved"):
            for count in arguments.crowds:
                folder = scratch / f"{kind} {count}"
                write_crowd(photos[0], folder, count, resaved=kind == "re-saved")
                measure(f"{count:,} {kind} copies of one", [folder])
        if arguments.camera:
            write_camera(arguments.camera, camera := scratch / "camera", arguments.camera_files)
            ours = measure(f"{arguments.camera_files} camera JPEGs", [camera])
            cache = {"XDG_CACHE_HOME": name, "CZKAWKA_CACHE_PATH": str(scratch / "cache")}
            theirs, _, _ = run([sys.executable, "-c", CZKAWKA, camera], **cache)
            print(f"\nczkawka took {theirs:.1f} s, {theirs / ours:.1f} times index and duplicates.")


if __name__ == "__main__":
    main()
