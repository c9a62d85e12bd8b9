"""`imgsom serve`."""

import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Annotated

import typer

from imgsom.cli.options import Database, argument
from imgsom.cli.output import note
from imgsom.identity import resolved
from imgsom.library import Library


def serve(
    folders: Annotated[list[Path] | None, argument("FOLDER")] = None,
    port: Annotated[
        int,
        typer.Option(
            min=0, max=65535, metavar="N", show_default=False, help="[default: any free one]"
        ),
    ] = 0,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address.")] = False,
    db: Database = None,
) -> None:
    """Search, name and tidy pictures on a page that only you can open. Folders are indexed.

    \b
    imgsom serve ~/Pictures
    """
    from imgsom.web.server import Server, opened_in_browser  # loads FastAPI and uvicorn

    for terminal in logging.getLogger("imgsom").handlers:
        terminal.setLevel(logging.WARNING)  # the page shows the notes on its own searches
    with _tidy_when_terminated(), Library(db) as library:
        # An index that is foreign, or missing for good, is an error here and not on the page.
        library.changes() if folders else library.names()
        with Server(library, port) as server:
            if folders:
                server.indexer.start([resolved(folder) for folder in folders])
                server.indexer.check_folders()
            print(server.url, flush=True)
            note("Keep this address to yourself: it is the key to your pictures. Ctrl-C stops.")
            with nullcontext() if no_open else opened_in_browser(server.url):
                server.run()


@contextmanager
def _tidy_when_terminated() -> Iterator[None]:
    """`kill`, and closing the terminal, then end the server as Ctrl-C does. `nohup` still holds."""

    def end(number: int, _: object) -> None:
        if number == signal.SIGTERM:
            sys.exit(128 + number)
        signal.raise_signal(signal.SIGTERM)  # which a running uvicorn takes, and raises again after

    with ExitStack() as restoring:
        for name in ("SIGTERM", "SIGHUP"):
            if (number := getattr(signal, name, 0)) and signal.getsignal(number) == signal.SIG_DFL:
                restoring.callback(signal.signal, number, signal.signal(number, end))
        yield
