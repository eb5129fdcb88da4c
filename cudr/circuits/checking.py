"""Exact effects for the edges that a report shows, and for those that a method may have missed."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from cudr.circuits.engine.engine import Engine
from cudr.circuits.engine.tails import COUNTERFACTUAL
from cudr.circuits.graph import Edges
from cudr.circuits.methods.eap_ig import midpoints
from cudr.circuits.options import Analysis
from cudr.circuits.results import CHECKED_PAIRS, RIVAL_EDGES, TaskResult
from cudr.circuits.statistics.selection import ranking, top
from cudr.pairs.types import TokenPair

_USUAL_EDGES, _EDGES_IN_ALL = 40, 240


def checked_counts(result: TaskResult, settings: Analysis, tasks: int) -> tuple[int, int]:
    """How many of a task's best edges get an exact effect, and how many rivals."""
    count = settings.checked_edges
    if count is None:
        count = max(_USUAL_EDGES, min(result.size or 0, _EDGES_IN_ALL // tasks))
    edges = result.scores.shape[1]
    count = max(0, min(count, edges))
    return count, min(RIVAL_EDGES, edges - count) if count else 0


def check_edges(
    engine: Engine, pairs: Sequence[TokenPair], result: TaskResult, count: int, rivals: int
) -> tuple[Edges, Tensor]:
    """The best `count` edges and then the rivals, with the exact effect of each.

    A check of a method's own best edges could never find one that it missed. The rivals are the
    best of the other edges by two estimates that fail in different ways, and not by saturation.
    """
    pairs, best = pairs[:CHECKED_PAIRS], top(result.listed_scores, count)
    by_relevance = engine.attribute(pairs, [COUNTERFACTUAL], relevance=True).edges.abs()
    by_integral = engine.attribute(pairs, midpoints(2)).edges.abs()
    others = ranking(by_relevance.maximum(by_integral).numpy())
    others = others[~np.isin(others, best)]
    # Those outside the chosen circuit come first, since only they can have been missed.
    inside = np.isin(others, top(result.listed_scores, result.reach))
    edges = np.concatenate([best, others[np.argsort(inside, kind="stable")][:rivals]])
    return edges, engine.exact_effects(pairs, edges)
