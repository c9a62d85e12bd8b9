"""`imgsom features`."""

from pathlib import Path
from typing import Annotated

import typer

from imgsom.cli import output
from imgsom.cli.options import Database, PlainFormat, PlainFormatOption
from imgsom.library import Library
from imgsom.records import Features

_COLORS = [f"{measure}_{channel}" for measure in ("mean", "std") for channel in "rgb"]
_PARTS = [f"{row},{col}" for row in range(6) for col in range(6)]
_MEASURES = [*_COLORS, "sin", "cos"]
_NAMES = [
    *_COLORS,
    *(f"{measure}_{part.replace(',', '_')}" for part in _PARTS for measure in _MEASURES),
    "sin",
    "cos",
]


def features(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE", readable=False)],
    db: Database = None,
    format: PlainFormatOption = PlainFormat.table,
) -> None:
    """Print the 296 Generation5 numbers of each picture. This needs no index.

    \b
    imgsom features beach.jpg --format json
    """
    results = list(map(Library(db).features, images))
    if format == "table":
        for result in results:
            _print_table(result)
        return
    rows = [{"path": r.path} | dict(zip(_NAMES, r.generation5, strict=True)) for r in results]
    output.show(format, results, rows, ["path", *_NAMES])


def _print_table(result: Features) -> None:
    numbers = result.generation5
    parts = {"whole": numbers[:6] + numbers[-2:]}
    parts |= {part: numbers[6 + 8 * at : 14 + 8 * at] for at, part in enumerate(_PARTS)}
    rows = [{"part": p} | dict(zip(_MEASURES, row, strict=True)) for p, row in parts.items()]
    output.print_line(str(result.path))
    output.print_table(rows, ["part", *_MEASURES])
