"""The tables on implicit causality. Each takes the entries that have what it shows."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from cudr.causality.design.columns import CODINGS
from cudr.causality.statistics.analysis import MEASURES, MIN_CORRELATED_VERBS, ROLES
from cudr.causality.statistics.ratio_tests import ALPHA, Result
from cudr.report.causality.entries import ROLE_LABELS, SHORT_TYPES, Entry
from cudr.report.numbers import Number, number, p_value
from cudr.report.page import Table

_MEASURE_LABELS = {"bias": "continuations", "pronoun_preference": "next token"}
_CODING_LABELS = {"relation": "paper", "relation_broad": "broad"}
_DIRECTION_MARKS = {True: "✓", False: "↔", None: "*"}  # by whether people show the same
_MARKS = "✓ significant in people's direction, ↔ significant against it, ✗ not significant"


def headline_table(entries: Sequence[Entry]) -> Table:
    rows = [
        [
            entry.label,
            _usable(entry.result.get("conditions", [])),
            _correlation(first["correlations"]["bias"])
            if (first := entry.result["experiment_1"])
            else number(None),
            _test(first["tests"]["interaction"]) if first else number(None),
            _percent(entry.result["explanation_share"]),
        ]
        for entry in entries
        if not entry.is_norm or entry.result["experiment_1"]
    ]
    columns = ["Data", "Usable rows", "r between biases", "Interaction χ²", "Explanations"]
    return Table(
        "The headline figures. A dash stands where there is none.",
        columns,
        rows,
        name="causality/headline",
    )


def coreference_table(entries: Sequence[Entry]) -> Table:
    rows = [
        [
            entry.label,
            _marked_correlation(experiment["correlations"]["bias"]),
            *(_marked_test(experiment["tests"][name]) for name in ("interaction", *ROLES)),
        ]
        for entry, experiment in _experiments(entries, 1)
    ]
    return Table(
        f"Table 1. Coreference biases, with 95% intervals in square brackets. {_MARKS} (p ≥ "
        f"{ALPHA}), – not tested. Verb type is tested under each connective unless the "
        "interaction is not significant. The published χ² for people come from that study's own "
        "models and are not on the scale of the others.",
        [
            "Data",
            "r between biases",
            "Verb type × connective χ²(1)",
            "Verb type after cause χ²(1)",
            "Verb type after consequence χ²(1)",
        ],
        rows,
        name="causality/coreference",
    )


def people_table(entries: Sequence[Entry]) -> Table:
    rows = [
        [
            entry.label,
            _MEASURE_LABELS[measure],
            anchor,
            *(_correlation(measures[measure][role]) for role in ROLES),
        ]
        for entry in entries
        for anchor, measures in entry.result["people_correlations"].items()
        for measure in measures_of(entry)
    ]
    columns = ["Data", "Measure", "Against", "r after cause", "r after consequence"]
    caption = (
        "Correlation with people's biases, verb by verb. A dash: fewer than "
        f"{MIN_CORRELATED_VERBS} verbs have both biases, or one bias is the same for all."
    )
    return Table(caption, columns, rows, name="causality/people")


def preference_table(entries: Sequence[Entry]) -> Table:
    rows = [
        [entry.label, *(_marked_correlation(experiment["correlations"][m]) for m in MEASURES)]
        for entry, experiment in _experiments(entries, 1)
    ]
    columns = ["Data", *(f"r, {_MEASURE_LABELS[measure]}" for measure in MEASURES)]
    return Table(
        "The correlation between the two biases, by either measure.",
        columns,
        rows,
        name="causality/pronoun_preference",
    )


def coherence_table(entries: Sequence[Entry]) -> Table:
    rows = [
        [
            entry.label,
            "published",
            _percent(paper["explanation_share"]),
            "–",
            "–",
            paper["connectives"],
        ]
        for entry, experiment in _experiments(entries, 2)
        if (paper := experiment.get("published"))
    ]
    rows += [
        [
            entry.label,
            _CODING_LABELS[coding],
            _percent(experiment[coding]["explanation_share"]),
            *(
                _marked_test(experiment[coding].get("tests", {}).get(name))
                for name in ("intercept", "verb_type")
            ),
            len(experiment["connectives"]),
        ]
        for entry, experiment in _experiments(entries, 2)
        for coding in CODINGS
    ]
    return Table(
        f"Table 2. Coherence bias. {_MARKS}, * significant. People give more than 50% "
        "explanations after both verb types.",
        ["Data", "Coding", "Explanations", "Against 50% χ²(1)", "Verb type χ²(1)", "Connectives"],
        rows,
        name="causality/coherence",
    )


def connective_table(entries: Sequence[Entry]) -> Table:
    rows = [
        [entry.label, _counts(experiment["connectives"])]
        for entry, experiment in _experiments(entries, 2)
    ]
    return Table("The connectives chosen", ["Data", "Connectives"], rows, folded=True)


def exclusion_table(entry: Entry) -> Table:
    rows = [
        [
            SHORT_TYPES[condition["verb_type"]],
            ", ".join(condition["connectives"]) or f"({ROLE_LABELS[condition['role']]})",
            f"{condition['rows']:,}",
            f"{condition['usable']:,}",
            _percent(condition["share"]),
            _counts(condition["excluded"]),
        ]
        for condition in entry.result["conditions"]
    ]
    columns = ["Verb type", "Connective", "Rows", "Usable", "Subject or explanation", "Excluded"]
    caption = f"{entry.label}: {_usable(entry.result['conditions'])} usable"
    return Table(caption, columns, rows)


def sample_table(entry: Entry, folded: bool) -> Table:
    rows = [
        [
            SHORT_TYPES[condition["verb_type"]],
            sample["prompt"],
            sample["continuation"],
            f"excluded: {sample['excluded']}" if sample["excluded"] else sample["label"],
        ]
        for condition in entry.result["conditions"]
        for sample in condition["samples"]
    ]
    return Table(entry.label, ["Verb type", "Prompt", "Continuation", "Label"], rows, folded)


def verb_table(entry: Entry) -> Table:
    shown = [(role, measure) for measure in measures_of(entry) for role in ROLES]
    rows = [
        [
            verb["verb"],
            SHORT_TYPES[verb["verb_type"]],
            *(_percent(verb[f"{role}_{measure}"]) for role, measure in shown),
            " + ".join(str(verb[f"{role}_n"]) for role in ROLES),
        ]
        for verb in entry.result["verbs"]
    ]
    biases = [f"After {role}, {_MEASURE_LABELS[measure]}" for role, measure in shown]
    columns = ["Verb", "Type", *biases, "Usable rows"]
    return Table(f"{entry.label}: each verb's subject bias", columns, rows, folded=True)


def coefficient_table(entry: Entry) -> Table:
    fits = {f"1: {name}": f for _, e in _experiments([entry], 1) for name, f in e["fits"].items()}
    for _, experiment in _experiments([entry], 2):
        for coding, label in _CODING_LABELS.items():
            fits |= {f"2, {label}: {name}": f for name, f in experiment[coding]["fits"].items()}
    rows = [
        [
            name + ("" if fit["converged"] else " (did not converge)"),
            number(fit["log_likelihood"]),
            term,
            "not finite (separation)" if term in fit["separated"] else number(estimate),
            number(fit["standard_errors"][term]),
        ]
        for name, fit in fits.items()
        for term, estimate in fit["coefficients"].items()
    ]
    columns = ["Experiment and model", "Log-likelihood", "Term", "Estimate", "Standard error"]
    return Table(f"{entry.label}: the mixed models", columns, rows, folded=True)


def measures_of(entry: Entry) -> Sequence[str]:
    """The continuations' bias, and the pronoun preference where the entry has it."""
    measured = any(entry.has_figure(f"{role}_pronoun_preference") for role in ROLES)
    return MEASURES if measured else ("bias",)


