"""The report on implicit causality, from saved statistics alone."""

from collections.abc import Iterator, Sequence
from typing import Any

from cudr.causality.languages import registered_languages
from cudr.report.causality import tables
from cudr.report.causality.entries import Entry, entries_of
from cudr.report.causality.figures import bias_figure, relation_figure
from cudr.report.causality.notes import warnings
from cudr.report.causality.opening import opening_blocks
from cudr.report.page import Content, Plot, Section, Table, Text


def causality_sections(documents: Sequence[dict[str, Any]]) -> list[Section]:
    """The sections for the models of one or more `statistics.json` documents."""
    entries = entries_of(documents)
    data = [entry for entry in entries if not entry.is_norm]
    if not data:
        return []
    parts = {
        "Discourse biases": _overview(entries),
        "Coreference": _coreference(entries),
        "Coherence": _coherence(entries),
        "Exclusions": _exclusions(data),
        "Sample continuations": _samples(data),
        "Verbs and coefficients": (
            table(entry)
            for entry in data
            for table in (tables.verb_table, tables.coefficient_table)
        ),
        "Human data": (
            Text(f"{entry.label}: {entry.result['credit']}") for entry in entries if entry.is_norm
        ),
    }
    sections = [
        Section(title, [block for block in blocks if not isinstance(block, Table) or block.rows])
        for title, blocks in parts.items()
    ]
    return [section for section in sections if section.blocks]


def _overview(entries: Sequence[Entry]) -> Iterator[Content]:
    yield from opening_blocks(entries)
    yield tables.headline_table(entries)
    yield from warnings(entries)


def _coreference(entries: Sequence[Entry]) -> Iterator[Content]:
    shown = [entry for entry in entries if entry.result["verbs"]]
    data = [entry for entry in shown if not entry.is_norm]
    if not data:
        return
    people = [entry for entry in shown if entry.is_human]
    yield Text("Experiment 1: whom does the continuation refer to after a connective?")
    yield tables.coreference_table(shown)
    yield Plot(
        "causality/people",
        "Figure 1. People: how often each verb's continuations refer to the subject. Diamonds are "
        "the means of the verb types. A panel with data for one connective shows a strip for each "
        "verb type. A point names its verb when the pointer rests on it.",
        bias_figure(people),
    )
    if len(people) < len(shown):
        caption = f"Figure 2. The same for the models.{_layout(shown)}"
        yield Plot("causality/coreference", caption, bias_figure(shown))
    yield tables.people_table(data)
    yield from _missing_norms(shown)
    models = [entry for entry in data if not entry.is_human]
    if unmatched := [entry.label for entry in models if not entry.result["people_correlations"]]:
        yield Text(f"There are no human biases for the verbs of {', '.join(unmatched)}.")
    if measured := [entry for entry in data if "pronoun_preference" in tables.measures_of(entry)]:
        yield Plot(
            "causality/pronoun_preference",
            "Figure 2b. The biases by the measure of earlier studies: the probability of the "
            "subject's pronoun as the next token, over that of either pronoun. People's panels "
            "show their continuations.",
            bias_figure([*people, *measured], "pronoun_preference"),
        )
        yield tables.preference_table(measured)


def _missing_norms(entries: Sequence[Entry]) -> Iterator[Text]:
    for entry in entries:
        if entry.is_norm and not entry.has_figure("consequence_bias"):
            code = entry.result["language"]
            language = registered_languages().get(code)
            name = language.name if language else repr(code)
            yield Text(
                f"There are no {name} norms for consequences here, so {name} data are correlated "
                "with people after a cause only. Other norms show the whole pattern."
            )


def _coherence(entries: Sequence[Entry]) -> Iterator[Content]:
    shown = [entry for entry in entries if entry.result["experiment_2"]]
    if all(entry.is_norm for entry in shown):
        return
    yield Text(
        "Experiment 2: which discourse relation follows a bare comma? Only continuations with an "
        "explicit connective count. The paper codes “als” and “nachdem” (“when”, “after”) as "
        "temporal. The broad coding counts them as explanations, as human coders mostly do."
    )
    yield Plot(
        "causality/coherence",
        f"Figure 3. Discourse relations by verb type, in the paper's coding.{_layout(shown)}",
        relation_figure(shown, "relation"),
    )
    yield tables.coherence_table(shown)
    yield Plot(
        "causality/coherence_broad",
        "Figure 3b. The same in the broad coding.",
        relation_figure(shown, "relation_broad"),
    )
    yield tables.connective_table(shown)


def _exclusions(data: Sequence[Entry]) -> Iterator[Content]:
    yield Text(
        "The rows of each condition, and why some were left out. The share is that of the usable "
        "rows which refer to the subject or, after a bare comma, give an explanation."
    )
    yield from map(tables.exclusion_table, data)


def _samples(data: Sequence[Entry]) -> Iterator[Content]:
    yield Text("Two usable continuations and one excluded from each condition, drawn at random.")
    for index, entry in enumerate(sorted(data, key=lambda entry: entry.is_human)):
        yield tables.sample_table(entry, folded=index > 0)


def _layout(entries: Sequence[Entry]) -> str:
    stacked = any(entry.is_instructed for entry in entries)
    return " Foundation models stand above, instruction models below." if stacked else ""
