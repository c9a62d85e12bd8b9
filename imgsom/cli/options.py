"""The options that several commands share."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from imgsom.errors import UsageError


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    paths = "paths"


class PlainFormat(StrEnum):
    """For results that are not files."""

    table = "table"
    json = "json"
    csv = "csv"


Database = Annotated[
    Path | None,
    typer.Option("--db", readable=False, help="The index. [default: $IMGSOM_DB, else imgsom.db]"),
]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the results.")]
PlainFormatOption = Annotated[
    PlainFormat, typer.Option("--format", help="How to print the result.")
]
Null = Annotated[bool, typer.Option("-0", "--null", help="Print paths, each ended by NUL.")]
Within = Annotated[
    Path | None,
    typer.Option("--in", metavar="FOLDER", readable=False, help="Only pictures in this folder."),
]
LabelFilter = Annotated[
    str | None, typer.Option("--label", metavar="NAME", help="Only pictures with this name.")
]


def parse_size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\s*([0-9]{1,4})\s*[xX×]\s*([0-9]{1,4})\s*", text)):
        raise UsageError(f"{text[:40]!r} is not a size. Give rows and columns, such as 7x7.")
    return int(found[1]), int(found[2])
