"""The report's part on exact effects, and on the edges that the method gets wrong."""

from collections.abc import Iterator

from cudr.circuits.results import CHECKED_PAIRS, Results
from cudr.circuits.statistics.checks import Mistake, agreement, mistakes
from cudr.report.circuits.labels import task_label
from cudr.report.numbers import number
from cudr.report.page import Content, Table, Text

_NAMED = 3


def mistake_statement(results: Results) -> str:
    """Empty if the check found nothing."""
    found = [mistake for result in results.subjects for mistake in mistakes(results, result)]
    if not found:
        return ""
    worst = sorted(found, key=lambda mistake: -abs(mistake.effect))
    names = list(dict.fromkeys(mistake.edge for mistake in worst))
    return (
        f"Exact patching shows that the method missed or misjudged {len(names)} "
        f"{'edge' if len(names) == 1 else 'edges'}, above all {', '.join(names[:_NAMED])}."
    )


def effect_blocks(results: Results) -> Iterator[Content]:
    if found := agreement(results):
        yield Text(
            f"Against exact patching of {found.edges} edges over all tasks, the scores have "
            f"r = {number(found.correlation)}, a rank correlation of "
            f"{number(found.rank_correlation)}, the same sign for {found.same_sign:.0%}, and a "
            f"median relative error of {found.relative_error:.1%}."
        )
    if not (checked := [result for result in results.subjects if result.effects]):
        return
    yield Text(
        "An edge's effect is the change in the metric when it alone carries its original value in "
        f"the counterfactual run, as a mean over up to {CHECKED_PAIRS} test pairs. It was measured "
        "for each task's best edges, and for the others that two further methods rate highest."
    )
    rows = [
        [task_label(result.task, with_framework=True), *_cells(mistake, results.estimates_effects)]
        for result in checked
        for mistake in mistakes(results, result)
    ]
    if rows:
        yield Text(mistake_statement(results), warning=results.estimates_effects)
        columns = ["Task", "Edge", "Rank", "Score", "Exact effect", "Fault"]
        yield Table("Edges on which the method is wrong", columns, rows, folded=len(rows) > 10)
    else:
        yield Text("The check found no strong edge that the method missed or misjudged.")


def _cells(mistake: Mistake, with_score: bool) -> list[str]:
    score = f"{mistake.score:+.3g}" if with_score else "–"
    return [mistake.edge, f"{mistake.rank:,}", score, f"{mistake.effect:+.3g}", mistake.fault]
