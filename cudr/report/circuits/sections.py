"""The sections for one circuit analysis, and for several side by side."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import matplotlib

from cudr.circuits.results import OWN, Results
from cudr.circuits.statistics.comparisons import overlaps
from cudr.circuits.statistics.estimates import Estimates
from cudr.report.circuits.curves import compared_figure
from cudr.report.circuits.diagram import DRAWN_EDGES, circuit_figure, drawn_edges, viewer
from cudr.report.circuits.exact_effects import effect_blocks
from cudr.report.circuits.faithfulness import faithfulness_blocks, hierarchy_blocks, setup_blocks
from cudr.report.circuits.features import bias_blocks, feature_blocks
from cudr.report.circuits.findings import size_blocks, specificity_blocks
from cudr.report.circuits.labels import framework_label, task_label
from cudr.report.circuits.transfer import transfer_blocks
from cudr.report.page import STYLE, Content, Plot, Section, Table, number

_COMPARED_EDGES = 200
_SIGNED = "Width shows the exact effect; red edges hinder the original answer."
_UNSIGNED = "This run holds no exact effects for them, so they have no sign."


@matplotlib.rc_context(STYLE)
def circuit_sections(estimates: Estimates, run: str = "") -> list[Section]:
    results, tested = estimates.results, len(estimates.results.sizes) > 1
    parts = {
        "The circuit alone": size_blocks(estimates),
        "Set-up": setup_blocks(estimates),
        "Faithfulness": faithfulness_blocks(estimates) if tested else (),
        "Does each task have its own circuit?": specificity_blocks(estimates),
        "Exact effects": effect_blocks(results),
        "Hierarchy": hierarchy_blocks(results),
        "Transfer": transfer_blocks(estimates) if tested else (),
        "Linguistic features": feature_blocks(results),
        "Bias probe": bias_blocks(results) if tested else (),
        "Circuits": _diagram_blocks(results),
    }
    sections = [Section(f"{run}: {title}" if run else title, [*b]) for title, b in parts.items()]
    return [section for section in sections if section.blocks]


@matplotlib.rc_context(STYLE)
def comparison_section(runs: Mapping[str, Estimates]) -> Section:
    blocks: list[Content] = []
    for framework in dict.fromkeys(name for e in runs.values() for name in e.results.frameworks):
        lines = {run: (e, e.results.of(framework), OWN) for run, e in runs.items()}
        if len(lines := {run: line for run, line in lines.items() if line[1]}) > 1:
            caption = f"Each run's own circuits on {framework_label(framework)}."
            tasks = {run: {r.task.name for r in line[1]} for run, line in lines.items()}
            if len(set(map(frozenset, tasks.values()))) > 1:
                counts = ", ".join(f"{run} {len(names)}" for run, names in tasks.items())
                caption += f" The lines are means over different tasks: {counts}."
            blocks.append(Plot(f"compared/{framework}", caption, compared_figure(lines)))
    for (name, one), (other_name, other) in combinations(runs.items(), 2):
        theirs = {result.task: result for result in other.results.subjects}
        rows = [
            [
                task_label(r.task, True),
                number(overlaps([r], [theirs[r.task]], _COMPARED_EDGES)[0, 0], 0),
            ]
            for r in one.results.subjects
            if r.task in theirs and one.results.graph == other.results.graph
        ]
        if rows:
            caption = f"Edges that {name} and {other_name} share among their best {_COMPARED_EDGES}"
            blocks.append(Table(caption, ["Task", "Shared"], rows, folded=len(rows) > 6))
    return Section("Runs compared", blocks)


def _diagram_blocks(results: Results) -> Iterator[Content]:
    yield viewer(results, results.subjects)
    for framework in results.frameworks:
        tasks = results.of(framework)
        shown = next((r for r in tasks if r.task.sense == "Contingency.Cause.Reason"), tasks[0])
        count = len(drawn_edges(shown, DRAWN_EDGES)[0])
        caption = (
            f"The best {count} edges for {task_label(shown.task)} on "
            f"{framework_label(framework)}. Layers run from left to right; 9.6 is head 6 of layer "
            f"9, and M9 its MLP. {_SIGNED if shown.effects else _UNSIGNED}"
        )
        yield Plot(f"circuits/{shown.task.name}", caption, circuit_figure(results, shown))
