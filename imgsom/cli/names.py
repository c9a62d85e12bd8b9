"""`imgsom whatis` and `imgsom label`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from imgsom.cli import output
from imgsom.cli.options import Database, PlainFormat, PlainFormatOption
from imgsom.cli.output import is_interactive, note
from imgsom.cli.saving import check_output, save_picture
from imgsom.color import RGB
from imgsom.errors import UsageError
from imgsom.labels.colors import as_color
from imgsom.library import Library
from imgsom.records import Answer, Neuron
from imgsom.text import NO_NEURON, plural

_SHOWN_BESIDE = 6


def whatis(
    words: Annotated[list[str], typer.Argument(metavar="IMAGE|COLOR")],
    name: Annotated[
        str | None, typer.Option("--as", metavar="NAME", help="Teach this name, without asking.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="OUT.png", help="For a color: draw the color map."),
    ] = None,
    db: Database = None,
    format: PlainFormatOption = PlainFormat.table,
) -> None:
    """Name a picture or a color. On a terminal it asks, and remembers.

    \b
    imgsom whatis photo.jpg
    imgsom whatis 0 0 128 --as navy
    """
    text = " ".join(words)
    rgb = as_color(text)
    if not rgb and (len(words) > 1 or out):
        raise UsageError("Give one picture, or one color such as 0 0 128. -o goes with a color.")
    if out:
        check_output(out)
    with Library(db) as library:
        answer = library.whatis(rgb or text, teach=name)
        if format == "table":
            output.print_line(sentence(answer))
        else:
            row = output.as_row(answer)
            output.show(format, answer, [row], list(row))
        if name is None and format == "table" and is_interactive():
            with suppress(EOFError):
                _ask(library, rgb or text, answer)
        if out:
            from imgsom.render.color_map import draw_color_map  # loads Pillow

            save_picture(draw_color_map(library.color_map()), out)


def sentence(answer: Answer) -> str:
    opening = {"sure": "This is", "maybe": "This might be"}.get(answer.certainty)
    text = f"{opening} {answer.name.upper()}" if answer.name else "I don't know this yet"
    return f"{text} ({answer.tone}; near CSS {answer.css_name})" if answer.tone else text


def _ask(library: Library, thing: RGB | str, answer: Answer) -> None:
    from imgsom.cli import dialogue

    if isinstance(thing, tuple):
        dialogue.show_swatch(thing)
        if answer.certainty == "sure":
            return
    else:
        picture = Path(thing).expanduser().resolve()
        typical = library.search(neuron=answer.neuron, k=_SHOWN_BESIDE + 1)
        dialogue.show_pictures([m for m in typical if m.path != picture][:_SHOWN_BESIDE], picture)
    prompt = "Another name? " if answer.certainty == "sure" else "What is it? "
    offer = answer.css_name if answer.name is None else answer.name
    if name := dialogue.ask_name(prompt, library.names(), offer, "Enter leaves it as it is"):
        note(f"Remembered as {library.whatis(thing, teach=name).name}.")


BACK = "<"
_HINT = f"Enter skips · Tab completes · {BACK} goes back · Ctrl-D quits · answers are saved at once"
_COLUMNS = ["label", "neuron", "path", "color", "hash"]
_FORMS = (
    "Use one of: --neuron R,C NAME; --list; --from FILE; --rename OLD NEW; --remove NAME; "
    "--remove --neuron R,C; --remove --picture IMAGE. Quote a name that has spaces."
)


def label(
    names: Annotated[list[str] | None, typer.Argument(metavar="NAME")] = None,
    neuron: Annotated[str | None, typer.Option(metavar="R,C", help="Name this neuron.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="List every name.")] = False,
    sheet: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE.csv", help="Apply a path,label sheet, or a --list."),
    ] = None,
    rename: Annotated[bool, typer.Option("--rename", help="Rename OLD to NEW.")] = False,
    remove: Annotated[
        bool, typer.Option("--remove", help="Remove NAME everywhere, or a neuron's or picture's.")
    ] = False,
    picture: Annotated[
        Path | None, typer.Option(metavar="IMAGE", help="With --remove: take back its own name.")
    ] = None,
    db: Database = None,
    format: PlainFormatOption = PlainFormat.table,
) -> None:
    """Name the map's neurons: it shows each one's pictures and asks.

    \b
    imgsom label
    imgsom label --neuron 2,5 beach
    imgsom label --list --format csv
    """
    switches = {"neuron": neuron, "list": listing, "from": sheet, "picture": picture}
    switches |= {"rename": rename, "remove": remove}
    with Library(db) as library:
        match sorted(switch for switch, value in switches.items() if value), names or []:
            case [], []:
                _walk(library)
            case ["list"], []:
                _list(library, format)
            case ["neuron"], [name]:
                library.label(Neuron.parse(str(neuron)), name)
                note(f"Named neuron {neuron}.")
            case ["from"], []:
                note(f"Applied {plural(library.import_labels(str(sheet)), 'label')}.")
            case ["rename"], [old, new]:
                library.rename_label(old, new)
            case ["remove"], [name]:
                library.remove_label(name)
            case ["neuron", "remove"], []:
                library.label(Neuron.parse(str(neuron)), None)
            case ["picture", "remove"], []:
                library.unlabel(str(picture))
            case _:
                raise UsageError(_FORMS)


def _list(library: Library, format: str) -> None:
    rows = [output.as_row(item) for item in library.labels()]
    data = [{key: value for key, value in row.items() if value is not None} for row in rows]
    for item, row in zip(data, rows, strict=True):
        if item.keys().isdisjoint(["neuron", "path", "color"]):
            item["neuron"], row["neuron"] = None, NO_NEURON
    output.show(format, data, rows, _COLUMNS[:-1] if format == "table" else _COLUMNS)


def _walk(library: Library) -> None:
    order = library.questions()
    if not is_interactive():
        raise UsageError("Asking for names needs a terminal. From a script use --neuron or --from.")
    from imgsom.cli import dialogue

    at = 0
    while at < len(order):
        question = library.question(order[at])
        now = f", named {question.label}" if question.label else ""
        detail = f"neuron {question.neuron}, {plural(question.count, 'picture')}{now}"
        dialogue.show_heading(f"{at + 1} of {len(order)}", detail)
        dialogue.show_pictures(question.pictures)
        try:
            offer = question.label or question.suggestion
            answer = dialogue.ask_name("What are these? ", library.names(), offer, _HINT)
        except EOFError:
            break
        if answer and answer != BACK:
            library.label(question.neuron, answer, seen=[match.id for match in question.pictures])
        at = max(at - 1, 0) if answer == BACK else at + 1
    cells = library.map(typical=0)
    named, total = sum(c.count for c in cells if c.label), sum(c.count for c in cells)
    note(f"{named:,} of {plural(total, 'picture')} are on a named neuron.")
