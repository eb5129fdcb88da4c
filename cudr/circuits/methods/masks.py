"""Edge masks, learned so that a small circuit alone behaves like the whole model.

1. Integrated gradients on the masks rank all edges, and the best become candidates.
2. Each step draws a circuit size k. The masks are sigmoids of the candidates' scores, shifted so
   that they sum to k. They grow sharper as training goes on.
3. The `keep_only` run is pulled toward the full model's metric, for each pair and on average.
   Maximising the metric would only find edges that inflate it.
"""

import math
import random
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from cudr.circuits.engine.attribution import gradients_allowed
from cudr.circuits.engine.engine import Engine
from cudr.circuits.engine.runs import Runs
from cudr.circuits.engine.tails import ORIGINAL
from cudr.circuits.engine.wiring import Wiring
from cudr.circuits.graph import Edges, Floats
from cudr.circuits.options import Analysis
from cudr.pairs.types import Sample

_RANKING_STEPS = 8
_BISECTIONS = 24
_LAST_TEMPERATURE = 0.2


class MaskStep(NamedTuple):
    sample: Sample
    step: int
    draw: int  # differs between the ranks of one step


class MaskLearner(nn.Module):
    """Learns one sample's masks after another in a single parameter."""

    def __init__(self, edges: int, analysis: Analysis, engine: Engine | None = None) -> None:
        super().__init__()
        self.analysis, self.settings, self._engine = analysis, analysis.masks, engine
        self.scores = nn.Parameter(torch.zeros(min(edges, self.settings.candidates)))
        self._optimizer = torch.optim.Adam([self.scores], self.settings.learning_rate, eps=1e-12)
        self._lesson: _Lesson | None = None

    def optimizer(self) -> torch.optim.Optimizer:
        return self._optimizer

    def forward(self, model: Any, at: MaskStep) -> Tensor:
        if at.step == 0 or self._lesson is None:
            self._engine = self._engine or Engine(model, self.analysis)
            self._lesson = None
            self._lesson = _Lesson(self._engine, at.sample, self.settings.batch_size, self.scores)
            self._optimizer.state.clear()
            # Scores start at minus the log of the rank, so that each doubling of k is a like step.
            ranks = torch.arange(1, len(self.scores) + 1, device=self.scores.device)
            self.scores.data.copy_(-ranks.log())
        remaining = 1 - at.step / self.settings.steps_for(len(at.sample.pairs))
        self._optimizer.param_groups[0]["lr"] = self.settings.learning_rate * remaining

        sizes = [min(size, len(self.scores)) for size in self.settings.sizes]
        size = round(math.exp(random.Random(at.draw).uniform(*map(math.log, sizes))))
        temperature = _LAST_TEMPERATURE ** (1 - remaining)
        return self._lesson.loss(at.draw, soft_top(self.scores / temperature, size))

    def edge_scores(self) -> Floats:
        """A score for every edge: positive for the candidates, and larger for those kept first."""
        assert self._lesson is not None
        learned = self.scores.detach().cpu().numpy()
        scores = np.zeros(len(self._lesson.engine.graph), np.float32)
        scores[self._lesson.candidates] = learned - learned.min() + 1e-3
        return scores


class _Lesson:
    """One sample's batches and candidate edges."""

    def __init__(self, engine: Engine, sample: Sample, batch_size: int, like: Tensor) -> None:
        self.engine, self.kept, self.room = engine, dict[int, Runs](), engine.budget
        with torch.no_grad():
            self.means = engine.means(sample.pairs)
        pairs = sample.pairs
        batches = [pairs[at : at + batch_size] for at in range(0, len(pairs), batch_size)]
        self.batches = [batch[part] for batch in batches for part in engine.chunks(batch)]
        self.candidates, self.scale = self._rank(len(like))

    def loss(self, draw: int, weights: Tensor) -> Tensor:
        runs = self._runs(draw)
        gaps = self._gaps(runs, self.candidates, weights) / self.scale
        return gaps.square().mean() + gaps.mean().square()

    def _rank(self, count: int) -> tuple[Edges, Tensor]:
        """The best edges, and the metric's usual gap between the full and the empty circuit."""
        edges = np.arange(len(self.engine.graph))
        gradients: list[Tensor] = []
        gaps = []
        for step in range(_RANKING_STEPS):
            runs = self._runs(step)
            share = (step + 0.5) / _RANKING_STEPS
            weights = runs.tails.embeddings.new_full((len(edges),), share, requires_grad=True)
            gradients += torch.autograd.grad(self._gaps(runs, edges, weights).mean(), weights)
            with torch.no_grad():
                gaps.append(self._gaps(runs, edges[:0], weights[:0]))
        best = torch.stack(gradients).sum(0).abs().topk(count).indices
        return best.cpu().numpy(), torch.cat(gaps).square().mean().sqrt().clamp(min=1e-6)

    def _gaps(self, runs: Runs, edges: Edges, weights: Tensor) -> Tensor:
        wiring = Wiring(self.engine.graph, [edges], runs.tails.embeddings, [weights])
        kept = runs.measure(runs.patched(wiring, "keep_only"))
        return (kept - runs.measure(runs.plain(ORIGINAL)[1]))[0]

    def _runs(self, draw: int) -> Runs:
        """Batches keep their prefix for as long as the memory budget lasts."""
        index = draw % len(self.batches)
        if index in self.kept:
            return self.kept[index]
        pairs = self.batches[index]
        runs = self.engine.runs(pairs, self.means)
        needed = sum(self.engine.footprint.held(*self.engine.cut(pair)) for pair in pairs)
        if needed <= self.room:
            self.kept[index], self.room = runs, self.room - needed
        return runs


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


@gradients_allowed()
@torch.enable_grad()
def learn_masks(engine: Engine, sample: Sample, analysis: Analysis) -> Floats:
    """The same steps as under `lightning fit`, without a Trainer."""
    learner = MaskLearner(len(engine.graph), analysis, engine)
    learner.to(engine.transformer.device)
    for step in range(analysis.masks.steps_for(len(sample.pairs))):
        learner.optimizer().zero_grad()
        learner(None, MaskStep(sample, step, step)).backward(inputs=[learner.scores])
        learner.optimizer().step()
    return learner.edge_scores()
