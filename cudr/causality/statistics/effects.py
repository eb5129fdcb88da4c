"""How strong each bias is, and how it differs between twins and between sizes.

1. An effect is computed from the verbs' own figures: a difference between two groups of verbs, a
   mean, or a correlation.
2. A comparison is a weighted sum of some runs' effects, on the verbs that all of them have.
3. The interval comes from drawing the verbs again, within their groups, and the same ones for every
   run. So it speaks of other such verbs, with these very models.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit

from cudr.causality.design.columns import INSTRUCTION, PEOPLE, VERB_TYPES
from cudr.causality.model_names import family_and_size, is_named_as_tuned, twin_name
from cudr.causality.statistics.factors import MIN_VERBS
from cudr.causality.statistics.random_effects import Array
from cudr.causality.statistics.ratio_tests import ALPHA, Result

MIN_CORRELATED_VERBS = 4
NEUTRAL = "neutral control"
_DRAWS = 4000
_Size = tuple[float, tuple[str, ...]]  # with the name that twins share


class Effect(NamedTuple):
    title: str
    figures: tuple[str, ...]  # of a verb: one is averaged, and two are correlated
    # A verb's group by its class. The groups' means are added with these signs; 0 is left out.
    sign: Callable[[str], int] = lambda verb_type: 1

    @property
    def signs(self) -> set[int]:
        return {self.sign(kind) for kind in (*VERB_TYPES, NEUTRAL)} - {0}

    @property
    def is_gap(self) -> bool:
        return len(self.signs) == 2


def _stimulus_first(verb_type: str) -> int:
    return dict(zip(VERB_TYPES, (1, -1), strict=True)).get(verb_type, 0)


def _stimulus_last(verb_type: str) -> int:
    return -_stimulus_first(verb_type)


EFFECTS = {
    "cause": Effect("Subject after a cause, SE − ES", ("cause_bias",), _stimulus_first),
    "consequence": Effect(
        "Subject after a consequence, ES − SE", ("consequence_bias",), _stimulus_last
    ),
    "next_mention": Effect(
        "Subject after the other ending, SE − ES", ("next_mention_bias",), _stimulus_first
    ),
    "cause_preference": Effect(
        "Next token after a cause, SE − ES", ("cause_pronoun_preference",), _stimulus_first
    ),
    "consequence_preference": Effect(
        "Next token after a consequence, ES − SE",
        ("consequence_pronoun_preference",),
        _stimulus_last,
    ),
    "bias_correlation": Effect("r between the biases", ("cause_bias", "consequence_bias")),
    "people_correlation": Effect("r with people after a cause", ("cause_bias", "norm")),
    "explanations": Effect("Explanations in Experiment 2", ("explanation_share",)),
    "choice": Effect(
        "Causal connective, verbs − neutral verbs",
        ("explanation_preference",),
        lambda verb_type: -1 if verb_type == NEUTRAL else 1,
    ),
}


class Comparison(NamedTuple):
    kind: str
    weights: dict[str, int]  # by the names of runs

    def estimate(self, results: Mapping[str, Result]) -> Result:
        runs = [(weight, results[name]) for name, weight in self.weights.items()]
        return {"kind": self.kind, "weights": self.weights, "effects": estimates(runs)}


def estimates(runs: Sequence[tuple[int, Result]]) -> dict[str, Result]:
    """Every effect that all the weighted runs have, with its 95% interval."""
    verbs = [
        {(v["verb"], v["verb_type"]): v for v in (*run["verbs"], *run.get("control_verbs", ()))}
        for _, run in runs
    ]
    weights = [weight for weight, _ in runs]
    found = {name: _estimate(effect, weights, verbs) for name, effect in EFFECTS.items()}
    return {name: estimate for name, estimate in found.items() if estimate}


def comparisons(
    results: Mapping[str, Result], asked: Sequence[Sequence[str]] = ()
) -> Iterator[Comparison]:
    """Twins, neighbouring sizes and their interaction, as far as the names show them, and the
    pairs of names that were `asked` for.
    """
    # By family, condition and language; then by size; then by whether it is instructed.
    families: dict[object, dict[_Size, dict[bool, list[str]]]] = defaultdict(dict)
    for name, result in results.items():
        if result["prompting"] != PEOPLE:
            family, size = family_and_size(result["model"])
            sizes = families[family, result.get("condition", ""), result["language"]]
            kinds = sizes.setdefault((size, twin_name(result["model"])), {False: [], True: []})
            kinds[is_instructed(result)].append(name)
    for sizes in families.values():
        for kinds in sizes.values():
            for base, tuned in product(kinds[False], kinds[True]):
                yield Comparison("instruction tuning", {tuned: 1, base: -1})
        for (low, small), (high, large) in pairwise(sorted(sizes.items())):
            if low[0] == high[0]:  # two versions of one size
                continue
            for instructed in (False, True):
                for lesser, greater in product(small[instructed], large[instructed]):
                    yield Comparison("size", {greater: 1, lesser: -1})
            for four in product(large[True], large[False], small[True], small[False]):
                yield Comparison("tuning × size", dict(zip(four, (1, -1, -1, 1), strict=True)))
    for first, second in asked:
        yield Comparison("as asked", {first: 1, second: -1})


def is_instructed(result: Result) -> bool:
    if prompting := result["prompting"]:
        return bool(prompting == INSTRUCTION)
    return is_named_as_tuned(result["model"])


def _estimate(
    effect: Effect, weights: Sequence[int], runs: Sequence[Mapping[tuple[str, str], Result]]
) -> Result | None:
    groups: dict[int, list[tuple[str, str]]] = defaultdict(list)
    for key in sorted(runs[0]):
        if all(run.get(key, {}).get(name) is not None for run in runs for name in effect.figures):
            groups[effect.sign(key[1])].append(key)
    signs = effect.signs
    least = MIN_CORRELATED_VERBS if len(effect.figures) == 2 else MIN_VERBS
    if any(len(groups[sign]) < least for sign in signs):
        return None

    generator, total = np.random.default_rng(0), np.zeros(1 + _DRAWS)
    for sign in sorted(signs):
        size = len(groups[sign])
        drawn = generator.multinomial(size, np.full(size, 1 / size), _DRAWS)
        shares = np.vstack([np.ones(size), drawn]) / size  # the first row is the data as they are
        for weight, run in zip(weights, runs, strict=True):
            values = np.array([[run[key][name] for key in groups[sign]] for name in effect.figures])
            total += sign * weight * _statistic(values, shares)
    if np.isnan(total[0]):
        return None
    # Plain percentiles are too narrow for few verbs, so they are widened as Student's t is.
    fewest = min(len(groups[sign]) for sign in signs)
    tail = ndtr(np.sqrt(fewest / (fewest - 1)) * stdtrit(fewest - 1, ALPHA / 2))
    low, high = np.nanquantile(total, [tail, 1 - tail]).tolist()
    verbs = sum(len(groups[sign]) for sign in signs)
    return {"value": float(total[0]), "low": low, "high": high, "verbs": verbs}


def _statistic(values: Array, shares: Array) -> Array:
    """For each row of the verbs' `shares`, the mean of one figure or the correlation of two."""
    means: Array = shares @ values.T
    if len(values) == 1:
        return means[:, 0]
    variances = shares @ (values * values).T - means * means
    covariance = shares @ values.prod(0) - means.prod(1)
    scale = np.where(variances > 1e-12, variances, np.nan).prod(1) ** 0.5
    correlations: Array = covariance / scale
    return correlations
