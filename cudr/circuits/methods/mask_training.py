"""Edge masks, trained so that a small circuit alone behaves like the whole model.

1. Integrated gradients along the masks rank all edges, and the best become candidates.
2. Each step draws a circuit size k. The masks are sigmoids of the candidates' scores, shifted so
   that they sum to k. They grow sharper as training goes on.
3. The `keep_only` run is pulled toward the full model's metric, for each pair and on average.
   Maximising the metric would only find edges that inflate it.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle, islice

import numpy as np
import torch
from torch import Tensor

from cudr.circuits.engine import memory
from cudr.circuits.engine.engine import Engine
from cudr.circuits.engine.runs import Runs
from cudr.circuits.engine.tails import ORIGINAL
from cudr.circuits.engine.wiring import Wiring
from cudr.circuits.graph import Edges
from cudr.circuits.methods.eap_ig import midpoints
from cudr.circuits.options import MaskSettings
from cudr.circuits.statistics.selection import ranking
from cudr.pairs.types import TokenPair

_RANKING_STEPS = 8
_BISECTIONS = 24
_LAST_TEMPERATURE = 0.2
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2  # its multiples fill the unit interval evenly


class MaskTraining:
    """One set of pairs in batches, which keep their prefix for as long as the budget lasts."""

    def __init__(self, engine: Engine, pairs: Sequence[TokenPair], settings: MaskSettings) -> None:
        self.engine, self.settings = engine, settings
        self.means = engine.means(pairs)
        count = math.ceil(len(pairs) / settings.batch_size)
        self.batches = [pairs[start::count] for start in range(count)]
        self.kept: dict[tuple[int, int], Runs] = {}
        self.room = engine.budget

    def first_ranking(self) -> Edges:
        """All edges, by their integrated gradient from the empty circuit to the whole model."""
        edges = np.arange(len(self.engine.graph))
        total = torch.zeros(len(edges), device=self.engine.transformer.device)
        for share, batch in zip(midpoints(_RANKING_STEPS), cycle(range(len(self.batches)))):
            for runs in self._chunks(batch):
                masks = runs.tails.embeddings.new_full((len(edges),), share, requires_grad=True)
                with torch.enable_grad():
                    total += torch.autograd.grad(self._errors(runs, edges, masks).sum(), masks)[0]
        return ranking(total.cpu().numpy())

    def refined(self, start: Edges, steps: int) -> Edges:
        """All edges in a better order, from a ranking of all."""
        smallest, largest, count = self.settings.extent(len(start))
        candidates, like = start[:count], next(self._chunks(0)).tails.embeddings
        # Scores start at minus the log of the rank, so that each doubling of k is a like step.
        scores = (-torch.arange(1, count + 1).log()).to(like).requires_grad_()
        optimizer = torch.optim.Adam([scores], self.settings.learning_rate, eps=1e-12)
        unit = self._usual_gap()
        for step, batch in enumerate(islice(cycle(range(len(self.batches))), steps)):
            progress = step / steps
            size = round(smallest * (largest / smallest) ** (step * _GOLDEN_RATIO % 1))
            with torch.enable_grad():
                masks = soft_top(scores / _LAST_TEMPERATURE**progress, size)
            gradient = self._loss_gradient(batch, candidates, masks.detach()) / unit**2
            (scores.grad,) = torch.autograd.grad(masks, scores, gradient)
            optimizer.param_groups[0]["lr"] = self.settings.learning_rate * (1 - progress)
            optimizer.step()
        order = scores.argsort(descending=True, stable=True).cpu().numpy()
        return np.concatenate([candidates[order], start[count:]])

    def _loss_gradient(self, batch: int, edges: Edges, masks: Tensor) -> Tensor:
        """Of the mean squared error plus the squared mean error, however the batch is chunked."""
        pairs, mean = len(self.batches[batch]), None
        if len(self._parts(batch)) > 1:
            mean = torch.cat([self._errors(r, edges, masks) for r in self._chunks(batch)]).mean()
        gradient = torch.zeros_like(masks.requires_grad_())
        for runs in self._chunks(batch):
            with torch.enable_grad():
                errors = self._errors(runs, edges, masks)
            pulls = 2 * (errors + (errors.mean() if mean is None else mean)) / pairs
            gradient += torch.autograd.grad(errors, masks, pulls)[0]
        return gradient

    def _usual_gap(self) -> Tensor:
        """The root mean square of the metric's gap between the full and the empty circuit."""
        no_edges = np.arange(0)
        gaps = [
            self._errors(runs, no_edges, runs.tails.embeddings.new_empty(0))
            for runs in self._chunks(0)
        ]
        return torch.cat(gaps).square().mean().sqrt().clamp(min=1e-6)

    def _errors(self, runs: Runs, edges: Edges, masks: Tensor) -> Tensor:
        """[B], the circuit's metric less the whole model's."""
        wiring = Wiring(self.engine.graph, [edges], runs.tails.embeddings, [masks])
        kept = runs.measure(runs.patched(wiring, "keep_only"))
        return (kept - runs.measure(runs.plain(ORIGINAL).states).detach())[0]

    def _parts(self, batch: int) -> list[slice]:
        engine = self.engine
        costs = [engine.footprint.masked(*engine.cut(pair)) for pair in self.batches[batch]]
        return list(memory.chunks(costs, engine.budget))

    def _chunks(self, batch: int) -> Iterator[Runs]:
        engine = self.engine
        for part in self._parts(batch):
            key, pairs = (batch, part.start), self.batches[batch][part]
            runs = self.kept.get(key) or engine.runs(pairs, self.means)
            needed = sum(engine.footprint.held(*engine.cut(pair)) for pair in pairs)
            if key not in self.kept and needed <= self.room:
                self.kept[key], self.room = runs, self.room - needed
            yield runs


def soft_top(logits: Tensor, size: int) -> Tensor:
    """Sigmoids that sum to `size`, so that one edge can gain only what the others lose."""
    with torch.no_grad():
        low, high = logits.min() - 20, logits.max() + 20
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            too_many = (logits - middle).sigmoid().sum() > size
            low, high = middle.where(too_many, low), high.where(too_many, middle)
    mask = (logits - low).sigmoid()
    # A Newton step of length zero gives the threshold its gradient.
    shift = (mask.sum() - mask.sum().detach()) / (mask * (1 - mask)).sum().detach().clamp(min=1e-6)
    return (logits - low - shift).sigmoid()
