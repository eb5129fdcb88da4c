"""From annotated continuations to everything that the report shows, as plain JSON values."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

import numpy as np
from scipy.special import stdtr

from cudr.causality.design.columns import (
    CAUSE,
    CODINGS,
    CONSEQUENCE,
    OTHER,
    PEOPLE,
    RELATIONS,
    VERB_TYPES,
)
from cudr.causality.statistics.datasets import Dataset
from cudr.causality.statistics.human_norms import human_norms
from cudr.causality.statistics.mixed_models import Cell
from cudr.causality.statistics.observations import Observation
from cudr.causality.statistics.ratio_tests import (
    ALPHA,
    CONTRASTS,
    Result,
    coherence_tests,
    coreference_tests,
)
from cudr.console import track

ROLES = (CAUSE, CONSEQUENCE)
MEASURES = ("bias", "pronoun_preference")
MIN_CORRELATED_VERBS = 4
_SAMPLE_LENGTH = 240


def analyze(datasets: Mapping[str, Dataset], show_progress: bool = False) -> Result:
    """The content of `statistics.json`."""
    named = track(datasets.items(), "Fitting", len(datasets), show=show_progress)
    models = {name: _analyze_dataset(dataset) for name, dataset in named}
    norms = human_norms({dataset.language for dataset in datasets.values() if dataset.language})
    people = {name: model for name, model in models.items() if model["prompting"] == PEOPLE}
    for model in models.values():
        anchors = {n["name"]: n for language, n in norms.items() if language == model["language"]}
        verbs = {verb["verb"] for verb in model["verbs"]}
        model["people_correlations"] = {
            name: _correlations_with(model["verbs"], anchor["verbs"])
            for name, anchor in (anchors | people).items()
            if anchor is not model and any(verb["verb"] in verbs for verb in anchor["verbs"])
        }
    return {"models": models, "norms": norms}


def outcome(row: Observation, coding: str = "relation") -> bool:
    """What the tests count: reference to the subject, or an explanation after a bare comma."""
    return row.coreference == "subject" if row.role else getattr(row, coding) == "explanation"


def contrasts(verb_type: str, role: str, subject_gender: str) -> dict[str, float]:
    """A condition as the models' predictors, ±0.5. Experiment 2 has none for the connective."""
    levels = {"verb_type": verb_type, "connective": role, "gender_order": subject_gender}
    return {factor: CONTRASTS[factor][level] for factor, level in levels.items() if level}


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


def _analyze_dataset(dataset: Dataset) -> Result:
    after_connective = [row for row in dataset.rows if row.role in ROLES]
    after_comma = [row for row in dataset.rows if not row.role]
    verbs = _verb_biases(after_connective)
    coreference = _coreference(after_connective, verbs) if after_connective else None
    coherence = _coherence(after_comma) if after_comma else None
    return {
        "model": dataset.name,
        "prompting": dataset.prompting,
        "language": dataset.language,
        "files": [path.name for path in dataset.paths],
        "bias_correlation": coreference and coreference["correlations"]["bias"]["r"],
        "interaction_chi2": coreference and coreference["tests"]["interaction"]["chi2"],
        "explanation_share": coherence and coherence["relation"]["explanation_share"],
        "experiment_1": coreference,
        "experiment_2": coherence,
        "verbs": verbs,
        "conditions": _conditions(dataset.rows),
    }


def _coreference(rows: Sequence[Observation], verbs: Sequence[Result]) -> Result:
    return {
        "connectives": {
            role: sorted({row.connective for row in rows if row.role == role}) for role in ROLES
        },
        "correlations": {
            measure: correlation(
                (v[f"cause_{measure}"], v[f"consequence_{measure}"]) for v in verbs
            )
            for measure in MEASURES
        },
        **coreference_tests(_cells(rows)),
    }


