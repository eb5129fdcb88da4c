"""What tasks, frameworks and circuits are called in a report, and how their lines look."""

from collections.abc import Iterable
from itertools import count
from typing import Any

from cudr.circuits.results import OWN
from cudr.circuits.statistics.estimates import Estimate
from cudr.discourse.relations import short_name
from cudr.pairs.types import CAUSALITY, TWINS, Task
from cudr.report.numbers import Number, with_margin

_FRAMEWORKS = {
    "grid": "the grid corpus",
    TWINS: "the twins",
    CAUSALITY: "implicit causality",
    "": "the pairs",
    "pairs": "the pairs",
}
_LINES: dict[str, tuple[str, str]] = {
    "L3": ("#c1272d", "-"),
    "own": ("#c1272d", "-"),
    "source L3": ("#7b3294", "-"),
    "L2": ("#e08214", "-"),
    "L1": ("#0b5cad", "-"),
    "L0": ("#1b9e77", "-"),
    "IOI": ("#8c6d31", "--"),
    "output": ("#222222", ":"),
    "shared": ("#0b5cad", "--"),
    "other task": ("#1b9e77", "--"),
    "input": ("#d01c8b", ":"),
    "random": ("#999999", "--"),
}


def task_label(task: Task, with_framework: bool = False) -> str:
    label = short_name(task.label) or task.name
    return f"{task.framework} {label}".strip() if with_framework else label


def circuit_label(circuit: str, task: Task) -> str:
    """Only a relation's own circuit has a level in the paper's hierarchy."""
    return "own" if circuit == OWN and not task.sense else circuit


def framework_label(framework: str) -> str:
    name, _, part = framework.partition("/")
    return _FRAMEWORKS.get(name, name.upper()) + f", {part} originals" * bool(part)


def line_styles(circuits: Iterable[str]) -> dict[str, dict[str, Any]]:
    """For a whole figure, so that its legend holds in a panel that lacks a line too."""
    spare = ((f"C{index}", "-.") for index in count())
    looks = {
        name: _LINES.get(name) or _LINES.get(name.removeprefix("source ")) or next(spare)
        for name in circuits
    }
    return {
        name: {"color": colour, "linestyle": dashes} for name, (colour, dashes) in looks.items()
    }


def with_interval(estimate: Estimate) -> Number:
    return with_margin(estimate.value, estimate.margin)
