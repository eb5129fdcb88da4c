"""Circuits in other tools' formats: MIB's JSON, and tables of auto-circuit's edge names."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cudr.circuits.graph import Edges, Floats, Graph
from cudr.circuits.results import DESCRIPTION, ENOUGH_RECOVERY, TENSORS, Results, TaskResult
from cudr.circuits.statistics.selection import ranking, top
from cudr.errors import InputError
from cudr.files.json_files import read_json
from cudr.files.ownership import Outputs
from cudr.files.storage import write_text
from cudr.files.tables import column_key, read_table, write_table

_PAPERS_SIZE = 200  # for methods that choose none
_MIB_PARTS = [
    (re.compile(mib, re.IGNORECASE), own)
    for mib, own in [
        ("input", "Resid Start"),
        ("logits", "Resid End"),
        (r"\bm(?=\d)", "MLP "),
        (r"\.h", "."),
        ("<([qkv])>", r".\1"),
    ]
]


def export_circuit(
    path: Path,
    results: Results,
    result: TaskResult,
    size: int | None = None,
    overwrite: bool = False,
    inputs: Iterable[Path] = (),
) -> int:
    """Write a circuit in the format that the file's ending asks for, and return its size.

    Args:
        path: A file in .json or .csv.
        results: The analysis.
        result: Its task.
        size: The number of edges. By default the size that the method chose.
        overwrite: Also replace a file that was edited or holds another circuit.
        inputs: Files that must never be replaced.
    """
    size = _usual_size(result) if size is None else size
    if size < 1:
        raise InputError(f"A circuit needs 1 edge or more, not {size}.")
    if path.name == DESCRIPTION and path.with_name(TENSORS).exists():
        raise InputError(f"{path} holds a run's own results. Choose another name.")
    if (suffix := path.suffix.lower()) not in (".json", ".csv"):
        raise InputError(f"{path} must end in .json (MIB) or .csv (auto-circuit's edge names).")
    job = {"command": "export", "task": result.task.name, "edges": size, **results.identity()}
    outputs = Outputs.file(path, job, overwrite, inputs)
    outputs.check()
    edges = top(result.listed_scores, size)
    with outputs.writing() as scratch:
        if suffix == ".json":
            width = results.description["width"]
            write_mib(scratch / path.name, results.graph, result.listed_scores, edges, width)
        else:
            write_edges(scratch / path.name, results.graph, result, edges)
    return len(edges)


def _usual_size(result: TaskResult) -> int:
    if result.sizes_tried.size and result.size is None:
        raise InputError(
            f"No circuit for {result.task.name} reached a recovery of {ENOUGH_RECOVERY:.2f}, so "
            "the run names no size. Give one with --edges."
        )
    return result.size or _PAPERS_SIZE


def write_edges(path: Path, graph: Graph, result: TaskResult, edges: Edges) -> None:
    """Each edge's name and score and, where it was measured, its exact effect."""
    scores, effects = result.listed_scores[edges].tolist(), result.effects
    rows = (
        {"edge": name, "score": f"{score:.7g}"}
        | ({"effect": f"{effects[edge]:.7g}"} if edge in effects else {})
        for edge, name, score in zip(edges.tolist(), graph.edge_names(edges), scores, strict=True)
    )
    write_table(path, ["edge", "score", "effect"], rows)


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


def _from_mib(name: str) -> str:
    """
    >>> _from_mib("a3.h5->a4.h1<q>"), _from_mib("input->m3"), _from_mib("MLP 3->Resid End")
    ('a3.5->a4.1.q', 'Resid Start->MLP 3', 'MLP 3->Resid End')
    """
    for mib, own in _MIB_PARTS:
        name = mib.sub(own, name)
    return name


def read_circuit(path: Path, graph: Graph) -> Edges:
    """A file's edges, best first: by absolute score or, without scores, in the file's order."""
    scored = (
        _mib_scores(path, graph) if path.suffix.lower() == ".json" else _table_scores(path, graph)
    )
    return np.array(list(scored), np.int64)[ranking(np.array(list(scored.values())))]


def _table_scores(path: Path, graph: Graph) -> dict[int, float]:
    table = read_table(path, ["edge"], ["score"])
    rows = enumerate(table.rows)
    return _numbered(((table.where(i), row["edge"], row.get("score", 0)) for i, row in rows), graph)


def _mib_scores(path: Path, graph: Graph) -> dict[int, float]:
    """The edges marked `in_graph` or, where none is, all of them."""
    content = read_json(path)
    try:
        document = _keyed(content)
        shape = _keyed(document["cfg"])["n_layers"], _keyed(document["cfg"])["n_heads"]
        entries = {name: _keyed(entry) for name, entry in document["edges"].items()}
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a circuit in MIB's JSON format ({error}).") from error
    if shape != (graph.layers, graph.heads):
        raise InputError(
            f"{path} is for {shape[0]!r} layers of {shape[1]!r} heads, and the model has "
            f"{graph.layers} of {graph.heads}."
        )
    if not entries:
        raise InputError(f"{path} holds no edges.")
    for name, entry in entries.items():
        if entry.get("in_graph") not in (True, False, None):
            raise InputError(f"{path}, {name}: 'in_graph' must be true or false, without quotes.")
    chosen = {name: entry for name, entry in entries.items() if entry.get("in_graph")} or entries
    rows = [(f"{path}, {name}", name, entry.get("score") or 0) for name, entry in chosen.items()]
    return _numbered(rows, graph)


def _numbered(rows: Iterable[tuple[str, str, object]], graph: Graph) -> dict[int, float]:
    """From where, name and score. Either tool's names are known in either format."""
    scores: dict[int, float] = {}
    for where, name, score in rows:
        if (edge := graph.edge_number(_from_mib(name), where)) in scores:
            raise InputError(f"{where}: {name!r} stands twice.")
        scores[edge] = _score(score, where)
    return scores


def _keyed(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {column_key(name): value for name, value in fields.items()}


def _score(value: object, where: str) -> float:
    try:
        score = float(str(value))
    except ValueError:
        score = math.nan
    if not math.isfinite(score):
        raise InputError(f"{where}: the score {value!r} is not a plain number such as -0.25.")
    return score
