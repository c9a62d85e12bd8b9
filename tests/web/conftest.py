import os
import shutil
import threading

import httpx
import pytest
from PIL import Image

from imgsom import Library
from imgsom.web.server import Server
from tests.web.support import PATIENCE

CLIPBOARD = ["clipboard-read", "clipboard-write"]
OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("IMGSOM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def server(library, cache):
    with Server(library) as server:
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        yield server
        server.stop()
        thread.join(PATIENCE)
        assert not thread.is_alive()


@pytest.fixture
def other(library):
    """The same index, as another program has it open."""
    with Library(library.path) as other:
        yield other


@pytest.fixture
def client(server):
    headers = {"Authorization": f"Bearer {server.token}"}
    options = {"headers": headers, "timeout": PATIENCE, "trust_env": False}
    with httpx.Client(base_url=f"{server.origin}/api", **options) as client:
        yield client


@pytest.fixture
def id_of(library):
    return lambda name: next(match.id for match in library.search() if match.path.name == name)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("The page's tests need chromium on PATH.")
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE_FLAGS)


@pytest.fixture
def page(browser, server):
    """A tab that must end with no script error, no breach of policy and no outside request."""
    faults = []
    options = {"viewport": {"width": 1366, "height": 657}, "permissions": CLIPBOARD}
    with browser.new_context(base_url=server.origin, **options) as context:
        page = context.new_page()
        page.set_default_timeout(1000 * PATIENCE)
        own = server.origin, "file:", "data:"
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        yield page
    assert faults == []


@pytest.fixture
def visit(page, server):
    """Open a view in a tab that has the token."""
    page.add_init_script(f"localStorage.setItem('token', '{server.token}')")

    def visit(view):
        page.goto(f"/#/{view}")
        page.wait_for_selector("main[aria-busy=false]")

    return visit


@pytest.fixture
def expect_results(page):
    """Wait until the tiles are the first of these matches, and all of them if they are few."""

    def check(matches):
        page.wait_for_function(
            """names => {
                const tiles = document.querySelectorAll("main[aria-busy=false] .tile > a");
                const shown = [...tiles].map((tile) => tile.title);
                return shown.length >= Math.min(names.length, 12) &&
                    shown.every((name, index) => name === names[index]);
            }""",
            arg=[match.path.name for match in matches],
        )

    return check


@pytest.fixture
def crowd(library, photos):
    """400 more pictures, of many shapes."""
    (folder := photos / "crowd").mkdir()
    for number in range(400):
        color = number % 256, number // 2, 90
        Image.new("RGB", (8 + number % 7, 10), color).save(folder / f"{number:03}.png")
    library.index()
