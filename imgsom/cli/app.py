"""The list of commands."""

from importlib import import_module
from typing import Annotated

import typer

import imgsom
from imgsom.cli.output import show_library_notices

# Each command's module and function.
COMMANDS = {
    "index": "upkeep.index",
    "similar": "find.similar",
    "search": "find.search",
    "duplicates": "duplicates.duplicates",
    "whatis": "names.whatis",
    "label": "names.label",
    "map": "map.draw_map",
    "train": "map.train",
    "palette": "palette.palette",
    "features": "features.features",
    "info": "upkeep.info",
    "forget": "upkeep.forget",
    "serve": "serve.serve",
}


def build_app(wanted: str = "") -> typer.Typer:
    """With the name of a command, only that one is loaded, which starts sooner."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_start)
    for name in [wanted] if wanted in COMMANDS else COMMANDS:
        module, function = COMMANDS[name].split(".")
        command = getattr(import_module(f"imgsom.cli.{module}"), function)
        app.command(name, short_help=command.__doc__.partition("\n")[0])(command)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"imgsom {imgsom.__version__}")
        raise typer.Exit


def _start(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Index a folder of pictures and find similar ones.

    \b
    imgsom index ~/Pictures
    imgsom similar ~/Pictures/beach.jpg
    """
    show_library_notices()
