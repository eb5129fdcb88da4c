"""Rankings of edges whose every beginning is a circuit that behaves like the whole model.

1. `first_ranking`: integrated gradients along the masks, which no saturated gradient can hide an
   edge from.
2. `refined`: each step draws a circuit size k. The masks are sigmoids of the edges' scores, shifted
   so that they sum to k, and they harden as training goes on. The `keep_only` run is pulled toward
   the whole model's metric, for each pair and on average. Maximising the metric would only find
   edges that inflate it.
"""

import math

import numpy as np
import torch
from torch import Tensor

from cudr.circuits.graph import Edges
from cudr.circuits.methods.eap_ig import midpoints
from cudr.circuits.methods.mask_batches import MaskBatches
from cudr.circuits.options import MaskSettings
from cudr.circuits.statistics.selection import ranking

_RANKING_STEPS = 12
_BISECTIONS = 24
# The masks that a step runs with grow hard. Its gradient goes through soft ones all along.
_FIRST_TEMPERATURE, _LAST_TEMPERATURE, _GRADIENT_TEMPERATURE = 0.5, 0.02, 0.35
_HARD_TEMPERATURE = 0.1
_REACH = 4  # a step for k edges masks the best 4k, since the others' masks are next to 0
_MEAN_WEIGHT = 5  # with 1, a circuit falls short of the model's mean to spread less around it
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2  # its multiples fill the unit interval evenly


def first_ranking(batches: MaskBatches) -> Edges:
    """All edges, by the size of their gradient on the way from the empty circuit to the model."""
    edges = np.arange(len(batches.engine.graph))
    total = 0 * batches.ones(len(edges))
    for batch, point in enumerate(midpoints(_RANKING_STEPS)):
        # Paths multiply their masks, so little happens until these are large.
        total += batches.effects(batch, edges, batches.ones(len(edges)) * point**0.5).abs()
    return ranking(total.cpu().numpy())


def refined(
    batches: MaskBatches, start: Edges, settings: MaskSettings, was_learned: bool = False
) -> Edges:
    """A ranking of all edges, with its beginning in a better order.

    One that `was_learned` on related pairs gets a few steps, on small circuits and with masks that
    are hard from the start. So few steps on large circuits would undo more than they add.
    """
    smallest, largest, count = settings.extent(len(start))
    steps, first = min(settings.steps, settings.passes * len(batches)), _FIRST_TEMPERATURE
    if was_learned:
        steps, first = min(steps, settings.refining_steps), _HARD_TEMPERATURE
        largest = max(smallest, largest // _REACH)
        count = min(count, _REACH * largest)
    candidates, unit = start[:count], batches.usual_gap()
    # Scores start at minus the log of the rank, so that each doubling of k is a like step.
    scores = (-batches.ones(count).cumsum(0).log()).requires_grad_()
    optimizer = torch.optim.Adam([scores], settings.learning_rate, eps=1e-12)
    for step in range(steps):
        progress = step / steps
        size = round(smallest * (largest / smallest) ** (step * _GOLDEN_RATIO % 1))
        temperature = first * (_LAST_TEMPERATURE / first) ** progress
        near = scores.argsort(descending=True, stable=True)[: _REACH * size]
        masks = soft_top(scores[near] / temperature, size)
        gradient = batches.loss_gradient(step, candidates[near.cpu().numpy()], masks, _MEAN_WEIGHT)
        with torch.enable_grad():
            soft = soft_top(scores[near] / _GRADIENT_TEMPERATURE, size)
        (scores.grad,) = torch.autograd.grad(soft, scores, gradient / unit**2)
        optimizer.param_groups[0]["lr"] = settings.learning_rate * (1 - progress)
        optimizer.step()
    order = scores.argsort(descending=True, stable=True).cpu().numpy()
    order[:smallest].sort()  # no step tells these apart, so they keep the order that they had
    return np.concatenate([candidates[order], start[count:]])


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
