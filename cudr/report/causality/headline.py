"""The first table of a report on implicit causality. A column holds figures of one scale."""

from collections.abc import Callable, Sequence
from functools import partial

from cudr.causality.design.endings import COMMA
from cudr.report.causality import cells
from cudr.report.causality.entries import Entry
from cudr.report.numbers import Number, number
from cudr.report.page import Table


def headline_table(entries: Sequence[Entry]) -> Table:
    shown = [entry for entry in entries if not entry.is_norm or entry.result["experiment_1"]]
    figures: dict[str, Callable[[Entry], Number]] = {
        "r between biases": _opposition,
        "Interaction χ²": _interaction,
        "r with people": partial(_with_people, "bias"),
        "r with people, next token": partial(_with_people, "pronoun_preference"),
        "Explanations after a comma": _explanations,
        "Causal connective, verbs − neutral verbs": _choice,
    }
    data = [entry for entry in shown if not entry.is_norm]
    filled = {name: f for name, f in figures.items() if any(f(e) != number(None) for e in data)}
    rows = [
        [
            entry.label,
            cells.usable(entry.result["conditions"]),
            *(f(entry) for f in filled.values()),
        ]
        for entry in shown
        if not entry.is_norm or any(f(entry) != number(None) for f in filled.values())
    ]
    caption = "The headline figures, with 95% intervals. A dash stands where there is none."
    return Table(caption, ["Data", "Usable rows", *filled], rows, name="causality/headline")


def _opposition(entry: Entry) -> Number:
    first = entry.result["experiment_1"]
    return cells.correlation(first and first["correlations"]["bias"], brief=True)


def _interaction(entry: Entry) -> Number:
    first = entry.result["experiment_1"]
    is_on_scale = first and entry.has_paper_types and not entry.is_norm
    return cells.chi2(first["tests"]["interaction"] if is_on_scale else None, marked=False)


def _with_people(measure: str, entry: Entry) -> Number:
    first = next(iter(entry.result["people_correlations"].values()), None)
    return cells.correlation(first and first[measure]["cause"], brief=True)


def _explanations(entry: Entry) -> Number:
    return cells.percent(entry.result["explanation_share"] if entry.ending == COMMA else None)


def _choice(entry: Entry) -> Number:
    return cells.estimate(entry.effects.get("choice"))
