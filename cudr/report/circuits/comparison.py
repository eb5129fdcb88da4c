"""Several analyses side by side."""

from collections.abc import Iterator, Mapping
from itertools import combinations, product
from typing import Any

import matplotlib

from cudr.circuits.results import OWN, Results, TaskResult
from cudr.circuits.statistics.comparisons import compared_size, overlaps
from cudr.circuits.statistics.estimates import Estimates
from cudr.report.circuits.curves import compared_figure
from cudr.report.circuits.labels import framework_label, task_label
from cudr.report.numbers import number
from cudr.report.page import Content, Plot, Section, Table, Text
from cudr.report.pictures import STYLE

_DESCRIBED = ("model", "revision", "dtype", "first_token", "data", "data_fingerprint", "seed")
# Those that decide a circuit or a figure, and not only which figures there are.
_SETTINGS = ("method", "gradient_on", "ig_steps", "candidates", "metric", "ablation", "split_qkv")


@matplotlib.rc_context(STYLE)
def comparison_section(runs: Mapping[str, Estimates]) -> Section:
    if len(runs) < 2:
        return Section("Runs compared", [])
    blocks = [*_differences(runs), *_curves(runs)]
    for (name, one), (other_name, other) in combinations(runs.items(), 2):
        if one.results.graph == other.results.graph:
            blocks.append(_overlap_table({name: one.results, other_name: other.results}))
    return Section("Runs compared", blocks)


def _settings(results: Results) -> dict[str, Any]:
    description, settings = results.description, results.settings
    found = {name: description.get(name) for name in (*_DESCRIBED, "prompt_format", "in_sample")}
    found |= {name: settings.get(name) for name in _SETTINGS}
    found["repeats"] = len(results.subjects[0].scores)
    if settings["method"] == "learned":
        found |= {f"masks.{name}": value for name, value in settings["masks"].items()}
    return found


def _differences(runs: Mapping[str, Estimates]) -> Iterator[Content]:
    settings = [_settings(estimates.results) for estimates in runs.values()]
    rows = []
    for name in dict.fromkeys(name for each in settings for name in each):
        if len({str(each[name]) for each in settings if name in each}) > 1:
            rows.append([name, *(_shown(each.get(name)) for each in settings)])
    if not rows:
        yield Text("The runs have the same model, data and settings.")
        return
    yield Text(f"The runs differ in {', '.join(row[0] for row in rows)}.")
    yield Table("What differs", ["Setting", *runs], rows, name="settings")


def _shown(value: object) -> str:
    return (
        "–"
        if value is None
        else ", ".join(map(str, value))
        if isinstance(value, list)
        else str(value)
    )


def _curves(runs: Mapping[str, Estimates]) -> Iterator[Plot]:
    for framework in dict.fromkeys(name for e in runs.values() for name in e.results.frameworks):
        lines = {run: (e, e.results.of(framework), OWN) for run, e in runs.items()}
        if len(lines := {run: line for run, line in lines.items() if line[1]}) > 1:
            caption = f"Each run's own circuits on {framework_label(framework)}."
            tasks = {run: {r.task.name for r in line[1]} for run, line in lines.items()}
            if len(set(map(frozenset, tasks.values()))) > 1:
                counts = ", ".join(f"{run} {len(names)}" for run, names in tasks.items())
                caption += f" The lines are means over different tasks: {counts}."
            yield Plot(f"compared/{framework or 'pairs'}", caption, compared_figure(lines))


def _overlap_table(runs: Mapping[str, Results]) -> Table:
    """Of the tasks that both runs have or, if their names all differ, of each two."""
    one, other = runs.values()
    size = compared_size(one.graph)
    crossed: list[tuple[TaskResult, TaskResult]] = list(product(one.subjects, other.subjects))
    rows = [
        [
            task_label(a.task, True),
            task_label(b.task, True),
            number(overlaps([a], [b], size)[0, 0], 0),
        ]
        for a, b in [(a, b) for a, b in crossed if a.task == b.task] or crossed
    ]
    caption = (
        f"Edges that {' and '.join(runs)} share among their best {size}. By chance they would "
        f"share {size * size / len(one.graph):.1f}."
    )
    return Table(caption, [*runs, "Shared"], rows, len(rows) > 6, f"overlap/{'/'.join(runs)}")
