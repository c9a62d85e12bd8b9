"""`imgsom serve`."""

from contextlib import nullcontext
from typing import Annotated

import typer

from imgsom.cli.notices import note
from imgsom.cli.options import Database
from imgsom.library import Library


def serve(
    port: Annotated[
        int, typer.Option(min=0, max=65535, show_default=False, help="[default: any free one]")
    ] = 0,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address.")] = False,
    db: Database = None,
) -> None:
    """Browse the map, similar pictures, colors and copies on a page that only you can open.

    \b
    imgsom serve
    """
    from imgsom.web.browser import opened_in_browser
    from imgsom.web.server import Server  # loads FastAPI and uvicorn

    with Library(db) as library:
        library.names()  # a missing or foreign index is an error here, not on the page
        server = Server(library, port)
        print(server.url, flush=True)
        note("Keep this address to yourself: it is the key to your pictures. Ctrl-C stops.")
        with nullcontext() if no_open else opened_in_browser(server.url):
            server.run()
