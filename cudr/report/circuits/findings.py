"""The report's answer: how small a circuit does the task alone, and whether it is its own."""

from collections.abc import Iterator, Sequence

import numpy as np

from cudr.circuits.plan import OTHER, SHARED
from cudr.circuits.results import CHOSEN, CHOSEN_RANDOM, ENOUGH_RECOVERY, OWN, TaskResult, Trial
from cudr.circuits.statistics.comparisons import compared_size, overlaps_across_repeats
from cudr.circuits.statistics.estimates import Estimates, accuracy, choices
from cudr.report.circuits.labels import framework_label, task_label, with_interval
from cudr.report.numbers import number, with_margin
from cudr.report.page import Content, Table, Text


def chosen_figures(estimates: Estimates, result: TaskResult) -> dict[str, float]:
    """What the circuit of the chosen size does alone on the test pairs. NaN if there is none."""
    own, random = (Trial(name, "keep_only", result.size or 0) for name in (CHOSEN, CHOSEN_RANDOM))
    recovery = estimates([result], own, "recovery")
    return {
        "edges": result.size or np.nan,
        "recovery": recovery.value,
        "margin": recovery.margin,
        **choices([result], own)._asdict(),
        "random_recovery": estimates([result], random, "recovery").value,
    }


def size_statements(estimates: Estimates) -> Iterator[str]:
    """For each framework, the size that was chosen and what it does on the test pairs."""
    results = estimates.results
    for framework in results.frameworks:
        tasks, label = results.of(framework), framework_label(framework)
        if not tasks[0].sizes_tried.size:
            continue
        if found := [task for task in tasks if task.size]:
            yield _reached(estimates, found, label)
        if failed := [task for task in tasks if not task.size]:
            largest = max(task.reach for task in failed)
            names = ", ".join(task_label(task.task) for task in failed) if found else label
            yield (
                f"For {names}, no circuit of up to {largest:,} edges reached a recovery of "
                f"{ENOUGH_RECOVERY:.2f}, so there is no size to name."
            )


def size_blocks(estimates: Estimates) -> Iterator[Content]:
    if not estimates.results.subjects[0].sizes_tried.size:
        return
    yield Text(
        f"A circuit's size is the smallest that reached a recovery of {ENOUGH_RECOVERY:.2f} on "
        "discovery pairs kept for that choice, so the figure on the test pairs can be lower. After "
        "± stands half of a 95% interval."
    )
    rows = []
    for result in estimates.results.subjects:
        figures = chosen_figures(estimates, result)
        recovery = with_margin(figures["recovery"], figures["margin"])
        shares = [figures["random_recovery"], figures["accuracy"]]
        shares += [accuracy([result])["accuracy_original"], figures["agreement"]]
        size = number(result.size, 0)
        label = task_label(result.task, with_framework=True)
        rows.append([label, size, recovery, *map(number, shares)])
    columns = ["Task", "Edges", "Recovery", "Of as many random edges", "Circuit right"]
    columns += ["Model right", "Same choice"]
    yield Table("Each task's circuit alone, on its test pairs", columns, rows, name="circuits")


def specificity_blocks(estimates: Estimates) -> Iterator[Content]:
    """Whether a task's circuit does better on it than its neighbours' circuits do."""
    results = estimates.results
    for framework in results.frameworks:
        tasks, label, sizes = results.of(framework), framework_label(framework), results.sizes[1:]
        rivals = [name for name in (OTHER, SHARED) if Trial(name, "keep_only", 0) in tasks[0].rows]
        if not rivals:
            continue

        lines: list[tuple[str, str, str | None]] = [("own", OWN, None)]
        lines += [(name, name, None) for name in rivals]
        lines += [(f"own less {name}", OWN, name) for name in rivals]
        rows = []
        for title, name, less in lines:
            found = [estimates(tasks, Trial(name, "keep_only", k), "recovery", less) for k in sizes]
            rows.append([title, *map(with_interval, found)])
        caption = (
            f"keep_only recovery on {label} of a task's own circuit, of another task's and, where "
            "one was learned, of the circuit that all share. Tasks have circuits of their own "
            "where the interval of a difference lies above 0."
        )
        yield Table(
            caption,
            ["Circuit", *(f"k = {size:,}" for size in sizes)],
            rows,
            name=f"own-circuits/{framework}",
        )
        if SHARED in rivals:
            yield Text(
                "Each task's circuit starts from the shared one. That raises their overlap "
                "within a repeat, and their transfer, above what separate searches would give."
            )
        yield Text(_overlap_statement(tasks, compared_size(results.graph)))


def _reached(estimates: Estimates, tasks: Sequence[TaskResult], label: str) -> str:
    figures = [chosen_figures(estimates, task) for task in tasks]
    sizes = [int(each["edges"]) for each in figures]
    share = f"{np.median(sizes) / len(estimates.results.graph):.2%} of all"
    subject = f"For {task_label(tasks[0].task)}, a circuit of {sizes[0]:,} edges ({share})"
    if len(tasks) > 1:
        subject = (
            f"For {len(tasks)} tasks of {label}, a circuit of {min(sizes):,} to {max(sizes):,} "
            f"edges (median {np.median(sizes):,.0f}, {share})"
        )
    if not (tested := [each for each in figures if np.isfinite(each["recovery"])]):
        return f"{subject} was chosen. It has no recovery on test pairs."

    def mean(name: str) -> str:
        return number(float(np.mean([each[name] for each in tested])))

    pairs = (
        "the pairs that it was found on"
        if estimates.results.description["in_sample"]
        else "unseen pairs"
    )
    return (
        f"{subject} alone recovers {mean('recovery')} of the model's behaviour on {pairs}, where "
        f"as many random edges recover {mean('random_recovery')}. It makes the model's choice on "
        f"{mean('agreement')} of them."
    )


def _overlap_statement(tasks: Sequence[TaskResult], size: int) -> str:
    if len(tasks[0].scores) < 2:
        return "With --data.repeats 2 or more, the report sets overlaps against their ceiling."
    same, different = overlaps_across_repeats(tasks, size)
    return (
        f"Circuits from two samples of one task share {same:.0f} of their best {size} edges, which "
        f"is the ceiling for any overlap. From two samples of two tasks they share {different:.0f}."
    )
