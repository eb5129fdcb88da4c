"""From annotated continuations to everything that the report shows, as plain JSON values."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
from scipy.special import stdtr

from cudr.causality.design.columns import CODINGS, NEXT_MENTION, PEOPLE, RELATIONS
from cudr.causality.design.endings import COMMA
from cudr.causality.languages import get_language
from cudr.causality.statistics import ratio_tests
from cudr.causality.statistics.datasets import Dataset
from cudr.causality.statistics.effects import MIN_CORRELATED_VERBS, comparisons, estimates
from cudr.causality.statistics.factors import CONNECTIVE
from cudr.causality.statistics.human_norms import human_norms
from cudr.causality.statistics.own_columns import pooled_columns
from cudr.causality.statistics.ratio_tests import ALPHA, Result
from cudr.causality.statistics.summaries import (
    MEASURES,
    MENTION_ROLES,
    condition_summaries,
    control_verbs,
    mean,
    verb_biases,
)
from cudr.causality.statistics.trials import COHERENCE, COREFERENCE, MENTION, Trials, outcome
from cudr.console import track
from cudr.errors import InputError

COMMA_MISLEADS = "a cause takes no comma in this language, and the comma works against it"
FOR_PEOPLE_ONLY = "the broad coding has been checked on people's continuations only"


def analyze(
    datasets: Mapping[str, Dataset],
    show_progress: bool = False,
    own_norms: Sequence[Result] = (),
    compared: Sequence[Sequence[str]] = (),
) -> Result:
    """The content of `statistics.json`.

    Args:
        datasets: From `read_datasets`.
        show_progress: Whether to show a progress bar.
        own_norms: From `read_norms`. Every data set is correlated with them.
        compared: Pairs of the data sets' names, to compare besides twins and sizes.
    """
    compared = [[_full_name(name, datasets) for name in pair] for pair in compared]
    if any(first == second for first, second in compared):
        raise InputError("--compare takes two different names.")
    trials = {name: Trials(dataset) for name, dataset in datasets.items()}  # which checks them
    named = track(trials.items(), "Fitting", len(trials), show=show_progress)
    models = {name: _analyze_dataset(own) for name, own in named}
    norms = human_norms({dataset.language for dataset in datasets.values() if dataset.language})
    given = {norm["name"]: norm for norm in own_norms}
    people = {name: model for name, model in models.items() if model["prompting"] == PEOPLE}
    for model in models.values():
        bundled = {n["name"]: n for language, n in norms.items() if language == model["language"]}
        _set_beside_people(model, given | bundled | people)
        model["effects"] = estimates([(1, model)])
    return {
        "models": models,
        "norms": norms | given,
        "compared": compared,
        "comparisons": [each.estimate(models) for each in comparisons(models, compared)],
    }


def correlation(pairs: Iterable[tuple[float | None, float | None]]) -> Result:
    """Pearson's r over the verbs that have both values."""
    values = np.array([pair for pair in pairs if None not in pair], dtype=float)
    verbs = len(values)
    if verbs < MIN_CORRELATED_VERBS:
        reason = f"fewer than {MIN_CORRELATED_VERBS} verbs have both biases"
    elif np.ptp(values, axis=0).min() < 1e-12:
        reason = "one of the two biases is the same for every verb"
    else:
        r = float(np.corrcoef(values.T)[0, 1])
        freedom, unexplained = verbs - 2, max(1 - r * r, 1e-300)  # not 0, for a perfect line
        t = abs(r) * (freedom / unexplained) ** 0.5
        p = float(2 * stdtr(freedom, -t))
        return {"r": r, "p": p, "significant": p < ALPHA, "verbs": verbs, "untested": None}
    return {"r": None, "p": None, "significant": None, "verbs": verbs, "untested": reason}


def _full_name(name: str, names: Collection[str]) -> str:
    """A model may be given without its owner."""
    found = [own for own in names if own == name] or [n for n in names if n.endswith(f"/{name}")]
    if len(found) != 1:
        raise InputError(f"--compare: {name!r} is not one of {', '.join(map(repr, names))}.")
    return found[0]


