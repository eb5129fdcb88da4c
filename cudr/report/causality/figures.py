"""The figures on implicit causality: one panel for each model, people first."""

import textwrap
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from math import ceil
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from cudr.causality.design.columns import RELATIONS, VERB_TYPES
from cudr.causality.statistics.effects import EFFECTS
from cudr.causality.statistics.summaries import MENTION_ROLES
from cudr.report.causality.entries import ROLE_LABELS, Entry, has_twins, short_type, twins
from cudr.report.pictures import STYLE, name_points

_MAX_COLUMNS = 5
_MOST_NAMES = 40  # of one point
_PAPER_STYLES = dict(zip(VERB_TYPES, (("#0072b2", "o"), ("#d55e00", "^")), strict=True))
_OTHER_COLOURS, _OTHER_MARKERS = ("#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"), "svPX"
_GUIDE: dict[str, Any] = {"color": "#d5dae1", "linewidth": 0.8, "zorder": 0}
_RELATION_COLOURS = dict(
    zip(RELATIONS, ("#0072b2", "#009e73", "#d55e00", "#f0c442", "#b4bac4"), strict=True)
)


@matplotlib.rc_context(STYLE)
def bias_figure(entries: Sequence[Entry], measure: str = "bias") -> Figure:
    """Each verb's subject bias after a cause against that after a consequence."""
    styles = _type_styles(entries)

    def draw(axes: Axes, entry: Entry) -> None:
        own = "bias" if entry.is_human else measure
        roles = [role for role in MENTION_ROLES if entry.has_figure(f"{role}_{own}")][:2]
        if not roles:
            _say_empty(axes)
            return
        kinds = _verb_points(axes, entry, [f"{role}_{own}" for role in roles], styles)
        axes.set_xlabel(f"subject after {ROLE_LABELS[roles[0]]} (%)")
        if len(roles) == 1:
            axes.set_yticks(_strip_heights(len(kinds)), [short_type(kind)[:12] for kind in kinds])
        else:
            axes.set_ylabel(f"after {ROLE_LABELS[roles[1]]} (%)")

    return _with_type_legend(_panels(entries, draw), styles)


@matplotlib.rc_context(STYLE)
def norm_figure(entries: Sequence[Entry], measure: str) -> Figure:
    """Each verb's subject bias against people's after a cause."""
    styles = _type_styles(entries)

    def draw(axes: Axes, entry: Entry) -> None:
        role = next(role for role in MENTION_ROLES if entry.has_figure(f"{role}_{measure}"))
        _verb_points(axes, entry, ["norm", f"{role}_{measure}"], styles)
        axes.set(xlabel="people after cause (%)", ylabel=f"subject after {ROLE_LABELS[role]} (%)")

    return _with_type_legend(_panels(entries, draw), styles)


@matplotlib.rc_context(STYLE)
def effect_figure(entries: Sequence[Entry], names: Sequence[str]) -> Figure:
    """A panel for each effect, with each entry's estimate and interval."""
    bands = ceil(len(names) / 4)
    width = ceil(len(names) / bands)
    figure = Figure(figsize=(2.2 + 2.1 * width, bands * (1.0 + 0.24 * len(entries))))
    panels = figure.subplots(bands, width, sharey=True, squeeze=False).flatten()
    for axes in panels[len(names) :]:
        axes.remove()
    for axes, name in zip(panels, names, strict=False):
        axes.axvline(0, color="#8a93a0", linewidth=0.8, zorder=0)
        for row, entry in enumerate(entries):
            if found := entry.effects.get(name):
                colour = (
                    "#555555" if entry.is_human else "#d55e00" if entry.is_instructed else "#0072b2"
                )
                axes.hlines(row, found["low"], found["high"], color=colour)
                axes.plot(found["value"], row, "o", color=colour, markersize=4)
        axes.set_title(textwrap.fill(EFFECTS[name].title, 30), fontsize=9)
        axes.locator_params(axis="x", nbins=4)
    labels = [textwrap.shorten(entry.label, 48, placeholder="…") for entry in entries]
    panels[0].set_yticks(range(len(entries)), labels)
    panels[0].set_ylim(len(entries) - 0.4, -0.6)
    return figure


