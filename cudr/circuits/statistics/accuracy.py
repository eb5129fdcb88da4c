"""How well a model does a task in both directions."""

from typing import Any

MEASURES = (
    "accuracy_original",
    "accuracy_counterfactual",
    "both_right",
    "logit_diff_original",
    "logit_diff_counterfactual",
)


def pair_measures(original: Any, counterfactual: Any) -> list[Any]:
    """Each of MEASURES for each pair, from arrays or tensors of logit differences.

    Both are the original answer's logit less the other's, so the counterfactual run is right
    below zero. A tie is wrong.

    >>> pair_measures(2.0, 1.0)
    [True, False, False, 2.0, -1.0]
    """
    right, other_right = original > 0, counterfactual < 0
    return [right, other_right, right & other_right, original, -counterfactual]
