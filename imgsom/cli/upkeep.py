"""`imgsom index`, `forget` and `info`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal

from imgsom.cli import output
from imgsom.cli.map import summary
from imgsom.cli.options import Database, PlainFormat, PlainFormatOption, argument
from imgsom.cli.output import ProgressBar, is_interactive, note, progress_bar
from imgsom.errors import UsageError
from imgsom.library import Library
from imgsom.models import BUILT_IN, MOBILENET, SIGLIP
from imgsom.records import Folder, IndexReport, Info
from imgsom.system import lower_priority, usable_cores
from imgsom.text import plural

MOST_NAMED = 20
_COUNTS = ("added", "changed", "moved", "unchanged", "missing")


def index(
    folders: Annotated[list[Path] | None, argument("FOLDER")] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Leave out matching names or paths. Remembered."),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(min=1, max=256, metavar="N", help="Decoding threads. [default: one a core]"),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="siglip for words, mobilenet for subjects, an ONNX file, or none. Remembered.",
        ),
    ] = None,
    exact: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Let siglip see N pictures, and estimate the rest."),
    ] = None,
    model_size: Annotated[
        int | None, typer.Option(metavar="N", help="The model's input side in pixels.")
    ] = None,
    model_mean: Annotated[
        str | None,
        typer.Option(metavar="R,G,B", help="Subtracted from 0..1. [default: ImageNet's]"),
    ] = None,
    model_std: Annotated[
        str | None, typer.Option(metavar="R,G,B", help="Then divided by. [default: ImageNet's]")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Decode on this Dask cluster.")
    ] = None,
    db: Database = None,
    format: PlainFormatOption = PlainFormat.table,
) -> None:
    """Describe new and changed pictures. Without a folder: all known folders.

    \b
    imgsom index ~/Pictures --exclude 'drafts'
    """
    lower_priority()
    can_ask = format == "table" and is_interactive()
    not_asked: list[int] = []
    with Library(db) as library, progress_bar() as progress:
        report = library.index(
            *folders or (),
            exclude=exclude or (),
            workers=workers,
            model=model,
            model_size=model_size,
            model_mean=_numbers(model_mean),
            model_std=_numbers(model_std),
            scheduler=scheduler,
            exact=exact,
            progress=progress,
            ask_for_model=partial(_ask_for_model, progress) if can_ask else not_asked.append,
        )
    _warn(report)
    if not_asked:
        note(f"To search by words and by subject, add a model: imgsom index --model {SIGLIP.name}")
    counts = {key: getattr(report, key) for key in _COUNTS}
    counts |= {"skipped": len(report.skipped), "damaged": len(report.damaged)}
    if format == "table":
        parts = [f"{count:,} {key}" for key, count in counts.items() if count]
        output.print_line(", ".join(parts) or "Nothing changed")
    else:
        output.show(format, report, [counts], list(counts))


def forget(
    paths: Annotated[list[Path] | None, argument("PATH")] = None,
    missing: Annotated[
        bool, typer.Option("--missing", help="Only what is gone from disk, offline folders too.")
    ] = False,
    db: Database = None,
    format: PlainFormatOption = PlainFormat.table,
) -> None:
    """Drop folders or files from the index. Pictures on disk and labels stay.

    \b
    imgsom forget ~/Pictures/old
    """
    with Library(db) as library, progress_bar() as progress:
        report = library.forget(*paths or (), missing=missing, progress=progress)
    if format == "table":
        dropped = f"{plural(report.files, 'file')} and {plural(report.folders, 'folder')}"
        output.print_line(f"Forgot {dropped}")
    else:
        output.show(format, report, [output.as_row(report)], ["files", "folders"])


def _ask_for_model(bar: ProgressBar | None, pictures: int) -> str:
    from imgsom.search.estimates import first_round

    quick, slow = BUILT_IN[MOBILENET.name], BUILT_IN[SIGLIP.name]
    first, exact = (pictures / model.rate / usable_cores() for model in (quick, slow))
    searchable = first + exact * first_round(pictures) / pictures
    when = f"searchable in {_roughly(searchable)}, and exact in {_roughly(first + exact)}"
    when = when if first_round(pictures) < pictures else f"takes {_roughly(searchable)}"
    both = decimal(quick.download_bytes + slow.download_bytes)
    if bar:
        bar.hide()
    note(f"What should imgsom understand of {plural(pictures, 'picture')}?")
    note(f'  1  Words: search "a dog on the beach". Downloads {both}; {when}.')
    small = decimal(quick.download_bytes)
    note(f"  2  Subject only: a dog finds dogs. Downloads {small}; takes {_roughly(first)}.")
    note("  3  Nothing: compare colors, texture and layout. No download.")
    answers = {"1": SIGLIP.name, "2": MOBILENET.name, "3": "none"}
    answers |= {"words": SIGLIP.name, "subject": MOBILENET.name, "nothing": "none"}
    while (answer := typer.prompt("Choose", "3", err=True).strip().casefold()) not in answers:
        note("Type 1, 2 or 3.")
    note("Remembered. To change it: imgsom index --model siglip|mobilenet|none")
    return answers[answer]


def _roughly(seconds: float) -> str:
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 1.5 * length:
            return f"about {plural(round(seconds / length), unit)}"
    return "a minute or less"


def _numbers(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise UsageError(f"{text!r} is not one or three numbers, such as 0.5,0.5,0.5.") from None


def _warn(report: IndexReport) -> None:
    _name_some([f"Skipped {output.short(item.path)}: {item.reason}" for item in report.skipped])
    _name_some([f"Damaged, but partly read: {output.short(path)}" for path in report.damaged])
    if report.unsupported:
        kinds = ", ".join(f"{count:,} {suffix}" for suffix, count in report.unsupported.items())
        note(f"Not indexed, since imgsom does not read the format: {kinds}")
    if report.placeholders:
        note(f"Only in the cloud, and left alone: {plural(report.placeholders, 'file')}")
    for folder in report.offline:
        note(f"Offline: {folder.path} ({folder.reason}). Its pictures and labels are kept.")
    if report.estimated:
        left = plural(report.estimated, "picture")
        note(f"Words rest on estimates for {left}. To make them exact, run again: imgsom index")
    if report.offline:
        note("If those were deleted, drop them with: imgsom forget --missing")


def _name_some(lines: Sequence[str]) -> None:
    for line in lines[:MOST_NAMED]:
        note(line)
    if len(lines) > MOST_NAMED:
        note(f"… and {len(lines) - MOST_NAMED:,} more. To list them all: imgsom info")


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
        (
            "model",
            (about.model or "none")
            + f", with estimates for {about.estimated:,}" * bool(about.estimated),
        ),
        ("names", f"{about.labels:,}"),
        *(("skipped", f"{item.path}: {item.reason}") for item in about.skipped),
        *(("damaged", str(path)) for path in about.damaged),
    ]


def _describe(folder: Folder) -> str:
    remarks = [plural(folder.pictures, "picture"), *(f"without {p}" for p in folder.excludes)]
    return f"{folder.path} ({', '.join(remarks + ['offline'] * (not folder.online))})"
