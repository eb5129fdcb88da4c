"""A circuit's best edges, and their still picture."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, PathPatch
from matplotlib.path import Path

from cudr.circuits.graph import Edges, Floats
from cudr.circuits.results import Results, TaskResult
from cudr.circuits.statistics.selection import top
from cudr.report.circuits.labels import task_label
from cudr.report.circuits.layout import NODE_HEIGHT, NODE_WIDTH, curve, lay_out

DRAWN_EDGES = 40
_HELPS, _HINDERS, NEUTRAL = "#0b5cad", "#c1272d", "#4a5565"
_PIXELS_AN_INCH = 96


def short_node(name: str) -> str:
    """
    >>> short_node("Resid Start"), short_node("MLP 3"), short_node("A3.5")
    ('input', 'M3', '3.5')
    """
    return {"Resid Start": "input", "Resid End": "output"}.get(name) or (
        name.replace("MLP ", "M").removeprefix("A")
    )


def node_fill(name: str) -> str:
    return {"A": "#e3eefb", "M": "#fff4dc"}.get(name[0], "#e4e8ee")


def drawn_edges(result: TaskResult, most: int = DRAWN_EDGES) -> tuple[Edges, Floats]:
    """The best edges with their exact effects or, in a run that measured none, with NaN."""
    if not result.effects:
        edges = top(result.listed_scores, most)
        return edges, np.full(len(edges), np.nan)
    edges, effects = result.shown_edges()[:most], result.effects
    return edges, np.array([effects[edge] for edge in edges.tolist()])


def edge_looks(effects: Floats) -> list[tuple[str, float]]:
    """Colour and width in pixels. The root keeps weak edges visible beside the strongest."""
    sizes = np.nan_to_num(abs(effects))
    widths = 1 + 4.5 * np.sqrt(sizes / sizes.max(initial=1e-12))
    colours = [_HELPS if effect > 0 else _HINDERS if effect < 0 else NEUTRAL for effect in effects]
    return list(zip(colours, widths.round(1).tolist(), strict=True))


def circuit_figure(results: Results, result: TaskResult) -> Figure:
    edges, effects = drawn_edges(result)
    width, height, nodes, routes = lay_out(results.graph, edges)
    figure = Figure(figsize=(width / _PIXELS_AN_INCH, height / _PIXELS_AN_INCH))
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    axes.text(0, 0, task_label(result.task), va="top", clip_on=True)
    for route, (colour, pixels) in zip(routes, edge_looks(effects), strict=True):
        points = curve(route)
        path = Path(points, [Path.MOVETO, *[Path.CURVE4] * (len(points) - 1)])
        axes.add_artist(PathPatch(path, fill=False, color=colour, lw=0.75 * pixels, alpha=0.6))
    for node, (x, y) in nodes.items():
        name, corner = results.graph.node_names[node], (x - NODE_WIDTH / 2, y - NODE_HEIGHT / 2)
        looks = {"boxstyle": "round,pad=0,rounding_size=4", "fc": node_fill(name), "ec": NEUTRAL}
        axes.add_artist(FancyBboxPatch(corner, NODE_WIDTH, NODE_HEIGHT, lw=0.6, **looks))  # type: ignore[arg-type]
        axes.text(x, y, short_node(name), ha="center", va="center", fontsize=8.5)
    return figure
