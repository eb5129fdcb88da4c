"""The CSV files with which the analysis can be repeated or extended in R."""

from collections.abc import Mapping
from pathlib import Path

from cudr.causality.statistics.analysis import MEASURES, ROLES, contrasts, outcome
from cudr.causality.statistics.datasets import Dataset
from cudr.causality.statistics.ratio_tests import CONTRASTS, Result
from cudr.files.tables import write_table


def write_trials(path: Path, datasets: Mapping[str, Dataset]) -> None:
    """One row for each continuation that entered the tests, with numeric contrasts."""
    rows = (
        {
            "model": name,
            "experiment": 1 if row.role else 2,
            "verb": row.verb,
            **contrasts(row.verb_type, row.role, row.subject_gender),
            "y": int(outcome(row)),
            "y_broad": None if row.role else int(outcome(row, "relation_broad")),
        }
        for name, dataset in datasets.items()
        for row in dataset.rows
        if not row.excluded
    )
    write_table(path, ["model", "experiment", "verb", *CONTRASTS, "y", "y_broad"], rows)


def write_verb_biases(path: Path, statistics: Result) -> None:
    figures = [f"{role}_{figure}" for role in ROLES for figure in ("n", *MEASURES)]
    models = statistics["models"].items()
    rows = ({"model": name, **verb} for name, model in models for verb in model["verbs"])
    write_table(path, ["model", "verb", "verb_type", *figures], rows)
