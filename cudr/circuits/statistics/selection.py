"""From scores to circuits: rankings, and the hierarchy of the paper's Table 4."""

from collections.abc import Mapping
from functools import reduce

import numpy as np

from cudr.circuits.graph import Edges, Floats
from cudr.pairs.types import Task

LEAF_EDGES = 1000


def ranking(scores: Floats, signed: bool = False) -> Edges:
    """All edges, best first: by absolute score or, if `signed`, by how much they help."""
    return np.argsort(-scores if signed else -np.abs(scores), kind="stable")


def top(scores: Floats, size: int) -> Edges:
    """The start of `ranking`, without sorting the rest."""
    if not 0 < size < len(scores):
        return ranking(scores)[:size]
    strength = np.abs(scores)
    contenders = np.flatnonzero(strength >= np.partition(strength, -size)[-size])
    return contenders[ranking(scores[contenders])[:size]]


def overlap(first: Edges, second: Edges) -> int:
    return len(np.intersect1d(first, second))


def ancestors(sense: str) -> dict[str, str]:
    """The names of the circuits above a relation's own.

    >>> ancestors("Temporal.Asynchronous.Precedence")
    {'L2': 'Temporal.Asynchronous', 'L1': 'Temporal', 'L0': 'all relations'}
    """
    levels = sense.split(".")
    return {"L2": ".".join(levels[:2]), "L1": levels[0], "L0": "all relations"}


def hierarchy(scores: Mapping[Task, Floats]) -> dict[str, Edges]:
    """The parents of one framework's relations, by the names that `ancestors` gives.

    A parent is the intersection of its relations' top edges, ordered by mean absolute score. An L2
    circuit needs two senses and must differ from its L1; L0 needs two L1.
    """
    members: dict[tuple[str, str], list[Task]] = {}
    for task in scores:
        for level, name in ancestors(task.sense).items():
            members.setdefault((level, name), []).append(task)
    leaves = {task: top(values, LEAF_EDGES) for task, values in scores.items()}
    parents = {}
    for (level, name), tasks in members.items():
        same_as_l1 = tasks == members["L1", ancestors(tasks[0].sense)["L1"]]
        if level == "L1" or (not same_as_l1 and len({task.sense for task in tasks}) > 1):
            shared = reduce(np.intersect1d, [leaves[task] for task in tasks])
            strength = np.mean([np.abs(scores[task][shared]) for task in tasks], axis=0)
            parents[name] = shared[ranking(strength)]
    return parents
