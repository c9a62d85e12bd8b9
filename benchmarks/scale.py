"""Every command at 1,000, 100,000 and 1,000,000 pictures: command line, `Library` and web API.

    python -m benchmarks.scale --web FOLDER... --work DIR [--sizes N...] [--only PART...]

Up to 100,000, real files are indexed. A larger index is the 100,000 filled up with perturbed real
descriptions whose files do not exist. DIR needs about 15 GB, and keeps the indexes between runs.
"""

import argparse
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import faiss
import httpx
import numpy as np

from benchmarks.libraries import SHARD, add_library_options, inflate, web_library
from benchmarks.measuring import (
    IMGSOM,
    PEER,
    START_UP,
    Cost,
    median_cost,
    print_table,
    run,
    seconds_of,
)
from benchmarks.web import serving
from imgsom import Library
from imgsom.features.blocks import unit
from imgsom.search.index import SearchIndex
from imgsom.search.spaces import encode
from imgsom.store import contents, files

MOST_FILES = 100_000
REPEATS = 3


def thrice(*command: object) -> Cost:
    return median_cost(run(*command) for _ in range(3))


def timed(call: Callable, *arguments: object) -> tuple[float, object]:
    start = time.perf_counter()
    result = call(*arguments)
    return time.perf_counter() - start, result


def shown(cost: Cost) -> str:
    return f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB"


