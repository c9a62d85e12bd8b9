"""All that a command prints: results on stdout, and notes and progress on stderr."""

import csv
import dataclasses
import io
import json
import logging
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer
from rich.cells import cell_len

from imgsom.records import Name
from imgsom.text import printable, to_cell

Row = Mapping[str, Any]


def show(
    format: str,
    data: object,
    rows: Iterable[Row],
    columns: Sequence[str],
    paths: Iterable[Path] = (),
    null: bool = False,
) -> None:
    """Print `data` as JSON, `paths` one by one, or the `columns` of `rows` as CSV or a table."""
    if format == "json":
        print_json(data)
    elif format == "csv":
        print_csv(rows, columns)
    elif format == "paths" or null:
        print_paths(paths, null)
    else:
        print_table(list(rows), columns)


def print_json(data: object) -> None:
    write(json.dumps(data, default=_jsonable, allow_nan=False) + "\n")


def print_csv(rows: Iterable[Row], columns: Sequence[str]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    on_terminal = sys.stdout.isatty()
    for row in rows:
        cells = (_csv_cell(row.get(column)) for column in columns)
        writer.writerow(map(printable, cells) if on_terminal else cells)
    write(text.getvalue())


def print_paths(paths: Iterable[Path], null: bool = False) -> None:
    spell = printable if sys.stdout.isatty() else os.fspath
    write("".join(spell(path) + ("\0" if null else "\n") for path in paths))


def print_table(rows: Sequence[Row], columns: Sequence[str]) -> None:
    """Columns with no value are left out. Nothing is cut or wrapped, so paths can be copied."""
    shown = [c for c in columns if any(row.get(c) is not None for row in rows)]
    if not shown:
        return
    here = os.path.join(os.getcwd(), "")
    table = []
    for column in shown:
        values = [row.get(column) for row in rows]
        cells = [column.replace("_", " "), *(_table_cell(value, here) for value in values)]
        width = max(map(cell_len, cells))
        numeric = any(isinstance(value, int | float) for value in values)
        pads = (" " * (width - cell_len(cell)) for cell in cells)
        table.append([p + c if numeric else c + p for c, p in zip(cells, pads, strict=True)])
    header, *lines = ("  ".join(cells).rstrip() for cells in zip(*table, strict=True))
    write("\n".join([bold(header), *lines, ""]))


def print_line(text: str) -> None:
    write(printable(text) + "\n")


def bold(text: str) -> str:
    plain = not sys.stdout.isatty() or "NO_COLOR" in os.environ
    return text if plain else typer.style(text, bold=True)


def short(path: Path) -> str:
    """A path for people to read: relative, if it is below the current folder."""
    return printable(str(path).removeprefix(os.path.join(os.getcwd(), "")))


def spelled(names: Iterable[Name]) -> str:
    """A picture's names for people to read. A guess has a question mark."""
    return ", ".join(name.name + "?" * (name.source == "guess") for name in names)


def as_row(record: Any) -> dict[str, Any]:
    """A dataclass's fields. Unlike `dataclasses.asdict`, this copies nothing."""
    return {name: getattr(record, name) for name in record.__dataclass_fields__}


def write(text: str) -> None:
    """File names go out as the bytes that they have on disk."""
    try:
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode("utf-8", "surrogateescape"))
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # as with `| head`: the reader has what it wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit from None


def _jsonable(value: object) -> object:
    return as_row(value) if dataclasses.is_dataclass(value) else os.fspath(value)  # type: ignore[call-overload]


def _csv_cell(value: object) -> str:
    if isinstance(value, str):
        return to_cell(value)
    return "" if value is None else str(value)


def _table_cell(value: object, here: str) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, Path):
        return printable(str(value).removeprefix(here))
    return "" if value is None else printable(str(value))


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def is_interactive() -> bool:
    """Whether there is a person to ask. Otherwise nothing prompts or reads stdin."""
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))


class _Notes(logging.Handler):
    """A thousand queries in one command have the same to say, and say it once."""

    last = ""

    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage() != self.last:
            self.last = record.getMessage()
            note(self.last)


def show_library_notices() -> None:
    logger = logging.getLogger("imgsom")
    logger.handlers = [_Notes()]
    logger.setLevel(logging.INFO)
    logger.propagate = False


class ProgressBar:
    """A `Progress` that shows the rate and the time left."""

    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console

        self._bar = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn("{task.fields[rate]}"),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=5,
        )

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        bar = self._bar
        bar.start()
        if not bar.tasks or (bar.tasks[0].description, bar.tasks[0].total) != (stage, total):
            for finished in bar.task_ids:
                bar.remove_task(finished)
            bar.add_task(stage, total=total, rate="")
        task = bar.tasks[0]
        rate = f"{task.speed:,.0f}/s" if task.speed else ""
        bar.update(task.id, completed=done, rate=rate)

    def hide(self) -> None:
        """Until the next progress, so that a question can be asked."""
        if self._bar.live.is_started:
            self._bar.stop()


@contextmanager
def progress_bar() -> Iterator[ProgressBar | None]:
    """On a terminal only."""
    bar = ProgressBar() if sys.stderr.isatty() else None
    try:
        yield bar
    finally:
        if bar:
            bar.hide()
