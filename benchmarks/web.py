"""How the web page holds up as a library grows. It needs `chromium` on PATH.

    python -m benchmarks.web SMALL.db --camera PHOTOS --web PHOTOS... --work FOLDER

SMALL.db is an index with SigLIP, whose files are in place. Two large libraries are inflated from
it, whose made-up files are links to collages, and to camera photos. First paint runs from
navigation to the frame after the mosaic appears, in a new tab with an empty browser cache. Words
are timed from Enter to the frame after the first thumbnail, the first sharp one, and all in the
window. Last, requests are timed while the collages are indexed into a copy of a large library.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import httpx
import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.libraries import add_library_options, inflate, web_library
from benchmarks.measuring import IMGSOM, print_table
from imgsom import Library
from imgsom.identity import as_path, stamp_of
from imgsom.images.decode import decode
from imgsom.store import files
from imgsom.store.database import Store
from imgsom.system import cache_folder
from imgsom.web.search import PAGE

PAINTS, STEPS, ROUNDS, COLLAGES = 5, 20, 40, 10_000
LOOKING_SECONDS, PAUSE_SECONDS = 0.3, 0.05
BEFORE_ENTER_SECONDS = 0, 0.1  # after the last letter: none at all, and a quick typist's
WORDS = [
    *("a dog on the beach", "a red car", "mountains with snow", "two people", "a bowl of fruit"),
    *("an old building", "a city at night", "a flower", "an airplane", "a horse", "a guitar"),
    *("an elephant", "a sunset", "a market", "a dinosaur", "a boat", "a bus", "a forest", "ruins"),
]
REQUESTS = {
    "map": "map",
    "similar": "search?like={id}",
    "color": "search?color=red:40%25",
    "words": "search?text={text}",
}
WINDOW = {"width": 1440, "height": 900}
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
WATCH_FOR_PAINT = """window.painted = new Promise((resolve) => {
    new MutationObserver(() => document.querySelector(".mosaic") &&
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now())))
    ).observe(document, { childList: true, subtree: true });
})"""
TIME_A_SEARCH = """async ([words, pause]) => {
    const field = document.querySelector(".box input");
    field.focus();
    field.value = words;
    field.dispatchEvent(new Event("input"));
    await (pause && new Promise((resolve) => setTimeout(resolve, 1000 * pause)));
    const [start, times] = [performance.now(), []];
    const drawn = new Promise((resolve) => new MutationObserver(
        () => document.title.startsWith(words) && resolve()
    ).observe(document.head, { childList: true, subtree: true, characterData: true }));
    document.querySelector(".box").requestSubmit();
    await drawn;
    const inWindow = (image) => image.getBoundingClientRect().top < innerHeight;
    const images = [...document.querySelectorAll(".tile img")].filter(inWindow);
    const sharp = images.filter((image) => !image.matches(".rough"));
    await new Promise(requestAnimationFrame);
    for (const [which, enough] of [[images, "some"], [sharp, "some"], [sharp, "every"]]) {
        while (!which[enough]((one) => one.complete)) await new Promise(requestAnimationFrame);
        times.push(performance.now() - start);
    }
    return times;
}"""
NEXT_IS_LOADED = """() => {
    const key = new KeyboardEvent("keydown", { key: "ArrowRight", bubbles: true });
    document.querySelector("dialog").dispatchEvent(key);
    const shown = () => document.querySelector(".frame:not([hidden]) img[src*='/large']");
    return new Promise((resolve) => setTimeout(() => resolve(shown().complete)));
}"""


def inflated(source: Path, target: Path, count: int, photos: list[Path]) -> Path:
    """Each link has the stamp and size that the index holds, so that it does not seem changed."""
    if not target.exists():
        with Library(source) as library:
            real = library.info()
        inflate(source, draft := target.with_suffix(".draft"), count + real.distinct)
        store, linked, sizes = Store(draft), [], []
        made_up = files.with_ids(store, files.ids_at(store, target.with_suffix("")))
        shapes = cycle([(photo, decode(photo, 1)) for photo in photos])
        for file, (photo, picture) in zip(made_up, shapes, strict=False):
            (path := as_path(file.path)).parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            path.symlink_to(photo)
            linked.append(file._replace(stamp=stamp_of(path.stat())))
            sizes.append((picture.width, picture.height, file.content_id))
        files.record(store, linked)
        store.change_each("UPDATE contents SET width = ?, height = ? WHERE id = ?", sizes)
        store.close()
        with Library(draft) as library:
            library.forget(*(folder.path for folder in real.folders))
        draft.rename(target)
    return target


@contextmanager
def serving(database: Path, *folders: Path) -> Iterator[str]:
    """With an empty cache of thumbnails, but the user's converted models."""
    command = [*IMGSOM, "serve", *folders, "--no-open", "--db", database]
    with tempfile.TemporaryDirectory() as cache:
        for entry in cache_folder().glob("*"):
            if entry.name != "thumbnails":
                Path(cache, entry.name).symlink_to(entry)
        options = {"env": os.environ | {"IMGSOM_CACHE": cache}, "text": True}
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **options
        ) as server:
            try:
                yield server.stdout.readline().strip()
            finally:
                server.terminate()


@contextmanager
def tab(browser: Browser, url: str) -> Iterator[Page]:
    with browser.new_context(viewport=WINDOW) as context:
        page = context.new_page()
        page.add_init_script(WATCH_FOR_PAINT)
        page.goto(url, wait_until="commit")
        page.evaluate("window.painted")
        page.wait_for_function("() => [...document.images].every((image) => image.complete)")
        yield page


def milliseconds(action: Callable[..., object], *arguments: object, **options: object) -> float:
    start = time.perf_counter()
    action(*arguments, **options)
    return 1000 * (time.perf_counter() - start)


