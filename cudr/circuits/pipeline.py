"""A whole analysis: score the edges, test the circuits, and check the best edges exactly."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from cudr.circuits.checking import check_edges, checked_counts
from cudr.circuits.engine.engine import Engine, graph_of
from cudr.circuits.methods import METHODS
from cudr.circuits.methods.base import Scores
from cudr.circuits.metrics import find_metric
from cudr.circuits.options import Analysis
from cudr.circuits.plan import Imports, Plan, read_imports
from cudr.circuits.ranks import ALONE, Ranks
from cudr.circuits.results import LOGIT_DIFF, Results, TaskResult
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
    _test(engine, pairs.evaluation, results, Plan(engine.graph, found, settings, imports), ranks)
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
    return results


def _test(
    engine: Engine,
    samples: Sequence[Sample],
    results: Mapping[Task, TaskResult],
    plan: Plan,
    ranks: Ranks,
) -> None:
    """Add to each task's result what its circuits and its best edges do on the test pairs."""
    outcomes, controls, used, checked, edges, effects = [], [], [], [], [], []
    for index, (sample, share) in enumerate(ranks.shares(samples, "Testing circuits")):
        result, circuits = results[sample.task], plan.circuits(sample.task, sample.repeat)
        result.trials = list(circuits)
        used.append([len(circuit) for circuit in circuits.values()])
        trials = [(trial.protocol, circuit) for trial, circuit in circuits.items()]
        outcomes.append(engine.evaluate(sample.pairs, trials, share))
        # The check comes now, while the engine still holds these pairs' prefix.
        if sample.repeat == 0 and sample.task.framework not in (CONTROL, BIAS):
            counts = checked_counts(result, plan.settings, len(plan.subjects))
            numbers, exact = np.zeros(sum(counts), np.int64), torch.zeros(sum(counts))
            if any(counts) and index % ranks.size == ranks.rank:
                numbers, exact = check_edges(engine, sample.pairs, result, *counts)
            checked.append(result)
            edges.append(torch.from_numpy(numbers))
            effects.append(exact)
        controls.append(engine.evaluate(sample.controls, [], share)[..., LOGIT_DIFF])

    for result, all_edges, all_effects in zip(
        checked, ranks.total(edges), ranks.total(effects), strict=True
    ):
        result.checked_edges = all_edges
        result.checked = np.stack([result.listed_scores[all_edges], all_effects])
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
