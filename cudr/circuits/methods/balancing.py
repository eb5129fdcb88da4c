"""Large circuits that neither fall short of the model nor overshoot it.

Masks order only the best edges. The edges that follow include strong ones that hinder the answer,
while the weak ones that offset them come much later, so a large circuit would do worse than a small
one. For each large size in turn:

1. Measure the circuit's mean error on the training pairs.
2. Among its new edges, list those whose gradient says that they add to the error.
3. Put off as many of them as should cancel it. Measure again, and correct the amount.
"""

from collections.abc import Sequence

import numpy as np
import torch

from cudr.circuits.graph import Edges
from cudr.circuits.methods.mask_batches import MaskBatches

_GRADIENT_BATCHES = 6
_TRIES = 6
_NEAR_ENOUGH = 0.015  # of the gap between the empty circuit and the model


def balanced(batches: MaskBatches, order: Edges, trained: int, sizes: Sequence[int]) -> Edges:
    """`order`, the same up to `trained` edges, and balanced at each of the larger `sizes`."""
    start = trained
    for size in sizes:
        if start < size < len(order):
            order, start = _balanced_at(batches, order, start, size), size
    return order


def _balanced_at(batches: MaskBatches, order: Edges, start: int, size: int) -> Edges:
    masks, tolerance = batches.ones(size), _NEAR_ENOUGH * float(batches.usual_gap())

    def error_of(order: Edges) -> float:
        errors = [batches.errors(batch, order[:size], masks) for batch in range(len(batches))]
        return float(torch.cat(errors).mean())

    if abs(first_error := error_of(order)) < tolerance:
        return order
    some = range(min(_GRADIENT_BATCHES, len(batches)))
    effects = torch.stack([batches.effects(batch, order[:size], masks) for batch in some]).mean(0)
    shares = effects[start:].cpu().numpy() / first_error  # of the error, for each new edge
    culprits = np.argsort(-shares, kind="stable")
    # An edge that would overturn the error alone cannot be put off by degrees.
    culprits = culprits[(shares[culprits] > 0) & (shares[culprits] <= 1)][: len(order) - size]

    def without(amount: float) -> Edges:
        waiting = start + culprits[shares[culprits].cumsum() <= amount]
        return np.insert(np.delete(order, waiting), size, order[waiting])

    # The last amounts that were too little and too much, with the share of the error left.
    short, over = (0.0, 1.0), None
    amount, best, least = 1.0, order, abs(first_error)
    for _ in range(_TRIES):
        error = error_of(tried := without(amount))
        if abs(error) < least:
            best, least = tried, abs(error)
        if least < tolerance:
            break
        if (left := error / first_error) > 0:
            short = amount, left
        else:
            over = amount, left
        amount = (
            float(np.interp(0, [over[1], short[1]], [over[0], short[0]])) if over else 2 * amount
        )
    return best
