"""Faithfulness and recovery as ratios of means, with intervals clustered by first argument."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from cudr.circuits.graph import Floats
from cudr.circuits.options import MIB_SHARES, Protocol, edges_in
from cudr.circuits.plan import SIGNED
from cudr.circuits.results import OWN, Results, TaskResult, Trial
from cudr.circuits.statistics.accuracy import MEASURES, pair_measures

Measure = Literal["faithfulness", "recovery"]
# A denominator below this is nearly zero, however small its interval.
_FLOORS = {"logit_diff": 0.05, "prob_diff": 0.001, "kl": 0.001}


class Estimate(NamedTuple):
    """The mean over those tasks that have a ratio. Without any, the figures are NaN."""

    value: float
    margin: float  # half of the 95% interval
    spread: float  # the standard deviation over repeats
    tasks: int


def margin(influences: Floats, clusters: NDArray[Any]) -> float:
    """Half of a 95% interval, from each pair's part in the estimate's error."""
    totals = np.bincount(np.unique(clusters, return_inverse=True)[1], influences)
    if (count := len(totals)) < 2:
        return np.nan
    return float(stdtrit(count - 1, 0.975) * np.sqrt(count / (count - 1) * (totals**2).sum()))


def clearly_above(floor: float, values: Floats, clusters: NDArray[Any]) -> bool:
    error = margin((values - values.mean()) / len(values), clusters)
    return bool(values.mean() > np.fmax(floor, error))


def accuracy(results: Sequence[TaskResult]) -> dict[str, float]:
    """Means over the tasks, with the counts that they rest on."""
    by_task = [
        [np.mean(values) for values in pair_measures(r.outcomes[1, :, 0], r.outcomes[0, :, 0])]
        for r in results
    ]
    counts = {"pairs": sum(len(r.clusters) for r in results), "clusters": cluster_count(results)}
    return dict(zip(MEASURES, np.mean(by_task, axis=0).tolist(), strict=True)) | counts


def cluster_count(results: Sequence[TaskResult]) -> int:
    return len(np.unique(np.concatenate([result.clusters for result in results])))


def is_moved(results: Sequence[TaskResult]) -> bool:
    """Whether the original prompt clearly favours its answer more than the other prompt does."""
    low, high, clusters = _plain_runs(results)
    return clearly_above(_FLOORS["logit_diff"], high - low, clusters)


def at_chance(results: Sequence[TaskResult]) -> bool:
    """Unless the model is clearly right on the original prompt, and moved by the other."""
    _, high, clusters = _plain_runs(results)
    return not (clearly_above(0, (high > 0) - 0.5, clusters) and is_moved(results))


def _plain_runs(results: Sequence[TaskResult]) -> tuple[Floats, Floats, NDArray[Any]]:
    low, high = np.concatenate([result.outcomes[:2, :, 0] for result in results], 1)
    return low, high, np.concatenate([result.clusters for result in results])


class Estimates:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.floor = _FLOORS[results.settings["metric"]]
        self.at_chance = {name: at_chance(results.of(name)) for name in results.frameworks}
        self._defined: dict[tuple[str, str, Measure], bool] = {}

    def __call__(self, results: Sequence[TaskResult], trial: Trial, measure: Measure) -> Estimate:
        ratios, influences, clusters, by_repeat = [], [], [], []
        for result in results:
            if terms := self._terms(result, trial, measure):
                above, below = terms
                ratios.append(above.sum() / below.sum())
                influences.append((above - ratios[-1] * below) / below.sum())
                clusters.append(result.clusters)
                with np.errstate(all="ignore"):
                    sums = [np.bincount(result.repeats, term) for term in terms]
                    by_repeat.append(sums[0] / sums[1])
        if not ratios:
            return Estimate(np.nan, np.nan, np.nan, 0)
        error = margin(np.concatenate(influences) / len(ratios), np.concatenate(clusters))
        spread = np.mean(by_repeat, axis=0).std(ddof=1) if len(by_repeat[0]) > 1 else np.nan
        return Estimate(float(np.mean(ratios)), error, float(spread), len(ratios))

    def counted(self, results: Sequence[TaskResult], protocol: Protocol, measure: Measure) -> int:
        """How many of the tasks have this ratio."""
        return self(results, Trial(OWN, protocol, 0), measure).tasks

    def headline(self, protocol: Protocol, *frameworks: str) -> Measure:
        """The protocol's customary ratio, unless recovery would cover more tasks."""
        tasks = [result for name in set(frameworks) for result in self.results.of(name)]
        covered = self.counted(tasks, protocol, "faithfulness")
        whole = 0 < covered == self.counted(tasks, protocol, "recovery")
        return "faithfulness" if protocol == "patch_in" and whole else "recovery"

    def mib(self, result: TaskResult) -> tuple[float, float]:
        """CPR, the area under recovery, and CMD, the area of its distance from 1."""
        sizes = [edges_in(share, len(self.results.graph)) for share in MIB_SHARES]
        signed, absolute = (
            np.array([self([result], Trial(name, "keep_only", k), "recovery").value for k in sizes])
            for name in (SIGNED, OWN)
        )
        areas = np.trapezoid([signed, abs(1 - absolute)], MIB_SHARES)
        return float(areas[0]), float(areas[1])

    def _terms(
        self, result: TaskResult, trial: Trial, measure: Measure
    ) -> tuple[Floats, Floats] | None:
        """Each pair's numerator and denominator, unless the denominator may be zero."""
        empty_trial = Trial(OWN, trial.protocol, 0)
        if trial not in result.rows or empty_trial not in result.rows:
            return None
        rows = [result.rows[trial], 1, result.rows[empty_trial]]
        patched, full, empty = result.outcomes[rows, :, 1].astype(float)
        key = result.task.name, trial.protocol, measure
        if key not in self._defined:
            needed = [full - empty, full] if measure == "faithfulness" else [full - empty]
            self._defined[key] = all(clearly_above(self.floor, x, result.clusters) for x in needed)
            if measure == "faithfulness" and self.at_chance[result.task.framework]:
                self._defined[key] = False
        if not self._defined[key]:
            return None
        return (patched, full) if measure == "faithfulness" else (patched - empty, full - empty)
