"""`imgsom similar`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from imgsom.cli import output
from imgsom.cli.notices import note
from imgsom.cli.options import Database, Format, FormatOption, Null, Within
from imgsom.cli.saving import check_output, save_picture
from imgsom.library import Library
from imgsom.render.gallery import Similar


def similar(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE", readable=False)],
    k: Annotated[int, typer.Option("-k", min=1, help="How many matches.")] = 10,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="look|layout|color|subject|blend|generation5",
            help="What to compare. [default: blend with a model, else look]",
        ),
    ] = None,
    same_neuron: Annotated[
        bool, typer.Option("--same-neuron", help="Only pictures on the query's neuron.")
    ] = False,
    within: Within = None,
    together: Annotated[
        bool, typer.Option("--together", help="One query for pictures like all the images.")
    ] = False,
    unlike: Annotated[
        list[Path] | None,
        typer.Option(metavar="IMAGE", readable=False, help="Steer away from this picture."),
    ] = None,
    sheet: Annotated[
        Path | None, typer.Option(metavar="OUT.png", help="Draw the query beside its matches.")
    ] = None,
    db: Database = None,
    format: FormatOption = Format.table,
    null: Null = False,
) -> None:
    """Find the nearest pictures, best first, for indexed or outside files.

    \b
    imgsom similar beach.jpg -k 5 --sheet matches.png
    imgsom similar a.jpg b.jpg --together --unlike c.jpg
    """
    if sheet:
        check_output(sheet)
    by = "color" if by == "colour" else by
    with Library(db) as library:
        results = [
            library.similar(
                query, k, by=by, same_neuron=same_neuron, within=within, unlike=unlike or ()
            )
            for query in ([images] if together else images)
        ]
    if sheet:
        _draw(results, sheet)
    if format == "table" and not null:
        _print_tables(results)
        return
    rows = [{"query": one.query} | output.as_row(match) for one in results for match in one]
    columns = ["query", "path", "score", "neuron", "label", "copies"]
    output.show(format, results, rows, columns, (m.path for one in results for m in one), null)


def _print_tables(results: Sequence[Similar]) -> None:
    for number, result in enumerate(results):
        assert result.query is not None
        place = ", ".join(filter(None, [f"neuron {result.neuron}", result.label]))
        output.write("\n" * (number > 0))
        output.print_line(f"Like {output.short(result.query)} ({place}):")
        rows = [output.as_row(match) | {"copies": match.copies or None} for match in result]
        output.print_table(rows, ["score", "neuron", "label", "copies", "path"])
        if not result:
            note("No other picture was found.")


def _draw(results: Sequence[Similar], path: Path) -> None:
    from imgsom.render.sheet import Shown, draw_sheet  # loads Pillow

    strips = [
        (
            Shown(one.query, one.query.name),
            [Shown(m.path, m.path.name, f"{m.score:.2f}") for m in one],
        )
        for one in results
        if one.query
    ]
    save_picture(draw_sheet(strips), path)
