"""Reading a sheet of labels, as a spreadsheet or a person saves it."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from imgsom.errors import LabelError
from imgsom.text import from_cell

LARGEST_SHEET = 256 << 20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what spreadsheets write
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 20  # rows: a title or notes may stand above it
_SYNONYMS = {"file": "path", "filename": "path", "file name": "path", "colour": "color"}


class SheetRow(NamedTuple):
    line: int
    label: str = ""
    path: str = ""
    neuron: str = ""
    color: str = ""
    hash: str = ""


def read_sheet(path: Path) -> list[SheetRow]:
    text = _read_text(path)
    delimiter, header_line, columns = _find_header(text, path)
    rows = [
        _as_row(line, cells, columns, path)
        for line, cells in _rows(text, delimiter, path, strict=True)
        if line > header_line and _columns(cells) != columns
    ]
    return [row for row in rows if any(row[1:])]


def _read_text(path: Path) -> str:
    try:
        if not path.is_file() or path.stat().st_size > LARGEST_SHEET:
            raise LabelError(f"{path} is not a file of up to {LARGEST_SHEET >> 20} MB. Give a CSV.")
        text = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=1).best()
    except OSError as error:
        raise LabelError(f"Cannot read {path}: {error.strerror}.") from error
    if text is None or "\0" in str(text):
        raise LabelError(f"{path} is not a text file. Save it as CSV UTF-8.")
    return str(text).removeprefix("\ufeff")


def _rows(text: str, delimiter: str, path: Path, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the line that it starts on."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise LabelError(f"{path}, line {line}: {error}. Check its quotes.") from error


def _columns(cells: list[str]) -> list[str]:
    return [_SYNONYMS.get(cell.lower(), cell.lower()) for cell in cells]


def _find_header(text: str, path: Path) -> tuple[str, int, list[str]]:
    """The delimiter, the header's line and its columns. Bare path,label rows need no header."""
    tops = {
        mark: list(islice(_rows(text, mark, path, strict=False), _HEADER_WITHIN))
        for mark in _DELIMITERS
    }
    for delimiter, top in tops.items():
        for line, cells in top:
            columns = _columns(cells)
            if "label" in columns and not {"path", "neuron", "color"}.isdisjoint(columns):
                if any(columns.count(name) > 1 for name in SheetRow._fields):
                    raise LabelError(f"{path}, line {line}: a column comes twice. Remove one.")
                return delimiter, line, columns
    for delimiter, top in tops.items():
        if top and len(top[0][1]) == 2 and Path(top[0][1][0]).suffix:
            return delimiter, 0, ["path", "label"]
    raise LabelError(f"{path} has no columns named path and label. Start it with: path,label")


def _as_row(line: int, cells: list[str], columns: list[str], path: Path) -> SheetRow:
    if any(cells[len(columns) :]):
        raise LabelError(f"{path}, line {line}: too many cells. Quote a value that has a comma.")
    values = {c: cell for c, cell in zip(columns, cells, strict=False) if c in SheetRow._fields[1:]}
    return SheetRow(line, **values | {"label": from_cell(values.get("label", ""))})
