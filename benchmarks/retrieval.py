"""Retrieval quality on folders with a groundtruth.csv (path,group).

    python -m benchmarks.retrieval FOLDER... [--models mobilenet siglip] [--ablation]

Every picture is a query in turn, through `Library.similar`. mAP is over the full ranking, and
P@10 is the share of the first ten that are in the query's group: of the first nine, if the group
has only nine others, and so on.
"""

import argparse
import tempfile
from pathlib import Path

import imagehash
import numpy as np
from PIL import Image

from benchmarks.measuring import ground_truth, print_table
from imgsom import Library, features
from imgsom.descriptors import scheme_for
from imgsom.features.blocks import LOOK, WEIGHTS, WORKING_SIDE, joined, unit
from imgsom.images.decode import decode
from imgsom.search.spaces import encode, principal_subspace


def quality(hits: list[np.ndarray]) -> tuple[float, float]:
    """`hits` says, for each query and rank, whether the result was in the query's group."""
    hits = [row for row in hits if row.any()]
    precisions = [(np.arange(1, row.sum() + 1) / (np.flatnonzero(row) + 1)).mean() for row in hits]
    return float(np.mean(precisions)), float(
        np.mean([row[: min(10, row.sum())].mean() for row in hits])
    )


def of_library(library: Library, truth: dict[Path, str], by: str) -> tuple[float, float]:
    def hits(query: Path) -> np.ndarray:
        matches = library.similar(query, len(truth), by=by)
        return np.array([truth.get(match.path) == truth[query] for match in matches])

    return quality(list(map(hits, truth)))


def of_matrix(similarity: np.ndarray, truth: dict[Path, str]) -> tuple[float, float]:
    groups = np.array(list(truth.values()))
    np.fill_diagonal(similarity, -np.inf)
    ranking = np.argsort(-similarity, axis=1, kind="stable")[:, :-1]
    return quality(list(groups[ranking] == groups[:, None]))


def of_phash(truth: dict[Path, str]) -> tuple[float, float]:
    signs = np.array([imagehash.phash(Image.open(path)).hash.ravel() for path in truth]) * 2.0 - 1
    return of_matrix(signs @ signs.T, truth)


def compare(truth: dict[Path, str], folder: Path, models: list[str]) -> dict[str, tuple]:
    with tempfile.TemporaryDirectory() as scratch, Library(Path(scratch, "index.db")) as library:
        library.index(folder)
        names = ["look", "color", "layout", "generation5"]
        results = {by: of_library(library, truth, by) for by in names}
        for model in models:
            library.index(model=model)
            for by in ("subject", "blend"):
                results[f"{by}, {model}"] = of_library(library, truth, by)
    return results | {"pHash": of_phash(truth)}


def ablate(truth: dict[Path, str]) -> dict[str, tuple]:
    looks = b"".join(features.Square(decode(path, WORKING_SIDE)).look() for path in truth)
    recipe = scheme_for(None).recipes["look"]

    def measure(weights: dict[str, float]) -> tuple[float, float]:
        matrix = joined(weights, np.frombuffer(looks, LOOK))
        fitted = principal_subspace(matrix, recipe.dimensions, recipe.whitening)
        vectors = unit(encode((matrix - fitted[:, 0]) @ fitted[:, 1:]))
        return of_matrix(vectors @ vectors.T, truth)

    look = dict(WEIGHTS["look"])
    results = {"all blocks": measure(look)}
    for block in look:
        results[f"without {block}"] = measure({k: v for k, v in look.items() if k != block})
    return results | {f"{block} alone": measure({block: 1}) for block in look}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--models", nargs="+", default=[])
    parser.add_argument("--ablation", action="store_true")
    arguments = parser.parse_args()
    results = [
        ablate(truth) if arguments.ablation else compare(truth, folder, arguments.models)
        for folder in arguments.folders
        for truth in [ground_truth(folder)]
    ]
    columns = [f"{f.name} {measure}" for f in arguments.folders for measure in ("mAP", "P@10")]
    rows = [[name, *(x for result in results for x in result[name])] for name in results[0]]
    print_table("Retrieval", ["Descriptor", *columns], rows)


if __name__ == "__main__":
    main()
