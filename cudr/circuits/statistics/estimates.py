"""Faithfulness and recovery as ratios of means, with intervals clustered by first argument."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from cudr.circuits.graph import Floats
from cudr.circuits.options import MIB_SHARES, Protocol, edges_in
from cudr.circuits.plan import SIGNED
from cudr.circuits.results import (
    LOGIT_DIFF,
    METRIC,
    ORIGINAL_RUN,
    OWN,
    PLAIN_RUNS,
    Results,
    TaskResult,
    Trial,
)
from cudr.circuits.statistics.accuracy import MEASURES, pair_measures

Measure = Literal["faithfulness", "recovery"]
# A denominator below this is nearly zero, however small its interval.
_LOGIT_FLOOR, _OTHER_FLOOR = 0.05, 0.001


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


def usable_gap(gaps: Floats, clusters: NDArray[Any], metric: str = "logit_diff") -> bool:
    """Whether the mean of these differences in a metric can be the denominator of a ratio."""
    return clearly_above(_LOGIT_FLOOR if metric == "logit_diff" else _OTHER_FLOOR, gaps, clusters)


def accuracy(results: Sequence[TaskResult]) -> dict[str, Any]:
    """The whole model's, as means over the tasks, with the counts that they rest on."""

    def means(plain_runs: Sequence[Floats]) -> dict[str, float]:
        by_task = [np.mean(pair_measures(high, low), axis=1) for low, high in plain_runs]
        return dict(zip(MEASURES, np.mean(by_task, axis=0).tolist(), strict=True))

    figures: dict[str, Any] = means([r.outcomes[:PLAIN_RUNS, :, LOGIT_DIFF] for r in results])
    if all(result.control.size for result in results):
        figures["other_argument"] = means([result.control for result in results])
    pairs = sum(len(result.clusters) for result in results)
    return figures | {"pairs": pairs, "clusters": cluster_count(results)}


class Choices(NamedTuple):
    """Shares of pairs. A mean recovery can be high while the circuit fails on many of them."""

    accuracy: float  # where the circuit prefers the right answer
    agreement: float  # where it prefers the same answer as the whole model


def choices(results: Sequence[TaskResult], trial: Trial) -> Choices:
    """As means over the tasks that have the trial."""
    by_task = []
    for result in (result for result in results if trial in result.rows):
        circuit, model = result.outcomes[[result.rows[trial], ORIGINAL_RUN], :, LOGIT_DIFF] > 0
        by_task.append([circuit.mean(), (circuit == model).mean()])
    return Choices(*np.mean(by_task or [[np.nan, np.nan]], axis=0).tolist())


def cluster_count(results: Sequence[TaskResult]) -> int:
    return len(np.unique(np.concatenate([result.clusters for result in results])))


def is_moved(results: Sequence[TaskResult]) -> bool:
    """Whether the original prompt clearly favours its answer more than the other prompt does."""
    low, high, clusters = _plain_runs(results)
    return usable_gap(high - low, clusters)


def at_chance(results: Sequence[TaskResult]) -> bool:
    """Unless the model is clearly right on the original prompt, and moved by the other."""
    _, high, clusters = _plain_runs(results)
    return not (clearly_above(0, (high > 0) - 0.5, clusters) and is_moved(results))


def _plain_runs(results: Sequence[TaskResult]) -> tuple[Floats, Floats, NDArray[Any]]:
    low, high = np.concatenate(
        [result.outcomes[:PLAIN_RUNS, :, LOGIT_DIFF] for result in results], 1
    )
    return low, high, np.concatenate([result.clusters for result in results])


class Estimates:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.at_chance = {name: at_chance(results.of(name)) for name in results.frameworks}
        self._defined: dict[tuple[str, str, Measure], bool] = {}

    def __call__(
        self, results: Sequence[TaskResult], trial: Trial, measure: Measure, less: str | None = None
    ) -> Estimate:
        """The trial's ratio or, with `less`, its lead over that circuit on the same pairs."""
        ratios, influences, clusters, by_repeat = [], [], [], []
        for result in results:
            if terms := self._terms(result, trial, measure):
                if less:
                    if not (rival := self._terms(result, trial._replace(circuit=less), measure)):
                        continue
                    terms = terms[0] - rival[0], terms[1]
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
        cpr, cmd = (float(np.trapezoid(y, MIB_SHARES)) for y in (signed, abs(1 - absolute)))
        return cpr, cmd

    def _terms(
        self, result: TaskResult, trial: Trial, measure: Measure
    ) -> tuple[Floats, Floats] | None:
        """Each pair's numerator and denominator, unless the denominator may be zero."""
        empty_trial = Trial(OWN, "patch_in" if trial.protocol == "patch_in" else "keep_only", 0)
        if trial not in result.rows or empty_trial not in result.rows:
            return None
        rows = [result.rows[trial], ORIGINAL_RUN, result.rows[empty_trial]]
        patched, full, empty = result.outcomes[rows, :, METRIC].astype(float)
        key = result.task.name, trial.protocol, measure
        if key not in self._defined:
            needed = [full - empty, full] if measure == "faithfulness" else [full - empty]
            metric = self.results.settings["metric"]
            self._defined[key] = all(usable_gap(x, result.clusters, metric) for x in needed)
            if measure == "faithfulness" and self.at_chance[result.task.framework]:
                self._defined[key] = False
        if not self._defined[key]:
            return None
        return (patched, full) if measure == "faithfulness" else (patched - empty, full - empty)
