import copy

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from cudr.circuits.engine.attribution import attribute
from cudr.circuits.engine.engine import Engine
from cudr.circuits.engine.gaps import StackedGaps
from cudr.circuits.engine.wiring import Wiring
from cudr.circuits.methods.eap_ig import midpoints
from cudr.circuits.options import PROTOCOLS, Analysis
from cudr.errors import InputError
from cudr.nn.families import describe
from cudr.nn.packed import final_states
from cudr.pairs.types import TokenPair

EQUAL = [
    TokenPair([0, 1, 2, 3, 4, 5], [0, 1, 2, 3, 9, 5], [7], [8]),
    TokenPair([0, 6, 2, 3], [0, 7, 2, 3], [1, 2], [3]),
    TokenPair([0, 1, 2, 8, 8, 8, 4], [0, 1, 2, 8, 8, 8, 5], [4], [5]),
]
UNEQUAL = [
    *EQUAL,
    TokenPair([0, 1, 2, 11, 12, 13, 5], [0, 1, 2, 9, 5], [7], [8]),
    TokenPair([0, 1, 2], [0, 1, 2, 3, 4], [7], [8]),
]
tokens = st.lists(st.integers(1, 6), min_size=1, max_size=7).map(lambda ids: [0, *ids])
pair_lists = st.lists(
    st.builds(TokenPair, tokens, tokens, st.just([7]), st.just([8])), min_size=1, max_size=4
)


def close(actual, expected, tolerance=1e-5):
    np.testing.assert_allclose(
        np.asarray(actual), np.asarray(expected), atol=tolerance, rtol=tolerance
    )


@torch.no_grad()
def their_logits(model, prompt):
    return model(torch.tensor([prompt])).logits[0, -1]


def their_gap(model, pair, prompt):
    logits = their_logits(model, prompt)
    return float(logits[pair.answers].mean() - logits[pair.wrong_answers].mean())


