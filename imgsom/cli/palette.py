"""`imgsom palette`."""

import math
import os
import re
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from imgsom.cli import output
from imgsom.cli.options import (
    Database,
    PlainFormat,
    PlainFormatOption,
    argument,
    parse_size,
    with_filters,
)
from imgsom.cli.saving import PICTURE_SUFFIXES, check_output, save_picture, save_text, writing
from imgsom.color import to_hex
from imgsom.errors import UsageError
from imgsom.library import Library
from imgsom.records import Palette

if TYPE_CHECKING:
    from imgsom.palettes.quantize import PaperSettings

_PAPER_SIZE = (11, 11)
_SWATCH, _NODE = " " * 6, " " * 2
_ROWS_UNDER_A_MAP = 16


def _of_the_paper(meaning: str) -> Any:
    return typer.Option(metavar="N", help=f"{meaning}. Implies --paper.")


@with_filters
def palette(
    image: Annotated[Path | None, argument("IMAGE")] = None,
    size: Annotated[
        str | None,
        typer.Option(
            metavar="N|RxC",
            help="How many colors, or their map. "
            "[default: 4x4; 11x11 with --paper; collection: 25x25]",
        ),
    ] = None,
    rule: Annotated[
        str, typer.Option(metavar="mfd|kohonen", help="To compare the two, add --paper.")
    ] = "mfd",
    outs: Annotated[
        list[Path] | None,
        typer.Option(
            "-o",
            "--output",
            metavar="FILE",
            help="The map as .png or .jpg, or a .css, .gpl or .ase.",
        ),
    ] = None,
    quantize: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write IMAGE in these colors, as a .png.")
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, metavar="N", help="Another seed gives another map.")
    ] = 0,
    paper: Annotated[
        bool, typer.Option("--paper", help="The MFD-SOM paper's plain rule, with no refining.")
    ] = False,
    epochs: Annotated[int | None, _of_the_paper("Passes over the pixels (20)")] = None,
    rate: Annotated[float | None, _of_the_paper("The first learning rate (0.3)")] = None,
    radius: Annotated[float | None, _of_the_paper("The first radius (6)")] = None,
    epsilon: Annotated[float | None, _of_the_paper("How much known colors slow it (0.5)")] = None,
    delta_k: Annotated[float | None, _of_the_paper("How near is known: K (100)")] = None,
    db: Database = None,
    format: PlainFormatOption = PlainFormat.table,
    **filters: Any,
) -> None:
    """Show a picture's colors, which needs no index, or with no picture the collection's.

    \b
    imgsom palette beach.jpg --size 5 -o swatches.png -o colors.ase
    imgsom palette beach.jpg --size 11x11 --quantize rebuilt.png
    imgsom palette --in ~/Pictures/2024 -o year.png
    """
    _check_outputs(image, outs or [], quantize)
    settings = _settings(paper, epochs=epochs, rate=rate, radius=radius, epsilon=epsilon, k=delta_k)
    usual = _PAPER_SIZE if settings and image else None
    shape = usual if size is None else _parse_size(size)
    with Library(db) as library:
        result = library.palette(image, size=shape, rule=rule, seed=seed, paper=settings, **filters)
    for path in outs or []:
        _save(result, path, name=image.stem if image else path.stem)
    if image and quantize:
        _save_rebuilt(result, image, quantize)
    _show(result, format, with_map=image is None)


def _parse_size(text: str) -> int | tuple[int, int]:
    return int(text) if re.fullmatch(r"\s*[0-9]{1,9}\s*", text) else parse_size(text)


def _settings(paper: bool, **options: Any) -> "PaperSettings | None":
    from imgsom.palettes.quantize import PaperSettings

    given = {name: value for name, value in options.items() if value is not None}
    return PaperSettings(**given) if paper or given else None


def _check_outputs(image: Path | None, outs: Sequence[Path], quantize: Path | None) -> None:
    if quantize and not image:
        raise UsageError("--quantize rebuilds one picture. Give it: imgsom palette IMAGE ...")
    named = [path for path in (image, *outs, quantize) if path]
    for first, second in combinations(named, 2):
        if _is_one_file(first, second):
            other = "the picture that is read" if first is image else "another output"
            raise UsageError(f"Cannot write {second}: it is also {other}. Choose another name.")
    for path in outs:
        check_output(path, (*PICTURE_SUFFIXES, ".css", ".gpl", ".ase"))
    if quantize:
        check_output(quantize, [".png"])  # JPEG would add colors of its own


def _is_one_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)


def _save(result: Palette, path: Path, name: str) -> None:
    from imgsom.render import palette_files, swatches  # these load Pillow

    match path.suffix.lower():
        case ".css":
            save_text(palette_files.as_css(result), path)
        case ".gpl":
            save_text(palette_files.as_gpl(result, name), path)
        case ".ase":
            with writing(path) as file:
                file.write(palette_files.as_ase(result, name))
        case _:
            save_picture(swatches.draw_color_map(result), path)


def _save_rebuilt(result: Palette, image: Path, path: Path) -> None:
    from imgsom.images.decode import decode
    from imgsom.palettes.quantize import rebuilt

    save_picture(rebuilt(decode(image), result), path)


def _show(result: Palette, format: PlainFormat, with_map: bool) -> None:
    if format == "table":
        _print_swatches(result, with_map)
        return
    rows = [output.as_row(swatch) for swatch in result.colors]
    psnr = None if result.psnr == math.inf else result.psnr  # JSON has no infinity
    output.show(format, {"colors": rows, "psnr": psnr}, rows, ["hex", "share", "name"])


def _print_swatches(palette: Palette, with_map: bool) -> None:
    """With the map, a color terminal gets that and the largest shares, not hundreds of rows."""
    from rich.console import Console  # these are slow to import, and only a table needs them
    from rich.text import Text

    from imgsom.render.swatches import percent

    console = Console(soft_wrap=True, highlight=False)
    in_color = console.color_system is not None and not console.no_color
    swatches = palette.colors
    if in_color and with_map:
        for row in palette.grid:
            console.print(Text.assemble(*((_NODE, f"on {to_hex(rgb)}") for rgb in row)))
        swatches = swatches[:_ROWS_UNDER_A_MAP]
    indent = f"{_SWATCH} " if in_color else ""
    output.write(indent + output.bold(f"{'hex':7}  {'share':>6}  name") + "\n")
    for swatch in swatches:
        if in_color:
            console.print(Text.assemble((_SWATCH, f"on {swatch.hex}")), end=" ")
        output.print_line(f"{swatch.hex}  {percent(swatch.share):>6}  {swatch.name}")
    if left_out := len(palette.colors) - len(swatches):
        output.print_line(f"And {left_out:,} more, which --format csv lists.")
    if palette.psnr == math.inf:
        output.print_line("These are all of the picture's colors.")
    elif palette.psnr is not None:
        output.print_line(f"PSNR {palette.psnr:.2f} dB")
