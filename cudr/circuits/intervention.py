"""A test of given edges or nodes on given pairs, without a discovery."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cudr.circuits.engine.engine import Engine
from cudr.circuits.graph import Edges, Graph
from cudr.circuits.options import INTERVENTIONS, Intervention
from cudr.circuits.results import LOGIT_DIFF, METRIC, PLAIN_RUNS
from cudr.circuits.statistics.estimates import margin, usable_gap
from cudr.errors import InputError
from cudr.pairs.types import Sample


class Outcome(NamedTuple):
    """Means over the pairs. `recovery` is NaN unless the two plain runs clearly differ."""

    protocol: Intervention
    logit_diff: float
    metric_value: float
    recovery: float  # from the run with everything patched (0) to the original one (1)
    recovery_low: float
    recovery_high: float
    accuracy: float
    agreement: float  # with the whole model's choice
    pairs: int


def named_parts(graph: Graph, names: Sequence[str]) -> tuple[Edges, bool]:
    """The numbers of edges such as `A9.9->Resid End`, or of nodes such as `A9.9`; and which."""
    if not names:
        raise InputError("Name at least one edge or node.")
    are_nodes = {"->" not in name and "→" not in name for name in names}
    if len(are_nodes) > 1:
        raise InputError("Name either edges or nodes, and not both.")
    number = graph.node_number if True in are_nodes else graph.edge_number
    return np.unique([number(name) for name in names]), True in are_nodes


def outcome_of(
    engine: Engine, sample: Sample, names: Sequence[str], protocol: Intervention, metric: str
) -> Outcome:
    if protocol not in INTERVENTIONS:
        raise InputError(f"protocol must be one of {', '.join(INTERVENTIONS)}, not {protocol!r}.")
    parts, are_nodes = named_parts(engine.graph, names)
    evaluate = engine.evaluate_nodes if are_nodes else engine.evaluate
    found = evaluate(sample.pairs, [(protocol, parts)]).numpy()
    # Under a mean or zero ablation, the empty circuit is not the counterfactual run.
    emptied: Intervention = "patch_in" if protocol == "patch_in" else "keep_only"
    nothing = engine.evaluate(sample.pairs, [(emptied, parts[:0])])[PLAIN_RUNS].numpy()
    _, original, patched = found
    above, gaps = ((run - nothing)[:, METRIC] for run in (patched, original))
    recovery = error = np.nan
    if usable_gap(gaps, clusters := np.array(sample.clusters), metric):
        recovery = float(above.sum() / gaps.sum())
        error = margin((above - recovery * gaps) / gaps.sum(), clusters)
    is_right, model_is_right = (run[:, LOGIT_DIFF] > 0 for run in (patched, original))
    logit_diff, metric_value = patched.mean(0).tolist()
    shares = float(is_right.mean()), float((is_right == model_is_right).mean())
    interval = recovery - error, recovery + error
    return Outcome(protocol, logit_diff, metric_value, recovery, *interval, *shares, len(gaps))
