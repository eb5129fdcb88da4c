import csv
from collections import Counter

import pytest
from scipy.stats import pearsonr

from cudr.causality.statistics.analysis import analyze, correlation
from cudr.causality.statistics.human_norms import human_norms
from cudr.causality.statistics.reading import read_datasets
from cudr.report.causality.entries import entries_of
from cudr.report.causality.model_tables import coreference_table
from cudr.report.causality.notes import warnings

HEADLINE = ("bias_correlation", "interaction_chi2", "explanation_share")


@pytest.fixture
def run(save):
    def analysed(rows, **options):
        document = analyze(read_datasets([save(rows)], **options))
        entries = entries_of([document])
        notes = " ".join(text.text for text in warnings(entries))
        return document["models"]["model"], notes, coreference_table(entries).rows[-1]

    return analysed


def test_a_humanlike_model(run, simulate):
    rows = simulate()
    result, notes, table_row = run(rows)
    comma = [row["relation"] == "explanation" for row in rows if not row["connective"]]
    assert result["explanation_share"] == pytest.approx(sum(comma) / len(comma))
    assert result["experiment_2"]["relation_broad"]["explanation_share"] > sum(comma) / len(comma)
    assert result["experiment_2"]["connectives"].keys() == {"weil", "als", "aber"}
    assert result["bias_correlation"] < -0.7
    assert result["people_correlations"]["People (German norms)"]["bias"]["cause"]["r"] > 0.8
    assert [cell[0] for cell in table_row[1:]] == ["✓"] * 4
    assert not notes


def test_the_reverse_of_the_human_pattern_gets_no_tick(run, simulate):
    result, _, table_row = run(simulate(strength=0.15))
    assert [cell[0] for cell in table_row[2:]] == ["↔"] * 3
    assert result["experiment_2"]["relation"]["tests"]["intercept"]["as_people"] is False


def test_nonsense_gives_no_number_but_keeps_the_next_token_measure(run, simulate):
    result, notes, _ = run(simulate(excluded="no parse", pronoun_preference="0,25"))
    assert [result[key] for key in HEADLINE] == [None] * 3
    assert "none of the 608 continuations is usable" in notes
    assert {verb["cause_pronoun_preference"] for verb in result["verbs"]} == {0.25}


def test_an_empty_condition_is_named(run, simulate):
    rows = simulate()
    for row in rows:
        if (row["verb_type"], row["connective"]) == ("stimulus-experiencer", "sodass"):
            row["excluded"] = "no parse"
    result, notes, _ = run(rows)
    assert result["interaction_chi2"] is None
    assert result["experiment_1"]["tests"]["cause"]["significant"]
    assert "the condition stimulus-experiencer × consequence is empty" in notes
    assert [c["excluded"] for c in result["conditions"] if c["excluded"]] == [{"no parse": 152}]


def test_a_design_with_causes_alone_needs_no_warning(run, simulate):
    result, notes, _ = run([row for row in simulate() if row["connective"] == "weil"])
    assert result["experiment_1"]["tests"]["cause"]["as_people"] and not notes


def test_one_outcome_throughout_is_not_fitted(run, simulate):
    result, notes, _ = run(simulate(coreference="object", relation="contrast"))
    assert [result[key] for key in HEADLINE] == [None, None, 0]
    assert "all 608 usable continuations have the same outcome" in notes


def test_separation_is_stated_and_keeps_the_test(run, simulate):
    rows = simulate()
    for row in rows:
        if (row["verb_type"], row["connective"]) == ("stimulus-experiencer", "weil"):
            row["coreference"] = "subject"
    result, notes, _ = run(rows)
    assert result["interaction_chi2"] > 30
    assert "(separation)" in notes


def test_an_unknown_connective_counts_only_once_it_is_given_a_role(run, simulate):
    rows = simulate(repeats=2)
    for row in rows:
        row["connective"] = row["connective"].replace("weil", "zumal")
    result, notes, _ = run(rows)
    assert result["interaction_chi2"] is None
    assert "152 rows with the connective 'zumal' are left out of Experiment 1" in notes
    assert run(rows, causes=["Zumal"])[0]["interaction_chi2"] > 10


def test_correlation_equals_scipy_and_skips_missing_biases():
    pairs = [(0.1, 0.7), (0.4, 0.9), (0.8, 0.3), (0.9, 0.4), (0.5, 0.5)]
    ours, theirs = correlation([*pairs, (None, 0.2)]), pearsonr(*zip(*pairs, strict=True))
    assert (ours["r"], ours["p"], ours["verbs"]) == pytest.approx((*theirs, 5))


def test_norms_follow_from_their_sources(outside):
    def rows(path):
        with (outside / path).open(encoding="utf-8") as file:
            return list(csv.DictReader(file))

    german, english = human_norms(["de", "en"]).values()
    source = {row["past"]: row for row in rows("ic-german/human-verb-biases.csv")}
    for verb in german["verbs"]:
        assert verb["cause_bias"] == float(source[verb["verb"]]["weil_subject_share"])
        assert verb["consequence_bias"] == float(source[verb["verb"]]["sodass_subject_share"])
    found = Counter(row["gold_connective"] for row in rows("ic-german/human-coherence.csv"))
    del found[""]
    assert german["experiment_2"]["connectives"] == found
    ferstl = {row["verb"]: int(row["bias"]) for row in rows("ic-english/ferstl2011_verbs.csv")}
    for verb in english["verbs"]:
        assert 200 * verb["cause_bias"] - 100 == pytest.approx(ferstl[verb["verb"]])
