"""The report's parts on a run's set-up and on how faithful its circuits are (RQ1)."""

from collections.abc import Iterator, Sequence
from typing import get_args

import numpy as np

from cudr.circuits.options import PROTOCOLS
from cudr.circuits.results import OWN, Results, TaskResult, Trial
from cudr.circuits.statistics.comparisons import agreement, parents
from cudr.circuits.statistics.estimates import Estimates, Measure, accuracy, cluster_count, is_moved
from cudr.circuits.statistics.selection import LEAF_EDGES, ancestors
from cudr.pairs.types import BIAS, CAUSALITY
from cudr.report.circuits import accuracy as table_13
from cudr.report.circuits.curves import by_task_figure, curve_names, overall_figure
from cudr.report.circuits.labels import METHODS, framework_label, task_label, with_interval
from cudr.report.page import Content, Plot, Table, Text, number

_PROTOCOLS = (
    "patch_in is the paper's test: the counterfactual run, in which the circuit's edges get their "
    "original values. It is easy, since edges into the output restore the answer whatever computed "
    "them. keep_only is the original run, in which all other edges get counterfactual values, so "
    "the circuit has to do the task alone. Faithfulness is patched / full, and recovery is "
    "(patched − empty) / (full − empty). L3 is a task's own circuit. The controls are random "
    "edges, the best edges into the output alone and, where it was found, the IOI circuit. "
    "A circuit with fewer than k edges, as the output control may be, is tested whole."
)


def warnings(estimates: Estimates) -> Iterator[Text]:
    results = estimates.results
    if results.description["in_sample"]:
        yield Text(
            "The circuit was tested in sample, on the pairs that it was found on. Give "
            "--data.eval_path for a test on unseen pairs.",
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
                f"The model is at chance on {framework_label(framework)}, as far as "
                f"{figures['pairs']} pairs can tell: accuracy is "
                f"{figures['accuracy_original']:.2f} on the original and "
                f"{figures['accuracy_counterfactual']:.2f} on the counterfactual prompt. So no "
                "faithfulness is given, and recovery only where the two runs clearly differ.",
                warning=True,
            )


def setup_blocks(estimates: Estimates) -> Iterator[Content]:
    results = estimates.results
    description, settings = results.description, results.settings
    yield from warnings(estimates)
    yield Text(
        f"{description['model']} (revision {description['revision'][:12]}, "
        f"{description['dtype']}) has {len(results.graph):,} edges. They were scored by "
        f"{METHODS[settings['method']]} on {settings['metric']} with {settings['ablation']} "
        f"ablation, on {' and '.join(description['data'])}. "
        f"Repeats: {len(results.subjects[0].scores)}."
        + " The bundled corpus is model-written."
        * description.get("bundled_corpus", False)
    )
    rows = [
        [task_label(result.task, with_framework=True), *table_13.accuracy_cells(accuracy([result]))]
        for result in results.tasks
        if result.task.framework != BIAS
    ]
    yield Table("Accuracy on each task", ["Task", *table_13.COLUMNS], rows, folded=len(rows) > 6)
    if found := agreement(results.subjects):
        yield Text(
            f"Against exact patching of the {found.edges} best-scored edges over all tasks, the "
            f"gradient scores have r = {number(found.correlation)}, a rank correlation of "
            f"{number(found.rank_correlation)}, the same sign for "
            f"{found.same_sign:.0%}, and a median relative error of {found.relative_error:.1%}."
        )
    if aside := description["set_aside"]:
        yield Table(f"Set aside: {len(aside):,}", ["Where", "Why"], aside, folded=True)


def faithfulness_blocks(estimates: Estimates) -> Iterator[Content]:
    results = estimates.results
    yield Text(_PROTOCOLS)
    for framework in results.frameworks:
        tasks, label = results.of(framework), framework_label(framework)
        tag = f"curves/{framework or 'pairs'}"
        caption = (
            f"Circuits on {label}, with 95% intervals clustered by first argument "
            f"(n = {cluster_count(tasks)}). The table says how many tasks each mean covers."
        )
        paper = (
            "" if not tasks[0].task.sense else "5" if tasks[0] is not results.subjects[0] else "3"
        )
        caption += f" The paper's Figure {paper}." * bool(paper)
        yield Plot(tag, caption, overall_figure(estimates, tasks))
        yield curve_table(estimates, tasks, [OWN], f"Each task's own circuit on {label}")
        yield curve_table(estimates, tasks, curve_names(tasks)[1:], "The other circuits", True)
        for protocol in PROTOCOLS if len(tasks) > 1 and framework == results.frameworks[0] else ():
            caption = f"{protocol} for each task of {label} (the paper's Figure 4)."
            yield Plot(f"{tag}/{protocol}", caption, by_task_figure(estimates, tasks, protocol))
    if results.settings["mib"]:
        rows = [
            [task_label(r.task), *(number(x, 3) for x in estimates.mib(r))]
            for r in results.subjects
        ]
        yield Table("MIB: higher CPR and lower CMD are better", ["Task", "CPR", "CMD"], rows)


def curve_table(
    estimates: Estimates,
    tasks: Sequence[TaskResult],
    circuits: Sequence[str],
    caption: str,
    folded: bool = False,
) -> Table:
    sizes, rows = estimates.results.sizes[1:], []
    for circuit in circuits:
        for protocol in PROTOCOLS:
            for measure in get_args(Measure):
                found = [estimates(tasks, Trial(circuit, protocol, k), measure) for k in sizes]
                counted = f"{found[0].tasks} of {len(tasks)}"
                rows.append([circuit, protocol, measure, *map(with_interval, found), counted])
    columns = [
        "Circuit",
        "Protocol",
        "Ratio",
        *(f"k = {k:,}" for k in sizes),
        "Tasks with a ratio",
    ]
    return Table(caption, columns, rows, folded)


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
    yield Table(caption, ["L0", "L1", "L2", "L3"], rows)
