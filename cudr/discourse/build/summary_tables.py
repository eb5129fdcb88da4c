"""A build's summary as tables and warnings, the same in the terminal and in the report."""

from collections.abc import Iterator
from typing import Any, NamedTuple

NAMES = {"pdtb": "PDTB", "gdtb": "GDTB", "rst": "GUM-RST", "sdrt": "SDRT"}
_SHORTCUTS = {
    "original_by_length": "which option is the corpus's, from length",
    "original_by_opening_word": "which option is the corpus's, from the opening word",
    "answer_by_connective": "corpus or model-written answer, from the connective alone",
    "answer_by_connective_and_length": "the answer, from connective and length",
    "answer_by_connective_and_opening_word": "the answer, from connective and opening word",
}


class SummaryTable(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[object]]


def size_table(summary: dict[str, Any]) -> SummaryTable:
    frameworks = summary["frameworks"]
    keys = ("relations", "originals", "instances")
    rows = [
        [NAMES[name], *(counts[key] for key in keys)]
        for name, counts in frameworks.items()
        if counts["originals"]
    ]
    total = ["Total", "", *(sum(counts[key] for counts in frameworks.values()) for key in keys[1:])]
    columns = ["Framework", "Relations", "Originals", "CuDR instances"]
    return SummaryTable("CuDR data by framework (Table 3)", columns, [*rows, total])


def filter_table(summary: dict[str, Any]) -> SummaryTable:
    counts = list(summary["frameworks"].values())

    def rows(group: str, prefix: str) -> list[list[object]]:
        return [[prefix + name, *(one[group][name] for one in counts)] for name in counts[0][group]]

    return SummaryTable(
        "What each filter left out",
        ["", *(NAMES[name] for name in summary["frameworks"])],
        [
            ["relations read", *(one["read"] for one in counts)],
            *rows("dropped_originals", "− "),
            ["originals kept", *(one["originals"] for one in counts)],
            ["sound, of those judged", *map(_sound_originals, counts)],
            # Summaries of release 0.2.0 lack this count.
            ["more kept for training only", *(one.get("training_originals", 0) for one in counts)],
            *rows("dropped_counterfactuals", "counterfactuals: "),
        ],
    )


def _sound_originals(counts: dict[str, Any]) -> str:
    judged = counts.get("judged_originals")
    return f"{counts['sound_originals']} of {judged}" if judged else "–"


def shortcut_table(summary: dict[str, Any]) -> SummaryTable:
    checked = {name: one["shortcuts"] for name, one in summary["frameworks"].items()}
    checked = {name: scores for name, scores in checked.items() if scores}
    return SummaryTable(
        "Shortcuts: accuracy on unseen documents (chance is 0.50)",
        ["Predicting", *(NAMES[name] for name in checked)],
        [
            [text, *(f"{scores[key]:.2f}" for scores in checked.values())]
            for key, text in _SHORTCUTS.items()
        ],
    )


def warnings(summary: dict[str, Any]) -> Iterator[str]:
    files: dict[str, list[str]] = {}
    for entry in (*summary["refused"], *summary["partly_masked"]):
        files.setdefault(entry["reason"], []).append(entry["file"])
    for reason, names in files.items():
        more = f" and {len(names) - 5} more" if len(names) > 5 else ""
        yield f"{', '.join(names[:5])}{more}: {reason}"
    if summary["changed_text"]:
        yield (
            f"{summary['changed_text']} relations have other text than the shipped "
            "counterfactuals were written for. `cudr corpus download` gets the right release."
        )
    least = summary["sampling"]["min_originals"]
    for name, counts in summary["frameworks"].items():
        if not counts["originals"] and counts["dropped_originals"]["none shipped"]:
            yield f"No counterfactuals ship for these {NAMES[name]} texts. --model writes them."
        thin = [f"{label} ({n})" for label, n in counts["originals_by_label"].items() if n < least]
        if thin:
            yield f"{NAMES[name]} has fewer than {least} originals for {', '.join(thin)}."