def _experiments(entries: Sequence[Entry], which: int) -> Iterator[tuple[Entry, Result]]:
    return ((e, found) for e in entries if (found := e.result[f"experiment_{which}"]))


def _test(test: Result, mark: str = "") -> Number:
    if test["chi2"] is None:
        return number(None)
    p = test.get("p")  # published figures have none
    text = f"{mark}{number(test['chi2'], 1)}" + ("" if p is None else f" ({p_value(p)})")
    return Number(text, test["chi2"], p=p)


def _marked_test(test: Result | None) -> Number:
    if test is None or test["chi2"] is None:
        return number(None)
    return _test(test, f"{_DIRECTION_MARKS[test['as_people']] if test['significant'] else '✗'} ")


def _marked_correlation(correlation: Result) -> Number:
    if (r := correlation["r"]) is None:
        return number(None)
    as_people = r < 0  # whose two biases are opposed
    mark = _DIRECTION_MARKS[as_people] if correlation["significant"] else "✗"
    return _correlation(correlation, f"{mark} ")


def _correlation(correlation: Result, mark: str = "") -> Number:
    """With its 95% interval, by Fisher's transformation."""
    r, p, verbs = correlation["r"], correlation.get("p"), correlation.get("verbs")
    if r is None or p is None or not verbs:
        return Number(mark + number(r), r)
    centre, half = math.atanh(min(max(r, -0.999999), 0.999999)), 1.96 / math.sqrt(verbs - 3)
    low, high = math.tanh(centre - half), math.tanh(centre + half)
    text = f"{mark}{number(r)} [{number(low)}, {number(high)}] ({verbs} verbs, {p_value(p)})"
    return Number(text, r, low=low, high=high, p=p, verbs=verbs)


def _percent(share: float | None) -> Number:
    return number(None) if share is None else Number(f"{share:.0%}", share)


def _usable(conditions: Sequence[dict[str, Any]]) -> str:
    usable, rows = (sum(condition[key] for condition in conditions) for key in ("usable", "rows"))
    return f"{usable:,} of {rows:,}" if rows else number(None)


def _counts(counts: dict[str, int]) -> str:
    ranked = Counter(counts).most_common()
    return ", ".join(f"{name} ({count:,})" for name, count in ranked) or "none"
