"""The conversations of `label` and `whatis`, with pictures. It loads only on a terminal."""

import string
from collections.abc import Sequence
from pathlib import Path

import typer
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from rich.console import Console
from rich.text import Text
from textual_image.renderable import Image

from imgsom.cli.output import note
from imgsom.color import RGB, to_hex
from imgsom.errors import UsageError
from imgsom.library import Library
from imgsom.names.spelling import clean
from imgsom.records import Answer, Match
from imgsom.render.sheet import Shown, draw_sheet
from imgsom.text import plural, printable

BACK = "<"
_WALK_HINT = (
    f"Enter skips · Tab completes · {BACK} goes back · Ctrl-D quits · answers are saved at once"
)
_SHOWN_BESIDE = 6
_TEXT_LINES = 6  # kept free for the heading, the prompt and its completions
_CELL_ASPECT = 2
_WIDEST = 160

console = Console(highlight=False)


def name_neurons(library: Library) -> None:
    order, at = library.questions(), 0
    while at < len(order):
        question = library.question(order[at])
        now = f", named {question.label}" if question.label else ""
        detail = f"neuron {question.neuron}, {plural(question.count, 'picture')}{now}"
        show_heading(f"{at + 1} of {len(order)}", detail)
        show_pictures(question.pictures)
        try:
            offer = question.label or question.suggestion
            answer = ask_name("What are these? ", library.names(), offer, _WALK_HINT, [BACK])
        except EOFError:
            break
        if answer and answer != BACK:
            library.label(question.neuron, answer, seen=[match.id for match in question.pictures])
        at = max(at - 1, 0) if answer == BACK else at + 1
    cells = library.map(typical=0)
    named, total = sum(c.count for c in cells if c.label), sum(c.count for c in cells)
    note(f"{named:,} of {plural(total, 'picture')} are on a named neuron.")


def follow_up(library: Library, thing: RGB | str, answer: Answer, was_taught: bool) -> None:
    """After `whatis` has answered: take a name, and offer it for the pictures around."""
    if not was_taught:
        if isinstance(thing, tuple):
            show_swatch(thing)
            if answer.certainty == "sure":
                return
        else:
            alike = library.search(neuron=answer.neuron, k=_SHOWN_BESIDE + 1)
            show_pictures(_others(alike, answer)[:_SHOWN_BESIDE], answer.path)
        prompt = "Another name? " if answer.certainty == "sure" else "What is it? "
        offer = answer.name or answer.css_name
        if not (name := ask_name(prompt, library.names(), offer, "Enter leaves it as it is")):
            return
        answer = library.whatis(thing, teach=name)
        note(f"Remembered as {answer.name}.")
    if not isinstance(thing, tuple):
        _offer_neuron(library, answer)


def _offer_neuron(library: Library, answer: Answer) -> None:
    question = library.question(answer.neuron)
    if question.label == answer.name or not (others := _others(question.pictures, answer)):
        return
    now = f", named {question.label}" if question.label else ""
    detail = f"neuron {question.neuron}, {plural(question.count, 'picture')}{now}"
    show_heading("Near it on the map", detail)
    show_pictures(others)
    if typer.confirm(printable(f"Name these {answer.name} too?"), default=False):
        library.label(question.neuron, answer.name, seen=[match.id for match in others])
        note(f"Named neuron {question.neuron}.")


def _others(matches: Sequence[Match], answer: Answer) -> list[Match]:
    own = answer.path and answer.path.resolve()
    return [match for match in matches if match.path.resolve() != own]


def show_heading(title: str, detail: str) -> None:
    console.print(Text.assemble("\n", (printable(title), "bold"), "  ", (printable(detail), "dim")))


def show_swatch(rgb: RGB) -> None:
    for _ in range(3):
        console.print(Text("█" * 14, style=to_hex(rgb)))


def show_pictures(matches: Sequence[Match], lead: Path | None = None) -> None:
    """Real graphics where the terminal has them, and colored half blocks elsewhere."""
    if not matches and not lead:
        return
    others = [Shown(match.path) for match in matches]
    strip = Shown(lead) if lead else None, others
    columns = 3 if lead else 4 if console.width < 4 * console.height else 6
    sheet = draw_sheet([strip], columns, captions=False)
    aspect = _CELL_ASPECT * sheet.width / sheet.height
    width = min(console.width, _WIDEST, int(max(console.height - _TEXT_LINES, 4) * aspect))
    console.print(Image(sheet, width=width, height=max(1, int(width / aspect))))


def ask_name(
    prompt: str, known: Sequence[str], offer: str | None, hint: str, commands: Sequence[str] = ()
) -> str:
    """A valid name, a command, or "" for Enter. Tab takes the offer. Ctrl-D raises `EOFError`."""
    names = list(dict.fromkeys(filter(None, [offer, *known])))
    shown = {name: printable(name) for name in names}
    session: PromptSession[str] = PromptSession(
        completer=WordCompleter(names, ignore_case=True, sentence=True, display_dict=shown),
        placeholder=[("fg:ansibrightblack", f"Tab for {printable(offer)}" if offer else "")],
        bottom_toolbar=hint,
        reserve_space_for_menu=3,
    )
    while answer := session.prompt(prompt).strip():
        if answer not in (*commands, *names) and not answer.strip(string.punctuation + " \uff1f¿"):
            note(f"Type a name. {hint}.")  # someone who types ? wants help
            continue
        try:
            return clean(answer)
        except UsageError as error:
            note(str(error))
    return ""
