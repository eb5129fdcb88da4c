"""Whole nodes, knock-outs and attention, against hooks on the Hugging Face model."""

import copy
import gc

import numpy as np
import pytest
import torch

from cudr import CudrDataModule, InputError, bench, find_circuit, intervene
from cudr.circuits.engine import runs
from cudr.circuits.engine.engine import Engine
from cudr.circuits.options import Analysis
from cudr.cli import main
from cudr.files.tables import read_table
from cudr.models import load_model, load_tokenizer
from cudr.pairs.files import read_pairs
from cudr.pairs.types import TokenPair

PAIRS = [
    TokenPair([0, 1, 2, 3, 4, 5], [0, 1, 2, 3, 9, 5], [7], [8]),
    TokenPair([0, 1, 2, 11, 12, 13, 5], [0, 1, 2, 9, 5], [7], [8]),
    TokenPair([0, 1, 2], [0, 1, 2, 3, 4], [7], [8]),
    TokenPair([3, 6], [4, 6], [1, 2], [3]),
]


@pytest.mark.parametrize("ablation", ["per_example", "mean", "zero"])
def test_a_node_is_patched_as_all_its_outgoing_edges_are(model, ablation):
    engine = Engine(model, Analysis(ablation=ablation))
    graph, chosen = (
        engine.graph,
        [np.array(nodes) for nodes in ([2], [5], [1, 7, 10], [1, 2, 3, 4])],
    )

    def out_of(nodes):
        return np.flatnonzero(np.isin(graph.writers, nodes))

    circuits = [(p, nodes) for p in ("knock_out", "patch_in", "keep_only") for nodes in chosen]
    edges = [(p, out_of([0, *nodes] if p == "keep_only" else nodes)) for p, nodes in circuits]
    np.testing.assert_allclose(
        engine.evaluate_nodes(PAIRS, circuits), engine.evaluate(PAIRS, edges), atol=1e-6
    )


@torch.no_grad()
def test_a_knocked_out_head_equals_a_hook_on_the_model(tiny_model):
    model, pair, seen = tiny_model("gpt2"), PAIRS[0], []
    projection, head = model.transformer.h[0].attn.c_proj, slice(4, 8)

    def swapped(module, args):
        args[0][..., head] = seen[0][..., head]

    with projection.register_forward_pre_hook(lambda module, args: seen.append(args[0])):
        model(torch.tensor([pair.counterfactual]))
    with projection.register_forward_pre_hook(swapped):
        logits = model(torch.tensor([pair.original])).logits[0, -1]
    engine = Engine(model)
    node = np.array([engine.graph.node_number("0.1")])
    found = engine.evaluate_nodes([pair], [("knock_out", node)])[2, 0, 0]
    assert float(found) == pytest.approx(float(logits[7] - logits[8]), abs=1e-5)


@torch.no_grad()
def test_attention_equals_the_models_own(model):
    found, eager = Engine(model).attention(PAIRS), copy.deepcopy(model)
    eager.set_attn_implementation("eager")
    for number, pair in enumerate(PAIRS):
        layers = eager(torch.tensor([pair.original]), output_attentions=True).attentions
        expected = torch.cat([layer[0, :, -1] for layer in layers])
        np.testing.assert_allclose(found[:, number, : len(pair.original)], expected, atol=1e-5)
    np.testing.assert_allclose(found.sum(-1), 1, atol=1e-6)


