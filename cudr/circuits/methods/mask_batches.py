"""A task's pairs in batches, and what masks on the edges do to them under `keep_only`."""

import math
from collections.abc import Iterator, Sequence
from statistics import mean

import numpy as np
import torch
from torch import Tensor

from cudr.circuits.engine.engine import Engine
from cudr.circuits.engine.runs import Runs
from cudr.circuits.engine.tails import ORIGINAL
from cudr.circuits.engine.wiring import Wiring
from cudr.circuits.graph import Edges
from cudr.pairs.types import TokenPair

# A step on fewer tokens is bound by reading the weights, and one on fewer pairs is too noisy.
_USUAL_TOKENS, _FEWEST_PAIRS, _MOST_PAIRS = 112, 8, 16
_SPREAD_LOST = 1 / 8  # at most; see `loss_gradient`


class MaskBatches:
    """Batches keep their prefix and plain runs for as long as the memory budget lasts.

    A batch's number may be any whole number: they repeat. An error is the masked run's metric
    less the whole model's. Edges without a mask are outside the circuit.
    """

    def __init__(self, engine: Engine, pairs: Sequence[TokenPair], size: int | None) -> None:
        self.engine, self.means = engine, engine.means(pairs)
        fitting = round(_USUAL_TOKENS / mean(engine.cut(pair)[1] for pair in pairs))
        count = math.ceil(len(pairs) / (size or min(max(fitting, _FEWEST_PAIRS), _MOST_PAIRS)))
        self.batches = [pairs[start::count] for start in range(count)]
        self.kept: dict[tuple[int, int], Runs] = {}
        self.plans = [
            engine.footprint.mask_plan(list(map(engine.cut, batch)), engine.budget)
            for batch in self.batches
        ]
        self.rereads = any(plan.rereads for plan in self.plans)
        # Steps and kept runs have one budget each. A pair that overruns its own takes the other.
        self.room = min(engine.budget, 2 * engine.budget - max(plan.peak for plan in self.plans))
        engine.forget()

    def __len__(self) -> int:
        return len(self.batches)

    def ones(self, count: int) -> Tensor:
        """Masks of the right type, on the right device."""
        transformer = self.engine.transformer
        dtype = torch.promote_types(transformer.dtype, torch.float32)
        return torch.ones(count, dtype=dtype, device=transformer.device)

    def errors(self, batch: int, edges: Edges, masks: Tensor) -> Tensor:
        """[pairs]"""
        return torch.cat([self._errors(runs, edges, masks) for runs in self._chunks(batch)])

    def usual_gap(self) -> Tensor:
        """The root mean square of the empty circuit's errors in one batch."""
        return self.errors(0, np.arange(0), self.ones(0)).square().mean().sqrt().clamp(min=1e-6)

    def effects(self, batch: int, edges: Edges, masks: Tensor) -> Tensor:
        """[edges], the gradient of the mean error."""
        masks = masks.detach().requires_grad_()
        total = torch.zeros_like(masks)
        for runs in self._chunks(batch):
            with torch.enable_grad():
                total += torch.autograd.grad(self._errors(runs, edges, masks).sum(), masks)[0]
        return total / len(self.batches[batch % len(self)])

    def loss_gradient(self, batch: int, edges: Edges, masks: Tensor, mean_weight: float) -> Tensor:
        """Of the mean squared error plus `mean_weight` times the squared mean error.

        Each pair's part in the second term takes the mean of the others, since its own error would
        only add to the first. Over N pairs that takes `mean_weight / (N - 1)` from the weight of
        the errors' spread, so with few pairs the weight is lowered.
        """
        pairs, is_whole = len(self.batches[batch % len(self)]), len(self._parts(batch)) == 1
        mean_weight = min(mean_weight, _SPREAD_LOST * (sum(map(len, self.batches)) - 1))
        # Every chunk needs the sum of all, or the result would depend on the memory budget.
        of_all = None if is_whole else self.errors(batch, edges, masks.detach()).sum()
        masks = masks.detach().requires_grad_()
        total = torch.zeros_like(masks)
        for runs in self._chunks(batch):
            with torch.enable_grad():
                errors = self._errors(runs, edges, masks)
            others = ((errors.sum() if of_all is None else of_all) - errors) / max(pairs - 1, 1)
            total += torch.autograd.grad(errors, masks, errors + mean_weight * others)[0]
        return 2 * total / pairs

    def _errors(self, runs: Runs, edges: Edges, masks: Tensor) -> Tensor:
        like, rereads = runs.tails.embeddings, self.rereads and torch.is_grad_enabled()
        wiring = Wiring(self.engine.graph, [edges], like, [masks], rereads=rereads)
        kept = runs.measure(runs.patched(wiring, "keep_only"))
        return (kept - runs.measure(runs.plain(ORIGINAL).states).detach())[0]

    def _parts(self, batch: int) -> list[slice]:
        return self.plans[batch % len(self)].parts

    def _chunks(self, batch: int) -> Iterator[Runs]:
        engine, batch = self.engine, batch % len(self)
        traces = 1 if engine.ablation == "per_example" else 2  # an ablated one comes on top
        for part in self._parts(batch):
            key, pairs = (batch, part.start), self.batches[batch][part]
            runs = self.kept.get(key) or engine.new_runs(pairs, self.means).for_keep_only()
            needed = sum(engine.footprint.held(*engine.cut(pair), traces) for pair in pairs)
            if key not in self.kept and needed <= self.room:
                self.kept[key], self.room = runs, self.room - needed
            yield runs
