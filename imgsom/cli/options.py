"""The options that several commands share."""

import inspect
import re
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from imgsom.errors import UsageError
from imgsom.records import Neuron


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
    typer.Option(
        "--db",
        metavar="FILE",
        readable=False,
        help="The index. [default: $IMGSOM_DB, else imgsom.db]",
    ),
]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the results.")]
PlainFormatOption = Annotated[
    PlainFormat, typer.Option("--format", help="How to print the result.")
]
Null = Annotated[bool, typer.Option("-0", "--null", help="Print paths, each ended by NUL.")]


def argument(metavar: str) -> Any:
    """The usage line and the examples explain it, where the list of arguments would show a type."""
    return typer.Argument(metavar=metavar, readable=False, hidden=True)


def _filter(kind: Any, flag: str, metavar: str, help: str) -> Any:
    return Annotated[kind | None, typer.Option(flag, metavar=metavar, readable=False, help=help)]


_FILTERS = {
    "within": _filter(Path, "--in", "FOLDER", "Only pictures in this folder."),
    "label": _filter(str, "--label", "NAME", "Only pictures with this name."),
    "neuron": _filter(str, "--neuron", "R,C", "Only pictures on this neuron."),
    "after": _filter(str, "--after", "DATE", "Taken from 2021, 2021-06 or 2021-06-05 on."),
    "before": _filter(str, "--before", "DATE", "Taken before that year, month or day began."),
    "name": _filter(str, "--name", "GLOB", "Only files named like 'IMG_*.jpg', in any case."),
    "camera": _filter(str, "--camera", "TEXT", "Only from a camera with this in its name."),
}


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options that all queries share. Those given arrive as `**filters`."""

    @wraps(command)
    def run(**options: Any) -> None:
        if options["neuron"] is not None:
            options["neuron"] = Neuron.parse(options["neuron"])
        command(**{k: v for k, v in options.items() if v is not None or k not in _FILTERS})

    *own, _ = inspect.signature(command).parameters.values()
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
        for name, option in _FILTERS.items()
    ]
    run.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared)}
    return run


def parse_size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\s*([0-9]{1,4})\s*[xX×]\s*([0-9]{1,4})\s*", text)):
        raise UsageError(f"{text[:40]!r} is not a size. Give rows and columns, such as 7x7.")
    return int(found[1]), int(found[2])
