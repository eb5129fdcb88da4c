"""The paper's mixed models and likelihood-ratio tests, or the reason why one cannot be made."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import product
from typing import Any

from scipy.special import chdtrc

from cudr.causality.design.columns import CAUSE, CONSEQUENCE, VERB_TYPES
from cudr.causality.statistics.mixed_models import INTERCEPT, Cell, Fit, fit

ALPHA = 0.05
MIN_VERBS = 2  # of each type: with one, the verb's own effect and its type's are the same thing
ROUGH_SD = 20.0  # in logits: most verbs then have one outcome only, and Laplace's method is poor
_ROUNDING = 0.01  # of χ²: a full model that fits worse by more has missed its optimum
NO_INTERACTION = "the interaction is not significant"
CONTRASTS = {
    "verb_type": dict(zip(VERB_TYPES, (0.5, -0.5), strict=True)),
    "connective": {CAUSE: 0.5, CONSEQUENCE: -0.5},
    "gender_order": {"f": 0.5, "m": -0.5},
}
_MAIN = [INTERCEPT, "verb_type", "connective"]
_INTERACTION = "verb_type:connective"
_SLOPE = [INTERCEPT, "connective"]
# Name: fixed terms, random terms.
MODELS = {
    "maximal": (
        [*_MAIN, "gender_order", _INTERACTION],
        [*_SLOPE, "gender_order", "connective:gender_order"],
    ),
    "interaction": ([*_MAIN, _INTERACTION], _SLOPE),
    "additive": (_MAIN, _SLOPE),
    "verb_type": ([INTERCEPT, "verb_type"], [INTERCEPT]),
    "null": ([INTERCEPT], [INTERCEPT]),
    "no_intercept": (["verb_type"], [INTERCEPT]),
}

Result = dict[str, Any]


def coreference_tests(cells: Sequence[Cell]) -> Result:
    """Experiment 1. A success is a continuation about the subject."""
    fits: dict[str, Fit] = {}
    if unbalanced := _empty_condition(cells, ["verb_type", "connective"]):
        tests = {"interaction": _untested(unbalanced)}
    elif constant := _constant(cells):
        tests = {"interaction": _untested(constant)}
    else:
        fits = {name: fit(cells, *MODELS[name]) for name in ("interaction", "additive")}
        tests = {"interaction": _ratio_test(fits["interaction"], fits["additive"], human_sign=1)}
        if not _empty_condition(cells, list(CONTRASTS)):
            fits["maximal"] = fit(cells, *MODELS["maximal"])

    for role, contrast in CONTRASTS["connective"].items():
        subset = [cell for cell in cells if cell.contrasts["connective"] == contrast]
        if tests["interaction"]["significant"] is False:
            tests[role] = _untested(NO_INTERACTION)
        elif reason := _empty_condition(subset, ["verb_type"]) or _constant(subset):
            tests[role] = _untested(reason)
        else:
            full = fits[f"{role}_verb_type"] = fit(subset, *MODELS["verb_type"])
            null = fits[f"{role}_null"] = fit(subset, *MODELS["null"])
            tests[role] = _ratio_test(full, null, human_sign=contrast)
    return {"tests": tests, "fits": {name: asdict(fitted) for name, fitted in fits.items()}}


def coherence_tests(cells: Sequence[Cell]) -> Result:
    """Experiment 2. A success is an explanation."""
    if reason := _empty_condition(cells, ["verb_type"]) or _constant(cells):
        return {"tests": dict.fromkeys(("intercept", "verb_type"), _untested(reason)), "fits": {}}
    fits = {name: fit(cells, *MODELS[name]) for name in ("verb_type", "null", "no_intercept")}
    tests = {
        "intercept": _ratio_test(fits["verb_type"], fits["no_intercept"], human_sign=1),
        "verb_type": _ratio_test(fits["verb_type"], fits["null"], human_sign=None),
    }
    return {"tests": tests, "fits": {name: asdict(fitted) for name, fitted in fits.items()}}


def _ratio_test(full: Fit, reduced: Fit, human_sign: float | None) -> Result:
    """Test the one term that `reduced` lacks. `human_sign` is its sign for people, if known."""
    (term,) = full.coefficients.keys() - reduced.coefficients.keys()
    chi2 = 2 * (full.log_likelihood - reduced.log_likelihood)
    if chi2 < -_ROUNDING or not (full.converged and reduced.converged):
        return _untested("a fit did not converge")
    chi2 = max(chi2, 0.0)
    p = float(chdtrc(1, chi2))
    return {
        "chi2": chi2,
        "p": p,
        "significant": p < ALPHA,
        "as_people": None if human_sign is None else full.coefficients[term] * human_sign > 0,
        "separation": bool(full.separated),
        "rough": max(*full.random_sd.values(), *reduced.random_sd.values()) > ROUGH_SD,
        "untested": None,
    }


def _untested(reason: str) -> Result:
    empty = dict.fromkeys(("chi2", "p", "significant", "as_people"))
    return {**empty, "separation": False, "rough": False, "untested": reason}


def _empty_condition(cells: Sequence[Cell], factors: Sequence[str]) -> str | None:
    """The reason why these factors cannot be crossed, if there is one."""
    if not cells:
        return "there is no usable continuation"
    for levels in product(*(CONTRASTS[factor].items() for factor in factors)):
        wanted = [contrast for _, contrast in levels]
        verbs = {cell.verb for cell in cells if [cell.contrasts[f] for f in factors] == wanted}
        condition = " × ".join(name for name, _ in levels)
        if not verbs:
            return f"the condition {condition} is empty"
        if len(verbs) < MIN_VERBS:
            return f"the condition {condition} has only one verb"
    return None


def _constant(cells: Sequence[Cell]) -> str | None:
    trials = sum(cell.trials for cell in cells)
    if sum(cell.successes for cell in cells) in (0, trials):
        return f"all {trials:,} usable continuations have the same outcome"
    return None
