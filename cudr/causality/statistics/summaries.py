"""Counts and means for each verb and for each condition."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

import numpy as np

from cudr.causality.design.columns import CAUSE, CONSEQUENCE, NEXT_MENTION
from cudr.causality.statistics.effects import NEUTRAL
from cudr.causality.statistics.observations import Observation
from cudr.causality.statistics.ratio_tests import Result
from cudr.causality.statistics.trials import COHERENCE, COREFERENCE, outcome

ROLES = (CAUSE, CONSEQUENCE)
MENTION_ROLES = (*ROLES, NEXT_MENTION)
MEASURES = ("bias", "pronoun_preference")
PAPER_FIGURES = [f"{role}_{figure}" for role in ROLES for figure in ("n", *MEASURES)]
VERB_FIGURES = [
    *(f"{role}_{figure}" for role in MENTION_ROLES for figure in ("n", *MEASURES)),
    "explanation_share",
    "explanation_preference",
    "norm",
]
_SAMPLE_LENGTH = 240


def mean(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return fmean(present) if present else None


def verb_biases(rows: Sequence[Observation], with_relations: bool) -> list[Result]:
    """A preference is measured before any text is written, so excluded rows have it too."""
    by_verb = defaultdict(list)
    for row in rows:
        by_verb[row.verb_type, row.verb].append(row)
    verbs = []
    for (verb_type, verb), own in sorted(by_verb.items()):
        biases: Result = {"verb": verb, "verb_type": verb_type}
        for role in MENTION_ROLES:
            after = [row for row in own if row.role == role]
            outcomes = [outcome(row, COREFERENCE) for row in after if not row.excluded]
            biases[f"{role}_n"] = len(outcomes)
            biases[f"{role}_bias"] = mean(outcomes)
            biases[f"{role}_pronoun_preference"] = mean(row.pronoun_preference for row in after)
        related = (row for row in own if row.has_relation and with_relations)
        biases["explanation_share"] = mean(outcome(row, COHERENCE) for row in related)
        biases["explanation_preference"] = mean(row.explanation_preference for row in own)
        verbs.append(biases)
    return verbs


def control_verbs(rows: Sequence[Observation]) -> list[Result]:
    """The neutral verbs that took the place of the rows' own, in the shape of the others."""
    shares = defaultdict(list)
    for row in rows:
        if row.control_preference is not None:
            shares[row.control_verb].append(row.control_preference)
    return [
        {"verb": verb, "verb_type": NEUTRAL, "explanation_preference": mean(shares[verb])}
        for verb in sorted(shares)
    ]


def condition_summaries(rows: Sequence[Observation], verb_types: Sequence[str]) -> list[Result]:
    """Counts and samples for each condition, also for one that the design leaves empty."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.role, row.verb_type].append(row)
    present = {role for role, _ in groups}
    if present & set(ROLES):
        present |= set(ROLES)
    conditions = []
    for role in (role for role in (*ROLES, "", NEXT_MENTION) if role in present):
        for verb_type in verb_types:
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
                    "share": mean(
                        outcome(row, COREFERENCE if role else COHERENCE) for row in usable
                    ),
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
