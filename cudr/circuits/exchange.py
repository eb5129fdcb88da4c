"""Circuits in other tools' formats: MIB's JSON, and tables of auto-circuit's edge names."""

import json
import math
import re
from pathlib import Path

import numpy as np

from cudr.circuits.graph import Edges, Floats, Graph
from cudr.circuits.results import Results, TaskResult
from cudr.circuits.selection import ranking, top
from cudr.errors import InputError
from cudr.storage import write_text
from cudr.tables import read_table, read_text, write_table


def export_circuit(path: Path, results: Results, result: TaskResult, size: int) -> None:
    """In the format that the file's ending asks for."""
    scores = result.mean_scores
    if path.suffix.lower() == ".json":
        write_mib(path, results.graph, scores, top(scores, size), results.description["width"])
    elif path.suffix.lower() == ".csv":
        write_edges(path, results.graph, scores, top(scores, size))
    else:
        raise InputError(f"{path} must end in .json (MIB) or .csv (auto-circuit's edge names).")


def write_edges(path: Path, graph: Graph, scores: Floats, edges: Edges) -> None:
    rows = zip(graph.edge_names(edges), scores[edges].tolist(), strict=True)
    write_table(path, ["edge", "score"], ({"edge": e, "score": f"{s:.7g}"} for e, s in rows))


def write_mib(path: Path, graph: Graph, scores: Floats, edges: Edges, width: int) -> None:
    """Every edge with its score; `edges` are in the graph."""
    if not graph.split_qkv:
        raise InputError("MIB's format needs split q/k/v, and this run has one reader a head.")
    inside = np.isin(np.arange(len(graph)), edges)
    nodes = {*graph.writers[edges], *graph.reader_nodes[graph.readers[edges]]}
    document = {
        "cfg": {
            "n_layers": graph.layers,
            "n_heads": graph.heads,
            "parallel_attn_mlp": graph.parallel,
            "d_model": width,
        },
        "nodes": {mib_name(n): {"in_graph": i in nodes} for i, n in enumerate(graph.node_names)},
        "edges": {
            mib_name(name): {"score": score, "in_graph": chosen}
            for name, score, chosen in zip(
                graph.edge_names(), scores.tolist(), inside.tolist(), strict=True
            )
        },
    }
    write_text(path, json.dumps(document))


def mib_name(name: str) -> str:
    """
    >>> mib_name("A3.5->A4.1.Q"), mib_name("Resid Start->MLP 3"), mib_name("Resid End")
    ('a3.h5->a4.h1<q>', 'input->m3', 'logits')
    """
    name = name.replace("Resid Start", "input").replace("Resid End", "logits").replace("MLP ", "m")
    name = re.sub(r"\.([QKV])$", r"<\1>", name)
    return re.sub(r"A(\d+)\.", r"a\1.h", name).lower()


def read_circuit(path: Path, graph: Graph) -> Edges:
    """A file's edges, best first: by absolute score or, without scores, in the file's order."""
    scored = (
        _mib_scores(path, graph) if path.suffix.lower() == ".json" else _table_scores(path, graph)
    )
    return np.array(list(scored), np.int64)[ranking(np.array(list(scored.values())))]


def _table_scores(path: Path, graph: Graph) -> dict[int, float]:
    table = read_table(path, ["edge"], ["score"])
    scores: dict[int, float] = {}
    for index, row in enumerate(table.rows):
        edge = graph.edge_number(row["edge"], table.where(index))
        if edge in scores:
            raise InputError(f"{table.where(index)}: {row['edge']!r} stands twice.")
        scores[edge] = _score(row.get("score", 0), table.where(index))
    return scores


def _mib_scores(path: Path, graph: Graph) -> dict[int, float]:
    """The edges marked `in_graph` or, where none is, all of them."""
    try:
        document = json.loads(read_text(path))
        shape = document["cfg"]["n_layers"], document["cfg"]["n_heads"]
        entries = document["edges"]
        chosen = {
            name: entry for name, entry in entries.items() if entry.get("in_graph")
        } or entries
    except (json.JSONDecodeError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a circuit in MIB's JSON format ({error}).") from error
    if shape != (graph.layers, graph.heads):
        raise InputError(
            f"{path} is for {shape[0]} layers of {shape[1]} heads, and the model has "
            f"{graph.layers} of {graph.heads}."
        )
    numbers = {mib_name(name): edge for edge, name in enumerate(graph.edge_names())}
    if unknown := chosen.keys() - numbers.keys():
        raise InputError(f"{path}: {min(unknown)!r} is no edge of this model.")
    return {numbers[n]: _score(e.get("score") or 0, f"{path}, {n}") for n, e in chosen.items()}


def _score(value: object, where: str) -> float:
    try:
        score = float(str(value))
    except ValueError:
        score = math.nan
    if not math.isfinite(score):
        raise InputError(f"{where}: the score {value!r} is not a number such as -0.25.")
    return score
