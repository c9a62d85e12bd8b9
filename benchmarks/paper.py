"""Repeat the experiments of the MFD-SOM paper, print their tables and draw their figures.

    python -m benchmarks.paper PHOTOS COLLECTION -o FIGURES [--first FILE] [--only 4.5]

Both rules get the same lattice, start, order of samples and schedule. The paper uses six photos,
the first of them "river" (140055.jpg of BSDS500), and Caltech-101's Faces_easy as the collection.
"""

import argparse
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from benchmarks import paper_figures as figures
from benchmarks.color_search import stored_palettes
from benchmarks.measuring import print_table
from benchmarks.palettes import errors, photos_in
from imgsom import som
from imgsom.images.decode import decode
from imgsom.palettes.quantize import (
    PaperSettings,
    collection_palette,
    color_map,
    picture_palette,
    rebuilt,
)
from imgsom.records import Palette

RULES = {"Conventional": "kohonen", "MFD-SOM": "mfd"}
POINTS, SEEDS = 3000, 3
SIDES = range(11, 18)


@dataclass(frozen=True)
class Inputs:
    photos: list[Path]
    collection: list[Path]
    figures: Path


@cache
def plain(photo: Path, rule: str, side: int = 11, epochs: int = 20) -> Palette:
    return picture_palette(decode(photo), (side, side), rule, paper=PaperSettings(epochs))


def unevenness(nodes: np.ndarray) -> float:
    """How much the distance from a node to its nearest one varies: deviation over mean."""
    nodes = nodes.reshape(-1, nodes.shape[-1])
    spacing = KDTree(nodes).query(nodes, k=2)[0][:, 1]
    return spacing.std() / spacing.mean()


