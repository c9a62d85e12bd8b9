"""`imgsom features`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from imgsom.cli import output
from imgsom.cli.options import Database, PlainFormat, PlainFormatOption, argument, with_filters
from imgsom.cli.saving import check_output, writing
from imgsom.errors import UsageError
from imgsom.library import Library
from imgsom.records import Features, Vectors

_COLORS = [f"{measure}_{channel}" for measure in ("mean", "std") for channel in "rgb"]
_PARTS = [f"{row},{col}" for row in range(6) for col in range(6)]
_MEASURES = [*_COLORS, "sin", "cos"]
_NAMES = [
    *_COLORS,
    *(f"{measure}_{part.replace(',', '_')}" for part in _PARTS for measure in _MEASURES),
    "sin",
    "cos",
]


@with_filters
def features(
    images: Annotated[list[Path] | None, argument("IMAGE")] = None,
    out: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="OUT.npz", help="Write the index's vectors."),
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which vectors, as for `similar`.")
    ] = None,
    db: Database = None,
    format: PlainFormatOption = PlainFormat.table,
    **filters: Any,
) -> None:
    """Print some pictures' 296 Generation5 numbers, or write the vectors of all indexed ones.

    \b
    imgsom features beach.jpg --format json
    imgsom features -o vectors.npz --by look --in ~/Pictures/train
    """
    if images and (out or by or filters):
        raise UsageError("-o, --by and filters are for the indexed pictures. Leave out the image.")
    if out:
        check_output(out, [".npz"])
        with Library(db) as library:
            _save(library.vectors("color" if by == "colour" else by, **filters), out)
        return
    if not images:
        raise UsageError("Give a picture, or for all indexed ones: imgsom features -o vectors.npz")
    results = list(map(Library(db).features, images))
    if format == "table":
        for result in results:
            _print_table(result)
        return
    rows = [{"path": r.path} | dict(zip(_NAMES, r.generation5, strict=True)) for r in results]
    output.show(format, results, rows, ["path", *_NAMES])


def _save(result: Vectors, path: Path) -> None:
    """Plain text arrays, which NumPy loads without pickle. The first is how imgsom knows it."""
    with writing(path) as file:
        np.savez(
            file,
            made_by_imgsom=True,
            paths=np.array(list(map(str, result.paths)), str),
            vectors=result.vectors,
            labels=np.array([label or "" for label in result.labels], str),
        )


def _print_table(result: Features) -> None:
    numbers = result.generation5
    parts = {"whole": numbers[:6] + numbers[-2:]}
    parts |= {part: numbers[6 + 8 * at : 14 + 8 * at] for at, part in enumerate(_PARTS)}
    rows = [{"part": p} | dict(zip(_MEASURES, row, strict=True)) for p, row in parts.items()]
    output.print_line(str(result.path))
    output.print_table(rows, ["part", *_MEASURES])
