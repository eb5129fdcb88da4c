"""The files of an analysis and of a report, and how they come into their folder."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

from cudr.circuits.result_tables import TABLES, write_tables
from cudr.circuits.results import DESCRIPTION, TENSORS
from cudr.circuits.statistics.estimates import Estimates
from cudr.errors import InputError
from cudr.files.jobs import Job
from cudr.files.ownership import Outputs
from cudr.files.storage import read_document, write_document
from cudr.report.circuits.sections import circuit_sections
from cudr.report.circuits.summary import summarise
from cudr.report.page import FOLDERS, PAGE, is_report_page, write_page
from cudr.report.paths import without_absolute_paths
from cudr.report.tensorboard import log_plots

_REPORT = ("summary.json", PAGE)


def report_outputs(folder: Path, job: Job | None, overwrite: bool = False) -> Outputs:
    """A report's files. `job` is None for the report on the results in `folder` itself."""
    return Outputs(folder, _REPORT, job, overwrite, recognise=_is_report_file, shared=FOLDERS)


def analysis_outputs(folder: Path, job: Job, overwrite: bool = False) -> Outputs:
    """All that `publish_analysis` may write. Call its `check()` before the analysis starts."""
    return Outputs(
        folder, [TENSORS, DESCRIPTION, *TABLES, *_REPORT], job, overwrite, shared=FOLDERS
    )


def publish_analysis(
    estimates: Estimates,
    folder: Path,
    job: Job,
    overwrite: bool = False,
    boards: Sequence[Path] = (),
    step: int = 0,
) -> dict[str, Any]:
    """Write all files of one analysis at once, and return its summary.

    Args:
        estimates: The results.
        folder: Where the files go.
        job: The command, model, inputs and settings. Only this job's files are replaced.
        overwrite: Whether to replace other files too.
        boards: TensorBoard folders that get the figures.
        step: The figures' step in TensorBoard.
    """
    estimates = for_sharing(estimates)
    summary, sections = summarise(estimates), circuit_sections(estimates)
    with analysis_outputs(folder, job, overwrite).writing() as scratch:
        estimates.results.save(scratch)
        write_tables(estimates, scratch)
        write_document(scratch / "summary.json", "summary", summary)
        write_page(scratch, "Circuits", sections)
    for board in boards:
        log_plots(board, sections, step)
    return summary


def for_sharing(estimates: Estimates) -> Estimates:
    """The same figures, with no absolute path in their description."""
    shared, results = copy(estimates), estimates.results
    shared.results = replace(results, description=without_absolute_paths(results.description))
    return shared


def _is_report_file(file: Path) -> bool:
    """Release 0.2.0 kept no record of its files, so its reports are known by their content."""
    if not file.is_file():
        return False
    if file.suffix == ".html":
        return is_report_page(file)
    try:
        read_document(file, "summary")
    except InputError:
        return False
    return True
