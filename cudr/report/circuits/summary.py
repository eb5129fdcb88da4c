"""A circuit analysis in numbers: for `summary.json`, TensorBoard and the closing table."""

from typing import Any, get_args

import numpy as np

from cudr.circuits.options import PROTOCOLS
from cudr.circuits.result_tables import rounded
from cudr.circuits.results import OWN, Results, Trial
from cudr.circuits.statistics.accuracy import MEASURES
from cudr.circuits.statistics.checks import agreement, mistakes
from cudr.circuits.statistics.comparisons import (
    compared_size,
    edges_by_layer,
    feature_overlaps,
    overlaps_across_repeats,
    parents,
    stability,
)
from cudr.circuits.statistics.estimates import Estimates, Measure, choices
from cudr.console import print_table, say
from cudr.pairs.types import BIAS
from cudr.report.circuits.accuracy import model_accuracy, print_accuracy
from cudr.report.circuits.curves import curve_names
from cudr.report.circuits.exact_effects import mistake_statement
from cudr.report.circuits.faithfulness import warnings
from cudr.report.circuits.features import FEATURE_EDGES, bias_falls, features_of
from cudr.report.circuits.findings import chosen_figures, size_statements
from cudr.report.circuits.labels import framework_label, with_interval
from cudr.report.circuits.transfer import crossings
from cudr.report.numbers import number


def summarise(estimates: Estimates) -> dict[str, Any]:
    """The accuracy at the top is that of the source framework."""
    results = estimates.results
    sources, checked = results.of(results.frameworks[0]), agreement(results)
    summary = {
        **_accuracy(results, results.frameworks[0]),
        "model": results.description["model"],
        "method": results.settings["method"],
        "edges": len(results.graph),
        "in_sample": results.description["in_sample"],
        "set_aside": len(results.description["set_aside"]),
        "agreement_with_exact_patching": checked and checked._asdict(),
        "wrong_edges": {
            r.task.name: [m._asdict() for m in mistakes(results, r)] for r in results.subjects
        },
        "frameworks": {name or "pairs": _framework(estimates, name) for name in results.frameworks},
    }
    for crossing in crossings(estimates):
        found = summary["frameworks"][crossing.framework].setdefault("overlap_correlation", {})
        found[crossing.protocol] = crossing.correlation
    if results.settings["hierarchy"] and sources[0].task.sense:
        by_repeat = parents(sources)
        summary["hierarchy"] = {n: np.mean([len(p[n]) for p in by_repeat]) for n in by_repeat[0]}
    if features := features_of(results):
        counts = edges_by_layer(results.graph, sources, features, FEATURE_EDGES).sum(1)
        summary["edges_by_source_layer"] = dict(
            zip(("discourse_only", "shared"), counts, strict=True)
        )
    if probes := results.of(BIAS):
        summary["bias_gap_fall"] = {
            name: dict(zip(results.sizes, bias_falls(probes, name, results.sizes)[0], strict=True))
            for name in curve_names(probes)
        }
    return dict(_as_json(summary))


def scalars(estimates: Estimates) -> dict[str, float]:
    """The figures to follow over training. One that has no value this time is NaN.

    Those of the first framework also stand without its name, as in `analysis/recovery_200`.
    """
    results = estimates.results
    figures: dict[str, float] = {}
    for name in results.frameworks:
        tasks = results.of(name)
        measured = model_accuracy(results, name)
        own = {measure: measured[measure] for measure in MEASURES}
        for size in results.sizes[1:]:
            own[f"recovery_{size}"] = estimates(
                tasks, Trial(OWN, "keep_only", size), "recovery"
            ).value
            own[f"patch_in_recovery_{size}"] = estimates(
                tasks, Trial(OWN, "patch_in", size), "recovery"
            ).value
        if tasks[0].sizes_tried.size:
            own["size"] = float(np.mean([task.size or np.nan for task in tasks]))
        if name == results.frameworks[0]:
            figures |= {f"analysis/{key}": value for key, value in own.items()}
        if len(results.frameworks) > 1:
            figures |= {f"analysis/{name}/{key}": value for key, value in own.items()}
    return figures


