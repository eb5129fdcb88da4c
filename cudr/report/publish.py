"""Write the files of one analysis: its results, tables, summary and page."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cudr.circuits.result_tables import TABLES, write_tables
from cudr.circuits.results import DESCRIPTION, TENSORS
from cudr.circuits.statistics.estimates import Estimates
from cudr.files.jobs import Job
from cudr.files.ownership import Outputs
from cudr.files.storage import write_document
from cudr.report.circuits.sections import circuit_sections
from cudr.report.circuits.summary import summarise
from cudr.report.page import write_page
from cudr.report.tensorboard import log_plots


def analysis_outputs(folder: Path, job: Job, overwrite: bool = False) -> Outputs:
    """All that `publish_analysis` may write. Call its `check()` before the analysis starts."""
    names = [TENSORS, DESCRIPTION, *TABLES, "summary.json", "report.html"]
    return Outputs(folder, names, job, overwrite)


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
    summary, sections = summarise(estimates), circuit_sections(estimates)
    with analysis_outputs(folder, job, overwrite).writing() as scratch:
        estimates.results.save(scratch)
        write_tables(estimates, scratch)
        write_document(scratch / "summary.json", "summary", summary)
        write_page(scratch / "report.html", "Circuits", sections)
    for board in boards:
        log_plots(board, sections, step)
    return summary
