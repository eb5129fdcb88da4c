"""The paper's central question: do instruction tuning and size change the biases?"""

from collections.abc import Iterator, Sequence

from cudr.causality.statistics.effects import EFFECTS, comparisons
from cudr.causality.statistics.ratio_tests import Result
from cudr.report.causality import cells
from cudr.report.causality.entries import Entry
from cudr.report.causality.figures import effect_figure
from cudr.report.page import Content, Plot, Table, Text

Compared = dict[str, dict[str, Result]]  # the estimates of each comparison, under its title
COMPARISON_TABLE = "causality/comparison_"
_METHOD = (
    "SE and ES are the mean shares of the two verb types, so a difference of 0 is no bias, and one "
    "of 1 is a perfect one in people's direction. The 95% intervals come from drawing the verbs "
    "again; * marks those that exclude 0, without correction for their number."
)
_SCOPE = (
    "Each difference is taken on the verbs that all its runs have. It holds for these very models: "
    "two sizes do not make a trend. An instruction model also gets another prompt than its twin."
)


def effect_blocks(entries: Sequence[Entry], compared: Compared) -> Iterator[Content]:
    # Correlations and plain shares stand in the headline table, by the paper's own methods.
    gaps = [name for name, effect in EFFECTS.items() if effect.is_gap]
    names = [name for name in gaps if any(name in e.effects for e in entries if not e.is_norm)]
    if shown := [entry for entry in entries if entry.effects.keys() & names]:
        yield Text(f"How strong is each bias? {_METHOD}")
        yield Table(
            "The strength of the biases",
            ["Data", *(EFFECTS[name].title for name in names)],
            [[e.label, *(cells.estimate(e.effects.get(name)) for name in names)] for e in shown],
            name="causality/effects",
        )
        yield Plot("causality/effects", "The same as a figure.", effect_figure(shown, names))
    if tables := list(_comparison_tables(compared)):
        yield Text(f"Do instruction tuning and size change the biases? {_SCOPE}")
        yield from tables


def _comparison_tables(compared: Compared) -> Iterator[Table]:
    for index, (title, effects) in enumerate(compared.items(), 1):
        rows = [[EFFECTS[name].title, cells.estimate(e), e["verbs"]] for name, e in effects.items()]
        columns = ["Figure", "Difference", "Verbs"]
        yield Table(title, columns, rows, name=f"{COMPARISON_TABLE}{index}")


def comparison_findings(compared: Compared) -> Iterator[Text]:
    for title, effects in compared.items():
        clear = [
            f"{EFFECTS[name].title}: {cells.estimate(found).removesuffix('*')}"
            for name, found in effects.items()
            if cells.excludes_zero(found)
        ]
        count = f"{len(clear) or 'None'} of {len(effects)} figures differ"
        yield Text(f"{title}. {count}. {'; '.join(clear)}{'.' * bool(clear)}".strip())


def compare(entries: Sequence[Entry]) -> Compared:
    """Worked out for each report, since its entries may come from several analyses."""
    results = {entry.label: entry.result for entry in entries if not entry.is_norm}
    asked = [(entry.label, other) for entry in entries for other in entry.compared_with]
    found = {}
    for comparison in comparisons(results, asked):
        names = list(comparison.weights)
        differences = [" − ".join(names[at : at + 2]) for at in range(0, len(names), 2)]
        formula = differences[0] if len(names) == 2 else f"({') − ('.join(differences)})"
        if effects := comparison.estimate(results)["effects"]:
            found[f"{comparison.kind.capitalize()}: {formula}"] = effects
    return found
