"""The report's parts on a run's set-up and on how faithful its circuits are (RQ1)."""

from collections.abc import Iterator, Sequence
from typing import get_args

import numpy as np

from cudr.circuits.options import PROTOCOLS
from cudr.circuits.results import OWN, Results, TaskResult, Trial
from cudr.circuits.statistics.comparisons import parents
from cudr.circuits.statistics.estimates import (
    Estimates,
    Measure,
    accuracy,
    choices,
    cluster_count,
    is_moved,
)
from cudr.circuits.statistics.selection import LEAF_EDGES, ancestors
from cudr.pairs.types import BIAS, CAUSALITY
from cudr.report.circuits import accuracy as table_13
from cudr.report.circuits.curves import by_task_figure, curve_names, overall_figure
from cudr.report.circuits.labels import circuit_label, framework_label, task_label, with_interval
from cudr.report.numbers import number
from cudr.report.page import Content, Plot, Table, Text

_CHOICES = ("share of pairs right", "share with the model's choice")
_PROTOCOLS = (
    "patch_in is the test of Miao and Kan: the counterfactual run, in which the circuit's edges "
    "get their original values. It is easy, since the edges out of the input or those into the "
    "output restore the answer whatever computes it. keep_only is the original run, in which all "
    "other edges get counterfactual values, so the circuit has to do the task alone. Faithfulness "
    "is patched / full, and recovery is (patched − empty) / (full − empty). k is the number of "
    "edges; a circuit with fewer is tested whole. The controls are random edges, the best edges "
    "out of the input alone, and the best into the output alone."
)
_LEVELS = " L3 is a relation's own circuit, and L2, L1 and L0 are those of ever wider classes."


def warnings(estimates: Estimates) -> Iterator[Text]:
    results = estimates.results
    if results.description["in_sample"]:
        yield Text(
            "The circuit was tested in sample, on the pairs that it was found on. For a test on "
            "unseen pairs, give --data.eval_path, or --data.test_share with enough pairs.",
            warning=True,
        )
    for framework in results.frameworks:
        tasks = results.of(framework)
        if framework == CAUSALITY:
            for result in (result for result in tasks if not is_moved([result])):
                yield Text(
                    f"The model shows no reliable bias on the {task_label(result.task)} pairs, so "
                    "their circuit has no bias to explain.",
                    warning=True,
                )
        if estimates.at_chance[framework]:
            figures = accuracy(tasks)
            yield Text(
                f"The model is at chance or below on {framework_label(framework)}, as far as "
                f"{figures['pairs']} pairs can tell: accuracy is "
                f"{figures['accuracy_original']:.2f} on the original and "
                f"{figures['accuracy_counterfactual']:.2f} on the counterfactual prompt. So no "
                "faithfulness is given, and recovery only where the two runs clearly differ.",
                warning=True,
            )


def setup_blocks(estimates: Estimates) -> Iterator[Content]:
    results = estimates.results
    description, settings = results.description, results.settings
    method = description.get("method_title") or f"the method {settings['method']}"
    revision = description.get("named_revision") or description["revision"][:12]
    first_token = description.get("first_token")
    yield Text(
        f"{description['model']} (revision {revision}, {description['dtype']}) has "
        f"{len(results.graph):,} edges. They were scored by {method} on {settings['metric']} with "
        f"{settings['ablation']} ablation, on {' and '.join(description['data'])}. "
        f"Repeats: {len(results.subjects[0].scores)}."
        + f" First token: {first_token}." * bool(first_token)
        + " The bundled corpus is model-written." * description.get("bundled_corpus", False)
    )
    groups = [table_13.model_accuracy(results, framework) for framework in results.frameworks]
    yield table_13.labelled(
        "The model's accuracy",
        "Data",
        [*map(framework_label, results.frameworks)],
        groups,
        name="accuracy",
    )
    if any(group.get(table_13.CONTROL_KEY) for group in groups):
        yield Text(table_13.CONTROL_NOTE)
    if len(tasks := [r for r in results.tasks if r.task.framework != BIAS]) > len(groups):
        labels = [task_label(result.task, with_framework=True) for result in tasks]
        caption = "The few pairs that each task's circuits are tested on"
        yield table_13.labelled(
            caption, "Task", labels, [accuracy([r]) for r in tasks], folded=True
        )
    if aside := description["set_aside"]:
        yield Table(f"Set aside: {len(aside):,}", ["Where", "Why"], aside, folded=True)


