"""Keeping users' text as text, on a terminal and in a spreadsheet."""

import os
import re
import unicodedata

# Control codes, the codes that reverse the writing direction, and bytes that were not text.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"'*[=+\-@]")
_TO_PICTURES = {code: 0x2400 + code for code in range(0x20)}
_FROM_PICTURES = {picture: code for code, picture in _TO_PICTURES.items()}

NO_NEURON = "none"  # in a list of labels, for a name that has lost its neuron


def printable(text: str | os.PathLike[str]) -> str:
    r"""Spell out what a terminal would obey or choke on: an escape code becomes `\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], os.fspath(text))


def to_cell(name: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless a quote comes first."""
    return ("'" if _FORMULA.match(name) else "") + name.translate(_TO_PICTURES)


def from_cell(cell: str) -> str:
    return (cell.removeprefix("'") if _FORMULA.match(cell) else cell).translate(_FROM_PICTURES)


def folded(text: str) -> str:
    """The form in which two spellings of a name are equal, whatever their case."""
    valid = text.encode(errors="replace").decode()
    return unicodedata.normalize("NFC", valid.casefold())


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)
