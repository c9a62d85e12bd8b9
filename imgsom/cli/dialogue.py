"""Showing pictures in the terminal, and asking for a name. It loads only when there is one."""

from collections.abc import Sequence
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from rich.console import Console
from rich.text import Text
from textual_image.renderable import Image

from imgsom.cli.output import note
from imgsom.color import RGB, to_hex
from imgsom.errors import UsageError
from imgsom.labels.names import clean
from imgsom.records import Match
from imgsom.render.sheet import Shown, draw_sheet
from imgsom.text import printable

_TEXT_LINES = 6  # kept free for the heading, the prompt and its completions
_CELL_ASPECT = 2
_WIDEST = 160

console = Console(highlight=False)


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


def ask_name(prompt: str, known: Sequence[str], offer: str | None, hint: str) -> str:
    """A valid name, or "" for Enter alone. Tab takes the offer. Ctrl-D raises `EOFError`."""
    names = list(dict.fromkeys(filter(None, [offer, *known])))
    shown = {name: printable(name) for name in names}
    session: PromptSession[str] = PromptSession(
        completer=WordCompleter(names, ignore_case=True, sentence=True, display_dict=shown),
        placeholder=[("fg:ansibrightblack", f"Tab for {printable(offer)}" if offer else "")],
        bottom_toolbar=hint,
        reserve_space_for_menu=3,
    )
    while (answer := session.prompt(prompt)).strip():
        try:
            return clean(answer)
        except UsageError as error:
            note(str(error))
    return ""
