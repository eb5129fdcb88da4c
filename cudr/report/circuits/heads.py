"""The report's part on what heads and MLPs do, and on knock-outs."""

from collections.abc import Iterator

import numpy as np

from cudr.circuits.graph import EMBEDDING, Edges
from cudr.circuits.results import HEADS, NODES, OWN, RANDOM_HEADS, RANDOM_NODES, Results, TaskResult
from cudr.circuits.statistics.estimates import Estimates
from cudr.circuits.statistics.selection import ranking
from cudr.report.circuits.labels import framework_label, task_label, with_interval
from cudr.report.numbers import number
from cudr.report.page import Content, Table, Text

_LISTED, _NAMED = 12, 2
_CIRCUITS = {
    OWN: "best edges",
    "random": "random edges",
    NODES: "best nodes",
    HEADS: "best heads",
    RANDOM_HEADS: "random heads",
    RANDOM_NODES: "random nodes",
}
_TERMS = (
    "A node is an attention head or an MLP. Its direct effect is the change in the metric when "
    "its edge to the output alone carries the original value in the counterfactual run. To knock "
    "it out is to give it its counterfactual output in the original run. Attention is from the "
    "last token of the original prompt, summed over each named span."
)


def head_statement(results: Results, result: TaskResult) -> str:
    """Empty where the run has no effects of nodes."""
    if not result.node_effects.size:
        return ""
    direct = result.node_effects[0, results.graph.head_nodes]
    best = [head for head in np.argsort(-direct)[:_NAMED] if direct[head] > 0]
    described = [
        f"{results.graph.writer_names[results.graph.head_nodes[head]]} (which looks most at "
        f"“{result.spans[result.attention[head].argmax()]}”)"
        for head in best
    ]
    task = f" for {task_label(result.task)}" * (len(results.subjects) > 1)
    return f"The heads that write most of the answer{task} are {' and '.join(described)}." * bool(
        best
    )


def head_blocks(estimates: Estimates) -> Iterator[Content]:
    results = estimates.results
    if not (explained := [result for result in results.subjects if result.node_effects.size]):
        return
    yield Text(_TERMS)
    for framework in results.frameworks:
        tasks, rows = results.of(framework), []
        for trial in tasks[0].trials:
            if trial.circuit in (NODES, RANDOM_NODES) or trial.protocol == "knock_out":
                found = with_interval(estimates(tasks, trial, "recovery"))
                rows.append([trial.protocol, trial.edges, _CIRCUITS[trial.circuit], found])
        caption = (
            f"Recovery on {framework_label(framework)} with only some nodes kept, and with some "
            "heads or edges knocked out. The best nodes are those that the best edges reach first."
        )
        columns = ["Protocol", "Count", "Of", "Recovery"]
        yield Table(caption, columns, sorted(rows), name=f"knock-outs/{framework or 'pairs'}")
    for index, result in enumerate(explained):
        yield _node_table(results, result, folded=index > 0 and len(explained) > 3)


def _node_table(results: Results, result: TaskResult, folded: bool) -> Table:
    graph, rows = results.graph, []
    for node in _strongest(result):
        heads = np.flatnonzero(graph.head_nodes == node)
        shares = result.attention[heads[0]].tolist() if len(heads) else [None] * len(result.spans)
        effects = result.node_effects[:, node].tolist()
        rows.append([graph.writer_names[node], *map(number, effects + shares)])
    columns = ["Node", "Direct effect", "Lost by its knock-out", *result.spans]
    caption = (
        f"{task_label(result.task, with_framework=True)}: the strongest nodes, and their attention"
    )
    return Table(caption, columns, rows, folded, name=f"nodes/{result.task.name}")


def _strongest(result: TaskResult) -> Edges:
    nodes = ranking(np.nan_to_num(abs(result.node_effects)).max(0))
    strongest: Edges = nodes[nodes != EMBEDDING][:_LISTED]
    return strongest