def print_closing(estimates: Estimates) -> None:
    results = estimates.results
    print_accuracy([model_accuracy(results, framework) for framework in results.frameworks])
    for framework in results.frameworks if results.sizes else ():
        tasks = results.of(framework)
        ratios = [(protocol, estimates.headline(protocol, framework)) for protocol in PROTOCOLS]
        rows: list[list[object]] = []
        for size in results.sizes:
            found = [estimates(tasks, Trial(OWN, protocol, size), m) for protocol, m in ratios]
            same = choices(tasks, Trial(OWN, "keep_only", size)).agreement
            rows.append([size, *map(with_interval, found), number(same)])
        rows.append(["Tasks", *(f"{estimates.counted(tasks, *r)} of {len(tasks)}" for r in ratios)])
        title = f"{results.settings['method']} circuits on {framework_label(framework)}"
        print_table(title, ["Edges", *map(" ".join, ratios), "Same choice"], rows)
    if results.settings["mib"] and results.sizes:
        for result in results.subjects:
            say("{}: CPR {:.3f}, CMD {:.3f}".format(result.task.name, *estimates.mib(result)))
    statements = [*size_statements(estimates), mistake_statement(results)]
    for statement in filter(None, statements + [warning.text for warning in warnings(estimates)]):
        say(statement)
    if aside := results.description["set_aside"]:
        say(f"Set aside: {len(aside):,}, listed in the report. First: {': '.join(aside[0])}.")


def _framework(estimates: Estimates, name: str) -> dict[str, Any]:
    results = estimates.results
    tasks = results.of(name)
    figures: dict[str, Any] = {
        "accuracy": _accuracy(results, name),
        "at_chance": estimates.at_chance[name],
        "tasks": len(tasks),
        "tasks_with_ratio": {
            protocol: {m: estimates.counted(tasks, protocol, m) for m in get_args(Measure)}
            for protocol in PROTOCOLS
        },
        "curves": {
            circuit: {
                protocol: {
                    measure: {
                        size: estimates(tasks, Trial(circuit, protocol, size), measure).value
                        for size in results.sizes
                    }
                    for measure in get_args(Measure)
                }
                for protocol in PROTOCOLS
            }
            for circuit in curve_names(tasks)
        },
    }
    if tasks[0].sizes_tried.size:
        figures["chosen"] = {task.task.name: chosen_figures(estimates, task) for task in tasks}
    size, is_repeated = compared_size(results.graph), len(tasks[0].scores) > 1
    if is_repeated:
        names = ("edges", "shared_by_two", "shared_by_all")
        found = {task.task.name: (size, *stability(task, size)) for task in tasks}
        figures["stability"] = {task: dict(zip(names, x, strict=True)) for task, x in found.items()}
    if is_repeated and len(tasks) > 1:
        shared = overlaps_across_repeats(tasks, size)
        figures["overlap"] = dict(zip(("same_task", "other_task"), shared, strict=True))
    if results.settings["mib"]:
        figures["cpr"], figures["cmd"] = np.mean([estimates.mib(task) for task in tasks], axis=0)
    if features := features_of(results):
        figures["feature_overlap"] = {
            parent: dict(zip((feature.task.label for feature in features), shares, strict=True))
            for parent, shares in feature_overlaps(tasks, features, FEATURE_EDGES).items()
        }
    return figures


def _accuracy(results: Results, framework: str) -> dict[str, Any]:
    return {name: x for name, x in model_accuracy(results, framework).items() if name != "group"}


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list | np.ndarray):
        return [_as_json(item) for item in value]
    return rounded(float(value)) if isinstance(value, float | np.floating) else value
