"""The CSV files with which the analysis can be repeated or extended in R."""

from collections.abc import Mapping
from pathlib import Path

from cudr.causality.statistics.datasets import Dataset
from cudr.causality.statistics.ratio_tests import Result
from cudr.causality.statistics.summaries import PAPER_FIGURES, VERB_FIGURES
from cudr.causality.statistics.trials import COHERENCE, Trials, outcome
from cudr.files.tables import write_table

_FIRST = ("model", "experiment", "verb", "verb_type", "connective", "gender_order", "y", "y_broad")


def write_trials(path: Path, datasets: Mapping[str, Dataset]) -> None:
    """One row for each outcome that entered the tests, with its contrasts and the user's cells."""
    ours: list[Result] = []
    theirs: list[dict[str, str]] = []
    for name, dataset in datasets.items():
        trials = Trials(dataset)
        for experiment, row in trials.in_order():
            broad = outcome(row, experiment, "relation_broad") if experiment == COHERENCE else None
            ours.append(
                {
                    "model": name,
                    "experiment": experiment,
                    "verb": row.verb,
                    **trials.contrasts(row, experiment),
                    "y": int(outcome(row, experiment)),
                    "y_broad": None if broad is None else int(broad),
                    "verb_class": row.verb_type,
                    "prompt": row.prompt,
                    "continuation": row.continuation,
                }
            )
            theirs.append(dict(row.own))
    columns = dict.fromkeys([*_FIRST, *(column for row in ours for column in row)])
    own = {c: f"own_{c}" if c in columns else c for row in theirs for c in row}
    rows = (
        row | {own[name]: cell for name, cell in cells.items()}
        for row, cells in zip(ours, theirs, strict=True)
    )
    write_table(path, [*columns, *own.values()], rows)


def write_verb_biases(path: Path, statistics: Result) -> None:
    rows = [
        {"model": name, **verb}
        for name, model in statistics["models"].items()
        for verb in (*model["verbs"], *model["control_verbs"])
    ]
    figures = [f for f in VERB_FIGURES if f in PAPER_FIGURES or any(row.get(f) for row in rows)]
    write_table(path, ["model", "verb", "verb_type", *figures], rows)
