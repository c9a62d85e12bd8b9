"""`imgsom similar` and `imgsom search`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from imgsom.cli import delivery, output
from imgsom.cli.options import Database, Format, FormatOption, Null, argument, with_filters
from imgsom.cli.output import note
from imgsom.descriptors import FLAWS
from imgsom.library import Library
from imgsom.records import Match
from imgsom.render.gallery import Similar

_FLAWS = "|".join(FLAWS)
_MARKS = ["weak", "estimated"]
_COLUMNS = ["path", "width", "height", "neuron", "label", "score", "taken_at", "camera", *_MARKS]
_TABLE_COLUMNS = [
    "score",
    "match",
    "neuron",
    "names",
    "likelier",
    "width",
    "height",
    "taken",
    "camera",
    "path",
]


@with_filters
def similar(
    images: Annotated[list[Path], argument("IMAGE")],
    k: Annotated[int, typer.Option("-k", min=1, metavar="N", help="How many matches.")] = 10,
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
    together: Annotated[
        bool, typer.Option("--together", help="One query for pictures like all the images.")
    ] = False,
    unlike: Annotated[
        list[Path] | None,
        typer.Option(metavar="IMAGE", readable=False, help="Steer away from this picture."),
    ] = None,
    text: Annotated[
        str | None, typer.Option(metavar="WORDS", help="Steer toward this, such as 'at night'.")
    ] = None,
    color: Annotated[
        list[str] | None,
        typer.Option("--color", "--colour", metavar="COLOR[:SHARE]", help="Only those with it."),
    ] = None,
    flaw: Annotated[
        list[str] | None, typer.Option(metavar=_FLAWS, help="Only those with this flaw.")
    ] = None,
    sheet: delivery.Sheet = None,
    plain: delivery.Plain = False,
    copy_to: delivery.CopyTo = None,
    db: Database = None,
    format: FormatOption = Format.table,
    null: Null = False,
    **filters: Any,
) -> None:
    """Find the nearest pictures, best first, for indexed or outside files.

    \b
    imgsom similar beach.jpg -k 5 --sheet matches.png
    imgsom similar a.jpg b.jpg --together --unlike c.jpg
    """
    delivery.check(sheet, plain, copy_to)
    by = "color" if by == "colour" else by
    filters |= {"color": color or (), "flaw": flaw or ()}
    with Library(db) as library:
        results = [
            library.similar(
                query, k, by=by, same_neuron=same_neuron, unlike=unlike or (), text=text, **filters
            )
            for query in ([images] if together else images)
        ]
    if sheet:
        examples = [images] if together else [[image] for image in images]
        delivery.draw(results, examples, unlike, sheet, plain)
    _show_similar(results, len(images) - 1 if together else 0, format, null)
    if copy_to:
        delivery.copy(results, copy_to)


def _show_similar(
    results: Sequence[Similar], more_examples: int, format: Format, null: bool
) -> None:
    if format == "table" and not null:
        _print_tables(results, more_examples)
        return
    rows = [{"query": one.query} | output.as_row(match) for one in results for match in one]
    columns = ["query", "path", "score", "neuron", "label", "copies", "taken_at", "camera"]
    output.show(format, results, rows, columns, (m.path for one in results for m in one), null)


def _print_tables(results: Sequence[Similar], more_examples: int) -> None:
    more = f" and {more_examples} more" if more_examples else ""
    for number, result in enumerate(results):
        assert result.query is not None
        place = ", ".join(filter(None, [f"neuron {result.neuron}", result.label]))
        output.write("\n" * (number > 0))
        output.print_line(f"Like {output.short(result.query)} ({place}){more}:")
        rows = [_table_row(match) | {"copies": match.copies or None} for match in result]
        output.print_table(rows, ["score", "match", "neuron", "names", "copies", "taken", "path"])
        if not result:
            note("No other picture was found.")


def _table_row(match: Match) -> dict[str, Any]:
    marks = ", ".join(mark for mark in _MARKS if getattr(match, mark))
    return output.as_row(match) | {
        "taken": match.taken_at and match.taken_at[:10],
        "match": marks or None,
        "names": output.spelled(match.labels) or None,
    }


@with_filters
def search(
    words: Annotated[list[str] | None, argument("WORDS")] = None,
    not_text: Annotated[
        list[str] | None, typer.Option("--not", metavar="WORDS", help="Avoid what this says.")
    ] = None,
    color: Annotated[
        list[str] | None,
        typer.Option("--color", "--colour", metavar="COLOR[:SHARE]", help="Rank by this color."),
    ] = None,
    not_color: Annotated[
        list[str] | None,
        typer.Option("--not-color", "--not-colour", metavar="COLOR", help="Avoid this color."),
    ] = None,
    outliers: Annotated[
        bool, typer.Option("--outliers", help="Rank by the worst fit to the map, or to --label.")
    ] = False,
    suspect: Annotated[
        bool, typer.Option("--suspect", help="Named pictures that look like another name.")
    ] = False,
    flaw: Annotated[
        list[str] | None,
        typer.Option(metavar=_FLAWS, help="Only these, the worst first."),
    ] = None,
    diverse: Annotated[
        bool, typer.Option("--diverse", help="Pick a varied few: no copies, and none flawed.")
    ] = False,
    k: Annotated[
        int | None,
        typer.Option("-k", min=1, metavar="N", help="How many. [default: 20 if ranked, else all]"),
    ] = None,
    sheet: delivery.Sheet = None,
    plain: delivery.Plain = False,
    copy_to: delivery.CopyTo = None,
    db: Database = None,
    format: FormatOption = Format.table,
    null: Null = False,
    **filters: Any,
) -> None:
    """Find pictures by words, color, name, date, camera or folder; with none, list all.

    \b
    imgsom search "a dog on the beach" --not people --after 2021
    imgsom search --color teal:60% --color '#f80:20%' --not-color red
    imgsom search --label beach --outliers
    imgsom search --diverse -k 200 --copy-to sample
    """
    delivery.check(sheet, plain, copy_to)
    with Library(db) as library:
        found = library.search(
            " ".join(words) if words else None,
            not_text=not_text or (),
            color=color or (),
            not_color=not_color or (),
            outliers=outliers,
            suspect=suspect,
            flaw=flaw or (),
            diverse=diverse,
            k=k,
            **filters,
        )
    if sheet and found:
        delivery.draw([found], [[]], None, sheet, plain)
    columns = _TABLE_COLUMNS if format == "table" else _COLUMNS + ["likelier"] * suspect
    paths = (match.path for match in found)
    output.show(format, found.matches, map(_table_row, found), columns, paths, null)
    if not found and (color or sheet or copy_to or format == "table"):
        note("No picture has these colors." if color else "No picture was found.")
    elif found and all(match.weak for match in found):
        note("Nothing fits these words well. These are the nearest.")
    if found and copy_to:
        delivery.copy([found], copy_to)
