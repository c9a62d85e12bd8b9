"""Search by words, through a real index: how right it is, and how soon.

    python -m benchmarks.words quality --captions FOLDER --others FOLDER --kinds FOLDER
    python -m benchmarks.words estimates --kinds FOLDER --captions FOLDER --others FOLDER...
    python -m benchmarks.words soon --web FOLDER... --work DIR --count N --exact N
    python -m benchmarks.words queries --kinds FOLDER --others FOLDER... --work DIR --count N

A folder of kinds has a groundtruth.csv whose groups serve as queries. `soon` times whole processes
beside a network of rclip's size, which is run on 1,000 of the pictures. `queries` fills an
index up with mixes of real vectors, and keeps it in DIR.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.libraries import SHARD, inflate, web_library
from benchmarks.measuring import (
    IMGSOM,
    START_UP,
    ground_truth,
    median_cost,
    print_table,
    run,
    seconds_of,
)
from benchmarks.models import captions, peer_model
from imgsom import Library
from imgsom.descriptors import WORDS
from imgsom.features.blocks import unit
from imgsom.models import SIGLIP, embed_texts
from imgsom.store import contents, files
from imgsom.system import batches

PEER = [*IMGSOM[:2], "benchmarks.models", "peer"]
PEER_PICTURES = 1000


def by_kind(library: Library, truth: dict[Path, str]) -> float:
    """The share of the first ten for a kind's name that are of that kind."""
    kinds = sorted(set(truth.values()))
    hits = [truth.get(m.path) == kind for kind in kinds for m in library.search(kind, k=10)]
    return float(np.mean(hits))


def by_caption(library: Library, folder: Path, k: int) -> float:
    """The share of captions whose photo is among the first `k`."""
    hits = [path in [m.path for m in library.search(text, k=k)] for text, path in captions(folder)]
    return float(np.mean(hits))


def quality(library: Library, arguments: argparse.Namespace) -> None:
    kinds, folder = arguments.kinds, arguments.captions
    library.index(folder, *arguments.others, model="siglip")
    first = by_caption(library, folder, 1)
    library.forget(folder, *arguments.others)
    library.index(kinds)
    truth = ground_truth(kinds)
    alike = [
        truth[m.path] == kind for path, kind in truth.items() for m in library.similar(path, 9)
    ]
    rows = [
        ["A caption's photo is first", first],
        ["P@10 of a kind's name", by_kind(library, truth)],
        ["P@9 of similar", float(np.mean(alike))],
    ]
    print_table("With SigLIP", ["", "Share"], rows)


def estimates(library: Library, arguments: argparse.Namespace) -> None:
    def shares() -> list[float]:
        return [by_kind(library, ground_truth(kinds)), by_caption(library, folder, 10)]

    kinds, folder = arguments.kinds, arguments.captions
    library.index(kinds, folder, *arguments.others, model="siglip", exact=arguments.exact)
    early = shares()
    library.index()
    names = ["P@10 of a kind's name", "A caption's photo is in the first ten"]
    rows = [[name, a, b, a / b] for name, a, b in zip(names, early, shares(), strict=True)]
    title = f"Among {library.info().pictures:,} pictures"
    print_table(title, ["", f"--exact {arguments.exact}", "All exact", "Ratio"], rows)


def soon(library: Library, arguments: argparse.Namespace) -> None:
    shards, database = web_library(arguments.web, arguments.work, arguments.count), library.path
    peer_model()
    peer_rate = PEER_PICTURES / run(*PEER, *shards[: PEER_PICTURES // SHARD]).seconds
    index = [*IMGSOM, "index", "--db", database, "--exact"]
    first = run(*index, arguments.exact, *shards, "--model", "siglip")
    more = run(*index, PEER_PICTURES)
    rows = [
        ["Searchable", *first, arguments.count / peer_rate / first.seconds],
        [f"{PEER_PICTURES:,} more made exact", *more, PEER_PICTURES / more.seconds / peer_rate],
    ]
    title = f"{arguments.count:,} pictures; the peer does {peer_rate:.1f} a second"
    print_table(title, ["", "Seconds", "Peak MB", "Times the peer"], rows)


def queries(library: Library, arguments: argparse.Namespace) -> None:
    small, large = (arguments.work / f"words-{size}.db" for size in ("small", arguments.count))
    if not small.exists():
        with Library(small) as real:
            real.index(arguments.kinds, *arguments.others, model="siglip")
    if not large.exists():
        inflate(small, large, arguments.count)
    texts = sorted(set(ground_truth(arguments.kinds).values()))
    rows = [_query_costs(database, texts) for database in (small, large)]
    header = ["Pictures", "Times start-up", "Peak MB", "Text tower, ms", "Search, ms", "Agreement"]
    print_table("A query in words", [*header, "Bytes a picture"], rows)


def _query_costs(database: Path, texts: list[str]) -> list:
    pairs = [(run(*IMGSOM, "search", t, "--db", database), run(*START_UP)) for t in texts[:5]]
    cost, start_up = map(median_cost, zip(*pairs, strict=True))
    with Library(database) as library:
        store, vectors, size = library._store, embed_texts(SIGLIP, texts), library.info().pictures
        tower = seconds_of(lambda: embed_texts(SIGLIP, texts[:20]), 3) / 20
        whole = seconds_of(lambda: [library.search(text, k=10) for text in texts[:20]], 3) / 20
        exact = contents.scheme(store).recipes[WORDS].descriptor
        ids = contents.all_ids(store)
        scores = np.hstack(
            [vectors @ unit(contents.read(store, exact, some)[1]).T for some in batches(ids, 8192)]
        )
        best = ids[np.argpartition(-scores, 10)[:, :10]]
        found = [
            [files.find(store, match.path).content_id for match in library.search(text, k=10)]
            for text in texts
        ]
    agreement = float(np.mean(list(map(np.isin, found, best))))
    timings = [
        cost.seconds / start_up.seconds,
        cost.megabytes,
        1000 * tower,
        1000 * (whole - tower),
    ]
    return [size, *timings, agreement, database.stat().st_size // size]


def main() -> None:
    parts = {part.__name__: part for part in (quality, estimates, soon, queries)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    for name in ("--others", "--web"):
        parser.add_argument(name, type=Path, nargs="+", default=[])
    for name in ("--kinds", "--captions", "--work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--exact", type=int, default=500)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Library(Path(scratch, "index.db")) as library:
        parts[arguments.part](library, arguments)


if __name__ == "__main__":
    main()
