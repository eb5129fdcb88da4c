"""Faithfulness curves."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from cudr.circuits.graph import Floats
from cudr.circuits.options import PROTOCOLS, Protocol
from cudr.circuits.results import TaskResult, Trial
from cudr.circuits.statistics.estimates import Estimates, Measure, cluster_count
from cudr.report.circuits.labels import circuit_label, line_styles, task_label

_COLUMNS = 4
_UPRIGHT_TICKS = 4


def curve_names(results: Sequence[TaskResult]) -> list[str]:
    """The circuits that were tested at every size, which starts from none."""
    return list(dict.fromkeys(t.circuit for r in results for t in r.trials if t.edges == 0))


def overall_figure(estimates: Estimates, results: Sequence[TaskResult]) -> Figure:
    # L2 exists for a few relations only, so its mean would be of other tasks than the rest.
    names = [name for name in curve_names(results) if name != "L2"]
    task = results[0].task
    return compared_figure(
        {circuit_label(name, task): (estimates, results, name) for name in names}
    )


def compared_figure(lines: Mapping[str, tuple[Estimates, Sequence[TaskResult], str]]) -> Figure:
    """A panel for each protocol. Each line is one circuit of one run, over some tasks."""
    figure, styles = Figure(figsize=(10, 3.6)), line_styles(lines)
    for axes, protocol in zip(figure.subplots(1, 2), PROTOCOLS, strict=True):
        measures = {e.headline(protocol, rs[0].task.framework) for e, rs, _ in lines.values()}
        measure: Measure = measures.pop() if len(measures) == 1 else "recovery"
        for label, (estimates, results, circuit) in lines.items():
            _draw(axes, estimates, results, (circuit, protocol, measure), label, styles[label])
        _finish(axes)
        axes.set(title=protocol, xlabel="edges", ylabel=measure)
    add_legend(figure)
    return figure


def by_task_figure(
    estimates: Estimates, results: Sequence[TaskResult], protocol: Protocol
) -> Figure:
    rows = -(-len(results) // _COLUMNS)
    figure = Figure(figsize=(10, 0.4 + 1.9 * rows))
    measure = estimates.headline(protocol, results[0].task.framework)
    labels = {name: circuit_label(name, results[0].task) for name in curve_names(results)}
    styles = line_styles(labels)
    for index, result in enumerate(results):
        axes = figure.add_subplot(rows, _COLUMNS, index + 1)
        for name in curve_names([result]):
            _draw(axes, estimates, [result], (name, protocol, measure), labels[name], styles[name])
        _finish(axes)
        axes.set_title(f"{task_label(result.task)} (n = {cluster_count([result])})", fontsize=9)
    figure.supxlabel("edges", fontsize=9)
    figure.supylabel(f"{protocol} {measure}", fontsize=9)
    add_legend(figure)
    return figure


def log_edges(axes: Axes) -> None:
    """A logarithmic axis, with a tick at each size that was tested."""
    curves = (line for line in axes.lines if line.get_marker() == ".")
    sizes = sorted({int(size) for line in curves for size in np.asarray(line.get_xdata())})
    axes.set_xscale("log")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.xaxis.set_minor_locator(NullLocator())
    if len(sizes) > _UPRIGHT_TICKS:
        axes.tick_params("x", labelrotation=90)


def draw_curve(
    axes: Axes,
    sizes: Sequence[int],
    values: Floats,
    margins: Floats,
    label: str,
    style: dict[str, Any],
) -> None:
    axes.plot(sizes, values, marker=".", label=label, **style)
    band = values - margins, values + margins
    axes.fill_between(sizes, *band, color=style["color"], alpha=0.13, linewidth=0)


def add_legend(figure: Figure) -> None:
    # By marker, since matplotlib's own choice leaves out a run whose name starts with "_".
    curves = [line for axes in figure.axes for line in axes.lines if line.get_marker() == "."]
    if handles := {str(line.get_label()): line for line in curves}:
        figure.legend(list(handles.values()), list(handles), loc="outside right upper")


def _draw(
    axes: Axes,
    estimates: Estimates,
    results: Sequence[TaskResult],
    what: tuple[str, Protocol, Measure],
    label: str,
    style: dict[str, Any],
) -> None:
    circuit, protocol, measure = what
    sizes = estimates.results.sizes[1:]
    points = [estimates(results, Trial(circuit, protocol, size), measure) for size in sizes]
    values, margins = np.array([point[:2] for point in points]).reshape(-1, 2).T
    if np.isfinite(values).any():
        draw_curve(axes, sizes, values, margins, label, style)


def _finish(axes: Axes) -> None:
    if not axes.lines:
        note = "no ratio: its denominator\nmay be zero"
        axes.text(0.5, 0.5, note, ha="center", va="center", transform=axes.transAxes)
        axes.set(xticks=[], yticks=[])
        return
    log_edges(axes)
    for level in (0, 1):
        axes.axhline(level, color="#d5dae1", linewidth=0.8, zorder=0)
    # A wide interval must not flatten the curves.
    values = np.concatenate([np.asarray(line.get_ydata(), float) for line in axes.lines])
    axes.set_ylim(np.nanmin(values) - 0.2, np.nanmax(values) + 0.2)
