"""Accuracy on the task, as in the paper's Table 13."""

from collections.abc import Mapping, Sequence
from typing import Any

from cudr.circuits.statistics.accuracy import MEASURES
from cudr.console import print_table
from cudr.report.page import number

COLUMNS = (
    "Accuracy, original",
    "Accuracy, counterfactual",
    "Both right",
    "Logit diff., original",
    "Logit diff., counterfactual",
    "Pairs",
    "Clusters (first arguments)",
)


def accuracy_cells(figures: Mapping[str, Any]) -> list[object]:
    return [*(number(figures[name]) for name in MEASURES), figures["pairs"], figures["clusters"]]


def print_accuracy(groups: Sequence[Mapping[str, Any]]) -> None:
    if groups:
        rows = zip(COLUMNS, *map(accuracy_cells, groups), strict=True)
        print_table("Accuracy", ["", *(group["group"] for group in groups)], rows)
