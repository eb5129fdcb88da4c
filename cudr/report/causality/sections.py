"""The report on implicit causality, from saved statistics alone."""

from collections.abc import Iterator, Sequence
from typing import Any

from cudr.causality.languages import registered_languages
from cudr.report.causality import data_tables, model_tables
from cudr.report.causality.comparison import Compared, compare, effect_blocks
from cudr.report.causality.entries import Entry, entries_of, has_twins
from cudr.report.causality.figures import bias_figure, norm_figure, relation_figure
from cudr.report.causality.headline import headline_table
from cudr.report.causality.notes import warnings
from cudr.report.causality.opening import opening_blocks
from cudr.report.page import Content, Plot, Section, Table, Text


def causality_sections(documents: Sequence[dict[str, Any]]) -> list[Section]:
    """The sections for the models of one or more `statistics.json` documents."""
    entries = entries_of(documents)
    data = [entry for entry in entries if not entry.is_norm]
    if not data:
        return []
    compared = compare(entries)
    parts = {
        "Discourse biases": _overview(entries, compared),
        "Strength, tuning and size": effect_blocks(entries, compared),
        "Coreference": _coreference(entries),
        "Coherence": [*_choice(data), *_coherence(entries)],
        "Your factors": model_tables.factor_tables(data),
        "Exclusions": _exclusions(data),
        "Sample continuations": _samples(data),
        "Verbs and coefficients": (
            table(entry)
            for entry in data
            for table in (data_tables.verb_table, model_tables.coefficient_table)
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


def _overview(entries: Sequence[Entry], compared: Compared) -> Iterator[Content]:
    yield from opening_blocks(entries, compared)
    yield headline_table(entries)
    yield from warnings(entries)


def _coreference(entries: Sequence[Entry]) -> Iterator[Content]:
    shown = [
        entry
        for entry in entries
        if entry.is_norm or entry.result["experiment_1"] or entry.result["next_mention"]
    ]
    data = [entry for entry in shown if not entry.is_norm]
    if not data:
        return
    people = [entry for entry in shown if entry.is_human]
    yield Text("Whom does the continuation refer to?")
    yield model_tables.coreference_table(shown)
    yield model_tables.other_tests_table(data)
    yield Plot(
        "causality/people",
        "Figure 1. People: how often each verb's continuations refer to the subject. Diamonds are "
        "the means of the verb types. A panel with data for one ending shows a strip for each "
        "verb type. A point names its verb when the pointer rests on it.",
        bias_figure(people),
    )
    if len(people) < len(shown):
        caption = f"Figure 2. The same for the models.{_layout(shown)}"
        yield Plot("causality/coreference", caption, bias_figure(shown))
    yield data_tables.people_table(data)
    yield from _missing_norms(shown)
    models = [entry for entry in data if not entry.is_human]
    if unmatched := [entry.label for entry in models if not entry.result["people_correlations"]]:
        yield Text(f"There are no human biases for the verbs of {', '.join(unmatched)}.")
    for measure, label in data_tables.MEASURE_LABELS.items():
        if normed := [e for e in models if e.has_figure("norm") and measure in e.measures]:
            anchors = dict.fromkeys(next(iter(e.result["people_correlations"])) for e in normed)
            caption = f"Each verb's bias by the {label}, against that of {' or '.join(anchors)}."
            yield Plot(f"causality/norms_{measure}", caption, norm_figure(normed, measure))
    if measured := [entry for entry in data if "pronoun_preference" in entry.measures]:
        yield Plot(
            "causality/pronoun_preference",
            "Figure 2b. The biases by the measure of earlier studies: the probability of the "
            "subject's pronoun as the next token, over that of either pronoun. Names of one gender "
            "stand in for the pronouns. People's panels show their continuations.",
            bias_figure([*people, *measured], "pronoun_preference"),
        )
        yield data_tables.preference_table(measured)


def _missing_norms(entries: Sequence[Entry]) -> Iterator[Text]:
    for entry in entries:
        code = entry.result["language"]
        if entry.is_norm and code and not entry.has_figure("consequence_bias"):
            language = registered_languages().get(code)
            name = language.name if language else repr(code)
            yield Text(
                f"There are no {name} norms for consequences here, so {name} data are correlated "
                "with people after a cause only. Other norms show the whole pattern."
            )


def _choice(data: Sequence[Entry]) -> Iterator[Content]:
    if measured := [entry for entry in data if entry.has_figure("explanation_preference")]:
        yield Text(
            "Do these verbs call for an explanation? The causal connective (“because”, “weil”) is "
            "set against others, such as “when” and “but”, as the next word. The control is the "
            "same prompt with a neutral verb, such as “met”."
        )
        yield data_tables.choice_table(measured)


def _coherence(entries: Sequence[Entry]) -> Iterator[Content]:
    found = [entry for entry in entries if entry.result["experiment_2"]]
    if misled := [entry.label for entry in found if not entry.ending]:
        yield Text(
            f"What follows the comma says nothing of the bias for {', '.join(misled)}: in their "
            "language a cause takes no comma, so one invites “and” and “but”. Those continuations "
            "are listed, and not tested."
        )
    shown = [entry for entry in found if entry.ending]
    if not all(entry.is_norm for entry in shown):
        yield Text(
            "Experiment 2: which discourse relation follows where the prompt has no connective? "
            "A continuation counts if it has an explicit one, or if a person coded it. The paper "
            "codes “als” and “nachdem” (“when”, “after”) as temporal. Human coders mostly read "
            "them as explanations in people's text, so people also get that broad coding."
        )
        yield Plot(
            "causality/coherence",
            f"Figure 3. Discourse relations by verb type, in the paper's coding.{_layout(shown)}",
            relation_figure(shown, "relation"),
        )
        yield from model_tables.coherence_tables(shown)
    if not all(entry.is_norm for entry in found):
        yield data_tables.connective_table(found)


def _exclusions(data: Sequence[Entry]) -> Iterator[Content]:
    yield Text(
        "The rows of each condition, and why some were left out. The shares are those of the "
        "usable rows."
    )
    yield from map(data_tables.exclusion_table, data)


def _samples(data: Sequence[Entry]) -> Iterator[Content]:
    yield Text("Two usable continuations and one excluded from each condition, drawn at random.")
    for index, entry in enumerate(sorted(data, key=lambda entry: entry.is_human)):
        yield data_tables.sample_table(entry, folded=index > 0)


def _layout(entries: Sequence[Entry]) -> str:
    stacked = has_twins(entries)
    return " Foundation models stand above, instruction models below." if stacked else ""
