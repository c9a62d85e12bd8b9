"""Running the app on a loopback port, and opening its page."""

import html
import logging
import os
import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import cast

import uvicorn
from fastapi import FastAPI

from imgsom.errors import ImgsomError
from imgsom.library import Library
from imgsom.web.app import create_app
from imgsom.web.indexer import Indexer

LOOPBACK = "127.0.0.1"
_GRACE_SECONDS = 2
_OPENING_SECONDS = 120


class _Uvicorn(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # It would print a traceback for each request that is cut short.
        logging.getLogger("uvicorn.error").setLevel(logging.CRITICAL)
        cast(FastAPI, self.config.app).state.review.close()
        await super().shutdown(sockets)


class Server(AbstractContextManager):
    """Holds its port from the start, so `url` can be opened before `run` is called."""

    def __init__(self, library: Library, port: int = 0) -> None:
        self._socket = _listen(port)
        self.indexer = Indexer(library.path)
        self.token = secrets.token_urlsafe(24)
        self.origin = f"http://{LOOPBACK}:{self._socket.getsockname()[1]}"
        # A browser sends no fragment to any server, and the page wipes it from the address bar.
        self.url = f"{self.origin}/#token={self.token}"
        config = uvicorn.Config(
            create_app(library, self.indexer, self.token),
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        self._uvicorn = _Uvicorn(config)

    def __exit__(self, *_: object) -> None:
        self.indexer.stop()
        self._socket.close()

    def run(self) -> None:
        """Serve until Ctrl-C, or until another thread calls `stop`."""
        self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise ImgsomError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0).lower()}. "
            "Choose another with --port, or leave it out."
        ) from error
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def opened_in_browser(url: str) -> Iterator[None]:
    """Anyone can read a browser's command line, so it gets a private file that leads to `url`."""
    # A browser from a Snap, as on Ubuntu, sees neither the temporary folder nor hidden ones.
    home = os.path.expanduser("~")
    has_snaps = os.path.isdir(os.path.join(home, "snap")) and os.access(home, os.W_OK)
    private = tempfile.TemporaryDirectory(
        prefix="imgsom-", dir=home if has_snaps else None, ignore_cleanup_errors=True
    )
    with private as folder:
        page, target = Path(folder, "open.html"), html.escape(url)
        page.write_text(
            f'<!doctype html><meta http-equiv="refresh" content="0;url={target}">'
            f'<title>imgsom</title><a href="{target}">Open imgsom</a>',
            encoding="utf-8",
        )
        # With some browsers, `open` returns only when they close.
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        tidying = threading.Timer(_OPENING_SECONDS, private.cleanup)  # a kill would leave it there
        tidying.daemon = True
        tidying.start()
        yield
