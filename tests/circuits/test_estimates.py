import numpy as np
import pytest
from scipy import stats

from cudr.circuits.graph import Graph
from cudr.circuits.options import MIB_SHARES, edges_in
from cudr.circuits.results import Results, TaskResult, Trial
from cudr.circuits.statistics.estimates import Estimates, accuracy, margin
from cudr.circuits.statistics.selection import hierarchy, ranking, top
from cudr.discourse.relations import SENSES
from cudr.pairs.types import Task
from cudr.report.circuits.faithfulness import warnings

GRAPH = Graph(12, 12)
EMPTY, SMALL = Trial("L3", "patch_in", 0), Trial("L3", "patch_in", 10)


def estimates_of(empty, full, trials):
    rows = np.array([empty, full, *trials.values()], float)
    result = TaskResult(Task("task"), list(trials), outcomes=np.stack([rows, rows], -1))
    result.clusters, result.repeats = np.arange(len(full)), np.arange(len(full)) % 2
    description = {"settings": {"metric": "logit_diff"}, "in_sample": False}
    return Estimates(Results(GRAPH, [result], description)), result


def test_ratios_are_of_means_and_not_means_of_ratios():
    empty, full = [-2] * 8, [1, 3] * 4
    estimates, result = estimates_of(empty, full, {EMPTY: empty, SMALL: [1] * 8})
    assert estimates([result], SMALL, "faithfulness").value == pytest.approx(1 / 2)
    assert estimates([result], SMALL, "recovery").value == pytest.approx(3 / 4)
    assert estimates([result], SMALL, "recovery").spread == pytest.approx(np.std([1, 0.6], ddof=1))
    assert estimates([result], EMPTY, "faithfulness").value == -1
    assert accuracy([result])["both_right"] == 1


def test_a_model_at_chance_gets_a_statement_and_no_ratio():
    full = np.tile([1.0, -0.99], 20)
    estimates, result = estimates_of(full - 0.001, full, {EMPTY: full - 0.001, SMALL: full})
    for measure in ("faithfulness", "recovery"):
        assert estimates([result], SMALL, measure).tasks == 0
    assert "at chance" in next(warnings(estimates)).text


def test_repeating_a_cluster_does_not_narrow_its_interval():
    values = np.random.default_rng(0).normal(size=12)
    expected = stats.t.ppf(0.975, 11) * stats.sem(values)
    for copies in (1, 5):
        repeated = np.repeat(values - values.mean(), copies)
        found = margin(repeated / len(repeated), np.repeat(np.arange(12), copies))
        assert found == pytest.approx(expected)


def test_cpr_and_cmd_are_areas_over_the_share_of_edges():
    trials = {Trial("L3", "keep_only", 0): [0] * 4}
    for share in MIB_SHARES:
        size = edges_in(share, len(GRAPH))
        trials[Trial("L3", "keep_only", size)] = [share] * 4
        trials[Trial("L3 signed", "keep_only", size)] = [2] * 4
    estimates, result = estimates_of([0] * 4, [1] * 4, trials)
    assert estimates.mib(result) == pytest.approx((2 * 0.999, 0.999**2 / 2))


def test_top_is_the_start_of_the_ranking_even_with_ties():
    scores = np.random.default_rng(0).integers(-3, 4, 100).astype(float)
    for size in (0, 1, 17, 100, 200):
        assert top(scores, size).tolist() == ranking(scores)[:size].tolist()


def test_the_hierarchy_has_the_papers_parents_as_intersections():
    generator = np.random.default_rng(0)
    common = generator.normal(size=3000)
    scores = {Task(s, "grid", s, s): common + 0.3 * generator.normal(size=3000) for s in SENSES}
    parents = hierarchy(scores)
    assert set(parents) == {
        *("all relations", "Comparison", "Contingency", "Expansion", "Temporal"),
        *("Expansion.Level-of-detail", "Temporal.Asynchronous"),
    }
    children = [values for task, values in scores.items() if task.sense.startswith("Temporal")]
    shared = set.intersection(*(set(ranking(values)[:1000]) for values in children))
    strength = np.abs(children).mean(0)
    assert parents["Temporal"].tolist() == sorted(shared, key=lambda edge: -strength[edge])
    assert set(parents["all relations"]) < shared


@pytest.mark.parametrize(("shift", "biased"), [(0.0, False), (0.5, True)])
def test_a_pronoun_bias_counts_even_where_another_preference_outweighs_it(shift, biased):
    full = np.tile([2.0, -2.0], 20)
    estimates, result = estimates_of(full - shift, full, {EMPTY: full - shift})
    result.task = Task("causality/verb type", "causality", "verb type")
    said = " ".join(warning.text for warning in warnings(Estimates(estimates.results)))
    assert ("no bias to explain" in said) != biased


def test_the_headline_is_not_a_mean_over_the_few_tasks_that_the_model_does_best():
    good, first = estimates_of([-2] * 20, [2] * 20, {EMPTY: [-2] * 20})
    assert good.headline("patch_in", "") == "faithfulness"
    _, second = estimates_of([-4] * 20, [1, -1] * 10, {EMPTY: [-4] * 20})
    second.task = Task("other")
    mixed = Estimates(Results(GRAPH, [first, second], good.results.description))
    assert mixed.counted([first, second], "patch_in", "faithfulness") == 1
    assert mixed.headline("patch_in", "") == "recovery"
