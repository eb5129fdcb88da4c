"""Tests, correlations and effects as the cells of a table."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from cudr.causality.statistics.ratio_tests import Result
from cudr.report.numbers import Number, number, p_value

MARKS = "✓ significant in people's direction, ↔ significant against it, ✗ not significant"
_DIRECTION_MARKS = {True: "✓", False: "↔", None: "*"}  # by whether people show the same


def chi2(test: Result | None, marked: bool = True) -> Number:
    if test is None or test["chi2"] is None:
        return number(None)
    mark = f"{_mark(test['significant'], test['as_people'])} " if marked else ""
    p = test.get("p")  # published figures have none
    text = f"{mark}{number(test['chi2'], 1)}" + ("" if p is None else f" ({p_value(p)})")
    return Number(text, test["chi2"], p=p)


def mark_alone(test: Result) -> Number:
    """For a χ² that is on another scale than its column."""
    return Number(_mark(test["significant"], test["as_people"]))


def opposition(found: Result) -> Number:
    """The correlation between the two biases, which for people are opposed."""
    if (r := found["r"]) is None:
        return number(None)
    return correlation(found, f"{_mark(found['significant'], r < 0)} ")


def correlation(found: Result | None, mark: str = "", brief: bool = False) -> Number:
    """With its 95% interval, by Fisher's transformation."""
    r, p, verbs = ((found or {}).get(key) for key in ("r", "p", "verbs"))
    if r is None or p is None or not verbs:
        return Number(mark + number(r), r)
    centre, half = math.atanh(min(max(r, -0.999999), 0.999999)), 1.96 / math.sqrt(verbs - 3)
    low, high = math.tanh(centre - half), math.tanh(centre + half)
    text = f"{mark}{number(r)} [{number(low)}, {number(high)}]"
    text += "" if brief else f" ({verbs} verbs, {p_value(p)})"
    return Number(text, r, low=low, high=high, p=p, verbs=verbs)


def estimate(found: Result | None) -> Number:
    """
    >>> estimate({"value": 0.21, "low": 0.1, "high": 0.3, "verbs": 38})
    '0.21 [0.10, 0.30]*'
    """
    if found is None:
        return number(None)
    value, low, high = found["value"], found["low"], found["high"]
    text = f"{number(value)} [{number(low)}, {number(high)}]" + "*" * excludes_zero(found)
    return Number(text, value, low=low, high=high, verbs=found.get("verbs"))


def excludes_zero(found: Result) -> bool:
    return bool(found["low"] > 0 or found["high"] < 0)


def percent(share: float | None) -> Number:
    return number(None) if share is None else Number(f"{share:.0%}", share)


def usable(conditions: Sequence[Result]) -> str:
    kept, rows = (sum(condition[key] for condition in conditions) for key in ("usable", "rows"))
    return f"{kept:,} of {rows:,}" if rows else number(None)


def counts(found: Mapping[str, int]) -> str:
    ranked = Counter(found).most_common()
    return ", ".join(f"{name} ({count:,})" for name, count in ranked) or "none"


def _mark(significant: bool, as_people: bool | None) -> str:
    return _DIRECTION_MARKS[as_people] if significant else "✗"
