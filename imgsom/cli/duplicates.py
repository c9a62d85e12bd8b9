"""`imgsom duplicates`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.filesize import decimal

from imgsom.cli import output
from imgsom.cli.options import Database, Format, FormatOption, Null, with_filters
from imgsom.cli.output import is_interactive, note, progress_bar, short
from imgsom.cli.saving import check_output, save_text
from imgsom.duplicates.records import Copy, CopyGroup, Decision, MovePlan, MoveReport
from imgsom.errors import ImgsomError, UsageError
from imgsom.library import Library
from imgsom.text import plural, printable

FOUND_STATUS = 3  # 1 and 2 are errors
SKIPPED_LINES = 50
JSON_KEYS = ("path", "kind", "score", "differences", "spare", "holds", "covered_by")
JSON_SIZES = ("width", "height", "bytes")


class Widening(StrEnum):
    edits = "edits"
    series = "series"


def _path(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, readable=False, help=help)


Against = Annotated[Path | None, _path("FOLDER", "Only copies of pictures here, which all stay.")]
MoveTo = Annotated[Path | None, _path("FOLDER", "Set the spare copies aside.")]
Keep = Annotated[list[Path] | None, _path("FILE", "Always keep this file.")]
Prefer = Annotated[list[Path] | None, _path("FOLDER", "Always choose the keeper in this folder.")]
NotCopies = Annotated[tuple[Path, Path] | None, _path("A B", "Never call these two copies again.")]
TakeBack = Annotated[list[Path] | None, _path("PATH", "Drop the decisions on this file or folder.")]
Series = Annotated[bool, typer.Option("--series", help="Also show bursts, sharpest first.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Move without asking.")]
Undo = Annotated[bool, typer.Option("--undo", help="Put back all that was set aside.")]
Decisions = Annotated[bool, typer.Option("--decisions", help="List what you have decided.")]
FailIfFound = Annotated[
    bool, typer.Option("--fail-if-found", help=f"Exit with {FOUND_STATUS} if any group is found.")
]


@with_filters
def duplicates(
    against: Against = None,
    series: Series = False,
    report: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="OUT.html", help="Show the groups side by side."),
    ] = None,
    fail_if_found: FailIfFound = False,
    move_to: MoveTo = None,
    also: Annotated[
        list[Widening] | None,
        typer.Option(
            metavar="edits|series", help="Set these aside too, though they are not spare."
        ),
    ] = None,
    yes: Yes = False,
    undo: Undo = False,
    keep: Keep = None,
    prefer: Prefer = None,
    not_copies: NotCopies = None,
    decisions: Decisions = False,
    take_back: TakeBack = None,
    db: Database = None,
    format: FormatOption = Format.table,
    null: Null = False,
    **filters: Any,
) -> None:
    """Find copies, and set aside those that hold nothing of their own. Nothing is ever deleted.

    \b
    imgsom duplicates -o copies.html
    imgsom duplicates --prefer ~/Pictures/sorted --move-to ~/copies
    imgsom duplicates --in val --against train --fail-if-found
    """
    search = [filters, against, series, report, fail_if_found, move_to, also, keep, prefer]
    if sum(map(bool, [undo, not_copies, decisions, take_back, any(search)])) > 1:
        raise UsageError("Give --undo, --not-copies, --decisions or --take-back on its own.")
    if report:
        check_output(report, [".html"])
    with Library(db) as library:
        if undo:
            with progress_bar() as progress:
                returned = library.undo_move(progress)
            _show_moves(returned, f"Put back {plural(len(returned.moved), 'file')}.", format, null)
        elif not_copies:
            library.not_copies(*not_copies)
            note("Remembered: these two are not copies.")
        elif take_back:
            dropped = [decision for path in take_back for decision in library.take_back(path)]
            _show_decisions(dropped, f"Took back {plural(len(dropped), 'decision')}.", format, null)
        elif decisions:
            made = library.decisions()
            _show_decisions(made, f"{plural(len(made), 'decision')}.", format, null)
        else:
            _remember(library, keep or [], prefer or [])
            with progress_bar() as progress:
                widened = [word.value for word in also or []]
                groups = library.duplicates(
                    against=against, series=series, progress=progress, also=widened, **filters
                )
            if report:
                _write_report(groups, report)
            if move_to:
                _move(library, groups, move_to, yes, format, null)
            else:
                _show_groups(groups, format, null)
            if fail_if_found and groups:
                raise typer.Exit(FOUND_STATUS)


def _remember(library: Library, keep: Sequence[Path], prefer: Sequence[Path]) -> None:
    for file in keep:
        library.keep(file)
        note(f"Remembered: keep {short(file)}.")
    for folder in prefer:
        library.prefer(folder)
        note(f"Remembered: prefer {short(folder)}.")


def _show_decisions(made: Sequence[Decision], summary: str, format: Format, null: bool) -> None:
    data = [{"kind": decision.kind, "paths": decision.paths} for decision in made]
    rows = [
        {"kind": decision.kind} | dict(zip(["path", "other"], decision.paths, strict=False))
        for decision in made
    ]
    paths = [path for decision in made for path in decision.paths]
    output.show(format, data, rows, ["kind", "path", "other"], paths, null)
    note(summary)


def _show_groups(groups: Sequence[CopyGroup], format: Format, null: bool) -> None:
    rows = [row for number, group in enumerate(groups, 1) for row in _rows(number, group)]
    if format == "table" and not null:
        for row in rows:
            row |= {"pixels": f"{row['width']}×{row['height']}", "size": decimal(row["bytes"])}
            row["note"] = "; ".join(filter(None, [row["note"], row.get("verdict")]))
        output.print_table(rows, ["group", "kind", "score", "pixels", "size", "path", "note"])
    else:
        columns = ["group", "kind", "path", "score", *JSON_SIZES, "note", "spare", "holds"]
        paths = dict.fromkeys(copy.path for group in groups for copy in group.spare)
        output.show(format, [_as_json(group) for group in groups], rows, columns, paths, null)
    note(_summary(groups))


def _rows(number: int, group: CopyGroup) -> list[dict[str, Any]]:
    saving = f"; frees {decimal(group.spare_bytes)}" if group.spare else ""
    keeper = {"group": number, "kind": "keep", "note": group.why + saving}
    return [output.as_row(group.keep) | keeper] + [
        output.as_row(copy)
        | {"group": number, "note": ", ".join(copy.differences), "verdict": _verdict(copy, group)}
        | {"spare": str(copy.spare).lower(), "holds": ", ".join(copy.holds)}
        for copy in group.copies + group.unchecked
    ]


def _verdict(copy: Copy, group: CopyGroup) -> str:
    if copy.covered_by is None:
        return f"holds {', '.join(copy.holds)}"
    return "spare" + f", as a copy of {copy.covered_by.name}" * (copy.covered_by != group.keep.path)


def _as_json(group: CopyGroup) -> dict[str, Any]:
    listed = {
        name: [{key: getattr(copy, key) for key in JSON_KEYS + JSON_SIZES} for copy in copies]
        for name, copies in (("copies", group.copies), ("unchecked", group.unchecked))
    }
    return {"keep": group.keep.path, "why": group.why, "spare_bytes": group.spare_bytes} | listed


def _summary(groups: Sequence[CopyGroup]) -> str:
    kinds = Counter(copy.kind for group in groups for copy in group.copies + group.unchecked)
    said = []
    if count := kinds["identical"] + kinds["edited"]:
        pictures = sum(any(copy.kind != "series" for copy in group.copies) for group in groups)
        spare = [copy for group in groups for copy in group.copies if copy.spare]
        said += [
            f"{plural(pictures, 'picture')} with {kinds['identical']:,} identical and "
            f"{kinds['edited']:,} edited {'copy' if kinds['edited'] == 1 else 'copies'}.",
            f"{len(spare):,} spare ({decimal(sum(copy.bytes for copy in spare))})"
            + f", {count - len(spare):,} with something of their own" * (count > len(spare))
            + ".",
        ]
    else:
        said.append("No copies were found.")
    if kinds["series"]:
        said.append(f"{plural(kinds['series'], 'further shot')} in series.")
    if kinds["unchecked"]:
        said.append(f"{kinds['unchecked']:,} unchecked, since a file is offline or has changed.")
    return " ".join(said)


def _write_report(groups: Sequence[CopyGroup], path: Path) -> None:
    from imgsom.render.copies_report import Row, Tile, copies_report  # loads Pillow

    def tile(row: dict[str, Any]) -> Tile:
        facts = f"{row['width']}×{row['height']}, {decimal(row['bytes'])}"
        return Tile(row["path"], row["kind"], row["note"], row.get("verdict", ""), facts)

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
    for line in _plan_lines(groups, plan):
        note(line)
    note(_summary(groups))
    if plan.moves and not yes:
        _confirm(plan)
    with progress_bar() as progress:
        done = library.move_copies(plan, progress)
    way_back = " To put them back: imgsom duplicates --undo" * bool(done.moved)
    summary = f"Moved {plural(len(done.moved), 'file')}.{way_back}"
    held = [{"path": copy.path, "holds": copy.holds} for copy in plan.held]
    _show_moves(done, summary, format, null, held=held)


def _plan_lines(groups: Sequence[CopyGroup], plan: MovePlan) -> Iterator[str]:
    moves = {move.copy.path: move for move in plan.moves}
    held = {copy.path: copy for copy in plan.held}
    for group in groups:
        yield f"keep    {short(group.keep.path)}  ({group.why})"
        for path in (copy.path for copy in group.copies + group.unchecked):
            if move := moves.get(path):
                yield f"  move  {short(path)} -> {short(move.target)}{_details(move.copy, group)}"
                yield from (f"  with  {short(old)} -> {short(new)}" for old, new in move.companions)
            elif path in held:
                yield f"  stay  {short(path)}{_details(held[path], group)}"


def _details(copy: Copy, group: CopyGroup) -> str:
    said = ", ".join(copy.differences) or copy.kind
    is_plain = copy.covered_by == group.keep.path
    return printable(f"  ({said})" if is_plain else f"  ({said}; {_verdict(copy, group)})")


def _confirm(plan: MovePlan) -> None:
    if not is_interactive():
        raise ImgsomError("Nothing was moved, since there is no terminal to ask in. Add --yes.")
    what = f"{plural(len(plan.moves), 'picture')} ({decimal(plan.bytes)})"
    if precious := sum(not move.copy.spare for move in plan.moves):
        what += f", {precious:,} of them not spare,"
    if not typer.confirm(f"Move {what} to {short(plan.folder)}?", err=True):
        raise ImgsomError("Nothing was moved.")


def _show_moves(report: MoveReport, summary: str, format: Format, null: bool, **more: Any) -> None:
    rows = [{"from": source, "to": target} for source, target in report.moved]
    if format != "table" or null:
        data = {"moved": rows, "skipped": report.skipped, **more}
        output.show(format, data, rows, ["from", "to"], [row["to"] for row in rows], null)
    for skipped in report.skipped[:SKIPPED_LINES]:
        note(f"Skipped {short(skipped.path)}: {skipped.reason}")
    if len(report.skipped) > SKIPPED_LINES:
        note(f"Skipped {len(report.skipped) - SKIPPED_LINES:,} more, which --format json lists.")
    note(summary)
