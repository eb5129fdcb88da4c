"""The mixed models and their likelihood-ratio tests, or the reason why one cannot be made."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import combinations
from typing import Any

from scipy.special import chdtrc

from cudr.causality.statistics.factors import (
    CONNECTIVE,
    GENDER_ORDER,
    PAPER_TYPES,
    Factor,
    columns_of,
    why_not_crossed,
)
from cudr.causality.statistics.mixed_models import INTERCEPT, Cell, Fit, fit

ALPHA = 0.05
ROUGH_SD = 20.0  # in logits: most verbs then have one outcome only, and Laplace's method is poor
_ROUNDING = 0.01  # of χ²: a full model that fits worse by more has missed its optimum
NO_INTERACTION = "the interaction is not significant"
NO_CLASSES = "the verbs have no classes to compare"

Result = dict[str, Any]


def paper_models(types: Factor = PAPER_TYPES) -> dict[str, tuple[list[str], list[str]]]:
    """Each model's fixed terms, and those that vary by verb."""
    main, slope = columns_of([], [types], [CONNECTIVE]), columns_of([], [CONNECTIVE])
    interaction = columns_of([types, CONNECTIVE])
    return {
        "maximal": (
            [*main, *GENDER_ORDER.columns, *interaction],
            [*slope, *columns_of([GENDER_ORDER], [CONNECTIVE, GENDER_ORDER])],
        ),
        "interaction": ([*main, *interaction], slope),
        "additive": (main, slope),
        "verb_type": ([INTERCEPT, *types.columns], [INTERCEPT]),
        "null": ([INTERCEPT], [INTERCEPT]),
        "no_intercept": (types.columns, [INTERCEPT]),
    }


def coreference_tests(cells: Sequence[Cell], types: Factor = PAPER_TYPES) -> Result:
    """Experiment 1. A success is a continuation about the subject."""
    fits: dict[str, Fit] = {}
    models, known = paper_models(types), types == PAPER_TYPES
    if reason := _no_classes(types) or _obstacle(cells, [types, CONNECTIVE]):
        tests = {"interaction": untested(reason)}
    else:
        fits = {name: fit(cells, *models[name]) for name in ("interaction", "additive")}
        sign = 1 if known else None
        tests = {"interaction": _ratio_test(fits["interaction"], fits["additive"], sign)}
        if not why_not_crossed(cells, [types, CONNECTIVE, GENDER_ORDER]):
            fits["maximal"] = fit(cells, *models["maximal"])

    for role, sign in zip(CONNECTIVE.levels, (1, -1), strict=True):
        if tests["interaction"]["significant"] is False:
            tests[role] = untested(NO_INTERACTION)
        else:
            own = [cell for cell in cells if CONNECTIVE.holds(role, cell)]
            tests[role], found = _type_test(own, types, sign if known else None)
            fits |= {f"{role}_{name}": fitted for name, fitted in found.items()}
    return _result(tests, fits)


def next_mention_tests(cells: Sequence[Cell], types: Factor = PAPER_TYPES) -> Result:
    """After any other ending. A success is a continuation about the subject."""
    test, fits = _type_test(cells, types, None)
    return _result({"verb_type": test}, fits)


def coherence_tests(cells: Sequence[Cell], types: Factor = PAPER_TYPES) -> Result:
    """Experiment 2. A success is an explanation."""
    if reason := _obstacle(cells, [types]):
        return no_coherence_tests(reason)
    by_type, fits = _type_test(cells, types, None)
    models = paper_models(types)
    full = fits["verb_type"] = fits.get("verb_type") or fit(cells, *models["verb_type"])
    fits["no_intercept"] = fit(cells, *models["no_intercept"])
    intercept = _ratio_test(full, fits["no_intercept"], 1 if types == PAPER_TYPES else None)
    return _result({"intercept": intercept, "verb_type": by_type}, fits)


def no_coherence_tests(reason: str) -> Result:
    return _result(dict.fromkeys(("intercept", "verb_type"), untested(reason)), {})


def factor_tests(cells: Sequence[Cell], design: Sequence[Factor], own: Sequence[Factor]) -> Result:
    """Each term with one of a user's `own` factors, dropped from the model of all interactions.

    Whatever varies within a verb gets a slope by verb, without which its test would be too bold.
    """
    factors = [factor for factor in (*design, *own) if factor.columns]
    tested = {" × ".join(f.name for f in t): t for t in _products(factors) if set(t) & set(own)}
    if reason := _obstacle(cells, factors):
        return _result(dict.fromkeys(tested, untested(reason)), {})
    fixed = columns_of(*_products(factors))
    random = columns_of(*_products([f for f in factors if _varies_within_verbs(f, cells)]))
    full, tests = fit(cells, fixed, random, correlated=False), {}
    for name, term in tested.items():
        rest = [column for column in fixed if column not in columns_of(term)]
        tests[name] = _ratio_test(full, fit(cells, rest, random, correlated=False), None)
    return _result(tests, {"factors": full})


def untested(reason: str) -> Result:
    empty = dict.fromkeys(("chi2", "p", "significant", "as_people"))
    return {**empty, "separation": False, "rough": False, "untested": reason}


def _result(tests: Mapping[str, Result], fits: Mapping[str, Fit]) -> Result:
    return {"tests": tests, "fits": {name: asdict(fitted) for name, fitted in fits.items()}}


def _type_test(
    cells: Sequence[Cell], types: Factor, human_sign: float | None
) -> tuple[Result, dict[str, Fit]]:
    if reason := _no_classes(types) or _obstacle(cells, [types]):
        return untested(reason), {}
    fits = {name: fit(cells, *paper_models(types)[name]) for name in ("verb_type", "null")}
    return _ratio_test(fits["verb_type"], fits["null"], human_sign), fits


def _ratio_test(full: Fit, reduced: Fit, human_sign: float | None) -> Result:
    """Test the columns that `reduced` lacks. `human_sign` is people's sign of the only one."""
    dropped = [term for term in full.coefficients if term not in reduced.coefficients]
    chi2 = 2 * (full.log_likelihood - reduced.log_likelihood)
    if chi2 < -_ROUNDING or not (full.converged and reduced.converged):
        return untested("a fit did not converge")
    chi2 = max(chi2, 0.0)
    p = float(chdtrc(len(dropped), chi2))
    return {
        "chi2": chi2,
        "terms": dropped,  # as many as its degrees of freedom
        "p": p,
        "significant": p < ALPHA,
        "as_people": None if human_sign is None else full.coefficients[dropped[0]] * human_sign > 0,
        "separation": bool(full.separated),
        "rough": max(*full.random_sd.values(), *reduced.random_sd.values()) > ROUGH_SD,
        "untested": None,
    }


def _no_classes(types: Factor) -> str | None:
    return None if types.columns else NO_CLASSES


def _obstacle(cells: Sequence[Cell], factors: Sequence[Factor]) -> str | None:
    if reason := why_not_crossed(cells, factors):
        return reason
    trials = sum(cell.trials for cell in cells)
    if sum(cell.successes for cell in cells) in (0, trials):
        return f"all {trials:,} usable continuations have the same outcome"
    return None


def _products(factors: Sequence[Factor]) -> list[tuple[Factor, ...]]:
    return [term for size in range(len(factors) + 1) for term in combinations(factors, size)]


def _varies_within_verbs(factor: Factor, cells: Sequence[Cell]) -> bool:
    found = {(cell.verb, *(cell.contrasts[name] for name in factor.columns)) for cell in cells}
    return len(found) > len({cell.verb for cell in cells})
