"""An analysis as CSV files."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import numpy as np

from cudr.circuits.exchange import write_edges
from cudr.circuits.graph import EMBEDDING
from cudr.circuits.results import CHECKED_PAIRS, LOGIT_DIFF, METRIC, PLAIN_RUNS, Results
from cudr.circuits.statistics.estimates import (
    Estimates,
    Measure,
    choices,
    cluster_count,
    usable_gap,
)
from cudr.circuits.statistics.selection import LEAF_EDGES, ranking, top
from cudr.files.storage import file_name, replacing
from cudr.files.tables import write_table

_ROWS = ("faithfulness", "heads", "attention", "nodes", "positions")
TABLES = ("circuits", "edges.csv", *(f"{name}.csv" for name in _ROWS))


def write_tables(estimates: Estimates, folder: Path) -> None:
    results = estimates.results
    graph, scored = results.graph, [result for result in results.tasks if result.scores.size]
    with replacing(folder / "circuits") as scratch:
        for result in scored:
            path = scratch / f"{file_name(result.task.name)}.csv"
            size = max(LEAF_EDGES, result.size or 0)
            write_edges(path, graph, result, top(result.listed_scores, size))
    if len(subjects := results.subjects) == 1:
        write_edges(folder / "edges.csv", graph, subjects[0], ranking(subjects[0].listed_scores))
    tables = {
        "faithfulness": faithfulness_rows(estimates),
        "heads": head_rows(results),
        "attention": attention_rows(results),
        "nodes": _node_rows(results),
        "positions": _position_rows(results),
    }
    for name, found in tables.items():
        if rows := list(found):
            write_table(folder / f"{name}.csv", list(rows[0]), rows)


def faithfulness_rows(estimates: Estimates) -> Iterator[dict[str, Any]]:
    """One row for each task and trial, over the pairs of all repeats. A missing ratio is None."""
    results, settings = estimates.results, estimates.results.settings
    for result in results.tasks:
        counts = {"pairs": len(result.clusters), "clusters": cluster_count([result])}
        means = result.outcomes.mean(1, dtype=float)
        for (trial, row), used in zip(result.rows.items(), result.edges_used, strict=True):
            figures = {"logit_diff": means[row, LOGIT_DIFF], "metric_value": means[row, METRIC]}
            for measure in get_args(Measure):
                value, error, spread, _ = estimates([result], trial, measure)
                figures |= {measure: value, f"{measure}_low": value - error}
                figures |= {f"{measure}_high": value + error, f"{measure}_sd": spread}
            figures |= choices([result], trial)._asdict()
            yield {
                "task": result.task.name,
                "method": settings["method"],
                **trial._asdict(),
                **{name: rounded(value) for name, value in figures.items()},
                "metric": settings["metric"],
                "edges_used": rounded(used),
                **counts,
                "in_sample": results.description["in_sample"],
            }


def head_rows(results: Results) -> Iterator[dict[str, Any]]:
    """Each head and MLP, by the size of its direct effect. A share is of the two runs' gap."""
    for result in (result for result in results.subjects if result.node_effects.size):
        low, high = result.outcomes[:PLAIN_RUNS, result.repeats == 0, METRIC][:, :CHECKED_PAIRS]
        is_usable = usable_gap(high - low, result.clusters[: len(low)], results.settings["metric"])
        gap = float((high - low).mean()) if is_usable else math.nan
        for node in (node for node in ranking(result.node_effects[0]) if node != EMBEDDING):
            direct, lost = result.node_effects[:, node].tolist()
            figures = {"direct_effect": direct, "knock_out_effect": lost}
            figures |= {"direct_share": direct / gap, "knock_out_share": lost / gap}
            named = {"task": result.task.name, "node": results.graph.writer_names[node]}
            yield named | {name: rounded(value) for name, value in figures.items()}


def attention_rows(results: Results) -> Iterator[dict[str, Any]]:
    for result in (result for result in results.subjects if result.attention.size):
        for node, shares in zip(results.graph.head_nodes, result.attention.tolist(), strict=True):
            named = {"task": result.task.name, "node": results.graph.writer_names[node]}
            for span, share in zip(result.spans, shares, strict=True):
                yield named | {"span": span, "attention": rounded(share)}


def rounded(value: float) -> float | None:
    return float(f"{value:.7g}") if math.isfinite(value) else None


def _node_rows(results: Results) -> Iterator[dict[str, Any]]:
    """A node's score is the sum over its outgoing edges. Learned scores are only ranks."""
    for result in results.tasks:
        if result.positions.size:
            scores = np.bincount(results.graph.writers, result.listed_scores).astype(float)
            for node in ranking(scores):
                name = results.graph.writer_names[node]
                yield {"task": result.task.name, "node": name, "score": rounded(scores[node])}


def _position_rows(results: Results) -> Iterator[dict[str, Any]]:
    for result in results.tasks:
        for node, scores in enumerate(result.positions.tolist()):
            named = {"task": result.task.name, "node": results.graph.writer_names[node]}
            for distance, score in enumerate(scores):
                span = result.position_spans[distance] if result.position_spans else None
                yield {**named, "position": -1 - distance, "score": rounded(score), "span": span}
