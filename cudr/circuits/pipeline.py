"""A whole analysis: score the edges, test the circuits, and check the best edges exactly."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from cudr.circuits.checking import check_edges, checked_counts
from cudr.circuits.engine.engine import Engine, graph_of
from cudr.circuits.explaining import (
    attention_fields,
    knocked_out_nodes,
    node_effects,
    position_spans,
)
from cudr.circuits.graph import Edges
from cudr.circuits.methods import METHODS
from cudr.circuits.methods.base import Scores
from cudr.circuits.metrics import find_metric
from cudr.circuits.options import Analysis, Intervention
from cudr.circuits.plan import Imports, Plan, read_imports
from cudr.circuits.ranks import ALONE, Ranks
from cudr.circuits.results import LOGIT_DIFF, PLAIN_RUNS, Results, TaskResult, Trial
from cudr.held_model import HeldModel
from cudr.nn.verification import outline
from cudr.pairs.samples import AnalysisPairs
from cudr.pairs.types import BIAS, CONTROL, Sample, Task


def wants_test_pairs(settings: Analysis) -> bool:
    """Whether the method should not be tested in sample, even if the user gives no test pairs."""
    return METHODS[settings.method_name].fits_pairs


def check_input(model: HeldModel, pairs: AnalysisPairs, settings: Analysis) -> Imports:
    """Refuse what can be refused without the weights. Returns the circuits to import."""
    find_metric(settings.metric)
    graph = graph_of(outline(model.config), settings.split_qkv)
    return read_imports(settings.circuits, graph, pairs.discovery, pairs.description["seed"])


def analyse(
    model: HeldModel, pairs: AnalysisPairs, settings: Analysis, ranks: Ranks = ALONE
) -> Results:
    """Find a circuit for each task and test it. Every process of a run gets the same results."""
    imports = check_input(model, pairs, settings)
    engine = Engine(model.network, settings)
    method = METHODS[settings.method_name](engine, settings, pairs.description["seed"])
    found = _by_task(pairs.discovery, method.score_all(pairs.discovery, ranks))
    results = {s.task: found.get(s.task) or TaskResult(s.task) for s in pairs.evaluation}
    _test(
        engine,
        pairs.evaluation,
        results,
        Plan(engine.graph, found, settings, imports),
        ranks,
        model.tokenizer,
    )
    description = {
        **model.origin(),
        "width": engine.transformer.width,
        "settings": settings.stored() | {"circuits": list(imports)},
        "method_title": method.title,
        "estimates_effects": method.estimates_effects,
        "set_aside": pairs.set_aside,
        **pairs.description,
    }
    if accuracy := model.tested_accuracy(pairs.description):
        description["accuracy"] = accuracy
    return Results(engine.graph, list(results.values()), description)


def _by_task(samples: Sequence[Sample], scores: Sequence[Scores]) -> dict[Task, TaskResult]:
    repeats: dict[Task, list[Scores]] = {}
    for sample, found in zip(samples, scores, strict=True):
        repeats.setdefault(sample.task, []).append(found)
    results = {}
    for task, each in repeats.items():
        result = results[task] = TaskResult(task, sizes_tried=each[0].sizes_tried)
        result.scores = np.stack([found.edges for found in each])
        result.shared_scores = np.stack([found.shared for found in each])
        if each[0].positions.size:
            longest = max(found.positions.shape[1] for found in each)
            result.positions = np.zeros((len(each[0].positions), longest), np.float32)
            for found in each:
                result.positions[:, : found.positions.shape[1]] += found.positions / len(each)
            result.position_spans = position_spans([s for s in samples if s.task == task], longest)
    return results


def _test(
    engine: Engine,
    samples: Sequence[Sample],
    results: Mapping[Task, TaskResult],
    plan: Plan,
    ranks: Ranks,
    tokenizer: Any,
) -> None:
    """Add to each task's result what its circuits and its best edges do on the test pairs."""
    outcomes, controls, used = [], [], []
    examined: dict[int, dict[str, Any]] = {}
    for index, (sample, share) in enumerate(ranks.shares(samples, "Testing circuits")):
        of_edges, of_nodes = (
            f(sample.task, sample.repeat) for f in (plan.circuits, plan.node_circuits)
        )
        results[sample.task].trials = [*of_edges, *of_nodes]
        used.append([len(circuit) for circuit in (of_edges | of_nodes).values()])
        found = engine.evaluate(sample.pairs, _runs(of_edges), share)
        if of_nodes:
            more = engine.evaluate_nodes(sample.pairs, _runs(of_nodes), share)
            found = torch.cat([found, more[PLAIN_RUNS:]])
        outcomes.append(found)
        # This comes now, while the engine may still hold these pairs' prefix.
        is_subject = sample.repeat == 0 and sample.task.framework not in (CONTROL, BIAS)
        if is_subject and index % ranks.size == ranks.rank:
            examined[index] = _examined(engine, sample, results[sample.task], plan, tokenizer)
        controls.append(engine.evaluate(sample.controls, [], share)[..., LOGIT_DIFF])

    for index, fields in ranks.gathered(examined).items():
        vars(results[samples[index].task]).update(fields)
    all_outcomes, all_controls = ranks.total(outcomes), ranks.total(controls)
    known: dict[str, int] = {}
    for task, result in results.items():
        mine = [index for index, sample in enumerate(samples) if sample.task == task]
        clusters = [cluster for index in mine for cluster in samples[index].clusters]
        result.clusters = np.array([known.setdefault(name, len(known)) for name in clusters])
        result.repeats = np.array([samples[i].repeat for i in mine for _ in samples[i].pairs])
        result.texts = [text for index in mine for text in samples[index].texts]
        result.outcomes = np.concatenate([all_outcomes[index] for index in mine], 1)
        result.control = np.concatenate([all_controls[index] for index in mine], 1)
        result.edges_used = np.mean([used[index] for index in mine], axis=0)


def _runs(circuits: Mapping[Trial, Edges]) -> list[tuple[Intervention, Edges]]:
    return [(trial.protocol, circuit) for trial, circuit in circuits.items()]


def _examined(
    engine: Engine, sample: Sample, result: TaskResult, plan: Plan, tokenizer: Any
) -> dict[str, Any]:
    """The fields of `result` on single edges and nodes. One process finds them for all."""
    fields: dict[str, Any] = {}
    settings, tasks = plan.settings, len(plan.subjects)
    if any(counts := checked_counts(result, settings, tasks)):
        edges, effects = check_edges(engine, sample.pairs, result, *counts)
        checked = np.stack([result.listed_scores[edges], effects.float().numpy()])
        fields |= {"checked_edges": edges, "checked": checked}
    if settings.explains:
        result = replace(result, **fields)
        nodes = knocked_out_nodes(engine.graph, result, settings.knocked_out_nodes, tasks)
        fields["node_effects"] = node_effects(engine, sample, nodes).float().numpy()
        fields |= attention_fields(engine, sample, tokenizer)
    return fields
