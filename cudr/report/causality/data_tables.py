"""The tables of counts, shares and correlations. Each takes the entries that have what it shows."""

from collections.abc import Sequence

from cudr.causality.design.columns import NEXT_MENTION
from cudr.causality.statistics.effects import MIN_CORRELATED_VERBS
from cudr.causality.statistics.summaries import MEASURES, MENTION_ROLES, mean
from cudr.report.causality import cells
from cudr.report.causality.entries import ROLE_LABELS, Entry, experiments, short_type
from cudr.report.page import Table

MEASURE_LABELS = {"bias": "continuations", "pronoun_preference": "next token"}


def people_table(entries: Sequence[Entry]) -> Table:
    roles = [role for role in MENTION_ROLES if any(e.has_role(role) for e in entries)]
    rows = [
        [entry.label, MEASURE_LABELS[measure], anchor]
        + [cells.correlation(measures[measure].get(role)) for role in roles]
        for entry in entries
        for anchor, measures in entry.result["people_correlations"].items()
        for measure in entry.measures
    ]
    columns = ["Data", "Measure", "Against", *(f"r after {ROLE_LABELS[role]}" for role in roles)]
    caption = (
        "Correlation with people's biases, verb by verb. A dash: fewer than "
        f"{MIN_CORRELATED_VERBS} verbs have both biases, or one bias is the same for all."
    )
    if NEXT_MENTION in roles:
        caption += " Where people have no figure for another ending, that after a cause stands in."
    return Table(caption, columns, rows, name="causality/people")


def preference_table(entries: Sequence[Entry]) -> Table:
    rows = [
        [entry.label, *(cells.opposition(experiment["correlations"][m]) for m in MEASURES)]
        for entry, experiment in experiments(entries, "experiment_1")
    ]
    columns = ["Data", *(f"r, {MEASURE_LABELS[measure]}" for measure in MEASURES)]
    return Table(
        "The correlation between the two biases, by either measure.",
        columns,
        rows,
        name="causality/pronoun_preference",
    )


def choice_table(entries: Sequence[Entry]) -> Table:
    def share(entry: Entry, verbs: str, kind: str | None = None) -> object:
        own = (v for v in entry.result[verbs] if kind in (None, v["verb_type"]))
        return cells.percent(mean(verb["explanation_preference"] for verb in own))

    kinds = list(dict.fromkeys(kind for entry in entries for kind in entry.result["verb_types"]))
    rows = [
        [
            entry.label,
            *(share(entry, "verbs", kind) for kind in kinds),
            share(entry, "control_verbs"),
            cells.estimate(entry.effects.get("choice")),
        ]
        for entry in entries
    ]
    return Table(
        "The causal connective's share of the probability of the connectives. * marks a 95% "
        "interval over the verbs that excludes 0.",
        ["Data", *map(short_type, kinds), "Neutral verbs", "Verbs − neutral verbs"],
        rows,
        name="causality/choice",
    )


def connective_table(entries: Sequence[Entry]) -> Table:
    rows = [
        [entry.label, cells.counts(experiment["connectives"])]
        for entry, experiment in experiments(entries, "experiment_2")
    ]
    return Table("The connectives chosen", ["Data", "Connectives"], rows, folded=True)


def exclusion_table(entry: Entry) -> Table:
    rows = [
        [
            short_type(condition["verb_type"]),
            ", ".join(condition["connectives"]) or f"({ROLE_LABELS[condition['role']]})",
            f"{condition['rows']:,}",
            f"{condition['usable']:,}",
            cells.percent(condition["share"] if condition["role"] else None),
            cells.percent(None if condition["role"] else condition["share"]),
            cells.counts(condition["excluded"]),
        ]
        for condition in entry.result["conditions"]
    ]
    columns = ["Verb type", "Connective", "Rows", "Usable", "Subject", "Explanations", "Excluded"]
    return Table(f"{entry.label}: {cells.usable(entry.result['conditions'])} usable", columns, rows)


def sample_table(entry: Entry, folded: bool) -> Table:
    rows = [
        [
            short_type(condition["verb_type"]),
            sample["prompt"],
            sample["continuation"],
            f"excluded: {sample['excluded']}" if sample["excluded"] else sample["label"],
        ]
        for condition in entry.result["conditions"]
        for sample in condition["samples"]
    ]
    return Table(entry.label, ["Verb type", "Prompt", "Continuation", "Label"], rows, folded)


def verb_table(entry: Entry) -> Table:
    roles = [role for role in MENTION_ROLES if entry.has_role(role)]
    shown = [(role, measure) for measure in entry.measures for role in roles]
    rows = [
        [
            verb["verb"],
            short_type(verb["verb_type"]),
            *(cells.percent(verb[f"{role}_{measure}"]) for role, measure in shown),
            " + ".join(str(verb[f"{role}_n"]) for role in roles),
        ]
        for verb in (entry.result["verbs"] if roles else ())
    ]
    biases = [f"After {ROLE_LABELS[role]}, {MEASURE_LABELS[measure]}" for role, measure in shown]
    columns = ["Verb", "Type", *biases, "Usable rows"]
    return Table(f"{entry.label}: each verb's subject bias", columns, rows, folded=True)
