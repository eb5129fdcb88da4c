"""A method's scores against exact patching."""

from typing import NamedTuple

import numpy as np

from cudr.circuits.results import Results, TaskResult
from cudr.circuits.statistics.comparisons import correlation
from cudr.circuits.statistics.selection import ranking

_STRONG_SHARE = 0.02  # of the strongest edge's effect; a mistake on a weaker edge is not named
_FAR_OFF = 3  # as a factor


class Agreement(NamedTuple):
    edges: int
    correlation: float
    rank_correlation: float
    same_sign: float
    relative_error: float  # the median of |score - effect| / |effect|


class Mistake(NamedTuple):
    edge: str
    rank: int  # from 1
    score: float
    effect: float
    fault: str


def agreement(results: Results) -> Agreement | None:
    """Over the checked edges of all tasks. None for a method that only ranks edges."""
    checked = [result.checked for result in results.subjects if result.checked.size]
    if not (checked and results.estimates_effects):
        return None
    scores, effects = np.concatenate(checked, 1)
    errors = abs(scores - effects) / np.maximum(abs(effects), 1e-12)
    same_sign = float(np.mean(np.sign(scores) == np.sign(effects)))
    ranks = (values.argsort().argsort().astype(float) for values in (scores, effects))
    correlations = correlation(scores, effects), correlation(*ranks)
    return Agreement(len(scores), *correlations, same_sign, float(np.median(errors)))


def mistakes(results: Results, result: TaskResult) -> list[Mistake]:
    """The checked edges that matter and that the method left out or misjudged, strongest first."""
    if not result.effects:
        return []
    ranks, (scores, effects) = np.argsort(ranking(result.listed_scores)), result.checked
    shown = len(result.shown_edges())
    usual, strongest = np.median(abs(effects[:shown])), abs(effects).max()
    found = []
    for edge, score, effect in zip(result.checked_edges, scores, effects, strict=True):
        fault = ""
        if ranks[edge] >= max(shown, result.reach) and abs(effect) > usual:
            fault = "missed"
        elif results.estimates_effects and score * effect < 0:
            fault = "wrong sign"
        elif results.estimates_effects and abs(effect) > _FAR_OFF * abs(score):
            fault = "far too small"
        elif results.estimates_effects and abs(score) > _FAR_OFF * abs(effect):
            fault = "far too large"
        claimed = abs(score) if results.estimates_effects else 0
        if fault and max(abs(effect), claimed) > _STRONG_SHARE * strongest:
            (name,) = results.graph.edge_names(np.array([edge]))
            found.append(Mistake(name, int(ranks[edge]) + 1, float(score), float(effect), fault))
    return sorted(found, key=lambda mistake: -abs(mistake.effect))
