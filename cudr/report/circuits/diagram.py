"""Pictures of a circuit: a static one, and the data of the interactive viewer."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from cudr.circuits.graph import Edges, Floats, Graph
from cudr.circuits.results import Results, TaskResult
from cudr.circuits.statistics.selection import LEAF_EDGES, top
from cudr.report.circuits.labels import task_label
from cudr.report.page import Widget

DRAWN_EDGES = 40
_HELPS, _HINDERS, _NEUTRAL = "#0b5cad", "#c1272d", "#4a5565"


def node_places(graph: Graph) -> Floats:
    """[nodes, 2] in the unit square: layers run left to right, heads stand above the MLP row."""
    layer, slot = np.divmod(np.arange(len(graph.node_names)) - 1, graph.heads + 1)
    is_head = (slot < graph.heads) & (layer < graph.layers)
    across = layer + np.where(is_head, 0.0, 0.45)
    across[0], across[-1] = -1, graph.layers + 0.5
    up = np.where(is_head, 0.36 + 0.6 * slot / max(graph.heads - 1, 1), 0.2)
    up[-1] = 0.5
    return np.stack([0.04 + 0.92 * (across + 1) / (graph.layers + 1.5), up], 1)


def reader_shifts(graph: Graph) -> list[float]:
    """How far left or right of a head's centre its q, k and v edges end, so that all three show."""
    return [{"Q": -0.009, "V": 0.009}.get(name[-1], 0.0) for name in graph.reader_names]


def short_node(name: str) -> str:
    """
    >>> short_node("Resid Start"), short_node("MLP 3"), short_node("A3.5")
    ('input', 'M3', '3.5')
    """
    return {"Resid Start": "input", "Resid End": "output"}.get(name) or (
        name.replace("MLP ", "M").removeprefix("A")
    )


def drawn_edges(result: TaskResult, most: int = LEAF_EDGES) -> tuple[Edges, Floats]:
    """The best edges with their exact effects or, in a run that measured none, with NaN."""
    if not result.effects:
        edges = top(result.listed_scores, most)
        return edges, np.full(len(edges), np.nan)
    edges, effects = result.shown_edges()[:most], result.effects
    return edges, np.array([effects[edge] for edge in edges.tolist()])


def _strengths(effects: Floats) -> Floats:
    """From 0 to 1. The root keeps weak edges visible beside one that carries the whole effect."""
    sizes = np.nan_to_num(abs(effects))
    strengths: Floats = np.sqrt(sizes / max(sizes.max(), 1e-12))
    return strengths


def circuit_figure(results: Results, result: TaskResult) -> Figure:
    graph, places = results.graph, node_places(results.graph)
    edges, effects = drawn_edges(result, DRAWN_EDGES)
    sources, targets = graph.writers[edges], graph.reader_nodes[graph.readers[edges]]
    shifts = reader_shifts(graph)
    figure = Figure(figsize=(10, 4.2))
    axes = figure.add_subplot(xlim=(0, 1), ylim=(0, 1))
    axes.set_axis_off()
    axes.set_title(task_label(result.task), loc="left")
    for edge, source, target, effect, strength in zip(
        edges, sources, targets, effects, _strengths(effects), strict=True
    ):
        start, end = places[source], places[target] + (shifts[graph.readers[edge]], 0)
        # Edges along the row of MLPs bend below it, so that they do not hide each other.
        bend = (-0.5 if start[1] == end[1] == places[0, 1] else 0.12) * (end[0] - start[0])
        middle = (start + end) / 2 + (0, max(bend, -0.38))
        curve = Path([start, middle, end], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
        colour = _HELPS if effect > 0 else _HINDERS if effect < 0 else _NEUTRAL
        axes.add_patch(PathPatch(curve, fill=False, color=colour, lw=0.5 + 3 * strength, alpha=0.5))
    for node in np.union1d(sources, targets):
        name = graph.node_names[node]
        fill = {"A": "#e3eefb", "M": "#fff4dc"}.get(name[0], "#e4e8ee")
        box = {"boxstyle": "round,pad=0.25", "fc": fill, "ec": _NEUTRAL, "lw": 0.6}
        x, y = places[node]
        axes.text(x, y, short_node(name), ha="center", va="center", fontsize=8, bbox=box)
    return figure


def viewer(results: Results, tasks: Sequence[TaskResult]) -> Widget:
    graph = results.graph

    def edges_of(result: TaskResult) -> list[tuple[int, int, float | None, float]]:
        edges, effects = drawn_edges(result)
        rounded = [None if np.isnan(effect) else float(f"{effect:.3g}") for effect in effects]
        ends = graph.writers[edges].tolist(), graph.readers[edges].tolist()
        return list(zip(*ends, rounded, _strengths(effects).round(2).tolist(), strict=True))

    return Widget(
        "viewer.html",
        {
            "nodes": graph.node_names,
            "labels": [short_node(name) for name in graph.node_names],
            "places": node_places(graph).round(4).tolist(),
            "readers": graph.reader_names,
            "readerShifts": reader_shifts(graph),
            "readerNodes": graph.reader_nodes.tolist(),
            "circuits": [
                {"name": task_label(result.task, with_framework=True), "edges": edges_of(result)}
                for result in tasks
            ],
        },
    )
