"""The sections for one circuit analysis."""

from collections.abc import Iterator

import matplotlib

from cudr.circuits.results import Results
from cudr.circuits.statistics.estimates import Estimates
from cudr.report.circuits.diagram import circuit_figure, drawn_edges
from cudr.report.circuits.exact_effects import effect_blocks
from cudr.report.circuits.faithfulness import faithfulness_blocks, hierarchy_blocks, setup_blocks
from cudr.report.circuits.features import bias_blocks, feature_blocks
from cudr.report.circuits.findings import size_blocks, specificity_blocks
from cudr.report.circuits.heads import head_blocks
from cudr.report.circuits.labels import framework_label, task_label
from cudr.report.circuits.opening import opening_blocks
from cudr.report.circuits.transfer import transfer_blocks
from cudr.report.circuits.viewer import viewer
from cudr.report.page import Content, Plot, Section
from cudr.report.pictures import STYLE

_SIGNED = "Width shows the exact effect; red edges hinder the original answer."
_UNSIGNED = "This run holds no exact effects for them, so they have no sign."


@matplotlib.rc_context(STYLE)
def circuit_sections(estimates: Estimates, run: str = "") -> list[Section]:
    """The first is that of the findings. `run` tells them from other runs' on one page."""
    results, tested = estimates.results, len(estimates.results.sizes) > 1
    parts = {
        "Findings": opening_blocks(estimates),
        "The circuit alone": size_blocks(estimates),
        "Circuits": _diagram_blocks(results),
        "Heads and MLPs": head_blocks(estimates),
        "Faithfulness": faithfulness_blocks(estimates) if tested else (),
        "Does each task have its own circuit?": specificity_blocks(estimates),
        "Exact effects": effect_blocks(results),
        "Hierarchy": hierarchy_blocks(results),
        "Transfer": transfer_blocks(estimates) if tested else (),
        "Linguistic features": feature_blocks(results),
        "Bias probe": bias_blocks(results) if tested else (),
        "Set-up": setup_blocks(estimates),
    }
    sections = [
        Section(f"{run}: {title}" if run else title, [*blocks], run)
        for title, blocks in parts.items()
    ]
    return [section for section in sections if section.blocks]


def _diagram_blocks(results: Results) -> Iterator[Content]:
    yield viewer(results, results.subjects)
    for framework in results.frameworks:
        tasks = results.of(framework)
        shown = next((r for r in tasks if r.task.sense == "Contingency.Cause.Reason"), tasks[0])
        caption = (
            f"The best {len(drawn_edges(shown)[0])} edges for {task_label(shown.task)} on "
            f"{framework_label(framework)}. 9.6 is head 6 of layer 9, and M9 its MLP. "
            f"{_SIGNED if shown.effects else _UNSIGNED}"
        )
        yield Plot(f"circuits/{shown.task.name}", caption, circuit_figure(results, shown))
