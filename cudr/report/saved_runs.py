"""The saved results in some folders, as one page and one summary."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cudr.circuits.results import DESCRIPTION, Results
from cudr.circuits.statistics.accuracy import MEASURES
from cudr.circuits.statistics.estimates import Estimates
from cudr.errors import InputError
from cudr.files.storage import read_document, write_document
from cudr.report.causality.sections import causality_sections
from cudr.report.circuits.accuracy import (
    CONTROL_NOTE,
    labelled,
    model_accuracy,
    with_controls,
)
from cudr.report.circuits.comparison import comparison_section
from cudr.report.circuits.labels import framework_label
from cudr.report.circuits.sections import circuit_sections
from cudr.report.circuits.summary import summarise
from cudr.report.corpus import corpus_sections
from cudr.report.folders import named_runs, study_cautions
from cudr.report.page import Content, Section, Text, write_page
from cudr.report.paths import without_absolute_paths
from cudr.report.publish import for_sharing

_ACCURACY = "Accuracy on unseen pairs, after the original and the counterfactual prompt"


class SavedRuns:
    """The results in some folders, each a run's or a study's, by the name of their folder."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.trained: dict[str, dict[str, Any]] = {}
        self.corpora: list[dict[str, Any]] = []
        self.analyses: dict[str, Estimates] = {}
        self.statistics: list[dict[str, Any]] = []
        self.cautions = [Text(caution, warning=True) for caution in study_cautions(folders)]
        for name, folder in named_runs(folders):
            if not self._read(name, folder) and folder in folders:
                raise InputError(
                    f"{folder} holds no results to report. Continuations need `cudr annotate` and "
                    "`cudr analyze` first."
                )

    def write(self, out: Path, title: str) -> None:
        """Write `report.html` and `summary.json` to the folder `out`."""
        sections = [Section("Please note", self.cautions)] if self.cautions else []
        by_run = [
            circuit_sections(estimates, name if len(self.analyses) > 1 else "")
            for name, estimates in self.analyses.items()
        ]
        said: list[Content] = []  # what holds for several runs stands once, unless it is a warning
        for findings, *_ in by_run:
            new = [b for b in findings.blocks if b not in said or getattr(b, "warning", False)]
            sections.append(replace(findings, blocks=new))
            said += new
        if self.trained or len(by_run) > 1:
            table = labelled(_ACCURACY, "Data", *zip(*self._accuracies(), strict=True), name="task")
            notes = [Text(CONTROL_NOTE)] if self.trained else []
            sections.append(Section("The task", [table, *notes]))
        if (compared := comparison_section(self.analyses)).blocks:
            sections.append(compared)
        sections += [section for _, *rest in by_run for section in rest]
        sections += causality_sections(self.statistics) if self.statistics else []
        sections += [section for corpus in self.corpora for section in corpus_sections(corpus)]
        write_page(out, title, sections)
        write_document(out / "summary.json", "summary", self._summary())

    def _read(self, name: str, folder: Path) -> bool:
        """Whether the folder had anything for a report."""
        run = read_document(folder / "run.json", "run") if (folder / "run.json").exists() else {}
        corpora = [read_document(file, "corpus") for file in sorted(folder.glob("*.summary.json"))]
        statistics = [read_document(file, "statistics") for file in folder.glob("statistics.json")]
        run, corpora, statistics = without_absolute_paths((run, corpora, statistics))
        if run.get("accuracy"):
            self.trained[name] = run
        if (folder / DESCRIPTION).exists():
            self.analyses[name] = for_sharing(Estimates(Results.load(folder)))
        self.corpora += corpora
        self.statistics += statistics
        return bool(corpora or statistics) or name in self.trained or name in self.analyses

    def _accuracies(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for name, run in self.trained.items():
            for group in with_controls(run["accuracy"]):
                yield f"{name}: {framework_label(group['group'])}", group
        # An analysis of a fine-tuned model repeats that run's figures, which stand here once.
        shown = [group for run in self.trained.values() for group in with_controls(run["accuracy"])]
        for name, estimates in self.analyses.items():
            for framework in estimates.results.frameworks:
                if (group := model_accuracy(estimates.results, framework)) not in shown:
                    shown.append(group)
                    yield f"{name}: {framework_label(framework)}", group

    def _summary(self) -> dict[str, Any]:
        """The first analysis is at the top, as in its own folder; all are under `runs`."""
        runs = {name: summarise(estimates) for name, estimates in self.analyses.items()}
        trained = {name: run["accuracy"] for name, run in self.trained.items()}
        summary: dict[str, Any] = {}
        for groups in trained.values():
            summary = {measure: groups[0][measure] for measure in MEASURES}
        summary |= next(iter(runs.values()), {})
        if len(self.statistics) == 1:  # several may use one name for different runs
            summary["models"] = _headlines(self.statistics[0]["models"])
        return summary | {"training": trained, "runs": runs if len(runs) > 1 else {}}


def _headlines(models: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    keys = ("bias_correlation", "interaction_chi2", "explanation_share")
    return {name: {key: figures[key] for key in keys} for name, figures in models.items()}