def test_the_tables_agree_with_single_interventions(tiny_folder, rows):
    rows = [row | {"span_noun": row["clean"].split()[1]} for row in rows[:8]]
    circuit = find_circuit(tiny_folder, rows, method="eap", sizes=[5])
    low, high = circuit.result.outcomes[:2, :, 0].mean(1)
    assert len(circuit.heads()) == 10
    for row in circuit.heads()[:3]:
        without = intervene(tiny_folder, rows, row["node"]).logit_diff
        direct = intervene(tiny_folder, rows, [f"{row['node']}->Resid End"], "patch_in").logit_diff
        assert row["knock_out_effect"] == pytest.approx(high - without, abs=1e-5)
        assert row["direct_effect"] == pytest.approx(direct - low, abs=1e-5)
    shares = {row["span"]: row["attention"] for row in circuit.attention() if row["node"] == "A1.2"}
    assert shares.keys() == {"first", "noun", "changed", "other"}
    assert sum(shares.values()) == pytest.approx(1, abs=1e-5)
    assert circuit.result.position_spans == ["changed"] * len(circuit.result.position_spans)


def test_the_spans_of_a_cudr_prompt(tiny_folder):
    data = CudrDataModule(relations=["Reason"], frameworks=["grid"], controls=[], repeats=1)
    (sample,), tokenizer = (
        data.prepare_for(tiny_folder).evaluation,
        load_tokenizer(str(tiny_folder)),
    )
    for pair, names, text in zip(sample.pairs[:2], sample.spans, sample.texts, strict=False):

        def words(span, pair=pair, names=names):
            tokens = [t for t, name in zip(pair.original, names, strict=False) if name == span]
            return tokenizer.decode(tokens).strip(' ."')

        original = f"{words('first_argument')}, {words('connective')} {words('right_option')} |"
        assert text.startswith(original)
        assert text.endswith(words("wrong_option"))
        assert words("instruction").startswith("Please finish")


def test_a_span_that_the_prompt_lacks_is_refused(rows):
    with pytest.raises(InputError, match=r"pair 1: .* does not have 'the#2' of 'span_x'"):
        read_pairs([rows[0] | {"span_x": "the#2"}])


def test_a_second_call_reuses_the_prefix_until_the_model_changes(tiny_folder, rows, monkeypatch):
    model, made, tails = load_model(str(tiny_folder)), [], runs.Tails
    monkeypatch.setattr(runs, "Tails", lambda *args, **kw: made.append(1) or tails(*args, **kw))
    first = intervene(model, rows, ["A1.0"])
    assert intervene(model, rows, ["M0"]) != first
    assert len(made) == 1
    model.transformer.h[0].mlp.c_fc.weight.data[3, 5] += 1
    assert intervene(model, rows, ["A1.0"]).logit_diff != first.logit_diff
    hook = model.transformer.ln_f.register_forward_hook(lambda module, args, out: 2 * out)
    with pytest.raises(InputError, match="has the hook"):
        intervene(model, rows, ["A1.0"])
    hook.remove()
    del model
    gc.collect()
    assert not bench._BENCHES


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (["A2.0"], "2 layers of 4 heads"),
        (["A0.0", "A0.0->MLP 1"], "not both"),
        ([], "at least one"),
    ],
)
def test_bad_parts_are_named(tiny_folder, rows, parts, message):
    with pytest.raises(InputError, match=message):
        intervene(tiny_folder, rows, parts)


def test_the_command_tests_an_exported_circuit_as_the_analysis_did(here, tiny_folder):
    circuit = find_circuit(tiny_folder, "pairs.csv", method="eap", sizes=[9])
    circuit.export("circuit.json", 9)
    main(
        ["intervene", "circuit.json", f"--model={tiny_folder}", "--pairs=pairs.csv", "--out=t.csv"]
    )
    own = [row for row in circuit.faithfulness() if (row["circuit"], row["edges"]) == ("L3", 9)]
    found = read_table(here / "t.csv", ["protocol", "logit_diff"]).rows
    assert {row["protocol"]: float(row["logit_diff"]) for row in found} == pytest.approx(
        {row["protocol"]: row["logit_diff"] for row in own}, abs=1e-5
    )
    main(["intervene", "A0.1", "M1", f"--model={tiny_folder}", "--task=Reason", "--out=r.csv"])
    assert read_table(here / "r.csv", ["pairs"]).rows[0]["pairs"] == "32"
