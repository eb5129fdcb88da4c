"""The sentences that open a report on circuits: the task, the model, the finding, and its worth."""

from collections.abc import Iterator

import numpy as np

from cudr.circuits.plan import OTHER
from cudr.circuits.results import ENOUGH_RECOVERY, OWN, Results, TaskResult, Trial
from cudr.circuits.statistics.comparisons import compared_size, stability
from cudr.circuits.statistics.estimates import Estimates
from cudr.pairs.types import CAUSALITY, TWINS
from cudr.report.circuits.accuracy import CONTROL_KEY, model_accuracy
from cudr.report.circuits.exact_effects import mistake_statement
from cudr.report.circuits.faithfulness import warnings
from cudr.report.circuits.findings import size_statements
from cudr.report.circuits.heads import head_statement
from cudr.report.circuits.labels import framework_label, task_label, with_interval
from cudr.report.numbers import number
from cudr.report.page import Text

_EXAMPLE_CHARACTERS = 400
_CUDR = (
    "The task is CuDR, from “Discursive Circuits: How Do Language Models Understand Discourse "
    "Relations?” (Miao and Kan). The model picks the one of two options that continues a first "
    "argument after a connective. In the counterfactual prompt the connective, or the first "
    "argument, is swapped, so that the other option is right."
)
_PAIRS = (
    "Each pair of the task has an original prompt, after which one answer is right and another is "
    "wrong, and a counterfactual prompt that differs a little from it."
)
_CIRCUIT = (
    "A circuit is a set of edges, each of which carries the output of the embedding, an "
    "attention head or an MLP to a later one. It works alone when all other edges carry their "
    "values from the counterfactual prompt. Its recovery is how far it then gets from no edges "
    "(0) to the whole model (1)."
)


def opening_blocks(estimates: Estimates) -> Iterator[Text]:
    results = estimates.results
    first = results.subjects[0]
    example = first.texts[0][:_EXAMPLE_CHARACTERS]
    yield Text(
        f"{_CUDR if is_cudr(first) else _PAIRS} For example, with “|” between the two: "
        f"“{example}”. Guessing would be right half of the time."
    )
    yield from (Text(_skill(estimates, framework)) for framework in results.frameworks)
    yield from warnings(estimates)
    found = [*size_statements(estimates)] or [*_at_largest_size(estimates)]
    yield Text(_CIRCUIT)
    yield Text(" ".join([*found, head_statement(results, first)]))
    yield Text(" ".join([*_controls(estimates), _stability(results), mistake_statement(results)]))


def is_cudr(result: TaskResult) -> bool:
    return bool(result.task.sense) or result.task.framework == TWINS


def _skill(estimates: Estimates, framework: str) -> str:
    figures, label = model_accuracy(estimates.results, framework), framework_label(framework)
    original, other = (number(figures[f"accuracy_{run}"]) for run in ("original", "counterfactual"))
    if not is_cudr(estimates.results.of(framework)[0]) and framework != CAUSALITY:
        # A user's counterfactual prompt need not call for the wrong answer.
        return (
            f"The model prefers the right answer after {original} of the original prompts, and "
            f"after {number(1 - figures['accuracy_counterfactual'])} of the counterfactual ones."
        )
    sentence = f"On {label} the model is right after {original} of the original prompts"
    sentence += f" and {other} of the others"
    if control := figures.get(CONTROL_KEY):
        without = (number(control[f"accuracy_{run}"]) for run in ("original", "counterfactual"))
        sentence += f"; with another record's first argument, after {' and '.join(without)}"
    return f"{sentence}."


def _largest_size(results: Results) -> int:
    """That is tested and is not most of the model."""
    return max((size for size in results.sizes if 2 * size < len(results.graph)), default=0)


def _at_largest_size(estimates: Estimates) -> Iterator[str]:
    results, size = estimates.results, _largest_size(estimates.results)
    for framework in results.frameworks if size else ():
        alone = estimates(results.of(framework), Trial(OWN, "keep_only", size), "recovery")
        if alone.tasks:
            label = framework_label(framework)
            verdict = ", so they do not do the task" * (
                alone.value + alone.margin < ENOUGH_RECOVERY
            )
            found = with_interval(alone)
            yield f"On {label}, the best {size:,} edges alone recover {found}{verdict}."


def _controls(estimates: Estimates) -> Iterator[str]:
    results, size = estimates.results, _largest_size(estimates.results)
    tasks = results.of(results.frameworks[0])

    def recovery(circuit: str, less: str | None = None) -> tuple[float, float]:
        found = estimates(tasks, Trial(circuit, "keep_only", size), "recovery", less)
        return found.value, found.margin

    names = {
        "random": "random edges",
        "input": "those out of the input",
        "output": "those into the output",
    }
    tested = {name: words for name, words in names.items() if np.isfinite(recovery(name)[0])}
    if not (size and tested):
        return
    listed = ", ".join(f"{words} {number(recovery(name)[0])}" for name, words in tested.items())
    leads = [recovery(OWN, less=name) for name in tested]
    verdict = (
        "clearly beats" if all(lead > error for lead, error in leads) else "does not clearly beat"
    )
    yield (
        f"At {size:,} edges the circuit {verdict} its controls: it recovers "
        f"{number(recovery(OWN)[0])}, {listed}."
    )
    lead, error = recovery(OWN, less=OTHER)
    if np.isfinite(lead):
        verdict = "clearly less" if lead > error else "not clearly less"
        yield f"Another task's circuit recovers {number(recovery(OTHER)[0])}, which is {verdict}."


def _stability(results: Results) -> str:
    first, size = results.subjects[0], compared_size(results.graph)
    if len(first.scores) < 2:
        return "The circuits come from one sample; --data.repeats shows how stable they are."
    shared, in_all = np.mean([stability(result, size) for result in results.subjects], axis=0)
    subject = task_label(first.task) if len(results.subjects) == 1 else "a task"
    return (
        f"Two samples of {subject} share {shared:.0f} of their best {size} edges, and {in_all:.0f} "
        f"are in all {len(first.scores)} samples."
    )
