"""Reading a sheet of labels row by row, as a spreadsheet or a person saves it."""

import csv
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import charset_normalizer

from imgsom.errors import LabelError
from imgsom.text import from_cell

LARGEST_SHEET = 256 << 20
LONGEST_LINE = 1 << 20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what spreadsheets write
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 20  # rows: a title or notes may stand above it
_SYNONYMS = {"file": "path", "filename": "path", "file name": "path", "colour": "color"}


class SheetRow(NamedTuple):
    line: int
    label: str
    path: str
    neuron: str
    color: str
    hash: str
    source: str
    examples: str


_COLUMNS = SheetRow._fields[1:]


def read_sheet(path: Path) -> Iterator[SheetRow]:
    """The rows below the header that hold anything in a column of ours."""
    try:
        with path.open(encoding=_encoding(path), newline="") as file:
            delimiter, header_line, columns = _find_header(file, path)
            width = len(columns)
            places = [columns.index(name) if name in columns else width for name in _COLUMNS]
            for line, cells in _rows(file, delimiter, path, strict=True):
                if any(cells[width:]):
                    raise LabelError(
                        f"{path}, line {line}: too many cells. Quote a value that has a comma."
                    )
                padded = cells + [""] * (width + 1 - len(cells))
                label, *others = [padded[place] for place in places]
                repeats_header = label.lower() == "label" and _columns(cells) == columns
                if line > header_line and not repeats_header and (label or any(others)):
                    yield SheetRow(line, from_cell(label), *others)
    except OSError as error:
        raise LabelError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise _not_text(path) from error


def _encoding(path: Path) -> str:
    if not path.is_file() or path.stat().st_size > LARGEST_SHEET:
        raise LabelError(f"{path} is not a file of up to {LARGEST_SHEET >> 20} MB. Give a CSV.")
    text = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=1).best()
    if text is None:
        raise _not_text(path)
    return text.encoding


def _not_text(path: Path) -> LabelError:
    return LabelError(f"{path} is not a text file. Save it as CSV UTF-8.")


def _lines(file: TextIO, path: Path) -> Iterator[str]:
    file.seek(0)
    while line := file.readline(LONGEST_LINE):
        if "\0" in line:
            raise _not_text(path)
        if len(line) == LONGEST_LINE:
            raise LabelError(f"{path} has a line of over a million characters. Give a CSV.")
        yield line.removeprefix("\ufeff")


def _rows(
    file: TextIO, delimiter: str, path: Path, strict: bool
) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the line that it starts on."""
    lines = _lines(file, path)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise LabelError(f"{path}, line {line}: {error}. Check its quotes.") from error


def _columns(cells: list[str]) -> list[str]:
    return [_SYNONYMS.get(cell.lower(), cell.lower()) for cell in cells]


def _find_header(file: TextIO, path: Path) -> tuple[str, int, list[str]]:
    """The delimiter, the header's line and its columns. Bare path,label rows need no header."""
    tops = {}
    for delimiter in _DELIMITERS:
        tops[delimiter] = list(islice(_rows(file, delimiter, path, strict=False), _HEADER_WITHIN))
        for line, cells in tops[delimiter]:
            columns = _columns(cells)
            if "label" in columns and not {"path", "neuron", "color"}.isdisjoint(columns):
                if any(columns.count(name) > 1 for name in _COLUMNS):
                    raise LabelError(f"{path}, line {line}: a column comes twice. Remove one.")
                return delimiter, line, columns
    for delimiter, top in tops.items():
        if top and len(top[0][1]) == 2 and Path(top[0][1][0]).suffix:
            return delimiter, 0, ["path", "label"]
    raise LabelError(f"{path} has no columns named path and label. Start it with: path,label")
