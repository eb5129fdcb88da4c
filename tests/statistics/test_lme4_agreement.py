import csv
import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from cudr.causality.statistics.analysis import analyze
from cudr.causality.statistics.mixed_models import PARTICIPANT, Cell, _Laplace, fit
from cudr.causality.statistics.own_columns import ColumnRoles
from cudr.causality.statistics.ratio_tests import coherence_tests, coreference_tests, paper_models
from cudr.causality.statistics.reading import read_datasets

FOLDER = Path(__file__).parents[1] / "fixtures" / "lme4"
GLMER = json.loads((FOLDER / "glmer.json").read_text())["data"]
CONTRASTS, MODELS = ("verb_type", "connective", "gender_order"), paper_models()


def cells_of(name):
    with (FOLDER / "cells.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["data"] == name]
    return [
        Cell(r["verb"], {c: float(r[c]) for c in CONTRASTS}, int(r["successes"]), int(r["trials"]))
        for r in rows
    ]


@pytest.mark.parametrize("name", GLMER)
def test_agrees_with_glmer(name):
    ours = (coreference_tests if name.startswith("exp1") else coherence_tests)(cells_of(name))
    gated = {"cause", "consequence"} if name == "exp1_null" else set()
    for test, chi2 in GLMER[name]["chi2"].items():
        expected = None if test in gated else pytest.approx(chi2, abs=0.05)
        assert ours["tests"][test]["chi2"] == expected
    for model, theirs in GLMER[name]["fits"].items():
        if model.split("_")[0] in gated:
            continue
        fitted = ours["fits"][model]
        assert fitted["log_likelihood"] >= theirs["log_likelihood"] - 0.02
        if "separation" not in name:
            assert fitted["coefficients"] == pytest.approx(theirs["coefficients"], abs=0.01)
            assert fitted["standard_errors"] == pytest.approx(theirs["standard_errors"], rel=0.05)
            assert not fitted["separated"]


def test_separation_flags_only_the_terms_without_an_estimate():
    maximal = fit(cells_of("exp1_complete_separation"), *MODELS["maximal"])
    finite = [term for term, error in maximal.standard_errors.items() if error is not None]
    assert finite == ["gender_order"]
    assert set(maximal.separated) == set(maximal.coefficients) - {"gender_order"}
    assert maximal.coefficients["gender_order"] == pytest.approx(0.246, abs=0.01)


def rows_of(file, name):
    with (FOLDER / file).open(encoding="utf-8") as lines:
        return [row for row in csv.DictReader(lines) if row["data"] == name]


@pytest.mark.parametrize("name", ["strong", "weak", "no_participant_effect", "three_classes"])
def test_participants_classes_and_factors_agree_with_glmer(name, simulate, save):
    """From a user's table to the tests. crossed.R made the trials and lme4's results."""
    (template, *_) = simulate(repeats=1)
    rows = [
        template
        | {
            "verb": f"v{trial['verb']}",
            "verb_type": ("SE", "ES", "other")[int(trial["class"])],
            "connective": "weil" if trial["connective"] == "0.5" else "sodass",
            "coreference": "subject" if trial["y"] == "1" else "object",
            "context": "a" if trial["context"] == "0.5" else "b",
            "who": trial["participant"],
        }
        for trial in rows_of("crossed-trials.csv", name)
    ]
    roles = ColumnRoles(factors=["context"], participants="who")
    result = analyze(read_datasets([save(rows)], column_roles=roles))["models"]["model"]
    first, factors = result["experiment_1"], result["factors"][0]
    tests, fits = first["tests"] | factors["tests"], first["fits"] | factors["fits"]
    models = ["interaction", "cause_verb_type", "factors"]
    for theirs, model in zip(rows_of("crossed-glmer.csv", name), models, strict=True):
        test, fitted = tests[theirs["test"]], fits[model]
        term = test["terms"][0]
        ours = {
            "chi2": test["chi2"],
            "log_likelihood": fitted["log_likelihood"],
            "estimate": fitted["coefficients"][term],
            "standard_error": fitted["standard_errors"][term],
            "participant_sd": fitted["random_sd"][PARTICIPANT],
        }
        assert ours == pytest.approx({key: float(theirs[key]) for key in ours}, abs=0.01)
        assert len(test["terms"]) == 1 + (name == "three_classes")


@pytest.mark.parametrize("crossed", [False, True])
def test_gradient_equals_finite_differences(crossed):
    fixed, random = MODELS["maximal"]
    cells = [replace(c, participant=str(n % 7)) for n, c in enumerate(cells_of("exp1_weak"))]
    model = _Laplace(cells, fixed, random + [PARTICIPANT] * crossed, correlated=True)
    point = np.random.default_rng(0).normal(size=15 + crossed)
    numerical = approx_fprime(point, lambda x: model(x)[0], 1e-6)
    assert model(point)[1] == pytest.approx(numerical, abs=1e-3)


@pytest.mark.parametrize("verbs", [4, 38])
def test_a_perfect_crossover_is_significant(verbs):
    """With unbounded variances, Laplace's method rates the additive model as perfect too."""
    cells = []
    for verb, connective, order in product(range(verbs), (0.5, -0.5), (0.5, -0.5)):
        kind = verb % 2 - 0.5
        contrasts = {"verb_type": kind, "connective": connective, "gender_order": order}
        cells.append(Cell(str(verb), contrasts, 40 * (kind == connective), 40))
    test = coreference_tests(cells)["tests"]["interaction"]
    assert test["significant"] and test["as_people"] and test["separation"] and test["rough"]
