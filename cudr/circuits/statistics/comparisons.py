"""Circuits set beside each other: overlap, transfer and layers."""

from collections.abc import Sequence
from functools import reduce
from itertools import permutations
from typing import NamedTuple

import numpy as np

from cudr.circuits.graph import Edges, Floats, Graph
from cudr.circuits.options import Protocol
from cudr.circuits.plan import transferred
from cudr.circuits.results import LOGIT_DIFF, OWN, TaskResult, Trial
from cudr.circuits.statistics.estimates import Estimates
from cudr.circuits.statistics.selection import ancestors, hierarchy, overlap, top

CASE_EDGES = 30  # the paper's Table 5
_COMPARED_EDGES = 200


class Case(NamedTuple):
    task: str
    texts: list[str]
    missing: Edges


def correlation(first: Floats, second: Floats) -> float:
    """Pearson's r over the places where both have a number."""
    both = np.isfinite(first) & np.isfinite(second)
    if both.sum() < 3 or not (first[both].std() and second[both].std()):
        return np.nan
    return float(np.corrcoef(first[both], second[both])[0, 1])


def compared_size(graph: Graph) -> int:
    """How many of their best edges circuits are compared on: 200, or a tenth of a small graph."""
    return min(_COMPARED_EDGES, len(graph) // 10)


def overlaps(rows: Sequence[TaskResult], columns: Sequence[TaskResult], size: int) -> Floats:
    """How many of their best edges each two tasks share, as a mean over repeats."""
    down, across = ([[top(s, size) for s in r.scores] for r in side] for side in (rows, columns))
    return np.array(
        [[np.mean(list(map(overlap, a, b, strict=True))) for b in across] for a in down]
    )


def overlaps_across_repeats(results: Sequence[TaskResult], size: int) -> tuple[float, float]:
    """The best edges that two repeats share: for one task, and for two different tasks.

    Within a repeat, learned circuits start from one shared circuit, which would inflate the second.
    """
    best = [[top(scores, size) for scores in result.scores] for result in results]
    repeats = list(permutations(range(len(best[0])), 2))
    shared = np.array(
        [[np.mean([overlap(a[i], b[j]) for i, j in repeats]) for b in best] for a in best]
    )
    same_task = np.eye(len(best), dtype=bool)
    return float(shared[same_task].mean()), float(shared[~same_task].mean())


def stability(result: TaskResult, size: int) -> tuple[float, int]:
    """Of a task's best edges, how many two repeats share on average, and how many all have."""
    best = [top(scores, size) for scores in result.scores]
    shared = np.mean([overlap(*two) for two in permutations(best, 2)])
    return float(shared), len(reduce(np.intersect1d, best))


def transfers(
    estimates: Estimates,
    sources: Sequence[TaskResult],
    targets: Sequence[TaskResult],
    protocol: Protocol,
    size: int,
) -> Floats:
    """The protocol's headline ratio for each source's circuit on each target."""
    measure = estimates.headline(protocol, *(target.task.framework for target in targets))
    trials = [Trial(transferred(source.task), protocol, size) for source in sources]
    return np.array([[estimates([t], trial, measure).value for t in targets] for trial in trials])


def parents(results: Sequence[TaskResult]) -> list[dict[str, Edges]]:
    """The hierarchy of each repeat."""
    repeats = range(len(results[0].scores))
    return [hierarchy({r.task: r.scores[repeat] for r in results}) for repeat in repeats]


def feature_overlaps(
    results: Sequence[TaskResult], features: Sequence[TaskResult], size: int
) -> dict[str, list[float]]:
    """For each L1 circuit, the share of its best edges that are among each feature's best."""
    by_repeat = parents(results)
    tops = [[top(scores, size) for scores in feature.scores] for feature in features]

    def share(name: str, feature: list[Edges]) -> float:
        pairs = [(found[name][:size], best) for found, best in zip(by_repeat, feature, strict=True)]
        edges = sum(len(parent) for parent, _ in pairs)
        return sum(overlap(*pair) for pair in pairs) / edges if edges else np.nan

    names = dict.fromkeys(ancestors(result.task.sense)["L1"] for result in results)
    return {name: [share(name, feature) for feature in tops] for name in names}


def edges_by_layer(
    graph: Graph, results: Sequence[TaskResult], features: Sequence[TaskResult], size: int
) -> Floats:
    """[2, target layer, source layer]: a relation's best edges in no feature's, and in some.

    Layers count from the embedding to the output. The counts are means over relations and repeats.
    """
    counts = np.zeros((2, graph.layers + 2, graph.layers + 2))
    for repeat in range(repeats := len(results[0].scores)):
        linguistic = np.concatenate([top(feature.scores[repeat], size) for feature in features])
        for result in results:
            edges = top(result.scores[repeat], size)
            nodes = graph.reader_nodes[graph.readers[edges]], graph.writers[edges]
            layers = (graph.node_layers(node) + 1 for node in nodes)
            np.add.at(counts, (np.isin(edges, linguistic).astype(int), *layers), 1)
    return counts / repeats / len(results)


def failed_transfers(sources: Sequence[TaskResult], targets: Sequence[TaskResult]) -> list[Case]:
    """Pairs of the first repeat that a task's own circuit gets right and the source's wrong."""
    own, foreign = (Trial(name, "patch_in", CASE_EDGES) for name in (OWN, f"source {OWN}"))
    cases = []
    for target in (target for target in targets if foreign in target.rows):
        right, also_right = (
            target.outcomes[target.rows[t], :, LOGIT_DIFF] > 0 for t in (own, foreign)
        )
        if len(found := np.flatnonzero(right & ~also_right & (target.repeats == 0))):
            source = next(s for s in sources if s.task.sense == target.task.sense)
            best, theirs = (top(result.scores[0], CASE_EDGES) for result in (target, source))
            texts = [target.texts[index] for index in found]
            cases.append(Case(target.task.name, texts, best[~np.isin(best, theirs)]))
    return cases
