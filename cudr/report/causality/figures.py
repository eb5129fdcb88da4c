"""The figures on implicit causality: one panel for each model, people first."""

import textwrap
from collections.abc import Callable, Sequence
from math import ceil

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from cudr.causality.design.columns import CAUSE, CONSEQUENCE, RELATIONS, VERB_TYPES
from cudr.report.causality.entries import SHORT_TYPES, Entry, twins
from cudr.report.pictures import STYLE, name_points

_MAX_COLUMNS = 5
_TYPE_STYLES = dict(zip(VERB_TYPES, (("#0072b2", "o"), ("#d55e00", "^")), strict=True))
_STRIP_HEIGHTS = dict(zip(VERB_TYPES, (70, 30), strict=True))
_RELATION_COLOURS = dict(
    zip(RELATIONS, ("#0072b2", "#009e73", "#d55e00", "#f0c442", "#b4bac4"), strict=True)
)


@matplotlib.rc_context(STYLE)
def bias_figure(entries: Sequence[Entry], measure: str = "bias") -> Figure:
    """Each verb's subject bias after a cause against that after a consequence."""

    def draw(axes: Axes, entry: Entry) -> None:
        own = "bias" if entry.is_human else measure
        verbs = entry.result["verbs"]
        roles = [role for role in (CAUSE, CONSEQUENCE) if entry.has_figure(f"{role}_{own}")]
        axes.set(xlim=(-5, 105), ylim=(-5, 105), xticks=(0, 50, 100), yticks=(0, 50, 100))
        if not roles:
            _say_empty(axes)
            return
        axes.axvline(50, color="#d5dae1", linewidth=0.8, zorder=0)
        for kind, (colour, marker) in _TYPE_STYLES.items():
            values = {
                v["verb"]: [v[f"{role}_{own}"] for role in roles]
                for v in verbs
                if v["verb_type"] == kind
            }
            values = {verb: biases for verb, biases in values.items() if None not in biases}
            points = 100 * np.array([*values.values()])
            if not len(points):
                continue
            if len(roles) == 1:  # a strip for each verb type, fanned out so that verbs stay apart
                fan = np.linspace(-8, 8, len(points) + 2)[1:-1]
                points = np.c_[points, _STRIP_HEIGHTS[kind] + fan]
            x, y = points.T
            axes.scatter(x.mean(), y.mean(), s=55, color=colour, marker="D", edgecolors="black")
            drawn = axes.scatter(x, y, s=16, color=colour, marker=marker, alpha=0.65, linewidths=0)
            # Verbs with the same biases hide each other, so the point names them all.
            same = [
                [v for v, p in zip(values, points, strict=True) if (p == q).all()] for q in points
            ]
            name_points(drawn, map(", ".join, same))
        axes.set_xlabel(f"subject after {roles[0]} (%)")
        if len(roles) == 1:
            axes.set_yticks(list(_STRIP_HEIGHTS.values()), SHORT_TYPES.values())
        else:
            axes.axhline(50, color="#d5dae1", linewidth=0.8, zorder=0)
            axes.set_ylabel("after consequence (%)")

    figure = _panels(entries, draw)
    handles = [
        Line2D([], [], color=colour, marker=marker, linestyle="", label=f"{kind} ({short})")
        for (kind, (colour, marker)), short in zip(
            _TYPE_STYLES.items(), SHORT_TYPES.values(), strict=True
        )
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=2)
    return figure


@matplotlib.rc_context(STYLE)
def relation_figure(entries: Sequence[Entry], coding: str) -> Figure:
    """The shares of the discourse relations after a bare comma, by verb type."""

    def draw(axes: Axes, entry: Entry) -> None:
        counts = entry.result["experiment_2"][coding]["counts"]
        totals = [sum(counts[kind].values()) for kind in VERB_TYPES]
        if not any(totals):
            _say_empty(axes)
            return
        for position, (kind, total) in enumerate(zip(VERB_TYPES, totals, strict=True)):
            if total:
                shares = np.array([100 * counts[kind][relation] / total for relation in RELATIONS])
                colours = list(_RELATION_COLOURS.values())
                axes.bar(position, shares, 0.7, bottom=shares.cumsum() - shares, color=colours)
                explained = shares[RELATIONS.index("explanation")]  # the lowest bar
                if explained >= 10:  # a smaller one has no room for its label
                    label = f"{explained:.0f}%"
                    axes.text(
                        position, explained / 2, label, color="white", ha="center", va="center"
                    )
        labels = [f"{s}\nn = {n:,}" for s, n in zip(SHORT_TYPES.values(), totals, strict=True)]
        axes.set_xticks((0, 1), labels)
        axes.set(xlim=(-0.6, 1.6), ylim=(0, 100), yticks=(0, 50, 100), ylabel="share (%)")

    figure = _panels(entries, draw)
    handles = [Patch(color=colour, label=name) for name, colour in _RELATION_COLOURS.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
    return figure


def _panels(entries: Sequence[Entry], draw: Callable[[Axes, Entry], None]) -> Figure:
    """Foundation models above their instruction twins; a plain row where there are none."""
    stacked = any(entry.is_instructed for entry in entries)
    columns: Sequence[Sequence[Entry | None]] = (
        twins(entries) if stacked else [(entry,) for entry in entries]
    )
    height = len(columns[0])
    bands = ceil(len(columns) / _MAX_COLUMNS)
    width = ceil(len(columns) / bands)
    inches = 2.25 if width > 3 else 2.9
    figure = Figure(figsize=(max(inches * width, 5.8), inches * height * bands + 0.5))
    grid = figure.add_gridspec(height * bands, width)
    for index, column in enumerate(columns):
        for row, entry in enumerate(column):
            if entry:
                axes = figure.add_subplot(grid[index // width * height + row, index % width])
                title = textwrap.fill(entry.label, int(11.5 * inches), max_lines=3, placeholder="…")
                axes.set_title(title, fontsize=9)
                axes.set_box_aspect(1)
                draw(axes, entry)
    return figure


def _say_empty(axes: Axes) -> None:
    axes.set(xticks=(), yticks=())
    axes.text(0.5, 0.5, "no usable\ncontinuation", ha="center", transform=axes.transAxes)
