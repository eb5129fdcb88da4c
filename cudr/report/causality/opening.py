"""The sentences that open a report on implicit causality."""

from collections.abc import Iterator, Sequence
from typing import Any

from cudr.causality.statistics.ratio_tests import ALPHA
from cudr.report.causality import cells
from cudr.report.causality.comparison import Compared, comparison_findings
from cudr.report.causality.entries import Entry, only_role
from cudr.report.numbers import number, p_value
from cudr.report.page import Text

_BACKGROUND = (
    "After a stimulus-experiencer verb (SE, “Lea fascinated Tim”), people refer to the subject "
    "when they give a cause and to the object when they give a consequence. After an "
    "experiencer-stimulus verb (ES, “Lea admired Tim”) they do the reverse. After a bare comma "
    "they mostly explain. The tests follow Kankowski, Solstad, Zarrieß and Bott, “Instruction "
    "tuning modulates discourse biases in language models”."
)
_DIRECTIONS = {True: ", as for people", False: ", against people's pattern", None: ""}
_TERMS = (
    "A verb's bias is the share of its continuations that refer to the subject. Without any "
    "preference it would be 50%, verb type and connective would not interact, and the "
    "correlation r between the verbs' biases after a cause and after a consequence would be 0. "
    "For people r is near −1. A continuation is usable if it could be labelled."
)


def opening_blocks(entries: Sequence[Entry], compared: Compared) -> Iterator[Text]:
    data = [entry for entry in entries if not entry.is_norm]
    yield Text(_BACKGROUND)
    yield Text(f"{_example(data)}{_TERMS}")
    yield from (Text(" ".join(_findings(entry))) for entry in data)
    yield from comparison_findings(compared)
    promptings = {entry.result["prompting"] for entry in data if not entry.is_human} - {""}
    if len(promptings) > 1:
        yield Text(
            "The runs differ in their prompting: foundation models get the bare prompt, and "
            "instruction models a chat. A difference between them may be that of the prompt."
        )
    if len(languages := sorted({str(entry.result["language"]) for entry in data})) > 1:
        yield Text(f"The runs differ in their language: {', '.join(languages)}.")


def _example(data: Sequence[Entry]) -> str:
    samples = (s for entry in data for c in entry.result["conditions"] for s in c["samples"])
    if not (sample := next((s for s in samples if not s["excluded"]), None)):
        return ""
    return (
        f"Here, “{sample['prompt']}” was continued with “{sample['continuation'].strip()}”, and "
        f"labelled “{sample['label']}”. "
    )


def _findings(entry: Entry) -> Iterator[str]:
    result = entry.result
    usable, rows = (sum(c[key] for c in result["conditions"]) for key in ("usable", "rows"))
    yield f"{entry.label}: {usable:,} of {rows:,} continuations are usable."
    if experiment := result["experiment_1"]:
        if len(result["verb_types"]) > 1:
            tests, role = experiment["tests"], only_role(experiment)
            yield _verb_type(tests[role], role) if role else _interaction(tests["interaction"])
        if (found := experiment["correlations"]["bias"])["r"] is not None:
            yield f"Over {found['verbs']} verbs, r = {number(found['r'])} ({p_value(found['p'])})."
    for anchor, measures in list(result["people_correlations"].items())[:1]:
        if (found := measures["bias"]["cause"])["r"] is not None:
            yield f"After a cause, r with {anchor} is {cells.correlation(found)}."
    if found := entry.effects.get("next_mention"):
        yield f"The subject's share of next mentions, SE − ES: {_plain(found)}."
    if entry.ending and (share := result["explanation_share"]) is not None:
        yield f"Of the known relations (ending: {entry.ending}), {share:.0%} are explanations."
    if found := entry.effects.get("choice"):
        yield f"The causal connective's share, less that after neutral verbs: {_plain(found)}."
    if count := result["participants"]:
        yield f"The tests have a random intercept for each of the {count:,} participants."


def _plain(estimate: dict[str, Any]) -> str:
    return cells.estimate(estimate).removesuffix("*")


def _verb_type(test: dict[str, Any], role: str) -> str:
    if test["chi2"] is None:
        return f"Verb type was not tested, since {test['untested']}."
    figures = f"χ² = {number(test['chi2'], 1)}, {p_value(test['p'])}"
    finding = (
        f"matters{_DIRECTIONS[test['as_people']]}" if test["significant"] else "shows no effect"
    )
    return f"After a {role}, verb type {finding} ({figures})."


def _interaction(test: dict[str, Any]) -> str:
    if test["chi2"] is None:
        return f"The coreference bias was not tested, since {test['untested']}."
    figures = f"χ² = {number(test['chi2'], 1)}, {p_value(test['p'])}"
    if not test["significant"]:
        return f"Verb type and connective show no interaction at the level of {ALPHA} ({figures})."
    return f"Verb type and connective interact{_DIRECTIONS[test['as_people']]} ({figures})."
