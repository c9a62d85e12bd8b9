"""Opening the page without showing its token to the machine's other users."""

import html
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def opened_in_browser(url: str) -> Iterator[None]:
    """Anyone can read a browser's command line, so it gets a private file that leads to `url`."""
    with tempfile.TemporaryDirectory(prefix="imgsom-", ignore_cleanup_errors=True) as folder:
        page, target = Path(folder, "open.html"), html.escape(url)
        page.write_text(
            f'<!doctype html><meta http-equiv="refresh" content="0;url={target}">'
            f'<title>imgsom</title><a href="{target}">Open imgsom</a>',
            encoding="utf-8",
        )
        # With some browsers, `open` returns only when they close.
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield
