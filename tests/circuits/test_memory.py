"""The engine on tensors that have shapes and no values, at the size of Llama 3.1 8B.

Reading a value from such a tensor is an error, so these tests also show that the passes never make
the host wait for the device, and that they make no tensor on another device.
"""

import weakref

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from transformers import AutoModelForCausalLM, LlamaConfig

from cudr.circuits.engine.ablations import NO_MEANS
from cudr.circuits.engine.attribution import attribute
from cudr.circuits.engine.engine import graph_of
from cudr.circuits.engine.memory import Footprint
from cudr.circuits.engine.runs import Runs
from cudr.circuits.engine.wiring import Wiring
from cudr.circuits.methods.mask_training import soft_top
from cudr.circuits.metrics import find_metric, logit_diff
from cudr.circuits.objective import task_loss
from cudr.circuits.options import PROTOCOLS
from cudr.nn.families import describe
from cudr.pairs.types import PairBatch, TokenPair

LLAMA_8B = LlamaConfig(
    hidden_size=4096,
    intermediate_size=14336,
    num_hidden_layers=32,
    num_attention_heads=32,
    num_key_value_heads=8,
    vocab_size=128256,
)
PREFIX, TAIL = 96, 4  # longer than most CuDR pairs


class PeakMemory(TorchDispatchMode):
    def __init__(self, existing):
        super().__init__()
        self.known = {id(weight.untyped_storage()): weight.untyped_storage() for weight in existing}
        self.now = self.peak = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        for storage in (x.untyped_storage() for x in tree_leaves(result) if torch.is_tensor(x)):
            if id(storage) not in self.known:
                self.known[id(storage)] = None
                self.now += storage.nbytes()
                weakref.finalize(storage, self.free, id(storage), storage.nbytes())
        self.peak = max(self.peak, self.now)
        return result

    def free(self, key, size):
        del self.known[key]
        self.now -= size


def pairs(count, prefix=PREFIX, tail=TAIL):
    starts = [[0, *[number + 1] * (prefix - 1)] for number in range(count)]
    return [TokenPair(start + [1] * tail, start + [2] * tail, [1], [2]) for start in starts]


@pytest.mark.filterwarnings("ignore")
def test_discovery_with_llama_8b_fits_a_48_gb_gpu():
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(LLAMA_8B, dtype=torch.bfloat16)
    footprint = Footprint.of(describe(model))
    with PeakMemory(model.parameters()) as memory:
        runs = Runs(describe(model), pairs(32), logit_diff, "per_example", NO_MEANS)
        attribute(runs, graph_of(describe(model)), [0])
    weights = sum(weight.nbytes for weight in model.parameters())
    planned = footprint.per_head_weights() + 32 * footprint.pair(PREFIX, TAIL)
    print(f"Bytes: weights {weights:.3g}, traced {memory.peak:.3g}, planned {planned:.3g}")
    assert planned / 2 < memory.peak < planned
    assert weights + planned < 48e9 * 0.7


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("prefix", "tail"), [(96, 4), (2, 14), (2, 200), (2, 480)])
def test_masks_on_all_edges_of_llama_8b_fit_a_48_gb_gpu(prefix, tail):
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(LLAMA_8B, dtype=torch.bfloat16)
    transformer = describe(model).frozen()
    graph, footprint = graph_of(transformer), Footprint.of(transformer)
    weights = sum(weight.nbytes for weight in model.parameters())
    budget = (48e9 - weights - footprint.per_head_weights()) / 2  # as `default_budget` has it
    plan = footprint.mask_plan([(prefix, tail)] * 16, budget)
    batch = pairs(16, prefix, tail)[plan.parts[0]]
    with PeakMemory(model.parameters()) as memory:
        runs = Runs(transformer, batch, logit_diff, "per_example", NO_MEANS).for_keep_only()
        masks = torch.ones(len(graph), device="meta", requires_grad=True)
        edges, like = np.arange(len(graph)), runs.tails.embeddings
        wiring = Wiring(graph, [edges], like, [masks], rereads=plan.rereads)
        torch.autograd.grad(runs.measure(runs.patched(wiring, "keep_only")).sum(), masks)
    planned = footprint.per_head_weights() + plan.peak
    print(f"{len(batch)} pairs. Bytes: traced {memory.peak:.3g}, planned {planned:.3g}")
    assert planned / 2 < memory.peak < planned
    kept = max(0, min(budget, 2 * budget - plan.peak))  # as `MaskBatches` has it
    assert weights + memory.peak + kept < 48e9


def test_patching_and_training_read_no_value_from_the_device(tiny_model):
    model = tiny_model("qwen3").to("meta")
    graph, batch = graph_of(describe(model)), [*pairs(2), TokenPair([0, 1], [0, 2, 3], [1], [2])]
    runs = Runs(describe(model), batch, find_metric("kl"), "per_example", NO_MEANS)
    assert attribute(runs, graph, [0.5]).edges.shape == (len(graph),)
    scores = torch.zeros(len(graph), device="meta", requires_grad=True)
    for protocol in PROTOCOLS:
        wiring = Wiring(
            graph, [np.arange(len(graph))], runs.tails.embeddings, [soft_top(scores, 9)]
        )
        value = runs.outcomes(runs.patched(wiring, protocol)).sum()
        assert torch.autograd.grad(value, scores)[0].is_meta
    assert task_loss(model, PairBatch(batch))[0].is_meta
