import os
import shutil
import threading

import httpx
import pytest

from imgsom.web.server import Server

OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("IMGSOM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def server(library, cache):
    server = Server(library)
    thread = threading.Thread(target=server.run)
    thread.start()
    yield server
    server.stop()
    thread.join()


@pytest.fixture
def client(server):
    headers = {"Authorization": f"Bearer {server.token}"}
    options = {"headers": headers, "timeout": 120, "trust_env": False}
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
    expect.set_options(timeout=90_000)  # a first run compiles the kernels
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE_FLAGS)


@pytest.fixture
def page(browser, server):
    """A tab that must end with no script error, no breach of policy and no outside request."""
    faults = []
    with browser.new_context(base_url=server.origin) as context:
        page = context.new_page()
        own = server.origin, "blob:", "file:"
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        yield page
    assert faults == []
