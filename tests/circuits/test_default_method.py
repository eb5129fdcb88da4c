"""What `find_circuit` gives with no method named, and what the reports say of it."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from cudr import Circuit, InputError, find_circuit
from cudr.circuits.engine.engine import Engine
from cudr.circuits.exchange import read_circuit
from cudr.circuits.graph import Graph
from cudr.circuits.methods import METHODS, Method
from cudr.circuits.methods.balancing import balanced
from cudr.circuits.methods.mask_batches import MaskBatches
from cudr.circuits.options import Analysis
from cudr.circuits.results import ENOUGH_RECOVERY
from cudr.circuits.statistics.checks import mistakes
from cudr.circuits.statistics.estimates import Estimates
from cudr.circuits.statistics.selection import top
from cudr.files.tables import read_table
from cudr.nn.relevance import with_relevance_rules
from cudr.pairs.types import TokenPair
from cudr.report.circuits.diagram import drawn_edges
from cudr.report.circuits.findings import size_statements

PAIRS = [TokenPair([0, n, 2, 3], [0, n, 4, 3], [7], [8]) for n in range(5, 17)]


@pytest.fixture(scope="module")
def task(tiny_folder, rows):
    """The rows, turned so that the clean prompt is the one that favours the answer."""
    outcomes = find_circuit(tiny_folder, rows, method="eap", sizes=[]).result.outcomes
    is_turned = outcomes[1, :, 0] < outcomes[0, :, 0]
    return [
        row | {"answer": row["wrong_answer"], "wrong_answer": row["answer"]} if turned else row
        for row, turned in zip(rows, is_turned, strict=True)
    ]


@pytest.fixture(scope="module")
def circuit(tiny_folder, task):
    return find_circuit(tiny_folder, task, sizes=[5])


def test_the_circuit_is_connected_and_of_the_smallest_size_that_was_enough(circuit):
    sizes, recoveries = circuit.result.sizes_tried
    assert circuit.size == sizes[-1]
    assert recoveries[-1] >= ENOUGH_RECOVERY > recoveries[:-1].max(initial=0)
    assert circuit.results.graph.connected(top(circuit.result.listed_scores, circuit.size)).all()
    (row,) = (row for row in circuit.faithfulness() if row["circuit"] == "chosen")
    assert (row["edges"], row["in_sample"], row["pairs"]) == (circuit.size, False, 11)


def test_test_pairs_do_not_shape_the_circuit(tiny_folder, task):
    one, other = (find_circuit(tiny_folder, task[:20], test) for test in (task[20:26], task[26:]))
    assert (one.top(), one.size) == (other.top(), other.size)


def test_a_seed_a_sample_size_and_repeats(tiny_folder, task, circuit):
    options = {"sizes": [5], "masks": {"steps": 2}, "evaluation_pairs": 4, "repeats": 2}
    other = find_circuit(tiny_folder, task, seed=1, discovery_pairs=9, **options)
    assert other.result.repeats.tolist() == [0] * 4 + [1] * 4
    assert not np.array_equal(*other.result.scores)
    assert not set(other.result.texts) <= set(circuit.result.texts)


def test_export_and_the_report_give_the_chosen_size(circuit, tmp_path):
    circuit.save(tmp_path)
    Circuit.load(tmp_path).export(path := tmp_path / "circuit.csv")
    assert len(read_circuit(path, circuit.results.graph)) == circuit.size
    assert all(row["effect"] for row in read_table(path, ["effect"]).rows)
    assert f"a circuit of {circuit.size} edges" in (tmp_path / "report.html").read_text()
    chosen = json.loads((tmp_path / "summary.json").read_text())["frameworks"]["pairs"]["chosen"]
    assert chosen["pairs"]["edges"] == circuit.size


def test_where_no_size_is_enough_that_is_said(circuit, tmp_path):
    failed = replace(circuit.result, sizes_tried=np.array([[5, 50], [0.1, 0.6]]))
    results = replace(circuit.results, tasks=[failed])
    (statement,) = size_statements(Estimates(results))
    assert "no circuit of up to 50 edges" in statement
    with pytest.raises(InputError, match="names no size"):
        Circuit(results).export(tmp_path / "circuit.csv")


def test_accuracy_and_agreement_are_counted_pair_by_pair(circuit):
    rows = {(r["circuit"], r["protocol"], r["edges"]): r for r in circuit.faithfulness()}
    counterfactual, original = circuit.result.outcomes[:2, :, 0] > 0
    empty = rows["L3", "keep_only", 0]
    assert empty["accuracy"] == pytest.approx(counterfactual.mean())
    assert empty["agreement"] == pytest.approx((counterfactual == original).mean())


def test_drawn_edges_carry_their_exact_effects(tiny_folder, task):
    options = {"method": "exact", "candidates": 500, "sizes": []}
    exact = find_circuit(tiny_folder, task, **options).result.listed_scores
    edges, effects = drawn_edges(find_circuit(tiny_folder, task, method="eap", sizes=[]).result)
    assert len(edges) == 40
    np.testing.assert_allclose(effects, exact[edges], atol=1e-5)


@pytest.mark.parametrize(("factor", "fault"), [(0, "missed"), (-1, "wrong sign")])
def test_the_check_names_an_edge_that_the_method_got_wrong(
    tiny_folder, task, monkeypatch, factor, fault
):
    class Faulty(Method):
        def score(self, pairs):
            effects = self.engine.exact_effects(pairs, np.arange(len(self.engine.graph)))
            Faulty.edge = self.engine.graph.edge_names()[effects.abs().argmax()]
            effects[effects.abs().argmax()] *= factor
            return effects

    monkeypatch.setitem(METHODS, "faulty", Faulty)
    found = find_circuit(tiny_folder, task, method="faulty", sizes=[], checked_edges=10)
    named = [(mistake.edge, mistake.fault) for mistake in mistakes(found.results, found.result)]
    assert named == [(Faulty.edge, fault)]


def test_relevances_keep_the_forward_pass_and_change_the_gradient(model):
    engine = Engine(model)
    by_gradient, by_relevance = (engine.attribute(PAIRS, relevance=r).edges for r in (False, True))
    assert not np.allclose(by_gradient, by_relevance, atol=1e-4)
    engine.forget()
    engine.attribute(PAIRS, relevance=True)
    np.testing.assert_allclose(engine.evaluate(PAIRS, []), Engine(model).evaluate(PAIRS, []), 1e-6)


def test_mask_steps_do_not_depend_on_the_memory_budget(tiny_model):
    model, gradients = tiny_model("llama").double(), []
    for gigabytes in (1, 1e-9):
        batches = MaskBatches(engine := Engine(model, Analysis(memory_gb=gigabytes)), PAIRS, 6)
        assert batches.rereads == (gigabytes < 1)
        edges = np.arange(len(engine.graph))
        gradients.append(batches.loss_gradient(1, edges, batches.ones(len(edges)) / 2, 3))
    np.testing.assert_allclose(*gradients, atol=1e-9)


def test_balancing_keeps_the_trained_edges_and_loses_none(tiny_model):
    engine = Engine(tiny_model("gpt2"))
    order = np.argsort(-engine.attribute(PAIRS).edges.abs().numpy())
    found = balanced(MaskBatches(engine, PAIRS, 6), order, 5, [30, 60])
    assert found[:5].tolist() == order[:5].tolist()
    assert sorted(found) == sorted(order) != found.tolist() != order.tolist()


@pytest.mark.parametrize("parallel", [False, True])
def test_no_edge_comes_before_a_path_runs_through_it(parallel):
    graph = Graph(3, 2, parallel=parallel)
    ranking = np.random.default_rng(0).permutation(len(graph))
    order = graph.connected_order(ranking)
    for size in range(len(graph)):
        live = ranking[:size][graph.connected(ranking[:size])]
        assert set(order[: len(live)]) == set(live)


@pytest.mark.parametrize("family", ["llama", "gemma2"])
def test_an_mlp_without_biases_conserves_relevance(tiny_model, family):
    block = with_relevance_rules(Engine(tiny_model(family).double()).transformer).blocks[0]
    x = torch.randn(3, 16, dtype=torch.float64, requires_grad=True)
    output = block.mlp(block.mlp_norm(x)).sum(-1)
    (gradient,) = torch.autograd.grad(output.sum(), x)
    torch.testing.assert_close((gradient * x).sum(-1), output, atol=1e-5, rtol=1e-5)
