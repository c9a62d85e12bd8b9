"""`imgsom duplicates`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.filesize import decimal

from imgsom.cli import output
from imgsom.cli.options import Database, Format, FormatOption, Null, with_filters
from imgsom.cli.output import is_interactive, note, progress_bar
from imgsom.cli.saving import check_output, save_text
from imgsom.duplicates.records import CopyGroup, MovePlan, MoveReport
from imgsom.errors import ImgsomError, UsageError
from imgsom.library import Library
from imgsom.text import plural, printable

PLAN_LINES = 20
JSON_KEYS = ("path", "kind", "score", "differences", "width", "height", "bytes")


@with_filters
def duplicates(
    against: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            readable=False,
            help="Only copies of pictures here, which are all kept.",
        ),
    ] = None,
    series: Annotated[
        bool, typer.Option("--series", help="Also show bursts and second tries, sharpest first.")
    ] = False,
    report: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="OUT.html", help="Show the groups side by side."),
    ] = None,
    not_copies: Annotated[
        tuple[Path, Path] | None,
        typer.Option(metavar="A B", readable=False, help="Never call these two copies again."),
    ] = None,
    move_to: Annotated[
        Path | None, typer.Option(metavar="FOLDER", readable=False, help="Set the copies aside.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Move without asking.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Put back all that was set aside.")] = False,
    db: Database = None,
    format: FormatOption = Format.table,
    null: Null = False,
    **filters: Any,
) -> None:
    """Find identical and edited copies, and set them aside. Nothing is ever deleted.

    \b
    imgsom duplicates -o copies.html
    imgsom duplicates --in import --against archive --move-to ~/copies
    """
    tasks = [not_copies, undo, filters or against or series or report or move_to]
    if sum(map(bool, tasks)) > 1:
        raise UsageError("Give --undo or --not-copies on its own.")
    if report:
        check_output(report, [".html"])
    with Library(db) as library:
        if not_copies:
            library.not_copies(*not_copies)
            note("Remembered: these two are not copies.")
            return
        if undo:
            with progress_bar() as progress:
                returned = library.undo_move(progress)
            _show_moves(returned, f"Put back {plural(len(returned.moved), 'file')}.", format, null)
            return
        with progress_bar() as progress:
            groups = library.duplicates(
                against=against, series=series, progress=progress, **filters
            )
        if report:
            _write_report(groups, report)
        if move_to:
            _move(library, groups, move_to, yes, format, null)
        else:
            _show_groups(groups, format, null)


def _show_groups(groups: Sequence[CopyGroup], format: Format, null: bool) -> None:
    rows = [row for number, group in enumerate(groups, 1) for row in _rows(number, group)]
    if format == "table" and not null:
        for row in rows:
            row |= {"pixels": f"{row['width']}×{row['height']}", "size": decimal(row["bytes"])}
        output.print_table(rows, ["group", "kind", "score", "pixels", "size", "path", "note"])
    else:
        columns = ["group", "kind", "path", "score", "width", "height", "bytes", "note"]
        paths = [copy.path for group in groups for copy in group.spare]
        output.show(format, [_as_json(group) for group in groups], rows, columns, paths, null)
    note(_summary(groups))


def _rows(number: int, group: CopyGroup) -> list[dict[str, Any]]:
    saving = f"; frees {decimal(group.spare_bytes)}" if group.spare else ""
    keeper = {"group": number, "kind": "keep", "note": group.why + saving}
    return [output.as_row(group.keep) | keeper] + [
        output.as_row(copy) | {"group": number, "note": ", ".join(copy.differences)}
        for copy in group.copies + group.unchecked
    ]


def _as_json(group: CopyGroup) -> dict[str, Any]:
    listed = {
        name: [{key: getattr(copy, key) for key in JSON_KEYS} for copy in copies]
        for name, copies in (("copies", group.copies), ("unchecked", group.unchecked))
    }
    return {"keep": group.keep.path, "why": group.why, "spare_bytes": group.spare_bytes} | listed


def _summary(groups: Sequence[CopyGroup]) -> str:
    kinds = Counter(copy.kind for group in groups for copy in group.copies + group.unchecked)
    summary = "No copies were found."
    if with_copies := [group for group in groups if group.spare]:
        space = decimal(sum(group.spare_bytes for group in groups))
        summary = (
            f"{plural(len(with_copies), 'picture')} with {kinds['identical']:,} identical and "
            f"{kinds['edited']:,} edited copies, which take {space}."
        )
    if kinds["series"]:
        summary += f" {plural(kinds['series'], 'further shot')} in series."
    if kinds["unchecked"]:
        summary += f" {kinds['unchecked']:,} unchecked, since a file is offline or has changed."
    return summary


def _write_report(groups: Sequence[CopyGroup], path: Path) -> None:
    from imgsom.render.copies_report import Row, Tile, copies_report  # loads Pillow

    def tile(row: dict[str, Any]) -> Tile:
        facts = f"{row['width']}×{row['height']}, {decimal(row['bytes'])}"
        return Tile(row["path"], row["kind"], row["note"], facts)

    rows = [
        Row(f"{number}. {printable(group.keep.path.name)}", [*map(tile, _rows(number, group))])
        for number, group in enumerate(groups, 1)
    ]
    save_text(copies_report(_summary(groups), rows), path)


def _move(
    library: Library,
    groups: Sequence[CopyGroup],
    folder: Path,
    yes: bool,
    format: Format,
    null: bool,
) -> None:
    plan = library.plan_move(groups, folder)
    note(_summary(groups))
    if plan.moves:
        _confirm(plan, yes)
    with progress_bar() as progress:
        done = library.move_copies(plan, progress)
    way_back = " To put them back: imgsom duplicates --undo" * bool(done.moved)
    _show_moves(done, f"Moved {plural(len(done.moved), 'file')}.{way_back}", format, null)


def _confirm(plan: MovePlan, yes: bool) -> None:
    for move in plan.moves[:PLAN_LINES]:
        note(f"  {output.short(move.copy.path)} -> {output.short(move.target)}")
    if len(plan.moves) > PLAN_LINES:
        note(f"  and {len(plan.moves) - PLAN_LINES:,} more, which --format paths lists")
    if yes:
        return
    if not is_interactive():
        raise ImgsomError("Nothing was moved, since there is no terminal to ask in. Add --yes.")
    what = f"{plural(len(plan.moves), 'file')} ({decimal(plan.bytes)})"
    if not typer.confirm(f"Move {what} to {output.short(plan.folder)}?", err=True):
        raise ImgsomError("Nothing was moved.")


def _show_moves(report: MoveReport, summary: str, format: Format, null: bool) -> None:
    rows = [{"from": source, "to": target} for source, target in report.moved]
    if format != "table" or null:
        data = {"moved": rows, "skipped": report.skipped}
        output.show(format, data, rows, ["from", "to"], [row["to"] for row in rows], null)
    for skipped in report.skipped:
        note(f"Skipped {output.short(skipped.path)}: {skipped.reason}")
    note(summary)
