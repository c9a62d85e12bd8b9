"""The figures that `benchmarks.paper` draws."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

PANEL_INCHES = 3.2
DPI = 110


def panels(rows: int, cols: int, **options: object) -> tuple[Figure, np.ndarray]:
    figure = Figure((PANEL_INCHES * cols, PANEL_INCHES * rows), dpi=DPI, layout="constrained")
    return figure, figure.subplots(rows, cols, squeeze=False, **options)


def draw_pictures(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """Rows of pictures, each under its title."""
    figure, axes = panels(len(rows), len(rows[0]))
    for row, row_axes in zip(rows, axes, strict=True):
        for (title, picture), axis in zip(row.items(), row_axes, strict=True):
            axis.imshow(picture)
            axis.set_title(title, fontsize="medium")
            axis.set_axis_off()
    figure.savefig(path)


def draw_points(path: Path, sets: Sequence[tuple[np.ndarray, Mapping[str, np.ndarray]]]) -> None:
    """For each set of points, each map's nodes on top of it."""
    figure, axes = panels(len(sets), len(sets[0][1]))
    for (points, maps), row_axes in zip(sets, axes, strict=True):
        for (title, nodes), axis in zip(maps.items(), row_axes, strict=True):
            axis.scatter(*points.T, s=1, color="silver")
            axis.scatter(*nodes.T, s=9, color="crimson")
            axis.set(title=title, xlim=(0, 1), ylim=(0, 1), aspect="equal", xticks=[], yticks=[])
    figure.savefig(path)


def draw_cubes(path: Path, grids: Mapping[str, np.ndarray]) -> None:
    """Each map's colors at their places in the RGB cube."""
    figure, axes = panels(1, len(grids), subplot_kw={"projection": "3d"})
    figure.set_size_inches(1.6 * figure.get_size_inches())
    for (title, grid), axis in zip(grids.items(), axes[0], strict=True):
        colors = grid.reshape(-1, 3)
        axis.scatter(*colors.T, c=colors / 255, depthshade=False, edgecolors="gray", linewidths=0.3)
        axis.set(title=title, xlabel="Red", ylabel="Green", zlabel="Blue")
        axis.set(xlim=(0, 255), ylim=(0, 255), zlim=(0, 255))
        axis.set_box_aspect(None, zoom=0.88)
    figure.savefig(path)


def draw_psnr(path: Path, sides: Sequence[int], curves: Mapping[str, Sequence[float]]) -> None:
    figure, axes = panels(1, 1)
    figure.set_figwidth(2 * PANEL_INCHES)
    for name, values in curves.items():
        axes[0, 0].plot([f"{side}×{side}" for side in sides], values, marker="o", label=name)
    axes[0, 0].set(xlabel="Map", ylabel="Mean PSNR (dB)")
    axes[0, 0].legend()
    figure.savefig(path)
