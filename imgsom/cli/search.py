"""`imgsom search`."""

from typing import Annotated

import typer

from imgsom.cli import output
from imgsom.cli.notices import note
from imgsom.cli.options import Database, Format, FormatOption, LabelFilter, Null, Within
from imgsom.library import Library
from imgsom.text import parse_neuron

_COLUMNS = ["path", "width", "height", "neuron", "label", "score"]
_TABLE_COLUMNS = ["score", "neuron", "label", "width", "height", "path"]


def search(
    color: Annotated[
        list[str] | None,
        typer.Option("--color", "--colour", metavar="COLOR[:SHARE]", help="Rank by this color."),
    ] = None,
    not_color: Annotated[
        list[str] | None,
        typer.Option("--not-color", "--not-colour", metavar="COLOR", help="Avoid this color."),
    ] = None,
    label: LabelFilter = None,
    neuron: Annotated[
        str | None, typer.Option(metavar="R,C", help="Only this neuron, the most typical first.")
    ] = None,
    within: Within = None,
    outliers: Annotated[
        bool, typer.Option("--outliers", help="Rank by the worst fit to the map, or to --label.")
    ] = False,
    k: Annotated[
        int | None, typer.Option("-k", min=1, help="How many. [default: 20 if ranked, else all]")
    ] = None,
    db: Database = None,
    format: FormatOption = Format.table,
    null: Null = False,
) -> None:
    """List pictures by color, name, neuron or folder; with no filter, all of them.

    \b
    imgsom search --color teal:60% --color '#f80:20%' --not-color red
    imgsom search --label beach --outliers
    """
    with Library(db) as library:
        found = library.search(
            color=color or (),
            not_color=not_color or (),
            label=label,
            neuron=None if neuron is None else parse_neuron(neuron),
            within=within,
            outliers=outliers,
            k=k,
        )
    columns = _TABLE_COLUMNS if format == "table" else _COLUMNS
    paths = (match.path for match in found)
    output.show(format, found.matches, map(output.as_row, found), columns, paths, null)
    if not found and format == "table":
        note("No picture was found.")
