"""How the web page holds up as a library grows. It needs `chromium` on PATH.

    python -m benchmarks.web SMALL.db LARGE.db...

First paint runs from navigation to the frame after the mosaic appears, in a new tab with an empty
browser cache. A bare request is one that the server refuses before any route sees it.
"""

import argparse
import http.client
import os
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import quote, urlsplit

from playwright.sync_api import Browser, sync_playwright

from benchmarks.measuring import IMGSOM, print_table, seconds_of
from imgsom import Library
from imgsom.web.routes import PAGE

PAINTS, REQUESTS, STOPS = 6, 50, 5
LONG_NEURON = 5000
COLORS = "#2c5cb0:40% #d2b88f:25%"
WINDOW = {"width": 1440, "height": 900}
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
WATCH_FOR_PAINT = """window.painted = new Promise((resolve) => {
    new MutationObserver(() => document.querySelector(".mosaic") &&
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now())))
    ).observe(document, { childList: true, subtree: true });
})"""


@contextmanager
def serving(database: Path) -> Iterator[str]:
    command = [*IMGSOM, "serve", "--no-open", "--db", database]
    with tempfile.TemporaryDirectory() as cache:
        options = {"env": os.environ | {"IMGSOM_CACHE": cache}, "text": True}
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **options
        ) as server:
            try:
                yield server.stdout.readline().strip()
            finally:
                server.terminate()


def median_ms(action: Callable[[], object]) -> float:
    return 1000 * seconds_of(action, REQUESTS)


def first_paints(browser: Browser, url: str) -> tuple[float, float]:
    """On a server that has just started, and the median of later visits."""
    times = []
    for _ in range(PAINTS):
        with browser.new_context(viewport=WINDOW) as context:
            page = context.new_page()
            page.add_init_script(WATCH_FOR_PAINT)
            page.goto(url, wait_until="commit")
            times.append(float(page.evaluate("window.painted")))
            page.wait_for_load_state("networkidle")
    return times[0], statistics.median(times[1:])


def requests(library: Library, url: str) -> Iterator[tuple]:
    address = urlsplit(url)
    connection = http.client.HTTPConnection(address.netloc)

    def fetch(path: str, status: int = 200) -> None:
        connection.request("GET", f"/api/{path}")
        response = connection.getresponse()
        response.read()
        assert response.status == status, path

    (picture,) = library.search(k=1)
    calls = {
        f"similar?like={picture.id}": partial(library.similar, picture.path, PAGE),
        f"search?color={quote(COLORS)}": partial(library.search, color=COLORS, k=PAGE),
    }
    for name, (path, call) in zip(["similar", "color"], calls.items(), strict=True):
        direct = median_ms(call)
        connection.close()  # the server drops a connection that was idle for long
        bare = median_ms(partial(fetch, "map", 401))
        served = median_ms(partial(fetch, f"{path}&{address.fragment}"))
        yield name, direct, bare, served, 2 * direct + bare


def scrolling(browser: Browser, library: Library, url: str) -> tuple[int, int, int, int]:
    """Jump through the neuron whose size is nearest to `LONG_NEURON`."""
    cell = min(library.map(typical=0), key=lambda cell: abs(cell.count - LONG_NEURON))
    asked, most = set(), 0
    with browser.new_context(viewport=WINDOW) as context:
        page = context.new_page()
        page.goto(url)
        page.wait_for_selector(".mosaic")
        page.on("request", lambda sent: "/jpeg/medium" in sent.url and asked.add(sent.url))
        page.goto(url.split("#")[0] + f"#/neuron?at={cell.neuron}")
        page.wait_for_selector(".tile")
        for stop in range(STOPS):
            page.evaluate(f"scrollTo(0, document.body.scrollHeight * {stop / (STOPS - 1)})")
            page.wait_for_timeout(700)
            most = max(most, page.locator(".tile").count())
    return cell.count, STOPS, len(asked), most


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("databases", nargs="+", type=Path)
    paints, answers, scrolls = [], [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        for database in parser.parse_args().databases:
            with Library(database) as library, serving(database) as url:
                size = f"{library.info().pictures:,}"
                paints.append((size, *first_paints(browser, url)))
                answers += [(size, *row) for row in requests(library, url)]
                scrolls.append((size, *scrolling(browser, library, url)))
    _, first_cold, first_warm = paints[0]
    print_table(
        "The map's first paint, in ms, and as a multiple of the first row's",
        ["Pictures", "New server", "Multiple", "Later", "Multiple"],
        [(size, cold, cold / first_cold, warm, warm / first_warm) for size, cold, warm in paints],
    )
    header = ["Pictures", "Request", "Library", "Bare", "Served", "2 × Library + bare"]
    print_table(f"Requests for {PAGE} results, median ms", header, answers)
    header = ["Pictures", "In the neuron", "Screens seen", "Thumbnails loaded", "Most on the page"]
    print_table("Scrolling a neuron", header, scrolls)


if __name__ == "__main__":
    main()
