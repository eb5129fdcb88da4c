"""Accuracy on the task, as in the paper's Table 13, with its control beside it."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

from cudr.circuits.results import Results
from cudr.circuits.statistics.estimates import accuracy
from cudr.console import print_table, say
from cudr.pairs.types import OTHER_ARGUMENT
from cudr.report.numbers import Number, number
from cudr.report.page import Table

CONTROL_KEY = "other_argument"  # under which figures hold those of their control
CONTROL_NOTE = (
    "The control is the accuracy on the same pairs with another record's first argument. What is "
    "right there owes nothing to the first argument."
)
_COLUMNS = (
    "Accuracy, original",
    "Control, original",
    "Accuracy, counterfactual",
    "Control, counterfactual",
    "Both right",
    "Logit diff., original",
    "Logit diff., counterfactual",
    "Pairs",
    "Independent items",
)
_SHARES = range(5)  # the columns that are shares of pairs
_GROUPS_ACROSS = 4  # as many as fit a terminal of 80 characters


def with_controls(groups: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """A run's accuracy groups, each with its control's figures moved under `other_argument`.

    >>> with_controls([{"group": "grid"}, {"group": "grid/other_argument"}])
    [{'other_argument': {'group': 'grid/other_argument'}, 'group': 'grid'}]
    """
    named = {group["group"]: group for group in groups}
    return [
        {CONTROL_KEY: named.get(name + OTHER_ARGUMENT), **group}
        for name, group in named.items()
        if not name.endswith(OTHER_ARGUMENT)
    ]


def model_accuracy(results: Results, framework: str) -> dict[str, Any]:
    """The one accuracy of a model: as tested after its fine-tuning, or else on this run's pairs."""
    tested = with_controls(results.description.get("accuracy", []))
    own = next((group for group in tested if group["group"] == framework), None)
    return own or {"group": framework or "pairs", **accuracy(results.of(framework))}


def _cells(figures: Mapping[str, Any]) -> list[object]:
    """One cell for each column.

    Args:
        figures: The measures of accuracy, `pairs`, `clusters` and, under `other_argument`, the
            same measures for the control. Without a control its cells are dashes.
    """
    control = figures.get(CONTROL_KEY) or {}
    values = [
        figures["accuracy_original"],
        control.get("accuracy_original"),
        figures["accuracy_counterfactual"],
        control.get("accuracy_counterfactual"),
        figures["both_right"],
        figures["logit_diff_original"],
        figures["logit_diff_counterfactual"],
    ]
    cells = [number(value) for value in values]
    for at in _SHARES:
        # Wilson's interval, with the clusters as the count, since pairs of one are not independent.
        if (share := values[at]) is not None:
            low, high = _wilson(share, figures["clusters"])
            cells[at] = Number(cells[at], share, low=low, high=high)
    return [*cells, figures["pairs"], figures["clusters"]]


def _wilson(share: float, count: int, z: float = 1.96) -> tuple[float, float]:
    middle = (count * share + z * z / 2) / (count + z * z)
    half = z * (count * share * (1 - share) + z * z / 4) ** 0.5 / (count + z * z)
    return middle - half, middle + half


def accuracy_table(groups: Sequence[Mapping[str, Any]]) -> tuple[list[str], list[list[object]]]:
    """The columns, and a row for each group. The controls' columns go if no group has one."""
    has_control = any(group.get(CONTROL_KEY) for group in groups)
    kept = [has_control or not name.startswith("Control") for name in _COLUMNS]
    return [*compress(_COLUMNS, kept)], [[*compress(_cells(group), kept)] for group in groups]


def labelled(
    caption: str,
    heading: str,
    labels: Sequence[str],
    groups: Sequence[Mapping[str, Any]],
    **options: Any,
) -> Table:
    """The groups' accuracies, with their labels under `heading`. `options` are those of a Table."""
    columns, rows = accuracy_table(groups)
    named = [[label, *row] for label, row in zip(labels, rows, strict=True)]
    return Table(caption, [heading, *columns], named, **options)


def print_accuracy(groups: Sequence[Mapping[str, Any]]) -> None:
    """Print figures that each name their `group`. A control's group joins the one it belongs to."""
    joined = with_controls(groups)
    for start in range(0, len(joined), _GROUPS_ACROSS):
        shown = joined[start : start + _GROUPS_ACROSS]
        columns, cells = accuracy_table(shown)
        rows = zip(columns, *cells, strict=True)
        print_table("Accuracy", ["", *(group["group"] for group in shown)], rows)
    if any(group.get(CONTROL_KEY) for group in joined):
        say(CONTROL_NOTE)
