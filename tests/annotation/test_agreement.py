"""Agreement on real continuations: people's in German, and small models' in English."""

import runpy
from pathlib import Path

import pytest

from cudr.causality.annotation import annotate
from cudr.causality.annotation.connectives import (
    COMPLEMENT_CLAUSE,
    MAIN_CLAUSE,
    PHRASE,
    RELATIVE_CLAUSE,
)

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/annotation_agreement.py"))


def test_german_human_coders(outside):
    figures = BENCHMARK["agreement"](*BENCHMARK["annotate_folder"](outside / "ic-german"))
    assert figures["coreference κ"] >= 0.96
    assert figures["connective right"] >= 0.98
    assert figures["explanation κ, relation_broad"] >= 0.90
    assert figures["r between the verbs' biases"] == pytest.approx(-0.9, abs=0.05)


@pytest.mark.parametrize(("name", "least"), [("english-mixed", 155), ("english-sampled", 89)])
def test_english_model_labels(fixtures, name, least):
    constructions = {COMPLEMENT_CLAUSE, MAIN_CLAUSE, PHRASE, RELATIVE_CLAUSE}
    agreed = 0
    for row in annotate(fixtures / "annotation" / f"{name}.csv", "en"):
        ours = row["coreference" if row["connective"] else "connective_found"] or row["excluded"]
        agreed += row["model_label"] == ("no connective" if ours in constructions else ours)
    assert agreed >= least
