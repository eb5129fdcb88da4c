"""The report's part on how circuits carry over to other relations and frameworks (RQ2)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from cudr.circuits.graph import Floats
from cudr.circuits.options import PROTOCOLS, Protocol
from cudr.circuits.results import Results, TaskResult
from cudr.circuits.statistics.comparisons import (
    CASE_EDGES,
    correlation,
    failed_transfers,
    overlaps,
    transfers,
)
from cudr.circuits.statistics.estimates import Estimates
from cudr.report.circuits.heatmap import draw_heatmap
from cudr.report.circuits.labels import framework_label, task_label
from cudr.report.numbers import number
from cudr.report.page import Content, Plot, Table

_CASES, _MISSING_EDGES = 2, 6


class Crossing(NamedTuple):
    """Each source circuit on each task of one framework, but for its own."""

    framework: str
    protocol: Protocol
    measure: str
    overlaps: Floats
    ratios: Floats

    @property
    def correlation(self) -> float:
        return correlation(self.overlaps, self.ratios)


def crossings(estimates: Estimates) -> Iterator[Crossing]:
    results = estimates.results
    sources, size = _sources(results)
    for framework in results.frameworks if sources else ():
        targets = results.of(framework)
        others = np.array([[source is not target for target in targets] for source in sources])
        shared = overlaps(sources, targets, size)
        for protocol in PROTOCOLS:
            ratios = transfers(estimates, sources, targets, protocol, size)
            measure = estimates.headline(protocol, framework)
            yield Crossing(framework, protocol, measure, shared[others], ratios[others])


def transfer_blocks(estimates: Estimates) -> Iterator[Content]:
    results = estimates.results
    sources, size = _sources(results)
    if not sources:
        return
    mixed = len({result.task.framework for result in sources}) > 1
    names = [task_label(result.task, with_framework=mixed) for result in sources]
    extent = min(10, 3 + 0.55 * len(names)), 1.6 + 0.26 * len(names)

    figure = Figure(figsize=extent)
    draw_heatmap(figure.add_subplot(), overlaps(sources, sources, size), names, names, (0, size), 0)
    caption = f"Edges shared among each two circuits' best {size} (the paper's Figure 7a)."
    yield Plot("transfer/overlap", caption, figure)
    for protocol in PROTOCOLS:
        figure = Figure(figsize=extent)
        ratios = transfers(estimates, sources, sources, protocol, size)
        draw_heatmap(figure.add_subplot(), ratios, names, names, (0, 1.1), 2)
        measure = estimates.headline(protocol, *(result.task.framework for result in sources))
        caption = (
            f"{protocol} {measure} of each row's circuit of {size} edges on each column's task."
        )
        yield Plot(f"transfer/{protocol}", caption, figure)
    caption = (
        "Transfer against overlap with the target's own circuit, within the source framework and "
        "across frameworks (the paper's Figures 7b and 7c). The points are not independent."
    )
    yield Plot("transfer/correlation", caption, _scatter_figure(list(crossings(estimates))))
    yield from _case_tables(results, sources)


def _sources(results: Results) -> tuple[list[TaskResult], int]:
    first = results.of(results.frameworks[0])
    sources = {"none": [], "source": first, "all": results.subjects}[results.settings["transfer"]]
    size = min(results.settings["transfer_edges"], len(results.graph))
    return sources if len(sources) > 1 else [], size


def _scatter_figure(found: Sequence[Crossing]) -> Figure:
    columns = len(found) // len(PROTOCOLS)
    figure = Figure(figsize=(min(10, 4 * columns), 4.8))
    grid = figure.subplots(len(PROTOCOLS), columns, squeeze=False)
    for axes, crossing in zip(grid.T.flat, found, strict=True):
        axes.scatter(crossing.overlaps, crossing.ratios, s=8, alpha=0.5, color="#0b5cad")
        axes.set_title(f"{framework_label(crossing.framework)}: r = {number(crossing.correlation)}")
        axes.set(xlabel="shared edges", ylabel=f"{crossing.protocol} {crossing.measure}")
    return figure


def _case_tables(results: Results, sources: Sequence[TaskResult]) -> Iterator[Table]:
    for framework in results.frameworks[1:]:
        rows = [
            [
                case.task,
                len(case.texts),
                " ¶ ".join(case.texts[:_CASES]),
                ", ".join(results.graph.edge_names(case.missing[:_MISSING_EDGES])),
            ]
            for case in failed_transfers(sources, results.of(framework))
        ]
        caption = (
            f"{framework_label(framework)} pairs that its own circuit gets right and the source's "
            f"wrong, under patch_in at {CASE_EDGES} edges in the first repeat (the paper's Table 5)"
        )
        if rows:
            columns = ["Task", "Pairs", "Examples", "Best edges that the source lacks"]
            yield Table(caption, columns, rows, folded=framework != "sdrt")