def _analyze_dataset(trials: Trials) -> Result:
    dataset, rows = trials.dataset, trials.dataset.rows
    endings = {row.ending for row in rows if not row.connective}
    # There is at most one, since kinds of prompts are analysed apart.
    ending = endings.pop() if endings else None
    takes_comma = not dataset.language or get_language(dataset.language).causes_take_comma
    misleads = ending == COMMA and not takes_comma
    verbs = verb_biases(rows, with_relations=not misleads)
    has_connectives = any(row.role in CONNECTIVE.levels for row in rows)
    coreference = _coreference(trials, verbs) if has_connectives else None
    coherence = _coherence(trials, ending, misleads) if ending else None
    has_mentions = any(row.role == NEXT_MENTION for row in rows)
    return {
        "model": dataset.name,
        "condition": dataset.condition,
        "prompting": dataset.prompting,
        "language": dataset.language,
        "files": [path.name for path in dataset.paths],
        "verb_types": list(trials.types.levels),
        "participants": trials.participants,
        "pooled": dict(pooled_columns(rows, dataset.roles)),
        "bias_correlation": coreference and coreference["correlations"]["bias"]["r"],
        "interaction_chi2": coreference and coreference["tests"]["interaction"]["chi2"],
        "explanation_share": coherence and coherence["relation"]["explanation_share"],
        "experiment_1": coreference,
        "experiment_2": coherence,
        "next_mention": ratio_tests.next_mention_tests(trials.cells(MENTION), trials.types)
        if has_mentions
        else None,
        "factors": _own_factors(trials),
        "verbs": verbs,
        "control_verbs": control_verbs(rows),
        "conditions": condition_summaries(rows, trials.types.levels),
    }


def _coreference(trials: Trials, verbs: Sequence[Result]) -> Result:
    rows = trials.dataset.rows
    return {
        "connectives": {
            role: sorted({row.connective for row in rows if row.role == role})
            for role in CONNECTIVE.levels
        },
        "correlations": {
            measure: correlation(
                (v[f"cause_{measure}"], v[f"consequence_{measure}"]) for v in verbs
            )
            for measure in MEASURES
        },
        **ratio_tests.coreference_tests(trials.cells(COREFERENCE), trials.types),
    }


def _coherence(trials: Trials, ending: str, misleads: bool) -> Result:
    usable = trials.rows[COHERENCE]
    found = Counter(row.connective_found for row in usable if row.connective_found)
    by_frequency = sorted(found, key=lambda connective: (-found[connective], connective))
    result: Result = {
        "ending": ending,
        "comma_misleads": misleads,
        "connectives": {connective: found[connective] for connective in by_frequency},
    }
    for coding in CODINGS:
        counts = Counter((row.verb_type, getattr(row, coding)) for row in usable)
        if misleads:
            tests = ratio_tests.no_coherence_tests(COMMA_MISLEADS)
        elif coding != "relation" and trials.dataset.prompting != PEOPLE:
            tests = ratio_tests.no_coherence_tests(FOR_PEOPLE_ONLY)
        else:
            tests = ratio_tests.coherence_tests(trials.cells(COHERENCE, coding), trials.types)
        result[coding] = {
            "explanation_share": mean([outcome(row, COHERENCE, coding) for row in usable]),
            "counts": {k: {r: counts[k, r] for r in RELATIONS} for k in trials.types.levels},
            **tests,
        }
    return result


def _own_factors(trials: Trials) -> list[Result]:
    """For each experiment in which the user's factors vary, their tests and each cell's share."""
    results = []
    for experiment, rows in trials.rows.items():
        if not (own := trials.factors[experiment]):
            continue
        design = [trials.types]
        design += [CONNECTIVE] if len({row.role for row in rows}) > 1 else []
        outcomes = defaultdict(list)
        for row in rows:
            levels = (row.level(factor.name) for factor in own)
            outcomes[row.role, row.verb_type, *levels].append(outcome(row, experiment))
        shares = [
            {"role": role, "verb_type": kind, "levels": levels, "n": len(ys), "share": mean(ys)}
            for (role, kind, *levels), ys in sorted(outcomes.items())
        ]
        cells = trials.cells(experiment, with_own_factors=True)
        results.append(
            {
                "experiment": experiment,
                "levels": {factor.name: list(factor.levels) for factor in own},
                "shares": shares,
                **ratio_tests.factor_tests(cells, design, own),
            }
        )
    return results


def _set_beside_people(model: Result, anchors: Mapping[str, Result]) -> None:
    """Correlate with each anchor that shares a verb. The first gives the verbs their `norm`."""
    model["people_correlations"] = {}
    for name, anchor in anchors.items():
        human = {verb["verb"]: verb for verb in anchor["verbs"]}
        shared = [(verb, human[verb["verb"]]) for verb in model["verbs"] if verb["verb"] in human]
        if anchor is model or not shared:
            continue
        if not model["people_correlations"]:
            for own, theirs in shared:
                own["norm"] = theirs["cause_bias"]
        model["people_correlations"][name] = {
            measure: {
                role: correlation((v[f"{role}_{measure}"], norm_for(role, h)) for v, h in shared)
                for role in MENTION_ROLES
            }
            for measure in MEASURES
        }


def norm_for(role: str, human: Result) -> float | None:
    """Few norms have the next mention without a connective, so that after a cause stands in."""
    found: float | None = human.get(f"{role}_bias")
    return human.get("cause_bias") if found is None and role == NEXT_MENTION else found
