"""`imgsom whatis` and `imgsom label`."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from imgsom.cli import output
from imgsom.cli.options import Database, PlainFormat, PlainFormatOption, argument
from imgsom.cli.output import is_interactive, note, progress_bar
from imgsom.cli.saving import check_output, save_picture
from imgsom.errors import PictureError, UsageError
from imgsom.library import Library
from imgsom.names.colors import as_color
from imgsom.records import Answer, Neuron, SidecarReport, Skipped
from imgsom.text import NO_NEURON, plural

_MOST_LISTED = 20
_ANSWER_COLUMNS = ["name", "certainty", "neuron", "tone", "css_name", "path"]
_LIST_COLUMNS = ["label", "neuron", "path", "color", "hash", "source", "examples"]
_FORMS = (
    "Use one of: --neuron R,C NAME; --picture IMAGE NAME; --from-folders FOLDER; --from FILE; "
    "--list; --write-xmp; --rename OLD NEW; --remove NAME; --remove --neuron R,C; "
    "--remove --picture IMAGE [NAME]. Quote a name that has spaces."
)


def whatis(
    words: Annotated[list[str], argument("IMAGE...|COLOR")],
    name: Annotated[
        str | None, typer.Option("--as", metavar="NAME", help="Give this name first.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="OUT.png", help="For a color: draw the color map."),
    ] = None,
    db: Database = None,
    format: PlainFormatOption = PlainFormat.table,
) -> None:
    """Name pictures or a color. For one, on a terminal, it asks and remembers.

    \b
    imgsom whatis photo.jpg
    imgsom whatis rex-*.jpg --as Rex
    imgsom whatis 0 0 128 --as navy
    """
    rgb = as_color(" ".join(words))
    if out and not rgb:
        raise UsageError("-o draws the color map, and goes with a color such as 0 0 128.")
    if out:
        check_output(out)
    with Library(db) as library:
        if words[1:] and not rgb:
            _answer_many(library, words, name, format)
            return
        answer = library.whatis(rgb or words[0], teach=name)
        if format == "table":
            output.print_line(sentence(answer))
        else:
            output.show(format, answer, [output.as_row(answer)], _ANSWER_COLUMNS)
        if format == "table" and is_interactive():
            from imgsom.cli import dialogue

            with suppress(EOFError):
                dialogue.follow_up(library, rgb or words[0], answer, was_taught=name is not None)
        if out:
            from imgsom.render.color_map import draw_color_map  # loads Pillow

            save_picture(draw_color_map(library.color_map()), out)


def sentence(answer: Answer) -> str:
    opening = {"sure": "This is", "maybe": "This might be"}.get(answer.certainty)
    text = f"{opening} {answer.name.upper()}" if answer.name else "I don't know this yet"
    if answer.tone:
        return f"{text} ({answer.tone}; commonly {answer.css_name})"
    return f"{text} (also {output.spelled(answer.labels[1:])})" if answer.labels[1:] else text


def _answer_many(library: Library, paths: list[str], name: str | None, format: str) -> None:
    """Asking goes on past a picture that cannot be read. Teaching is all or nothing."""
    answers = [] if name is None else library.whatis([*paths], teach=name)
    for path in paths if name is None else ():
        try:
            answers += library.whatis([path])
        except PictureError as error:
            note(str(error))
    rows = [output.as_row(one) | {"names": output.spelled(one.labels)} for one in answers]
    columns = ["certainty", "names", "neuron", "path"] if format == "table" else _ANSWER_COLUMNS
    output.show(format, answers, rows, columns)
    if len(answers) < len(paths):
        raise typer.Exit(1)


def _switch(flag: str, help: str) -> object:
    return typer.Option(flag, help=help)


def label(
    names: Annotated[list[str] | None, argument("NAME")] = None,
    neuron: Annotated[str | None, typer.Option(metavar="R,C", help="Name this neuron.")] = None,
    picture: Annotated[
        list[Path] | None,
        typer.Option(metavar="IMAGE", readable=False, help="Add a name to this picture."),
    ] = None,
    folders: Annotated[
        Path | None,
        typer.Option("--from-folders", metavar="FOLDER", help="Name pictures by their subfolder."),
    ] = None,
    sheet: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE.csv", help="Apply a path,label sheet, or a --list."),
    ] = None,
    listing: Annotated[bool, _switch("--list", "List all that you have named.")] = False,
    rename: Annotated[bool, _switch("--rename", "Rename OLD to NEW.")] = False,
    remove: Annotated[
        bool, _switch("--remove", "Remove NAME everywhere, or from a neuron or picture.")
    ] = False,
    xmp: Annotated[bool, _switch("--write-xmp", "Write names into XMP sidecars.")] = False,
    guesses: Annotated[bool, _switch("--guesses", "With --write-xmp: sure guesses too.")] = False,
    dry_run: Annotated[bool, _switch("--dry-run", "With --write-xmp: only show it.")] = False,
    yes: Annotated[bool, _switch("--yes", "With --write-xmp: do not ask.")] = False,
    db: Database = None,
    format: PlainFormatOption = PlainFormat.table,
) -> None:
    """Name the map's neurons: it shows each one's pictures and asks.

    \b
    imgsom label
    imgsom label --neuron 2,5 beach
    imgsom label --picture rex.jpg Rex
    imgsom label --list --format csv
    """
    switches: dict[str, object] = {"neuron": neuron, "picture": picture, "folders": folders}
    switches |= {"from": sheet, "list": listing, "rename": rename, "remove": remove, "xmp": xmp}
    if (guesses or dry_run or yes) and not xmp:
        raise UsageError("--guesses, --dry-run and --yes go with --write-xmp.")
    with Library(db) as library:
        match sorted(switch for switch, value in switches.items() if value), names or []:
            case [], []:
                _walk(library)
            case ["neuron"], [name]:
                library.label(Neuron.parse(str(neuron)), name)
                note(f"Named neuron {neuron}.")
            case ["picture"], [name]:
                library.label_picture(picture or [], name)
                note(f"Named {plural(len(picture or []), 'picture')}.")
            case ["folders"], []:
                _from_folders(library, str(folders), format)
            case ["from"], []:
                with progress_bar() as progress:
                    applied = library.import_labels(str(sheet), progress=progress)
                note(f"Applied {plural(applied, 'label')}.")
            case ["list"], []:
                _list(library, format)
            case ["xmp"], []:
                _write_xmp(library, guesses, dry_run, yes, format)
            case ["rename"], [old, new]:
                library.rename_label(old, new)
            case ["remove"], [name]:
                library.remove_label(name)
            case ["neuron", "remove"], []:
                library.label(Neuron.parse(str(neuron)), None)
            case ["picture", "remove"], [] | [_]:
                library.unlabel(picture or [], *names or [])
            case _:
                raise UsageError(_FORMS)


def _walk(library: Library) -> None:
    library.names()  # a missing index is the first thing to mend
    if not is_interactive():
        raise UsageError("Asking for names needs a terminal. From a script use --neuron or --from.")
    from imgsom.cli import dialogue

    dialogue.name_neurons(library)


def _list(library: Library, format: str) -> None:
    rows = [output.as_row(item) for item in library.labels()]
    data = [{key: value for key, value in row.items() if value not in (None, ())} for row in rows]
    for item, row in zip(data, rows, strict=True):
        row["examples"] = " ".join(row["examples"])
        # Bytes that are not text would spoil the whole sheet. The hash still finds the picture.
        row["path"] = row["path"] and Path(os.fsencode(row["path"]).decode(errors="replace"))
        if item.keys().isdisjoint(["neuron", "path", "color"]):
            item["neuron"], row["neuron"] = None, NO_NEURON
    columns = ["label", "source", "neuron", "path", "color"] if format == "table" else _LIST_COLUMNS
    output.show(format, data, rows, columns)


def _from_folders(library: Library, folder: str, format: str) -> None:
    report = library.label_from_folders(folder)
    note(f"Named {plural(report.pictures, 'picture')} by {plural(len(report.names), 'folder')}.")
    if report.in_none:
        note(f"In no subfolder, so not named: {plural(report.in_none, 'picture')}.")
    if report.in_several:
        note(f"In several folders, with each name: {plural(len(report.in_several), 'picture')}.")
    if format == "json":
        output.print_json(report)
    else:
        rows = [{"picture": n, "path": p} for n, ps in enumerate(report.in_several, 1) for p in ps]
        output.show(format, None, rows, ["picture", "path"])


def _write_xmp(library: Library, guesses: bool, dry_run: bool, yes: bool, format: str) -> None:
    """Only a person at a terminal is asked: it adds keywords, and takes away nothing of theirs."""
    asks = is_interactive() and not (yes or dry_run)
    with progress_bar() as progress:
        report = library.write_xmp(guesses, dry_run=dry_run or asks, progress=progress)
    _show_sidecars(report, format, _MOST_LISTED if asks else None)
    count = plural(len(report.changes), "sidecar")
    if not report.changes:
        note("No sidecar needs a change.")
    elif dry_run:
        note(f"Would write {count}.")
    elif not asks:
        note(f"Wrote {count}.")
    elif typer.confirm(f"Write {count}? The pictures are not touched.", err=True):
        with progress_bar() as progress:
            done = library.write_xmp(guesses, progress=progress)
        told = set(report.skipped)
        _show_skipped([item for item in done.skipped if item not in told])
        note(f"Wrote {plural(len(done.changes), 'sidecar')}.")


def _show_sidecars(report: SidecarReport, format: str, most: int | None) -> None:
    rows = [
        {"sidecar": "new" if change.is_new else "changed", "path": change.path}
        | {"add": "; ".join(change.added), "take_back": "; ".join(change.removed) or None}
        for change in report.changes[:most]
    ]
    output.show(format, report, rows, ["sidecar", "add", "take_back", "path"])
    if more := len(report.changes) - len(rows):
        note(f"And {more:,} more. --dry-run lists them all.")
    _show_skipped(report.skipped)


def _show_skipped(skipped: list[Skipped]) -> None:
    for item in skipped[:_MOST_LISTED]:
        note(f"Left alone {output.short(item.path)}: {item.reason}.")
    if more := skipped[_MOST_LISTED:]:
        note(f"And {len(more):,} more. --format json lists them all.")
