"""A labelled matrix."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from cudr.circuits.graph import Floats
from cudr.report.numbers import number


def draw_heatmap(
    axes: Axes,
    values: Floats,
    rows: Sequence[str],
    columns: Sequence[str],
    limits: tuple[float, float],
    digits: int,
) -> None:
    axes.imshow(values, cmap="Blues", vmin=limits[0], vmax=limits[1], aspect="auto")
    axes.set_yticks(range(len(rows)), rows, fontsize=8)
    axes.set_xticks(range(len(columns)), columns, rotation=45, ha="right", fontsize=8)
    for (row, column), value in np.ndenumerate(values):
        colour = "white" if value > limits[0] + 0.6 * (limits[1] - limits[0]) else "black"
        text = axes.text(column, row, number(float(value), digits), ha="center", va="center")
        text.set(color=colour, fontsize=7, in_layout=False)
