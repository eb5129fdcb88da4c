"""Where a circuit's nodes and edges go in a drawing, so that no edge passes behind a node.

1. Each node stands one row above the highest node that it reads, with the input at the bottom.
2. An edge gets a lane of its own in every row that it crosses.
3. Rows are sorted, up and down in turn, by the mean place of what each item is joined to.
4. Items move toward that mean as far as their neighbours in the row leave room.
"""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from cudr.circuits.graph import Edges, Graph

NODE_WIDTH, NODE_HEIGHT = 46, 20
_ROW_STEP, _LANE_WIDTH, _NODE_GAP, _MARGIN = 52, 7, 10, 16
_SWEEPS = 8
_PORTS = {"Q": -14, "V": 14}  # where an edge meets a head, from its centre; K is in the middle

Point = tuple[float, float]
_Item = tuple[int, int]  # a node as (node, -1), or a lane as (the edge's place in the list, row)


class Layout(NamedTuple):
    """In pixels, with y growing downward."""

    width: float
    height: float
    nodes: dict[int, Point]  # centres
    # For each edge, the ends of pieces that are in turn a bend between rows and a straight lane.
    routes: list[list[Point]]


def lay_out(graph: Graph, edges: Edges) -> Layout:
    sources = graph.writers[edges].tolist()
    targets = graph.reader_nodes[graph.readers[edges]].tolist()
    row_of = dict.fromkeys(sorted({*sources, *targets}), 0)
    for source, target in sorted(zip(sources, targets, strict=True)):
        row_of[target] = max(row_of[target], row_of[source] + 1)
    rows: list[list[_Item]] = [[] for _ in range(max(row_of.values()) + 1)]
    for node, row in row_of.items():
        rows[row].append((node, -1))
    chains = []
    for index, (source, target) in enumerate(zip(sources, targets, strict=True)):
        lanes = [(index, row) for row in range(row_of[source] + 1, row_of[target])]
        for lane in lanes:
            rows[lane[1]].append(lane)
        chains.append([(source, -1), *lanes, (target, -1)])
    x = _across(rows, chains)

    def y(row: int) -> float:
        return _MARGIN + NODE_HEIGHT / 2 + _ROW_STEP * (len(rows) - 1 - row)

    routes, half = [], NODE_HEIGHT / 2
    for reader, (start, *lanes, end) in zip(graph.readers[edges], chains, strict=True):
        route = [(x[start], y(row_of[start[0]]) - half)]
        route += [(x[lane], y(lane[1]) + side) for lane in lanes for side in (half, -half)]
        port = _PORTS.get(graph.reader_names[reader][-1], 0)
        routes.append([*route, (x[end] + port, y(row_of[end[0]]) + half)])
    nodes = {node: (x[node, -1], y(row)) for node, row in row_of.items()}
    return Layout(max(x.values()) + NODE_WIDTH / 2 + _MARGIN, y(0) + half + _MARGIN, nodes, routes)


def curve(route: list[Point]) -> list[Point]:
    """The start of a route, and then three points for each cubic Bézier piece."""
    points = [route[0]]
    for (x0, y0), (x1, y1) in pairwise(route):
        points += [(x0, (y0 + y1) / 2), (x1, (y0 + y1) / 2), (x1, y1)]
    return points


def _across(rows: list[list[_Item]], chains: list[list[_Item]]) -> dict[_Item, float]:
    """Steps 3 and 4."""
    below, above = defaultdict(list), defaultdict(list)
    for lower, upper in (pair for chain in chains for pair in pairwise(chain)):
        below[upper].append(lower)
        above[lower].append(upper)
    x = {item: 0.0 for row in rows for item in row}
    for sweep in range(_SWEEPS):
        joined, in_turn = (above, rows[::-1]) if sweep % 2 else (below, rows)
        for row in in_turn:
            near = {item: joined[item] or [item] for item in row}
            wanted = {item: sum(map(x.__getitem__, near[item])) / len(near[item]) for item in row}
            row.sort(key=wanted.__getitem__)
            widths = np.array([NODE_WIDTH + _NODE_GAP if r < 0 else _LANE_WIDTH for _, r in row])
            packed = widths.cumsum() - widths / 2
            shifts = isotonic_regression(np.array([wanted[item] for item in row]) - packed).x
            x.update(zip(row, (packed + shifts).tolist(), strict=True))
    left = min(x.values()) - NODE_WIDTH / 2 - _MARGIN
    return {item: round(place - left) for item, place in x.items()}