def build(shards: list[Path], work: Path, sizes: list[int], anew: bool) -> Iterator[list]:
    for size in sizes:
        database = work / f"{size}.db"
        if database.exists() and not anew:
            continue
        database.unlink(missing_ok=True)
        if size > MOST_FILES:
            inflate(work / f"{MOST_FILES}.db", database, size)
            cells = ["", "", ""]
        else:
            folders = shards[: size // SHARD]
            first = run(*IMGSOM, "index", *folders, "--db", database)
            again, walk = (
                thrice(*IMGSOM, "index", "--db", database),
                thrice(*PEER, "walk", *folders),
            )
            cells = [f"{shown(first)}, {size / first.seconds:,.0f}/s", shown(again), shown(walk)]
        yield [f"{size:,}", *cells, f"{database.stat().st_size / size:,.0f}"]


def command_line(database: Path, query: Path, outside: Path) -> dict[str, str]:
    """Each command takes turns with the bare start-up, and is given as a multiple of it."""
    largest = max(Library(database).info().folders, key=lambda folder: folder.pictures).path
    filters = {
        "--in, most": ["--in", largest],
        "--in, few": ["--in", query.parent],
        "--name, most": ["--name", "*.JPG"],
        "--name, few": ["--name", "*123*"],
        "--after, most": ["--after", 2006],
        "--after, few": ["--after", "2024-12"],
        "--camera": ["--camera", "maker 3"],
        "--neuron": ["--neuron", "3,3"],
    }
    commands = {
        "similar": ["similar", query],
        "similar, outside file": ["similar", outside],
        "similar --by generation5": ["similar", query, "--by", "generation5"],
        **{f"similar {name}": ["similar", query, *words] for name, words in filters.items()},
        "whatis": ["whatis", query],
        "whatis COLOR": ["whatis", "0,0,128"],
        "label --neuron": ["label", "--neuron", "3,3", "middle"],
        "label --list": ["label", "--list"],
        "search -k 20": ["search", "-k", 20],
        "search --label -k 20": ["search", "--label", "middle", "-k", 20],
        **{f"search -k 20 {name}": ["search", "-k", 20, *words] for name, words in filters.items()},
        "search --color": ["search", "--color", "teal:60% orange:20%"],
        "search --outliers": ["search", "--outliers"],
        "info": ["info"],
        "map": ["map"],
        "palette": ["palette"],
        "palette IMAGE": ["palette", query],
        "features": ["features", query],
    }
    results = {}
    for name, arguments in commands.items():
        pairs = [
            (run(*IMGSOM, *arguments, "--db", database), run(*START_UP)) for _ in range(REPEATS)
        ]
        cost, start_up = map(median_cost, zip(*pairs, strict=True))
        results[name] = f"{cost.seconds / start_up.seconds:.2f}×, {shown(cost)}"
    many = run(*IMGSOM, "similar", *sorted(query.parents[1].glob("00[01]/*")), "--db", database)
    return results | {"similar, 1,000 queries": shown(many)}


def upkeep(database: Path, new: Path) -> dict[str, str]:
    rounds = [
        [run(*IMGSOM, command, new, "--db", database) for command in ("index", "forget")]
        for _ in range(3)
    ]
    adding, forgetting = map(median_cost, zip(*rounds, strict=True))
    training = run(*IMGSOM, "train", "--db", database)
    return {
        "index, 100 more": shown(adding),
        "forget them": shown(forgetting),
        "train": shown(training),
    }


def blocking(database: Path, query: Path) -> dict[str, str]:
    """The longest that another writer waits during each command, which runs on a copy."""
    copy = shutil.copy(database, database.with_name("blocking.db"))
    largest = max(Library(database).info().folders, key=lambda folder: folder.pictures).path
    commands = {
        "train --size 10x10": ["train", "--size", "10x10"],
        "label --neuron": ["label", "--neuron", "3,3", "middle"],
        "label --from-folders": ["label", "--from-folders", query.parents[1]],
        "search, everything": ["search", "--format", "paths"],
        "search --label": ["search", "--label", "middle", "--format", "paths"],
        "search --diverse": ["search", "--diverse"],
        "features -o": ["features", "-o", database.with_name("blocking.npz")],
        "palette": ["palette"],
        "duplicates --in": ["duplicates", "--in", query.parent],
        "forget, the largest folder": ["forget", largest],
        "index, after that": ["index", query.parent],
    }
    results = {}
    with ThreadPoolExecutor(1) as pool, closing(sqlite3.connect(copy, timeout=600)) as other:
        for name, arguments in commands.items():
            running, waits = pool.submit(run, *IMGSOM, *arguments, "--db", copy), []
            while not wait([running], timeout=0.05).done:
                waits.append(timed(other.execute, "BEGIN EXCLUSIVE")[0])
                other.rollback()
            results[name] = f"{max(waits):.1f} s of {shown(running.result())}"
    for leftover in database.parent.glob("blocking.*"):
        leftover.unlink()
    return results


def in_process(database: Path, query: Path) -> dict[str, str]:
    def milliseconds(call: Callable[[], object]) -> str:
        return f"{1000 * seconds_of(call, 15):.1f}"

    with Library(database) as library, serving(database) as url, httpx.Client() as client:
        address, id = urlsplit(url), library.search(k=1)[0].id

        def fetch(path: str) -> None:
            client.get(f"http://{address.netloc}/api/{path}&{address.fragment}").raise_for_status()

        calls = {
            "similar": (partial(library.similar, query), f"search?like={id}&k=10"),
            "whatis": (partial(library.whatis, query), f"pictures/{id}?"),
            "search(color)": (partial(library.search, color="teal"), "search?color=teal&k=20"),
            "search(neuron)": (
                partial(library.search, neuron=(3, 3), k=60),
                "search?neuron=3,3&k=60",
            ),
            "map": (library.map, "map?"),
            "info": (library.info, "info?"),
        }
        return {
            name: f"{milliseconds(call)} / {milliseconds(partial(fetch, path))}"
            for name, (call, path) in calls.items()
        }


def beside_faiss(database: Path, queries: list[Path]) -> dict[str, str]:
    """Time beside faiss's own scan of the same bytes, and agreement with unrounded vectors."""
    with Library(database) as library:
        store = library._store
        space, ids = SearchIndex(store).fitted["look"], np.flatnonzero(files.live(store))
        mean, projection = space.fit.matrix[:, 0], space.fit.matrix[:, 1:]
        exact = faiss.IndexFlatIP(projection.shape[1])
        kind = faiss.ScalarQuantizer.QT_8bit_direct_signed, faiss.METRIC_INNER_PRODUCT
        in_bytes = faiss.IndexScalarQuantizer(projection.shape[1], *kind)
        for chunk in np.array_split(ids, len(ids) // 8192 + 1):
            numbers = space.recipe.numbers(contents.read(store, space.descriptor, chunk)[1])
            exact.add(vectors := unit((numbers - mean) @ projection))
            in_bytes.add(encode(vectors).astype(np.float32))

        def row_of(path: Path) -> int:
            return int(ids.searchsorted(files.find(store, path).content_id))

        # One after the other, since faiss's idle threads would spin on our cores.
        ours, found = zip(*(timed(library.similar, query) for query in queries), strict=True)
        vectors = [exact.reconstruct(row_of(query))[None] for query in queries]
        theirs = [timed(in_bytes.search, encode(v).astype(np.float32), 11)[0] for v in vectors]
        nearest = [exact.search(vector, 11) for vector in vectors]
        agreement = [
            np.isin([row_of(match.path) for match in matches], rows).mean()
            for matches, (_, rows) in zip(found, nearest, strict=True)
        ]
    return {
        "Library.similar, ms": f"{1000 * np.median(ours):.1f}",
        "faiss on the same int8, ms": f"{1000 * np.median(theirs):.1f}",
        "Agreement of the top ten": f"{np.mean(agreement):.3f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_library_options(parser, camera=False)
    parser.add_argument("--sizes", nargs="+", type=int, default=[1000, 10_000, 100_000, 1_000_000])
    parts = ["index", "cli", "upkeep", "blocking", "library", "faiss"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    work, sizes = arguments.work.resolve(), arguments.sizes
    *shards, spare = web_library(arguments.web, work, min(max(sizes), MOST_FILES) + SHARD)
    new, queries = work / "new", sorted(shards[0].iterdir())
    new.mkdir(exist_ok=True)
    for path in sorted(spare.iterdir())[:100]:
        shutil.copy(path, new)

    header = ["Pictures", "index", "index, unchanged", "scandir and stat", "Bytes a picture"]
    print_table("Indexing", header, build(shards, work, sizes, anew="index" in arguments.only))
    measures = {
        "cli": ("Whole process", partial(command_line, query=queries[0], outside=spare / "0.jpg")),
        "upkeep": ("Upkeep, whole process", partial(upkeep, new=new)),
        "blocking": ("Another writer's longest wait", partial(blocking, query=queries[0])),
        "library": ("Library / web API, ms", partial(in_process, query=queries[0])),
        "faiss": ("Exact search", partial(beside_faiss, queries=queries[:200])),
    }
    for part, (title, measure) in measures.items():
        if part in arguments.only:
            columns = [measure(work / f"{size}.db") for size in sizes]
            rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
            print_table(title, ["", *(f"{size:,}" for size in sizes)], rows)


if __name__ == "__main__":
    main()
