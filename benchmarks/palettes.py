"""Palettes beside libimagequant's and scikit-learn k-means': quality, speed, and small accents.

    python -m benchmarks.palettes FOLDER... [--photos N] [--only quality|accents|mfd|speed]

Every method gives whole RGB levels and is scored the same way, with each pixel in its nearest
palette color. That flatters libimagequant, whose own mapping uses another distance. Times are for
one thread, from a decoded picture to a palette with every pixel matched to it.
"""

import argparse
import colorsys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from benchmarks.measuring import print_table
from imgsom.color import parse_color, to_oklab
from imgsom.images.decode import Picture, decode
from imgsom.images.formats import READABLE_EXTENSIONS
from imgsom.palettes.quantize import picture_palette
from imgsom.palettes.stored import stored_palette
from imgsom.som import rules
from imgsom.som.nearest import nearest

PATCH_SHARE = 0.002
KEPT_WITHIN = 0.05  # in Oklab
INDEX_SIDE = 128


def photos_in(folders: Iterable[Path], most: int | None = None) -> list[Path]:
    """The folders' pictures, or `most` of them at even steps."""
    files = (path for folder in folders for path in sorted(folder.rglob("*")))
    paths = [path for path in files if path.suffix.lower() in READABLE_EXTENSIONS]
    if not paths:
        raise SystemExit("No pictures found.")
    count = min(most or len(paths), len(paths))
    return [paths[i * len(paths) // count] for i in range(count)]


def errors(picture: Picture, colors: np.ndarray) -> np.ndarray:
    """Each pixel's distance in RGB levels to the nearest of `colors`."""
    return nearest(np.asarray(picture.image).reshape(-1, 3), colors)[1].astype(np.float64)


def psnr(distances: np.ndarray) -> float:
    return float(10 * np.log10(3 * 255**2 / np.mean(distances**2)))


def imgsom(picture: Picture, side: int) -> np.ndarray:
    return np.array([parse_color(s.hex) for s in picture_palette(picture, (side, side)).colors])


def stored(picture: Picture, _: int) -> np.ndarray:
    entries = stored_palette(picture.square(INDEX_SIDE))
    return entries["rgb"][entries["share"] > 0]


def libimagequant(picture: Picture, side: int) -> np.ndarray:
    import imagequant

    image = imagequant.quantize_pil_image(picture.image, dithering_level=0, max_colors=side**2)
    return np.reshape(image.getpalette(), (-1, 3))[: image.getextrema()[1] + 1]


def kmeans(picture: Picture, side: int) -> np.ndarray:
    from sklearn.cluster import KMeans

    pixels = np.asarray(picture.image, np.float32).reshape(-1, 3)
    return np.rint(KMeans(side**2, n_init=1, random_state=0).fit(pixels).cluster_centers_)


METHODS = {"imgsom palette": imgsom, "libimagequant": libimagequant, "k-means": kmeans}


def with_patch(picture: Picture, random: np.random.Generator) -> tuple[Picture, np.ndarray]:
    """The picture with a square of a random vivid color at a random place, and that color."""
    hue, saturation, value = random.uniform((0, 0.8, 0.8), 1)
    color = np.rint(255 * np.array(colorsys.hsv_to_rgb(hue, saturation, value)))
    pixels = np.array(picture.image)
    side = round((PATCH_SHARE * picture.width * picture.height) ** 0.5)
    top, left = random.integers(np.subtract(pixels.shape[:2], side))
    pixels[top : top + side, left : left + side] = color
    return decode(Image.fromarray(pixels)), color


def quality(paths: list[Path]) -> None:
    scores = {name: [] for name in METHODS}
    for picture in map(decode, paths):
        for name, method in METHODS.items():
            distances = errors(picture, method(picture, 11))
            scores[name].append((psnr(distances), np.percentile(distances, 99.9)))
    ours = np.array(scores["imgsom palette"])[:, 0]
    rows = [
        (name, *map("{:.2f}".format, np.mean(got, axis=0)), np.sum(np.array(got)[:, 0] > ours))
        for name, got in scores.items()
    ]
    header = ["Method", "PSNR", "Error at the 99.9th percentile", "Photos where it beats imgsom"]
    print_table(f"121 colors, mean of {len(paths)} photos", header, rows)


def accents(paths: list[Path]) -> None:
    methods, random = {"imgsom, stored": stored, **METHODS}, np.random.default_rng(0)
    scores = {name: [] for name in methods}
    for path in paths:
        picture, accent = with_patch(decode(path), random)
        small = decode(picture.square(INDEX_SIDE))
        for name, method in methods.items():
            colors = method(picture, 4)
            kept = np.linalg.norm(to_oklab(colors) - to_oklab(accent), axis=1).min() <= KEPT_WITHIN
            scores[name].append((kept, psnr(errors(picture, colors))))
        for name, method in (("imgsom, stored", stored), ("k-means", kmeans)):
            scores[name][-1] += (psnr(errors(small, method(small, 4))),)
    means = {name: np.mean(got, axis=0) for name, got in scores.items()}
    rows = [
        (name, f"{kept:.1%}", f"{full:.2f}", f"{small[0]:.2f}" if small else "")
        for name, (kept, full, *small) in means.items()
    ]
    title = f"16 colors, {len(paths)} photos, each with a vivid patch of {PATCH_SHARE:.1%}"
    print_table(title, ["Method", "Patch kept", "PSNR", "PSNR at 128×128"], rows)


def mfd(paths: list[Path]) -> None:
    """What the map's training adds to the stored palette, as it is and with other settings."""
    pictures = [decode(decode(path).square(INDEX_SIDE)) for path in paths]

    def scores() -> list[str]:
        found = [errors(picture, stored(picture, 4)) for picture in pictures]
        means = np.mean([(psnr(each), np.percentile(each, 99.9)) for each in found], axis=0)
        return [f"{mean:.2f}" for mean in means]

    rows = [["As it is", *scores()]]
    with patch.object(rules, "mfd", lambda *_: None):
        rows.append(["With no training", *scores()])
    for name, value in {"EPSILON": 0.9, "K": 1000.0, "RADIUS": (3.0, 0.0)}.items():
        with patch(f"imgsom.palettes.stored.{name}", value):
            rows.append([f"{name} = {value}", *scores()])
    header = ["The stored palette", "PSNR", "Error at the 99.9th percentile"]
    print_table(f"16 colors, mean of {len(paths)} photos", header, rows)


def seconds_each(work: Callable[[object], object], inputs: list) -> float:
    work(inputs[0])
    start = time.perf_counter()
    for each in inputs:
        work(each)
    return (time.perf_counter() - start) / len(inputs)


def speed(paths: list[Path]) -> None:
    pictures = [decode(path) for path in paths]
    squares = [picture.square(INDEX_SIDE) for picture in pictures]
    times = {
        "imgsom palette, 121 colors": seconds_each(lambda p: imgsom(p, 11), pictures),
        "libimagequant, 121 colors": seconds_each(lambda p: libimagequant(p, 11), pictures),
        "k-means, 121 colors, 3 photos": seconds_each(lambda p: kmeans(p, 11), pictures[:3]),
        "imgsom, stored 16 colors": seconds_each(stored_palette, squares),
    }
    rows = [(name, f"{1000 * seconds:.3f}") for name, seconds in times.items()]
    print_table(f"Time, mean of {len(paths)} photos", ["Method", "ms a photo"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (quality, accents, mfd, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--photos", type=int, help="use only this many")
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    paths = photos_in(arguments.folders, arguments.photos)
    with threadpool_limits(1):
        for name in [arguments.only] if arguments.only else parts:
            parts[name](paths)


if __name__ == "__main__":
    main()
