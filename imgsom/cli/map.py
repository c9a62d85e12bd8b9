"""`imgsom map` and `train`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from imgsom.cli import output
from imgsom.cli.options import (
    Database,
    Format,
    FormatOption,
    Null,
    PlainFormat,
    PlainFormatOption,
    parse_size,
)
from imgsom.cli.output import note, progress_bar
from imgsom.cli.saving import PICTURE_SUFFIXES, check_output, save_picture, save_text
from imgsom.library import Library
from imgsom.records import Cell, Training
from imgsom.text import plural

_TYPICAL_ON_A_PAGE = 12


def draw_map(
    out: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="Draw it as a .png, .jpg or .html."),
    ] = None,
    db: Database = None,
    format: FormatOption = Format.table,
    null: Null = False,
) -> None:
    """Show the map: each neuron with its count, name and most typical pictures.

    \b
    imgsom map -o map.png
    """
    if out:
        check_output(out, (*PICTURE_SUFFIXES, ".html"))
    as_page = out is not None and out.suffix.lower() == ".html"
    with Library(db) as library:
        cells = library.map(typical=_TYPICAL_ON_A_PAGE) if as_page else library.map()
    if out:
        _save(cells, out, as_page)
        if format == "table" and not null:
            return
    data = [output.as_row(cell) | {"typical": [m.path for m in cell.typical]} for cell in cells]
    rows = [row | {"typical": next(iter(row["typical"]), None)} for row in data]
    paths = [path for row in data for path in row["typical"]]
    if format == "table":
        rows = [
            row | {"label": row["label"] or (row["suggestion"] and f"{row['suggestion']}?")}
            for row in rows
        ]
    columns = ["neuron", "count", "label", "typical"] + ["suggestion"] * (format == "csv")
    output.show(format, data, rows, columns, paths, null)


def train(
    size: Annotated[str | None, typer.Option(metavar="RxC", help="At first 7x7.")] = None,
    features: Annotated[
        str | None,
        typer.Option(
            metavar="look|layout|color|subject|blend|generation5",
            help="At first blend with a model, else look.",
        ),
    ] = None,
    rule: Annotated[
        str | None, typer.Option(metavar="kohonen|mfd", help="At first kohonen.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, metavar="N", help="At first 0.")] = None,
    db: Database = None,
    format: PlainFormatOption = PlainFormat.table,
) -> None:
    """Train the map again. Names follow their pictures, and options are remembered.

    \b
    imgsom train --size 10x10
    """
    shape = None if size is None else parse_size(size)
    features = "color" if features == "colour" else features
    with Library(db) as library, progress_bar() as progress:
        result = library.train(shape, features, rule, seed, progress=progress)
    if result.names_carried or result.names_without_neuron:
        note(f"{plural(result.names_carried, 'name')} carried over.")
    if result.names_without_neuron:
        note(f"Kept, but on no neuron now: {', '.join(result.names_without_neuron)}")
    if format == "table":
        output.print_line(f"Trained: {summary(result)}")
    else:
        row = output.as_row(result) | {"size": "{}x{}".format(*result.size)}
        output.show(format, result, [row], [key for key in row if key != "names_without_neuron"])


def summary(training: Training) -> str:
    rows, cols = training.size
    return (
        f"{rows}x{cols} on {training.features}, by the {training.rule} rule; quantization error "
        f"{training.quantization_error:.3f}, topographic error {training.topographic_error:.3f}"
    )


def _save(cells: Sequence[Cell], path: Path, as_page: bool) -> None:
    from imgsom.render import map as drawing  # loads Pillow

    if as_page:
        save_text(drawing.map_page(cells), path)
    else:
        save_picture(drawing.draw_map(cells), path)