def _coherence(rows: Sequence[Observation]) -> Result:
    usable = [row for row in rows if not row.excluded]
    found = Counter(row.connective_found for row in usable if row.connective_found)
    by_frequency = sorted(found, key=lambda connective: (-found[connective], connective))
    result: Result = {"connectives": {connective: found[connective] for connective in by_frequency}}
    for coding in CODINGS:
        counts = Counter((row.verb_type, getattr(row, coding)) for row in usable)
        result[coding] = {
            "explanation_share": _mean([outcome(row, coding) for row in usable]),
            "counts": {kind: {r: counts[kind, r] for r in RELATIONS} for kind in VERB_TYPES},
            **coherence_tests(_cells(rows, coding)),
        }
    return result


def _cells(rows: Sequence[Observation], coding: str = "relation") -> list[Cell]:
    outcomes = defaultdict(list)
    for row in rows:
        if not row.excluded:
            key = row.verb, row.verb_type, row.role, row.subject_gender
            outcomes[key].append(outcome(row, coding))
    return [
        Cell(verb, contrasts(*condition), successes=sum(trials), trials=len(trials))
        for (verb, *condition), trials in sorted(outcomes.items())
    ]


def _verb_biases(rows: Sequence[Observation]) -> list[Result]:
    by_verb = defaultdict(list)
    for row in rows:
        by_verb[row.verb_type, row.verb].append(row)
    verbs = []
    for (verb_type, verb), own in sorted(by_verb.items()):
        biases: Result = {"verb": verb, "verb_type": verb_type}
        for role in ROLES:
            outcomes = [outcome(row) for row in own if row.role == role and not row.excluded]
            # The preference is measured before any text is written, so excluded rows have it too.
            preferences = [row.pronoun_preference for row in own if row.role == role]
            biases[f"{role}_n"] = len(outcomes)
            biases[f"{role}_bias"] = _mean(outcomes)
            biases[f"{role}_pronoun_preference"] = _mean([p for p in preferences if p is not None])
        verbs.append(biases)
    return verbs


def _correlations_with(verbs: Sequence[Result], anchor: Sequence[Result]) -> Result:
    human = {verb["verb"]: verb for verb in anchor}
    shared = [(verb, human[verb["verb"]]) for verb in verbs if verb["verb"] in human]
    return {
        measure: {
            role: correlation((own[f"{role}_{measure}"], h[f"{role}_bias"]) for own, h in shared)
            for role in ROLES
        }
        for measure in MEASURES
    }


def _conditions(rows: Sequence[Observation]) -> list[Result]:
    """Counts and samples for each condition, also for one that the design leaves empty."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.role, row.verb_type].append(row)
    present = {role for role, _ in groups}
    if present & set(ROLES):
        present |= set(ROLES)
    conditions = []
    for role in (role for role in (*ROLES, "", OTHER) if role in present):
        for verb_type in VERB_TYPES:
            own = groups[role, verb_type]
            usable = [row for row in own if not row.excluded]
            excluded = [row for row in own if row.excluded]
            conditions.append(
                {
                    "role": role,
                    "connectives": sorted({row.connective for row in own}),
                    "verb_type": verb_type,
                    "rows": len(own),
                    "usable": len(usable),
                    "share": _mean([outcome(row) for row in usable]),
                    "excluded": dict(Counter(sorted(row.excluded for row in excluded))),
                    "samples": _samples(usable, count=2) + _samples(excluded, count=1),
                }
            )
    return conditions


def _samples(rows: Sequence[Observation], count: int) -> list[Result]:
    """Drawn at random with a fixed seed: not picked for looking good, and the same each time."""
    ordered = sorted(rows, key=lambda row: (row.prompt, row.continuation))
    drawn = [ordered[index] for index in np.random.default_rng(0).permutation(len(rows))[:count]]
    return [
        {
            "prompt": row.prompt[:_SAMPLE_LENGTH],
            "continuation": row.continuation[:_SAMPLE_LENGTH],
            "label": row.coreference if row.role else row.relation,
            "excluded": row.excluded,
        }
        for row in drawn
    ]


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None
