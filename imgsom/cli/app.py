"""The list of commands."""

from collections.abc import Callable
from typing import Annotated

import typer

import imgsom
from imgsom.cli import notices
from imgsom.cli.duplicates import duplicates
from imgsom.cli.features import features
from imgsom.cli.index import forget, index
from imgsom.cli.info import info
from imgsom.cli.label import label
from imgsom.cli.map import draw_map, train
from imgsom.cli.palette import palette
from imgsom.cli.search import search
from imgsom.cli.serve import serve
from imgsom.cli.similar import similar
from imgsom.cli.whatis import whatis

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

COMMANDS: dict[str, Callable[..., None]] = {
    "index": index,
    "similar": similar,
    "search": search,
    "duplicates": duplicates,
    "whatis": whatis,
    "label": label,
    "map": draw_map,
    "train": train,
    "palette": palette,
    "features": features,
    "info": info,
    "forget": forget,
    "serve": serve,
}
for name, command in COMMANDS.items():
    app.command(name, short_help=str(command.__doc__).partition("\n")[0])(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"imgsom {imgsom.__version__}")
        raise typer.Exit


@app.callback()
def start(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Index a folder of pictures and find similar ones.

    \b
    imgsom index ~/Pictures
    imgsom similar ~/Pictures/beach.jpg
    """
    notices.show_library_notices()
