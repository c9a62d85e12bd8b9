"""What indexing is timed against, each as a program: python -m benchmarks.peers NAME FOLDER..."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

CORES = len(os.sched_getaffinity(0))


def decode(path: Path, side: int = 128):
    from PIL import Image

    with Image.open(path) as image:
        image.draft("RGB", (side, side))
        image.load()
        return image


def floor(paths: list[Path]) -> None:
    """Decoding alone, at the smallest size that serves."""
    with ThreadPoolExecutor(CORES) as pool:
        for _ in pool.map(lambda path: decode(path).size, paths):
            pass


def _phash(path: Path) -> str:
    import imagehash
    from PIL import Image

    return str(imagehash.phash(Image.open(path)))


def phash(paths: list[Path]) -> None:
    with ProcessPoolExecutor(CORES) as pool:
        list(pool.map(_phash, paths, chunksize=16))


def inference(paths: list[Path]) -> None:
    """Decoding, and MobileNet on ONNX Runtime with one thread a core."""
    import numpy as np

    from imgsom.models import BUILT_IN
    from imgsom.models.model_cache import model_folder
    from imgsom.models.runtime import start_session

    session = start_session(model_folder(BUILT_IN["mobilenet"]) / "image.onnx")

    def encode(path: Path) -> None:
        pixels = np.asarray(decode(path, 224).convert("RGB").resize((224, 224), 2), np.float32)
        session.run(None, {session.get_inputs()[0].name: pixels.transpose(2, 0, 1)[None] / 255})

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(encode, paths))


def walk(folder: str) -> None:
    for entry in os.scandir(folder):
        walk(entry.path) if entry.is_dir() else entry.stat()


if __name__ == "__main__":
    name, *folders = sys.argv[1:]
    if name == "walk":
        list(map(walk, folders))
    else:
        program = {"floor": floor, "phash": phash, "inference": inference}[name]
        program([path for folder in folders for path in Path(folder).rglob("*.jpg")])
