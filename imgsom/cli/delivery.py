"""Where the results of `similar` and `search` can go: onto a sheet, or into a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from imgsom.cli.output import note, progress_bar, short
from imgsom.cli.saving import check_output, save_picture
from imgsom.errors import ImgsomError, UsageError
from imgsom.render.gallery import Gallery
from imgsom.text import plural

Sheet = Annotated[
    Path | None,
    typer.Option("--sheet", metavar="OUT.png", readable=False, help="Draw the results."),
]
Plain = Annotated[
    bool, typer.Option("--plain", help="Draw the sheet as a mood board, with no captions.")
]
CopyTo = Annotated[
    Path | None,
    typer.Option(
        "--copy-to", metavar="FOLDER", readable=False, help="Copy the files. Nothing is replaced."
    ),
]


def check(sheet: Path | None, plain: bool, copy_to: Path | None) -> None:
    """Call this before the search, so that what will not do is refused at once."""
    if plain and not sheet:
        raise UsageError("--plain is a form of the sheet. Add --sheet board.jpg.")
    if sheet:
        check_output(sheet)
    if copy_to and copy_to.exists() and not copy_to.is_dir():
        raise ImgsomError(f"Cannot copy to {copy_to}: it is not a folder.")


def draw(
    results: Sequence[Gallery],
    examples: Sequence[Sequence[Path]],
    unlike: Sequence[Path] | None,
    path: Path,
    plain: bool,
) -> None:
    """Each result beside its own `examples`. A mood board leaves out what is to be avoided."""
    from imgsom.render.sheet import Shown, draw_matches  # loads Pillow

    avoided = [] if plain else [Shown(one, one.name, "unlike") for one in unlike or ()]
    leads = ([Shown(one.absolute(), one.name) for one in own] + avoided for own in examples)
    save_picture(draw_matches(list(zip(leads, results, strict=True)), plain), path)


def copy(results: Sequence[Gallery], folder: Path) -> None:
    matches = {match.path: match for result in results for match in result}
    with progress_bar() as progress:
        report = Gallery(list(matches.values())).copy_to(folder, progress)
    present = f"; {len(report.present):,} there already" * bool(report.present)
    note(f"Copied {plural(len(report.copied), 'picture')} to {folder}{present}.")
    for skipped in report.skipped:
        note(f"Not copied: {short(skipped.path)}: {skipped.reason}")
    if report.skipped:
        raise typer.Exit(1)
