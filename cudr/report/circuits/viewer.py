"""The data of the interactive viewer. Its script only draws what is laid out here."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np

from cudr.circuits.graph import Edges, Graph
from cudr.circuits.results import Results, TaskResult
from cudr.circuits.statistics.selection import LEAF_EDGES
from cudr.report.circuits.diagram import DRAWN_EDGES, drawn_edges, edge_looks, node_fill, short_node
from cudr.report.circuits.labels import task_label
from cudr.report.circuits.layout import NODE_HEIGHT, NODE_WIDTH, lay_out
from cudr.report.page import Section, Widget, render_page

_SIZES = (10, 20, DRAWN_EDGES, 100, 240)


def viewer(results: Results, tasks: Sequence[TaskResult]) -> Widget:
    circuits = [_circuit(results.graph, result) for result in tasks]
    data = {"circuits": circuits, "usual": DRAWN_EDGES, "box": [NODE_WIDTH, NODE_HEIGHT]}
    return Widget("viewer.html", data)


def notebook_view(results: Results, result: TaskResult) -> str:
    """In a frame, which keeps the viewer's styles and script apart from the notebook's."""
    page = render_page("", [Section("", [viewer(results, [result])])])
    return (
        f'<iframe srcdoc="{escape(page)}" sandbox="allow-scripts allow-downloads" '
        'style="width: 100%; height: 860px; border: 0"></iframe>'
    )


def _circuit(graph: Graph, result: TaskResult) -> dict[str, Any]:
    edges, effects = drawn_edges(result, LEAF_EDGES if result.effects else _SIZES[-1])
    ends = graph.writers[edges].tolist(), graph.reader_nodes[graph.readers[edges]].tolist()
    rows = zip(
        graph.edge_names(edges), *ends, map(_rounded, effects), edge_looks(effects), strict=True
    )
    sizes = [size for size in _SIZES if size < len(edges)] + [len(edges)]
    return {
        "name": task_label(result.task, with_framework=True),
        "edges": [
            {"name": name, "from": source, "to": target, "effect": effect, "looks": looks}
            for name, source, target, effect, looks in rows
        ],
        "layouts": {size: lay_out(graph, edges[:size])._asdict() for size in sizes},
        "nodes": {node: _node(graph, result, node) for node in {*ends[0], *ends[1]}},
        "spans": result.spans,
        "examples": result.examples,
    }


def _node(graph: Graph, result: TaskResult, node: int) -> dict[str, Any]:
    name = graph.node_names[node]
    found: dict[str, Any] = {"name": name, "label": short_node(name), "fill": node_fill(name)}
    if result.node_effects.size and node < len(graph.writer_names):
        found["direct"], found["knockOut"] = map(_rounded, result.node_effects[:, node])
    heads: Edges = np.flatnonzero(graph.head_nodes == node)
    for head in heads if result.attention.size else ():
        found["attention"] = result.attention[head].astype(float).round(2).tolist()
        found["examples"] = result.example_attention[head].astype(float).round(2).tolist()
    return found


def _rounded(value: float) -> float | None:
    return None if np.isnan(value) else float(f"{value:.3g}")
