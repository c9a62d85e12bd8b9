"""How the web page holds up as a library grows. It needs `chromium` on PATH.

    python -m benchmarks.web SMALL.db LARGE.db... --add FOLDER

First paint runs from navigation to the frame after the mosaic appears, in a new tab with an empty
browser cache. Words are timed in libraries that read them, from Enter to the frame after the first
thumbnail, and after all in the window. With `--add`, requests are timed while that folder is
indexed into a copy of the last library. It should hold some thousand pictures that are new to it.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import httpx
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.measuring import IMGSOM, print_table
from imgsom import Library
from imgsom.system import cache_folder
from imgsom.web.search import PAGE

PAINTS, STEPS, IDLE_ROUNDS, MOST_ROUNDS = 6, 20, 30, 150
LOOKING_SECONDS, PAUSE_SECONDS = 0.3, 0.05
BEFORE_ENTER_SECONDS = 0, 0.1  # after the last letter: none at all, and a quick typist's
WORDS = [
    *("a dog on the beach", "a red car", "mountains with snow", "two people", "a bowl of fruit"),
    *("an old building", "a city at night", "a flower", "an airplane", "a horse", "a guitar"),
]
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
    for (const enough of ["some", "every"]) {
        do await new Promise(requestAnimationFrame);
        while (!images[enough]((one) => one.complete));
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


def first_paints(browser: Browser, url: str) -> tuple[float, float]:
    """On a server that has just started, and the median of later visits."""
    times = []
    for _ in range(PAINTS):
        with tab(browser, url) as page:
            times.append(float(page.evaluate("window.painted")))
    return times[0], statistics.median(times[1:])


def words(browser: Browser, library: Library, pause: float) -> Iterator[tuple]:
    """Each text is new to the tab. The first, which loads the model, does not count."""
    direct = statistics.median([milliseconds(library.search, text, k=PAGE) for text in WORDS][1:])
    with serving(library.path) as url:
        for thumbnails in ("to be made", "in the cache"):
            times = []
            with tab(browser, url) as page:
                for text in WORDS:
                    times.append(page.evaluate(TIME_A_SEARCH, [text, pause]))
                    page.wait_for_timeout(1000 * LOOKING_SECONDS)
            first, every = map(statistics.median, zip(*times[1:], strict=True))
            yield f"{pause} s", thumbnails, direct, first, first / direct, every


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


def answers(url: str, goes_on: Callable[[httpx.Client], bool], rounds: int) -> dict[str, list]:
    origin, token = url.split("/#token=")
    headers = {"Authorization": f"Bearer {token}"}
    times: dict[str, list] = {}
    with httpx.Client(base_url=f"{origin}/api", headers=headers, trust_env=False) as client:
        client.timeout = httpx.Timeout(120)
        ids = [match["id"] for match in client.get("search").json()["matches"]]
        reads_words = client.get("info").json()["reads_words"]
        for number, id, text in zip(range(rounds), cycle(ids), cycle(WORDS), strict=False):
            paths = {
                "map": "map",
                "similar": f"search?like={id}",
                "color": "search?color=red:40%25",
            }
            for name, path in (
                paths | {"words": f"search?text={text}"} if reads_words else paths
            ).items():
                time.sleep(PAUSE_SECONDS)
                taken = milliseconds(lambda path=path: client.get(path).raise_for_status())
                times.setdefault(name, []).extend([taken] * (number > 0))
            if number and not goes_on(client):
                break
    return times


def while_indexing(database: Path, folder: Path) -> Iterator[tuple]:
    def job_runs(client: httpx.Client) -> bool:
        return client.get("status").json()["job"]["running"]

    busy = {}
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copy(database, scratch)
        with serving(copy) as url:
            idle = answers(url, lambda _: True, IDLE_ROUNDS)
            command = [*IMGSOM, "index", folder, "--db", copy]
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as indexing:
                busy["index"] = answers(url, lambda _: indexing.poll() is None, MOST_ROUNDS)
                indexing.terminate()
        with serving(shutil.copy(database, Path(scratch, "again.db")), folder) as url:
            busy["serve FOLDER"] = answers(url, job_runs, MOST_ROUNDS)
    for way, found in busy.items():
        for name, times in found.items():
            usual, now = statistics.median(idle[name]), statistics.median(times)
            yield way, name, len(times), usual, now, now / usual, max(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("databases", nargs="+", type=Path)
    parser.add_argument("--add", type=Path, metavar="FOLDER")
    arguments, paints, searches = parser.parse_args(), [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        for database in arguments.databases:
            with Library(database) as library, serving(database) as url:
                size = f"{library.info().pictures:,}"
                paints.append((size, *first_paints(browser, url), viewer(browser, url)))
                for pause in BEFORE_ENTER_SECONDS if library.reads_words() else ():
                    searches += [(size, *row) for row in words(browser, library, pause)]
    _, first_cold, first_warm, _ = paints[0]
    print_table(
        "The map's first paint, in ms, and as a multiple of the first row's",
        ["Pictures", "New server", "Multiple", "Later", "Multiple", f"Next loaded, of {STEPS}"],
        [(n, cold, cold / first_cold, warm, warm / first_warm, k) for n, cold, warm, k in paints],
    )
    if searches:
        header = ["Pictures", "Pause", "Thumbnails", "Library", "First", "Multiple", "All in view"]
        print_table("From words to thumbnails, median ms", header, searches)
    if arguments.add:
        header = ["Indexed by", "Request", "Asked", "Idle", "Meanwhile", "Multiple", "Longest"]
        rows = list(while_indexing(arguments.databases[-1], arguments.add))
        print_table("Requests while a folder is indexed, median ms", header, rows)


if __name__ == "__main__":
    main()
