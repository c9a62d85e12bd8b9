"""`imgsom whatis`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from imgsom.cli import output
from imgsom.cli.notices import is_interactive, note
from imgsom.cli.options import Database, PlainFormat, PlainFormatOption
from imgsom.cli.saving import check_output, save_picture
from imgsom.color import RGB
from imgsom.errors import UsageError
from imgsom.labels.colors import as_color
from imgsom.library import Library
from imgsom.records import Answer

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