def point_sets() -> dict[str, np.ndarray]:
    """The paper does not give its points, so these follow its description."""
    random = np.random.default_rng(0)
    dense, sparse = random.normal(0.4, 0.07, (2400, 2)), random.uniform(0.05, 0.95, (600, 2))
    radii = np.repeat([0.17, 0.42], POINTS // 2) + random.uniform(-0.03, 0.03, POINTS)
    rings = radii * np.exp(2j * np.pi * random.random(POINTS))
    return {
        "Dense and sparse": np.concatenate([dense, sparse]),
        "Two rings": 0.5 + np.column_stack([rings.real, rings.imag]),
    }


def point_maps(seed: int) -> dict[str, som.SOM | som.MFDSOM]:
    same = {"phases": som.paper_phases(300), "neighborhood": "gaussian", "seed": seed}
    conventional = som.SOM((11, 11), wrap=True, shuffle=True, **same)
    return dict(zip(RULES, (conventional, som.MFDSOM((11, 11), k=5, **same)), strict=True))


def two_point_sets(inputs: Inputs) -> None:
    rows, drawn = [], []
    for title, points in point_sets().items():
        runs = [{n: m.fit(points) for n, m in point_maps(seed).items()} for seed in range(SEEDS)]
        drawn.append((points, {name: trained.weights_ for name, trained in runs[0].items()}))
        for name in RULES:
            *measures, strays = np.mean([point_measures(run[name], points) for run in runs], 0)
            rows.append((title, name, *map("{:.4f}".format, measures), f"{strays:.1f}"))
    header = ["Points", "Rule", "Mean error", "Worst error", "Unevenness", "Stray nodes"]
    print_table(f"4.1 Two point sets, mean of {SEEDS} seeds", header, rows)
    figures.draw_points(inputs.figures / "4.1-points.png", drawn)


def point_measures(trained: som.SOM | som.MFDSOM, points: np.ndarray) -> tuple[float, ...]:
    """A stray node is the nearest to no point."""
    gaps, winners = KDTree(trained.weights_).query(points)
    strays = trained.lattice.size - len(set(winners))
    return gaps.mean(), gaps.max(), unevenness(trained.weights_), strays


def color_maps(inputs: Inputs) -> None:
    rows, maps = [], []
    for photo in inputs.photos:
        picture, palettes = decode(photo), [plain(photo, rule) for rule in RULES.values()]
        grids = [palette.grid for palette in palettes]
        rare = [np.percentile(errors(picture, grid.reshape(-1, 3)), 99.9) for grid in grids]
        rows.append([*(palette.psnr for palette in palettes), *rare, *map(unevenness, grids)])
        maps.append({photo.name: picture.image, **dict(zip(RULES, grids, strict=True))})
    measures = ("PSNR", "Error at the 99.9th percentile", "Unevenness")
    header = ["Photo", *(f"{measure}, {name}" for measure in measures for name in RULES)]
    names = [*(photo.name for photo in inputs.photos), "Mean"]
    table = zip(names, [*rows, np.mean(rows, axis=0)], strict=True)
    print_table("4.2 Color maps", header, [(n, *map("{:.2f}".format, r)) for n, r in table])
    figures.draw_pictures(inputs.figures / "4.2-maps.png", maps)
    figures.draw_cubes(inputs.figures / "4.2-cube.png", {name: maps[0][name] for name in RULES})
    rebuilt_pictures(inputs.photos[0], inputs.figures / "4.2-rebuilt.png")


def rebuilt_pictures(photo: Path, figure: Path) -> None:
    picture, rows = decode(photo), []
    shown = {"Original": picture.image}
    for name, epochs in (("Conventional", 200), ("MFD-SOM", 20), ("Conventional", 20)):
        palette = plain(photo, RULES[name], epochs=epochs)
        rows.append((name, epochs, f"{palette.psnr:.2f}"))
        shown[f"{name}, {epochs} epochs"] = rebuilt(picture, palette)
    print_table(f"4.2 {photo.name} rebuilt", ["Rule", "Epochs", "PSNR"], rows)
    figures.draw_pictures(figure, [shown])


def map_sizes(inputs: Inputs) -> None:
    psnr = {
        name: np.array([[plain(p, rule, side).psnr for side in SIDES] for p in inputs.photos])
        for name, rule in RULES.items()
    }
    curves = {name: values.mean(axis=0) for name, values in psnr.items()}
    rows = [(name, *map("{:.2f}".format, curve)) for name, curve in curves.items()]
    rows.append(("Photos where MFD-SOM wins", *(psnr["MFD-SOM"] > psnr["Conventional"]).sum(0)))
    header = ["", *(f"{side}×{side}" for side in SIDES)]
    print_table(f"4.3 PSNR by size, mean of {len(inputs.photos)} photos", header, rows)
    figures.draw_psnr(inputs.figures / "4.3-psnr.png", SIDES, curves)
    maps = [
        {f"{name}, {side}×{side}": plain(inputs.photos[0], rule, side).grid for side in SIDES}
        for name, rule in RULES.items()
    ]
    figures.draw_pictures(inputs.figures / "4.3-maps.png", maps)


def collection(inputs: Inputs) -> None:
    entries = stored_palettes(inputs.collection)
    colors = entries["rgb"][entries["share"] > 0]
    grids = {name: collection_palette(entries, rule=rule).grid for name, rule in RULES.items()}
    rows = []
    for name, grid in grids.items():
        gaps = KDTree(grid.reshape(-1, 3)).query(colors)[0]
        measures = gaps.mean(), np.percentile(gaps, 99.9), unevenness(grid)
        rows.append((name, *map("{:.2f}".format, measures)))
    header = ["Rule", "Mean error", "Error at the 99.9th percentile", "Unevenness"]
    print_table(f"4.4 The colors of {len(entries)} pictures on 25×25", header, rows)
    samples = np.random.default_rng(0).choice(colors, (200, 200))
    shown = {"40,000 samples": samples, **grids}
    figures.draw_pictures(inputs.figures / "4.4-collection.png", [shown])


def work(inputs: Inputs) -> None:
    photos = [np.asarray(decode(photo).image).reshape(-1, 3) / 255 for photo in inputs.photos]
    settings, rows = PaperSettings(), []
    for name, rule in RULES.items():
        trained = color_map((11, 11), rule, 0, settings).fit(photos[0][:1])  # compiles
        start = time.perf_counter()
        updates = [trained.fit(pixels).updates_ / len(pixels) for pixels in photos]
        seconds = (time.perf_counter() - start) / len(photos)
        rows.append((name, f"{np.mean(updates) / settings.epochs:.1f}", f"{seconds:.2f}"))
    print_table("4.5 Work", ["Rule", "Updates a sample", "Seconds a photo"], rows)


def main() -> None:
    experiments = (two_point_sets, color_maps, map_sizes, collection, work)
    sections = {f"4.{number}": run for number, run in enumerate(experiments, start=1)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path)
    parser.add_argument("collection", type=Path)
    parser.add_argument("-o", "--figures", type=Path, required=True)
    parser.add_argument("--first", type=Path, help="the photo to look at most closely")
    parser.add_argument("--count", type=int, default=6, help="how many photos")
    parser.add_argument("--only", choices=sections)
    arguments = parser.parse_args()
    photos = photos_in([arguments.photos], arguments.count)
    photos[0] = arguments.first or photos[0]
    inputs = Inputs(photos, photos_in([arguments.collection]), arguments.figures)
    inputs.figures.mkdir(parents=True, exist_ok=True)
    for section in [arguments.only] if arguments.only else sections:
        sections[section](inputs)


if __name__ == "__main__":
    main()
