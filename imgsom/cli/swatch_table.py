"""A palette on the terminal: a table, with the colors themselves wherever they can be shown."""

import math

from rich.console import Console
from rich.text import Text

from imgsom.cli import output
from imgsom.color import to_hex
from imgsom.records import Palette
from imgsom.render.swatches import percent

_SWATCH, _NODE = " " * 6, " " * 2
_ROWS_UNDER_A_MAP = 16


def print_swatches(palette: Palette, with_map: bool) -> None:
    """With the map, a color terminal gets that and the largest shares, not hundreds of rows."""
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
