"""`imgsom info`."""

from rich.filesize import decimal

from imgsom.cli import output
from imgsom.cli.map import summary
from imgsom.cli.options import Database, PlainFormat, PlainFormatOption
from imgsom.library import Library
from imgsom.records import Folder, Info
from imgsom.text import plural


def info(db: Database = None, format: PlainFormatOption = PlainFormat.table) -> None:
    """Show the folders, counts, skipped and damaged files, and the map's quality.

    \b
    imgsom info --format json
    """
    with Library(db) as library:
        about = library.info()
    facts = _facts(about)
    if format == "table":
        for key, value in facts:
            output.print_line(f"{key.capitalize():9} {value}")
    else:
        rows = [{"key": key, "value": value} for key, value in facts]
        output.show(format, about, rows, ["key", "value"])


def _facts(about: Info) -> list[tuple[str, str]]:
    return [
        ("index", f"{about.database} ({decimal(about.bytes)})"),
        ("pictures", f"{about.pictures:,}, of which {about.distinct:,} are distinct"),
        *(("folder", _describe(folder)) for folder in about.folders),
        ("map", summary(about.map) if about.map else "none yet"),
        ("model", about.model or "none"),
        ("names", f"{about.labels:,}"),
        *(("skipped", f"{item.path}: {item.reason}") for item in about.skipped),
        *(("damaged", str(path)) for path in about.damaged),
    ]


def _describe(folder: Folder) -> str:
    remarks = [plural(folder.pictures, "picture"), *(f"without {p}" for p in folder.excludes)]
    return f"{folder.path} ({', '.join(remarks + ['offline'] * (not folder.online))})"
