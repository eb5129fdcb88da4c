import numpy as np
import pytest

from cudr.causality.design.columns import VERB_TYPES
from cudr.causality.statistics.analysis import analyze
from cudr.causality.statistics.effects import comparisons, estimates
from cudr.causality.statistics.reading import read_datasets
from cudr.report.causality.comparison import compare
from cudr.report.causality.entries import entries_of


def test_twins_and_sizes_are_compared(simulate, save):
    strengths = {"o/M-135M": 0.5, "o/M-135M-Instruct": 0.5, "o/M-1B": 0.6, "o/M-1B-Instruct": 0.95}
    rows = [
        row
        for seed, (name, strength) in enumerate(strengths.items())
        for row in simulate(strength, 6, seed=seed, model=name)
        if row["connective"] == "weil"
    ]
    document = analyze(read_datasets([save(rows)]), compared=[["M-1B", "M-135M-Instruct"]])
    kinds = ["instruction tuning"] * 2 + ["size"] * 2 + ["tuning × size", "as asked"]
    assert [found["kind"] for found in document["comparisons"]] == kinds
    for found in document["comparisons"]:
        effect, models = found["effects"]["cause"], document["models"]
        true = sum(weight * (2 * strengths[name] - 1) for name, weight in found["weights"].items())
        own = sum(w * models[n]["effects"]["cause"]["value"] for n, w in found["weights"].items())
        assert effect["low"] < true < effect["high"] and effect["value"] == pytest.approx(own)
    captions = list(compare(entries_of([document])))
    assert captions[4:] == [
        "Tuning × size: (M-1B-Instruct − M-1B) − (M-135M-Instruct − M-135M)",
        "As asked: M-1B − M-135M-Instruct",
    ]


def test_the_papers_models_find_their_neighbours():
    names = ["Llama-3.1-8B", "Llama-3.2-1B", "Llama-3.2-3B", "Mistral-Nemo-Base-2407"]
    names += ["Mistral-Nemo-Instruct-2407", "gpt2-medium", "gpt2", "runs/a/model", "runs/b/model"]
    results = {name: {"model": name, "prompting": "", "language": "de"} for name in names}
    assert [list(found.weights) for found in comparisons(results)] == [
        ["Llama-3.2-3B", "Llama-3.2-1B"],
        ["Llama-3.1-8B", "Llama-3.2-3B"],
        ["Mistral-Nemo-Instruct-2407", "Mistral-Nemo-Base-2407"],
        ["gpt2-medium", "gpt2"],
    ]


@pytest.mark.parametrize("verbs", [10, 38])
def test_an_interval_covers_no_difference_19_times_in_20(verbs):
    """Two runs share their verbs' own biases, which a paired interval must not count as noise."""
    chance, covered, widths = np.random.default_rng(0), 0, []
    for _ in range(200):
        own = chance.uniform(0.1, 0.9, verbs)
        runs = [
            {
                "verbs": [
                    {"verb": str(n), "verb_type": VERB_TYPES[n % 2], "cause_bias": bias}
                    for n, bias in enumerate(chance.binomial(80, own) / 80)
                ]
            }
            for _ in range(2)
        ]
        found = estimates(list(zip((1, -1), runs, strict=True)))["cause"]
        covered += found["low"] <= 0 <= found["high"]
        widths.append(found["high"] - found["low"])
    assert 184 <= covered <= 198
    assert np.mean(widths) < 0.8 / verbs**0.5


def test_the_choice_of_a_connective_is_set_against_neutral_verbs(simulate, save):
    commas = [
        r for r in simulate(repeats=1, language="en", excluded="phrase") if not r["connective"]
    ]
    rows = [
        row
        | {"explanation_preference": 0.3 + 0.1 * (row["verb_type"][0] == "s")}
        | {"control_verb": f"met{n % 3}", "control_preference": 0.04 + 0.01 * (n % 3)}
        for n, row in enumerate(commas)
    ]
    found = analyze(read_datasets([save(rows)]))["models"]["model"]["effects"]["choice"]
    assert (found["value"], found["verbs"]) == (pytest.approx(0.3), 41)
    assert 0.25 < found["low"] < 0.3 < found["high"] < 0.35