def random_circuits(graph):
    order = np.random.default_rng(0).permutation(len(graph))
    sizes = (1, 5, len(graph) // 3, 2 * len(graph) // 3, len(graph) - 4)
    late = np.arange(len(graph) - 15, len(graph), 2)
    return [(p, edges) for p in PROTOCOLS for edges in (late, *(order[:k] for k in sizes))]


def test_logits_equal_transformers(model):
    transformer = describe(model)
    with torch.no_grad():
        ours = transformer.unembed(final_states(transformer, UNEQUAL))
    for pair, logits in zip(UNEQUAL, ours, strict=True):
        close(logits, torch.stack([their_logits(model, prompt) for prompt in pair[:2]]))


@settings(max_examples=12, derandomize=True, deadline=None)
@given(pairs=pair_lists, split=st.booleans())
def test_no_edges_is_the_counterfactual_and_all_edges_the_original_run(model, pairs, split):
    engine = Engine(model, Analysis(split_qkv=split))
    everything = np.arange(len(engine.graph))
    circuits = [(p, edges) for p in PROTOCOLS for edges in (everything[:0], everything)]
    ends = [[their_gap(model, p, p[side]) for p in pairs] for side in (1, 0)]
    close(engine.evaluate(pairs, circuits)[..., 0], ends * 3)
    # `evaluate` wires a large circuit by the edges that it lacks. Here every edge is wired.
    (runs,) = engine.prepare(pairs)
    wiring = Wiring(engine.graph, [everything], runs.tails.embeddings)
    with torch.no_grad():
        close(torch.cat([runs.measure(runs.patched(wiring, p)) for p in PROTOCOLS]), ends[1:] * 2)


@pytest.mark.parametrize(
    ("pairs", "options"),
    [
        (EQUAL, {}),
        (UNEQUAL, {}),
        (UNEQUAL, {"split_qkv": False, "metric": "prob_diff"}),
        (EQUAL, {"metric": "kl"}),
        (UNEQUAL, {"ablation": "mean"}),
        (UNEQUAL, {"gradient_on": "original"}),
        (EQUAL, {"gradient_on": "original", "ablation": "zero"}),
    ],
)
@torch.no_grad()
def test_scores_equal_finite_differences(model, pairs, options):
    analysis = Analysis(**options)
    engine, step = Engine(model, analysis), 1e-7
    scores = engine.attribute(pairs, [analysis.gradient_point]).edges
    (runs,) = engine.prepare(pairs)
    edges, on_original = np.arange(len(scores)), analysis.gradient_on == "original"
    nudges = step * torch.eye(len(edges) + 1, len(edges), dtype=torch.float64)
    weights = 1 - nudges if on_original else nudges
    wiring = Wiring(engine.graph, [edges] * len(weights), weights, weights)
    values = runs.measure(runs.patched(wiring, PROTOCOLS[on_original])).mean(1)
    close(scores, (values[:-1] - values[-1]) / (-step if on_original else step), 1e-4)


@settings(max_examples=4, derandomize=True, deadline=None)
@given(pairs=pair_lists, ablation=st.sampled_from(["per_example", "mean", "zero"]))
def test_results_do_not_depend_on_batching(model, pairs, ablation):
    whole, alone = (Engine(model, Analysis(ablation=ablation, memory_gb=gb)) for gb in (1, 1e-9))
    circuits = random_circuits(whole.graph)
    close(whole.evaluate(pairs, circuits), alone.evaluate(pairs, circuits))
    for together, apart in zip(whole.attribute(pairs), alone.attribute(pairs), strict=True):
        close(together, apart)


@pytest.mark.parametrize("options", [{}, {"split_qkv": False, "ablation": "mean"}])
def test_a_gpus_padded_products_change_nothing(model, monkeypatch, options):
    engine = Engine(model, Analysis(**options))
    circuits = random_circuits(engine.graph)
    one_by_one = engine.evaluate(UNEQUAL, circuits)
    monkeypatch.setattr("cudr.circuits.engine.patched.gaps_for", StackedGaps)
    close(engine.evaluate(UNEQUAL, circuits), one_by_one)


@pytest.mark.parametrize("ablation", ["per_example", "mean", "zero"])
@torch.no_grad()
def test_skipping_pruning_and_complements_change_nothing(model, ablation):
    """The same circuits as masks over all edges, where nothing can be skipped."""
    engine = Engine(model, Analysis(ablation=ablation))
    edges, circuits = np.arange(len(engine.graph)), random_circuits(engine.graph)
    sparse = engine.evaluate(UNEQUAL, circuits)[2:]
    (runs,) = engine.prepare(UNEQUAL)
    for (protocol, circuit), expected in zip(circuits, sparse, strict=True):
        mask = torch.tensor(np.isin(edges, circuit)).double()
        dense = runs.patched(Wiring(engine.graph, [edges], mask, [mask]), protocol)
        close(runs.outcomes(dense)[0], expected)


def test_mask_gradients_equal_finite_differences(model):
    engine = Engine(model)
    (runs,), edges = engine.prepare(UNEQUAL), np.arange(len(engine.graph))

    def value(mask):
        return runs.measure(
            runs.patched(Wiring(engine.graph, [edges], mask.detach(), [mask]), "keep_only")
        )

    mask = torch.linspace(0.1, 0.9, len(edges), dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(value, [mask], fast_mode=True)


def test_integrated_gradients_on_the_embedding_add_up_to_the_whole_effect(model):
    engine = Engine(model)
    scores = engine.attribute(EQUAL, midpoints(60))
    gap = np.mean([their_gap(model, p, p.original) - their_gap(model, p, p[1]) for p in EQUAL])
    close(scores.edges[engine.graph.writers == 0].sum(), gap, 2e-2)
    close(scores.positions.sum(1), np.bincount(engine.graph.writers, scores.edges))


@pytest.mark.parametrize("ablation", ["per_example", "mean", "zero"])
@torch.no_grad()
def test_one_exact_edge_equals_a_hook_on_the_model(tiny_model, ablation):
    model = tiny_model("gpt2").double()
    pairs = [TokenPair([0, 1, 2], [0, 3, 2], [7], [8]), TokenPair([0, 4, 5], [0, 6, 5], [7], [8])]
    mlp, final, seen = model.transformer.h[0].mlp, model.transformer.ln_f, []
    with mlp.register_forward_hook(lambda module, args, output: seen.append(output)):
        model(torch.tensor([pair.original for pair in pairs]))
        prompts = torch.tensor([pair.counterfactual for pair in pairs])
        before = model(prompts).logits
    donor = {"per_example": seen[0], "mean": seen[0].mean(0), "zero": 0}[ablation]
    with final.register_forward_pre_hook(lambda module, args: args[0] + donor - seen[1]):
        change = (model(prompts).logits - before)[:, -1]
    engine = Engine(model, Analysis(ablation=ablation))
    edge = np.array([engine.graph.edge_number("MLP 0->Resid End")])
    close(engine.exact_effects(pairs, edge), [(change[:, 7] - change[:, 8]).mean()])


def test_probability_difference_and_kl_follow_their_definitions(tiny_model):
    model, pair = tiny_model("llama").double(), EQUAL[1]
    high, low = (their_logits(model, prompt).softmax(-1) for prompt in pair[:2])
    expected = {
        "prob_diff": [p[pair.answers].sum() - p[pair.wrong_answers].sum() for p in (low, high)],
        "kl": [-(high * (high / low).log()).sum(), 0],
    }
    for metric, values in expected.items():
        close(Engine(model, Analysis(metric=metric)).evaluate([pair], [])[:, 0, 1], values)


def test_bfloat16_scores_are_float32_and_near_the_wide_ones(model):
    narrow = Engine(copy.deepcopy(model).bfloat16())
    (runs,) = narrow.prepare(UNEQUAL)
    scores = attribute(runs, narrow.graph, [0]).edges
    assert scores.dtype == torch.float32
    assert np.corrcoef(scores, Engine(model).attribute(UNEQUAL).edges)[0, 1] > 0.99
    ends = narrow.evaluate(UNEQUAL, [(p, np.arange(len(scores))) for p in PROTOCOLS])
    close(ends[2:], ends[[1, 1]], 0.1)


def test_it_works_under_inference_mode_and_leaves_no_gradients(tiny_model):
    model = tiny_model("gpt2")
    with torch.inference_mode():
        inside = Engine(model).attribute(EQUAL).edges
    close(inside, Engine(model).attribute(EQUAL).edges)
    assert all(weight.grad is None for weight in model.parameters())


def test_other_models_are_refused_by_name(tiny_model):
    with pytest.raises(InputError, match=r"unsupported model.*'gemma'.*llama"):
        Engine(tiny_model("gemma"))
    altered = tiny_model("gpt2")
    altered.transformer.h[0].register_forward_pre_hook(
        lambda module, args: (args[0] ** 2, *args[1:])
    )
    with pytest.raises(InputError, match=r"transformer\.h\.0 has the hook"):
        Engine(altered)
