"""What would cost time on a GPU, counted without one.

python benchmarks/device_costs.py

The model has shapes and no values. Whatever is read back from it is made up, so the counts are
those of a run with arbitrary results.
"""

import warnings
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from transformers import AutoModelForCausalLM, GPT2Config

from cudr.causality.beam_search import diverse_beam_search
from cudr.causality.decoding import Decoding
from cudr.circuits.engine.engine import Engine
from cudr.circuits.methods.mask_batches import MaskBatches
from cudr.circuits.methods.mask_training import refined
from cudr.circuits.options import PROTOCOLS, Analysis, MaskSettings
from cudr.console import print_table
from cudr.nn.families import describe
from cudr.pairs.types import TokenPair

aten = torch.ops.aten
_ALLOCATING = (aten.empty, aten.new_empty, aten.empty_like, aten.empty_strided, aten._unsafe_view)


class Costs:
    """Within its block, it counts the calls on tensors without values, which stand for a GPU's."""

    def __init__(self):
        self.launches = self.uploads = self.waits = 0
        self.attention_shapes = set()

    def __enter__(self):
        self.modes = ExitStack()
        for mode in (_Functions(self), _Operators(self)):
            self.modes.enter_context(mode)
        return self

    def __exit__(self, *error):
        self.modes.close()

    def row(self):
        return np.array([self.launches, self.uploads, self.waits, len(self.attention_shapes)])


class _Functions(TorchFunctionMode):
    def __init__(self, costs):
        super().__init__()
        self.costs = costs

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.tensor, torch.as_tensor) and "device" in kwargs:
            options = {name: value for name, value in kwargs.items() if name != "device"}
            return function(*args, **options).to(kwargs["device"])
        if function is torch.nn.functional.scaled_dot_product_attention:
            query, key, value, *_ = args
            self.costs.attention_shapes.add((query.shape, key.shape))
            return query.new_zeros(*query.shape[:-1], value.shape[-1])  # one fused kernel
        return function(*args, **kwargs)


class _Operators(TorchDispatchMode):
    def __init__(self, costs):
        super().__init__()
        self.costs, self.generator = costs, torch.Generator().manual_seed(0)

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs, costs = kwargs or {}, self.costs
        tensors = [x for x in tree_leaves((args, kwargs)) if torch.is_tensor(x)]
        on_device = any(x.is_meta for x in tensors)
        if on_device and operation is aten._local_scalar_dense.default:
            costs.waits += 1
            return 1
        if on_device and kwargs.get("device") == torch.device("cpu"):
            costs.waits += 1
            made_up = torch.randperm(args[0].numel(), generator=self.generator).view(args[0].shape)
            return made_up.to(kwargs.get("dtype", args[0].dtype))
        result = operation(*args, **kwargs)
        if any(torch.is_tensor(x) and x.is_meta for x in tree_leaves(result)):
            costs.uploads += sum(x.is_cpu and x.ndim > 0 for x in tensors)
            costs.launches += not operation.is_view and operation.overloadpacket not in _ALLOCATING
        return result


def without_checks():
    """A description is checked against the model's logits, which need values."""
    patches = ExitStack()
    patches.enter_context(patch("cudr.circuits.engine.engine.checked_description", describe))
    patches.enter_context(
        patch("cudr.causality.generation.steppers.description_if_exact", describe)
    )
    return patches


def counted(work):
    with Costs() as costs, warnings.catch_warnings(action="ignore"):
        work()
    return costs.row()


def connected_order(graph):
    return graph.connected_order(np.random.default_rng(0).permutation(len(graph)), True)


def curve(engine, pairs, protocol, sizes):
    order = connected_order(engine.graph)
    return counted(lambda: engine.evaluate(pairs, [(protocol, order[:size]) for size in sizes]))


def main():
    with torch.device("meta"):
        config = GPT2Config(n_embd=1024, n_layer=24, n_head=16)
        model = AutoModelForCausalLM.from_config(config).eval()
    # The shape of CuDR: a shared instruction, 48 tokens of each pair's own, a connective of three.
    tokens = np.random.default_rng(0).integers(1, 1000, (32, 54)).tolist()
    starts = [([*range(14), *row[:48]], row) for row in tokens]
    pairs = [TokenPair(start + t[48:51], start + t[51:], [1], [2]) for start, t in starts]

    def masks(steps):
        batches = MaskBatches(engine, pairs[:16], 16)
        batches.usual_gap()  # which runs the prefixes
        settings = MaskSettings(steps=steps, passes=steps)
        return counted(lambda: refined(batches, connected_order(engine.graph), settings))

    def beams(steps):
        prompts = [row[:6] for row in tokens]
        return counted(lambda: diverse_beam_search(model, prompts, Decoding(), steps))

    with without_checks(), torch.no_grad():
        engine = Engine(model, Analysis(memory_gb=40))
        rows = {"discovery, 32 pairs": counted(lambda: engine.attribute(pairs))}
        for protocol in PROTOCOLS:
            for count in (2, 10, 30):
                sizes = np.geomspace(10_000, 50, count).astype(int)
                rows[f"a {protocol} curve of {count} sizes"] = curve(engine, pairs, protocol, sizes)
        rows["a mask step, mean of 4"] = (masks(5) - masks(1)) // 4
        rows["a beam step, 32 prompts, mean of 4"] = (beams(6) - beams(2)) // 4
    columns = ["Job", "Operators", "Uploads", "Reads", "New attention shapes"]
    print_table("GPT-2 medium", columns, [[job, *row] for job, row in rows.items()])


if __name__ == "__main__":
    main()