def first_paints(browser: Browser, database: Path) -> Iterator[float]:
    """On a server that has just started, and on a second visit."""
    with serving(database) as url:
        for _ in range(2):
            with tab(browser, url) as page:
                yield page.evaluate("window.painted")


def words(browser: Browser, database: Path) -> Iterator[tuple]:
    """The page and the `Library` take turns. The first text, which loads the model, is left out."""
    for pause in BEFORE_ENTER_SECONDS:
        with Library(database) as library, serving(database) as url:
            for text in WORDS:  # or whichever comes first would read the disk for both
                library.search(text, k=PAGE)
            for thumbnails in ("to be made", "in the cache"):
                times = []
                with tab(browser, url) as page:
                    for text in WORDS:
                        shown = page.evaluate(TIME_A_SEARCH, [text, pause])
                        page.wait_for_timeout(1000 * LOOKING_SECONDS)
                        times.append([milliseconds(library.search, text, k=PAGE), *shown])
                direct, first, *later = map(statistics.median, zip(*times[1:], strict=True))
                yield f"{pause} s", thumbnails, direct, first, first / direct, *later


def viewer(browser: Browser, url: str) -> int:
    """How often the next picture is there at the key press."""
    with tab(browser, url) as page:
        page.get_by_role("link", name="Pictures", exact=True).click()
        page.locator(".tile a").first.click()
        loaded = 0
        for _ in range(STEPS):
            page.wait_for_timeout(1000 * LOOKING_SECONDS)
            loaded += page.evaluate(NEXT_IS_LOADED)
    return loaded


def answers(url: str, goes_on: Callable[[httpx.Client], bool]) -> dict[str, list[float]]:
    """The first round, which loads what a request needs, does not count."""
    origin, token = url.split("/#token=")
    options = {"headers": {"Authorization": f"Bearer {token}"}, "timeout": 120, "trust_env": False}
    times: dict[str, list[float]] = {name: [] for name in REQUESTS}
    with httpx.Client(base_url=f"{origin}/api", **options) as client:
        client.event_hooks["response"] = [httpx.Response.raise_for_status]
        for match, text in zip(client.get(f"search?k={ROUNDS}").json()["matches"], cycle(WORDS)):
            for name, path in REQUESTS.items():
                time.sleep(PAUSE_SECONDS)
                times[name].append(milliseconds(client.get, path.format(text=text, **match)))
            if not goes_on(client):
                sys.exit("Indexing ended before the requests did.")
    return {name: taken[1:] for name, taken in times.items()}


def while_indexing(database: Path, folders: list[Path]) -> Iterator[tuple]:
    busy = {}
    with tempfile.TemporaryDirectory() as scratch:
        with serving(copy := shutil.copy(database, scratch)) as url:
            idle = answers(url, lambda _: True)
            command = [*IMGSOM, "index", *folders, "--db", copy]
            # Linux shares the cores by session first, and within one by thread.
            for way, is_apart in (("index, same terminal", False), ("index, another", True)):
                with subprocess.Popen(
                    command, stdout=subprocess.DEVNULL, start_new_session=is_apart
                ) as indexing:
                    busy[way] = answers(url, lambda _: indexing.poll() is None)
                    indexing.terminate()
        with serving(shutil.copy(database, Path(scratch, "again.db")), *folders) as url:
            busy["serve"] = answers(url, lambda api: api.get("status").json()["job"]["running"])
    for way, found in busy.items():
        for name, times in found.items():
            usual, now = statistics.median(idle[name]), statistics.median(times)
            yield way, name, usual, now, now / usual, max(times)


def report_paints(browser: Browser, databases: list[Path]) -> None:
    rounds = [[list(first_paints(browser, one)) for one in databases] for _ in range(PAINTS)]
    rows = []
    for database, times in zip(databases, np.median(rounds, axis=0).tolist(), strict=True):
        with Library(database) as library, serving(database) as url:
            rows.append((f"{library.info().pictures:,}", *times, viewer(browser, url)))
    _, first_cold, first_warm, _ = rows[0]
    print_table(
        "The map's first paint, in ms, and as a multiple of the first row's",
        ["Pictures", "New server", "Multiple", "Later", "Multiple", f"Next loaded, of {STEPS}"],
        [(n, cold, cold / first_cold, warm, warm / first_warm, k) for n, cold, warm, k in rows],
    )


def main() -> None:
    parts = ["paint", "words", "indexing"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("small", type=Path)
    add_library_options(parser)
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    given = parser.parse_args()
    with Library(given.small) as library:
        if not (library.reads_words() and library.search(k=1)[0].path.exists()):
            parser.error(f"{given.small} needs SigLIP, and its files in place.")
    shards = web_library(given.web, work := given.work.resolve(), COLLAGES)
    photos = {"web": shards[0].glob("*.jpg"), "camera": given.camera.resolve().glob("*.jpg")}
    large, camera = (
        inflated(given.small, work / f"page-{kind}-{given.size}.db", given.size, sorted(some))
        for kind, some in photos.items()
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        if "paint" in given.only:
            report_paints(browser, [given.small, large])
        if "words" in given.only:
            header = ["Pause", "Thumbnails", "Library", "First", "Multiple", "Sharp", "All in view"]
            for kind, database in zip(photos, (large, camera), strict=True):
                print_table(
                    f"From words to {kind} photos, median ms", header, words(browser, database)
                )
    if "indexing" in given.only:
        header = ["Indexed by", "Request", "Idle", "Meanwhile", "Multiple", "Longest"]
        print_table("Requests while indexing, median ms", header, while_indexing(large, shards))


if __name__ == "__main__":
    main()
