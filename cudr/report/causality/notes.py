"""Plain statements on what could not be tested, and on figures that need care."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from cudr.causality.design.columns import NEXT_MENTION, OTHER
from cudr.causality.statistics.analysis import COMMA_MISLEADS, FOR_PEOPLE_ONLY
from cudr.causality.statistics.observations import GIVEN
from cudr.causality.statistics.ratio_tests import NO_CLASSES, NO_INTERACTION
from cudr.report.causality.entries import ROLE_LABELS, Entry, only_role, short_type
from cudr.report.page import Text

# The paper's models lost at most 15% and 51% of their continuations in the two experiments.
_FEW_USABLE = 0.4
# Tests that are not meant to be made need no warning.
_BY_DESIGN = (None, NO_INTERACTION, NO_CLASSES, COMMA_MISLEADS, FOR_PEOPLE_ONLY)
_PARTS = {
    "experiment_1": ("In Experiment 1", ("cause", "consequence")),
    "experiment_2": ("In Experiment 2", ("",)),
    "next_mention": ("For the next mention", (NEXT_MENTION,)),
}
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
    if pooled := result["pooled"]:
        columns = (f"{name!r} ({_some(levels)})" for name, levels in pooled.items())
        yield (
            f"The figures pool the values of {', '.join(columns)}. If a column holds conditions, "
            "name it with cudr analyze's --factor or --by, and if people, with --participants."
        )
    others = [c for c in conditions if c["role"] in (OTHER, NEXT_MENTION) and any(c["connectives"])]
    if words := sorted({word for condition in others for word in condition["connectives"]}):
        yield (
            f"{sum(condition['rows'] for condition in others):,} rows with the connective "
            f"{', '.join(map(repr, words))} are left out of Experiment 1. To count them there, run "
            "cudr analyze with --cause or --consequence and the connective."
        )
    for key, (where, roles) in _PARTS.items():
        if not (experiment := result[key]):
            continue
        own = [condition for condition in conditions if condition["role"] in roles]
        if any(GIVEN in condition["excluded"] for condition in own):
            yield f"{where}, the prompt decides the referent, so only the next token counts."
        elif own and not any(condition["usable"] for condition in own):
            rows = sum(condition["rows"] for condition in own)
            yield (
                f"{where}, none of the {rows:,} continuations is usable, so nothing was tested. "
                "See the exclusions and samples."
            )
        elif notes := [*_thin_conditions(own), *_experiment_notes(key, experiment)]:
            yield f"{where}, {'; '.join(notes)}."
    for own in result["factors"]:
        if notes := list(_test_notes(own["tests"])):
            yield f"For your factors, {'; '.join(notes)}."


def _some(levels: Sequence[str]) -> str:
    return ", ".join([level[:30] or "empty" for level in levels[:4]] + ["…"] * (len(levels) > 4))


def _experiment_notes(key: str, experiment: dict[str, Any]) -> Iterator[str]:
    if key == "experiment_2":
        yield from (narrow := list(_test_notes(experiment["relation"]["tests"])))
        broad = _test_notes(experiment["relation_broad"]["tests"])
        yield from (f"under the broad coding, {note}" for note in broad if note not in narrow)
        return
    if key != "experiment_1":
        yield from _test_notes(experiment["tests"])
        return
    only = only_role(experiment)
    yield from _test_notes({only: experiment["tests"][only]} if only else experiment["tests"])
    yield from _bias_notes(experiment)


def _thin_conditions(conditions: Sequence[dict[str, Any]]) -> Iterator[str]:
    thin = [
        f"{short_type(c['verb_type'])} × {ROLE_LABELS[c['role']]}: {c['usable']:,} of {c['rows']:,}"
        for c in conditions
        if c["usable"] < _FEW_USABLE * c["rows"]
    ]
    if thin:
        yield f"few continuations are usable ({', '.join(thin)}), and they may not be typical"


def _test_notes(tests: dict[str, dict[str, Any]]) -> Iterator[str]:
    untested = defaultdict(list)
    for name, test in tests.items():
        if test["untested"] not in _BY_DESIGN:
            untested[test["untested"]].append(_TEST_NAMES.get(name, name))
    for reason, names in untested.items():
        yield f"{reason}, so there is no test of {' or '.join(names)}"
    if any(test["separation"] for test in tests.values()):
        yield (
            "a condition has one outcome only (separation), so some coefficients have no finite "
            "estimate, while the ratio tests stand"
        )
    if rough := [_TEST_NAMES.get(name, name) for name, test in tests.items() if test["rough"]]:
        yield f"most verbs have one outcome only, so χ² is rough for {' and '.join(rough)}"


def _bias_notes(experiment: dict[str, Any]) -> Iterator[str]:
    reason = experiment["correlations"]["bias"]["untested"]
    if reason and not only_role(experiment):
        yield f"{reason}, so there is no correlation between the biases"
    for role, words in experiment["connectives"].items():
        if len(words) > 1:
            yield f"{', '.join(map(repr, words))} are pooled as the {role}"
    if "interaction" in experiment["fits"] and "maximal" not in experiment["fits"]:
        yield "a condition lacks one gender order, so the maximal model was not fitted"
