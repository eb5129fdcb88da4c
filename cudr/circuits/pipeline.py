"""Discovery and evaluation over many samples, on one process or shared between several."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cudr.circuits.engine.engine import Engine
from cudr.circuits.graph import Edges, Floats
from cudr.circuits.options import Analysis
from cudr.circuits.plan import Imports, Plan
from cudr.circuits.results import Results, TaskResult
from cudr.circuits.statistics.selection import top
from cudr.console import track
from cudr.errors import InputError
from cudr.pairs.types import CONTROL, Sample, Task, TokenPair

_CHECKED_PAIRS = 32
_SAMPLES_FOR_WHOLE_SHARES = 4  # for each rank


class Ranks(NamedTuple):
    """This process's place among all. Each gives zeros for others' work, and all are added."""

    rank: int = 0
    size: int = 1
    add: Callable[[Tensor], Tensor] = lambda tensor: tensor

    def shares(self, samples: Sequence[Sample], doing: str) -> Iterator[tuple[Sample, slice]]:
        """Whole samples where there are many, as large batches run best; else every n-th pair."""
        whole = len(samples) >= _SAMPLES_FOR_WHOLE_SHARES * self.size
        for index, sample in enumerate(track(samples, doing, show=self.rank == 0)):
            if whole:
                yield sample, slice(None if index % self.size == self.rank else 0)
            else:
                yield sample, slice(self.rank, None, self.size)

    def total(self, parts: Sequence[Tensor]) -> list[Floats]:
        """Add up over the ranks in one exchange."""
        flat = self.add(torch.cat([part.flatten().float() for part in parts]))
        if not flat.isfinite().all():
            raise InputError("The model gave numbers that are not finite. Check its weights.")
        pieces = flat.split([part.numel() for part in parts])
        return [piece.view(part.shape).numpy() for piece, part in zip(pieces, parts, strict=True)]


ALONE = Ranks()


def discover(
    engine: Engine, samples: Sequence[Sample], settings: Analysis, ranks: Ranks = ALONE
) -> dict[Task, TaskResult]:
    parts: list[Tensor] = []
    for sample, share in ranks.shares(samples, "Scoring edges"):
        parts += engine.attribute(sample.pairs, settings.points, share)
        parts.append(_check(engine, sample, settings, owner=not share.start and share.stop != 0))
    totals = ranks.total(parts)
    scores, positions, checks = totals[::3], totals[1::3], totals[2::3]
    if settings.method == "exact":
        best = [top(found, settings.candidates) for found in scores]
        work = zip(ranks.shares(samples, "Patching edges exactly"), best, strict=True)
        effects = [exact_effects(engine, s.pairs, edges, share) for (s, share), edges in work]
        for found, edges, exact in zip(scores, best, ranks.total(effects), strict=True):
            found[edges] = exact

    results = with_scores(samples, scores)
    for task, result in results.items():
        mine = [index for index, sample in enumerate(samples) if sample.task == task]
        result.checked = checks[mine[0]]
        longest = max(positions[index].shape[1] for index in mine)
        padded = [
            np.pad(positions[i], ((0, 0), (0, longest - positions[i].shape[1]))) for i in mine
        ]
        result.positions = np.mean(padded, axis=0)
    return results


def with_scores(samples: Sequence[Sample], scores: Sequence[Floats]) -> dict[Task, TaskResult]:
    by_task: dict[Task, list[Floats]] = {}
    for sample, found in zip(samples, scores, strict=True):
        by_task.setdefault(sample.task, []).append(found)
    return {task: TaskResult(task, scores=np.stack(found)) for task, found in by_task.items()}


def exact_effects(
    engine: Engine, pairs: Sequence[TokenPair], edges: Edges, share: slice = slice(None)
) -> Tensor:
    """The paper's Eq. 1: the mean change in the metric when one edge alone is patched in."""
    metric = engine.evaluate(pairs, [("patch_in", edge) for edge in edges[:, None]], share)[..., 1]
    return (metric[2:] - metric[0]).mean(1)


def evaluate(
    engine: Engine,
    samples: Sequence[Sample],
    found: Mapping[Task, TaskResult],
    settings: Analysis,
    imports: Imports,
    ranks: Ranks = ALONE,
) -> Results:
    """Add to each task's result what its circuits do on the evaluation samples."""
    plan = Plan(engine.graph, {task: r.scores for task, r in found.items()}, settings, imports)
    results = {s.task: found.get(s.task) or TaskResult(s.task) for s in samples}
    outcomes, used = [], []
    for sample, share in ranks.shares(samples, "Testing circuits"):
        circuits = plan.circuits(sample.task, sample.repeat)
        results[sample.task].trials = list(circuits)
        used.append([len(edges) for edges in circuits.values()])
        trials = [(trial.protocol, edges) for trial, edges in circuits.items()]
        outcomes.append(engine.evaluate(sample.pairs, trials, share))

    totals = ranks.total(outcomes)
    numbers: dict[str, int] = {}
    for task, result in results.items():
        mine = [index for index, sample in enumerate(samples) if sample.task == task]
        clusters = [cluster for index in mine for cluster in samples[index].clusters]
        result.clusters = np.array([numbers.setdefault(name, len(numbers)) for name in clusters])
        result.repeats = np.array([samples[i].repeat for i in mine for _ in samples[i].pairs])
        result.texts = [text for index in mine for text in samples[index].texts]
        result.outcomes = np.concatenate([totals[index] for index in mine], 1)
        result.edges_used = np.mean([used[index] for index in mine], axis=0)
    weights = engine.transformer.unembed.weight
    description = {
        "dtype": str(weights.dtype).removeprefix("torch."),
        "width": weights.shape[1],
        "settings": asdict(settings) | {"circuits": list(imports)},
    }
    return Results(engine.graph, list(results.values()), description)


def _check(engine: Engine, sample: Sample, settings: Analysis, owner: bool) -> Tensor:
    """The best edges' scores beside their exact effects, on the start of a task's first sample."""
    wanted = sample.repeat == 0 and sample.task.framework != CONTROL
    count = max(0, min(settings.checked_edges, len(engine.graph))) if wanted else 0
    if not (count and owner):
        return torch.zeros(2, count)
    pairs = sample.pairs[:_CHECKED_PAIRS]
    scores = engine.attribute(pairs, settings.points).edges
    best = top(scores.numpy(), count)
    return torch.stack([scores[best], exact_effects(engine, pairs, best)])
