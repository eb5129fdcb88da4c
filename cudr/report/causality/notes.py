"""Plain statements on what could not be tested, and on figures that need care."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from cudr.causality.design.columns import OTHER
from cudr.causality.statistics.ratio_tests import NO_INTERACTION
from cudr.report.causality.entries import ROLE_LABELS, SHORT_TYPES, Entry
from cudr.report.page import Text

# The paper's models lost at most 15% and 51% of their continuations in the two experiments.
_FEW_USABLE = 0.4
_TEST_NAMES = {
    "interaction": "the interaction",
    "cause": "verb type after a cause",
    "consequence": "verb type after a consequence",
    "intercept": "explanations against 50%",
    "verb_type": "verb type",
}


def warnings(entries: Sequence[Entry]) -> list[Text]:
    """One paragraph for each model that needs one."""
    notes = [
        (entry.label, " ".join(_notes(entry.result))) for entry in entries if not entry.is_norm
    ]
    return [Text(f"{label}: {note}", warning=True) for label, note in notes if note]


def _notes(result: dict[str, Any]) -> Iterator[str]:
    conditions = result["conditions"]
    if others := [condition for condition in conditions if condition["role"] == OTHER]:
        words = sorted({word for condition in others for word in condition["connectives"]})
        yield (
            f"{sum(condition['rows'] for condition in others):,} rows with the connective "
            f"{', '.join(map(repr, words))} are left out of the tests. To count them, run "
            "cudr analyze with --cause or --consequence and the connective."
        )
    for number, roles in ((1, ("cause", "consequence")), (2, ("",))):
        if not (experiment := result[f"experiment_{number}"]):
            continue
        own = [condition for condition in conditions if condition["role"] in roles]
        if not any(condition["usable"] for condition in own):
            rows = sum(condition["rows"] for condition in own)
            yield (
                f"In Experiment {number}, none of the {rows:,} continuations "
                "is usable, so nothing was tested. See the exclusions and samples."
            )
            continue
        notes = [*_thin_conditions(own)]
        if number == 1:
            notes += [*_test_notes(experiment["tests"]), *_bias_notes(experiment)]
        else:
            narrow = [*_test_notes(experiment["relation"]["tests"])]
            broad = _test_notes(experiment["relation_broad"]["tests"])
            notes += narrow + [f"under the broad coding, {n}" for n in broad if n not in narrow]
        if notes:
            yield f"In Experiment {number}, {'; '.join(notes)}."


def _thin_conditions(conditions: Sequence[dict[str, Any]]) -> Iterator[str]:
    thin = [
        f"{SHORT_TYPES[c['verb_type']]} × {ROLE_LABELS[c['role']]}: "
        f"{c['usable']:,} of {c['rows']:,}"
        for c in conditions
        if c["usable"] < _FEW_USABLE * c["rows"]
    ]
    if thin:
        yield f"few continuations are usable ({', '.join(thin)}), and they may not be typical"


def _test_notes(tests: dict[str, dict[str, Any]]) -> Iterator[str]:
    untested = defaultdict(list)
    for name, test in tests.items():
        if test["untested"] not in (None, NO_INTERACTION):
            untested[test["untested"]].append(_TEST_NAMES[name])
    for reason, names in untested.items():
        yield f"{reason}, so there is no test of {' or '.join(names)}"
    if any(test["separation"] for test in tests.values()):
        yield (
            "a condition has one outcome only (separation), so some coefficients have no finite "
            "estimate, while the ratio tests stand"
        )
    if rough := [_TEST_NAMES[name] for name, test in tests.items() if test["rough"]]:
        yield f"most verbs have one outcome only, so χ² is rough for {' and '.join(rough)}"


def _bias_notes(experiment: dict[str, Any]) -> Iterator[str]:
    if reason := experiment["correlations"]["bias"]["untested"]:
        yield f"{reason}, so there is no correlation between the biases"
    for role, words in experiment["connectives"].items():
        if len(words) > 1:
            yield f"{', '.join(map(repr, words))} are pooled as the {role}"
    if "interaction" in experiment["fits"] and "maximal" not in experiment["fits"]:
        yield "a condition lacks one gender order, so the maximal model was not fitted"