def faithfulness_blocks(estimates: Estimates) -> Iterator[Content]:
    results = estimates.results
    yield Text(_PROTOCOLS + _LEVELS * any(result.task.sense != "" for result in results.subjects))
    for framework in results.frameworks:
        tasks, label = results.of(framework), framework_label(framework)
        tag = f"curves/{framework or 'pairs'}"
        caption = (
            f"Circuits on {label}, with 95% intervals clustered by "
            f"{'first argument' if tasks[0].task.sense else 'prompt'} (n = "
            f"{cluster_count(tasks)}). The table says how many tasks each mean covers."
        )
        paper = (
            "" if not tasks[0].task.sense else "5" if tasks[0] is not results.subjects[0] else "3"
        )
        caption += f" The paper's Figure {paper}." * bool(paper)
        yield Plot(tag, caption, overall_figure(estimates, tasks))
        yield curve_table(estimates, tasks, [OWN], f"Each task's own circuit on {label}", tag)
        yield curve_table(estimates, tasks, curve_names(tasks)[1:], "The other circuits")
        for protocol in PROTOCOLS if len(tasks) > 1 and framework == results.frameworks[0] else ():
            caption = f"{protocol} for each task of {label} (the paper's Figure 4)."
            yield Plot(f"{tag}/{protocol}", caption, by_task_figure(estimates, tasks, protocol))
    if results.settings["mib"]:
        rows = [
            [task_label(r.task), *(number(x, 3) for x in estimates.mib(r))]
            for r in results.subjects
        ]
        yield Table(
            "MIB: higher CPR and lower CMD are better", ["Task", "CPR", "CMD"], rows, name="mib"
        )


def curve_table(
    estimates: Estimates,
    tasks: Sequence[TaskResult],
    circuits: Sequence[str],
    caption: str,
    name: str = "",
) -> Table:
    sizes, rows = estimates.results.sizes[1:], []
    for circuit in circuits:
        label = circuit_label(circuit, tasks[0].task)
        tested = {trial[:2] for task in tasks for trial in task.trials}
        for protocol in (name for name in PROTOCOLS if (circuit, name) in tested):
            for measure in get_args(Measure):
                found = [estimates(tasks, Trial(circuit, protocol, k), measure) for k in sizes]
                counted = f"{found[0].tasks} of {len(tasks)}"
                rows.append([label, protocol, measure, *map(with_interval, found), counted])
        shares = [choices(tasks, Trial(circuit, "keep_only", size)) for size in sizes]
        for title, values in zip(_CHOICES, zip(*shares, strict=True), strict=True):
            rows.append([label, "keep_only", title, *map(number, values), ""])
    columns = [
        "Circuit",
        "Protocol",
        "Measure",
        *(f"k = {k:,}" for k in sizes),
        "Tasks with a ratio",
    ]
    return Table(caption, columns, rows, folded=not name, name=name)


def hierarchy_blocks(results: Results) -> Iterator[Content]:
    tasks = results.of(results.frameworks[0])
    if not results.settings["hierarchy"] or not tasks[0].task.sense:
        return
    by_repeat = parents(tasks)

    def cell(name: str) -> str:
        if name not in by_repeat[0]:
            return "–"
        return f"{name.split('.')[-1]} ({np.mean([len(found[name]) for found in by_repeat]):.0f})"

    rows = [
        [*map(cell, reversed(ancestors(result.task.sense).values())), task_label(result.task)]
        for result in tasks
    ]
    caption = (
        f"The paper's Table 4. L3 is a relation's best {LEAF_EDGES:,} edges, and a parent is the "
        "intersection of its children. In brackets: its edges, as a mean over repeats. A parent's "
        "curve is flat beyond that size."
    )
    yield Table(caption, ["L0", "L1", "L2", "L3"], rows, name="hierarchy")