@matplotlib.rc_context(STYLE)
def relation_figure(entries: Sequence[Entry], coding: str) -> Figure:
    """The shares of the discourse relations where the prompt has no connective, by verb type."""

    def draw(axes: Axes, entry: Entry) -> None:
        counts = entry.result["experiment_2"][coding]["counts"]
        totals = [sum(counts[kind].values()) for kind in counts]
        if not any(totals):
            _say_empty(axes)
            return
        for position, (kind, total) in enumerate(zip(counts, totals, strict=True)):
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
        names = [short_type(kind)[: 24 // len(counts)] for kind in counts]
        labels = [f"{name}\nn = {n:,}" for name, n in zip(names, totals, strict=True)]
        axes.set_xticks(range(len(counts)), labels)
        axes.set(xlim=(-0.6, len(counts) - 0.4), ylim=(0, 100), yticks=(0, 50, 100))
        axes.set_ylabel("share (%)")

    figure = _panels(entries, draw)
    handles = [Patch(color=colour, label=name) for name, colour in _RELATION_COLOURS.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
    return figure


def _type_styles(entries: Sequence[Entry]) -> dict[str, tuple[str, str]]:
    """A colour and a marker for each verb type."""
    kinds = sorted({verb["verb_type"] for entry in entries for verb in entry.result["verbs"]})
    others = zip(cycle(_OTHER_COLOURS), cycle(_OTHER_MARKERS))
    papers = {kind: style for kind, style in _PAPER_STYLES.items() if kind in kinds}
    return papers | {kind: next(others) for kind in kinds if kind not in papers}


def _verb_points(
    axes: Axes, entry: Entry, figures: Sequence[str], styles: Mapping[str, tuple[str, str]]
) -> list[str]:
    """Draw two figures of each verb, or one in a strip for each type. Returns the types drawn."""
    axes.set(xlim=(-5, 105), ylim=(-5, 105), xticks=(0, 50, 100), yticks=(0, 50, 100))
    axes.axvline(50, **_GUIDE)
    if len(figures) == 2:
        axes.axhline(50, **_GUIDE)
    verbs: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for verb in entry.result["verbs"]:
        if None not in (values := [verb.get(name) for name in figures]):
            verbs[verb["verb_type"]][verb["verb"]] = values
    kinds = [kind for kind in styles if kind in verbs]
    for kind, height in zip(kinds, _strip_heights(len(kinds)), strict=True):
        (colour, marker), points = styles[kind], 100 * np.array([*verbs[kind].values()])
        if len(figures) == 1:  # fanned out, so that verbs stay apart
            fan = np.linspace(-24, 24, len(points) + 2)[1:-1] / (len(kinds) + 1)
            points = np.c_[points, height + fan]
        x, y = points.T
        axes.scatter(x.mean(), y.mean(), s=55, color=colour, marker="D", edgecolors="black")
        drawn = axes.scatter(x, y, s=16, color=colour, marker=marker, alpha=0.65, linewidths=0)
        # Verbs with the same biases hide each other, so the point names them all.
        same = defaultdict(list)
        for verb, point in zip(verbs[kind], points.tolist(), strict=True):
            same[*point].append(verb)
        name_points(drawn, (", ".join(same[*point][:_MOST_NAMES]) for point in points.tolist()))
    return kinds


def _strip_heights(count: int) -> list[float]:
    return [100 * (count - place) / (count + 1) for place in range(count)]


def _with_type_legend(figure: Figure, styles: Mapping[str, tuple[str, str]]) -> Figure:
    handles = [
        Line2D([], [], color=colour, marker=marker, linestyle="", label=_type_label(kind))
        for kind, (colour, marker) in styles.items()
    ]
    if set(styles) - {""}:
        figure.legend(handles=handles, loc="outside lower center", ncols=2)
    return figure


def _type_label(kind: str) -> str:
    return f"{kind} ({short_type(kind)})" if kind in VERB_TYPES else kind or "no class"


def _panels(entries: Sequence[Entry], draw: Callable[[Axes, Entry], None]) -> Figure:
    """Foundation models above their instruction twins; a plain row where there are none."""
    stacked = has_twins(entries)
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
