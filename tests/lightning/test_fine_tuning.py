"""Fine-tuning against the same computation through transformers."""

import pytest
import torch
import torch.nn.functional as F

from cudr.circuits.objective import task_loss
from cudr.nn.adapters import with_lora
from cudr.pairs.types import PairBatch, TokenPair

PAIRS = [
    TokenPair([0, 1, 2, 3, 4, 5], [0, 1, 2, 3, 9, 5], [7], [8]),
    TokenPair([0, 1, 2, 11, 12, 13, 5], [0, 1, 2, 9, 5], [8], [7]),
    TokenPair([0, 6], [0, 7, 2], [1], [3]),
]


def their_loss(model, both_directions):
    cases = [(pair.original, pair.answers) for pair in PAIRS]
    cases += [(pair.counterfactual, pair.wrong_answers) for pair in PAIRS] * both_directions
    logits = torch.stack([model(torch.tensor([prompt])).logits[0, -1] for prompt, _ in cases])
    return F.cross_entropy(logits, torch.tensor([answer for _, (answer,) in cases]))


def assert_same_loss_and_gradients(model, both_directions=True, described=True):
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    ours, _ = task_loss(model, PairBatch(PAIRS, both_directions=both_directions), described)
    theirs = their_loss(model, both_directions)
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=1e-5, check_dtype=False)
    found, expected = (
        torch.autograd.grad(loss, weights, materialize_grads=True) for loss in (ours, theirs)
    )
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("both_directions", [True, False])
def test_loss_and_gradients_equal_those_through_transformers(model, both_directions):
    assert_same_loss_and_gradients(model, both_directions)


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_the_same_holds_in_float32_and_for_an_adapter(tiny_model, family):
    model = tiny_model(family)
    assert_same_loss_and_gradients(model)
    adapted = with_lora(model, 2).eval()
    for weight in adapted.parameters():
        weight.data += 0.3 * weight.requires_grad * torch.randn_like(weight)
    assert_same_loss_and_gradients(adapted)


def test_the_same_holds_for_a_model_that_cudr_has_no_description_of(tiny_model):
    assert_same_loss_and_gradients(tiny_model("gemma"), described=False)
