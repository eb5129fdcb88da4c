"""The real GPT-2, against auto-circuit's results and against transformers."""

import csv
import json

import numpy as np
import pytest
import torch

from cudr.api import find_circuit
from cudr.circuits.engine.engine import Engine
from cudr.circuits.options import PROTOCOLS
from cudr.discourse.relations import CONNECTIVES, COUNTERFACTUALS
from cudr.discourse.task.prompts import Choice, CudrEncoder, PromptFormat
from cudr.pairs.files import read_pairs
from cudr.pairs.tokenizing import PairTokenizer


def test_scores_and_curves_equal_auto_circuit(gpt2, fixtures):
    folder = fixtures / "edges"
    curves = json.loads((folder / "curves.json").read_text())
    sizes = list(curves["patch_in"])
    circuit = find_circuit(
        gpt2[0],
        folder / "pairs.json",
        tokenizer=gpt2[1],
        method="eap",
        sizes=sizes,
        checked_edges=0,
    )
    scores = circuit.top()
    assert len(scores) == 32_491
    for row in csv.DictReader((folder / "scores.csv").read_text().splitlines()):
        assert scores[row["edge"]] == pytest.approx(float(row["score"]), abs=1e-4)
    rows = [row for row in circuit.faithfulness() if row["circuit"] == "L3"]
    for protocol, expected in curves.items():
        found = {
            str(row["edges"]): row["logit_diff"] for row in rows if row["protocol"] == protocol
        }
        assert found == pytest.approx(expected, abs=1e-3)
    # The model is at chance here, and the full logit difference is -0.004.
    assert {row["faithfulness"] for row in rows} == {None}


@pytest.mark.parametrize("slot", [True, False])
def test_end_points_for_all_65_connective_pairs(gpt2, slot):
    model, tokenizer = gpt2[0], PairTokenizer(gpt2[1], gpt2[0].config)
    encode = CudrEncoder(tokenizer, PromptFormat(template="{arg1},"))
    if not slot:  # as in a file of pairs, where connectives differ in length
        encode.slots = {word: tokenizer.continuation(f" {word}") for word in CONNECTIVES.values()}
    pairs = encode(
        [
            Choice(
                "Bob left",
                CONNECTIVES[own],
                "he ate",
                "Bob left",
                CONNECTIVES[other],
                "it",
                True,
                "",
            )
            for own, others in COUNTERFACTUALS.items()
            for other in others
        ]
    )
    assert len(pairs) == 65
    assert sum(len(p.original) != len(p.counterfactual) for p in pairs) == (0 if slot else 36)
    with torch.no_grad():
        prompts = {tuple(pair.original): pair for pair in pairs}
        logits = {prompt: model(torch.tensor([prompt])).logits[0, -1] for prompt in prompts}
    gaps = {
        prompt: float(x[pairs[0].answers] - x[pairs[0].wrong_answers])
        for prompt, x in logits.items()
    }
    engine = Engine(model)
    edges = np.arange(len(engine.graph))
    found = engine.evaluate(pairs, [(p, e) for p in PROTOCOLS for e in (edges[:0], edges)])[
        2:, :, 0
    ]
    expected = [[gaps[tuple(pair[side])] for pair in pairs] for side in (1, 0)]
    np.testing.assert_allclose(found, expected * 2, atol=1e-3)


def test_the_peers_own_files_are_read(gpt2, outside):
    tokenizer = PairTokenizer(gpt2[1], gpt2[0].config)
    ioi = tokenizer.pairs(read_pairs(outside / "pairs" / "ioi_vanilla_template_prompts.json"))
    assert all(ioi)
    assert gpt2[1].decode(ioi[0].original[:3] + ioi[0].answers) == "<|endoftext|>When Marco Marco"
    years = tokenizer.pairs(read_pairs(outside / "pairs" / "greater_than_data.csv"))
    assert all(years)
    assert sorted(gpt2[1].decode([t]) for t in years[0].answers) == [str(y) for y in range(53, 100)]
    assert len(years[0].wrong_answers) == 53
