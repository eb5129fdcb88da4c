"""The tables of the mixed models' tests. Each takes the entries that have what it shows."""

import csv
from collections.abc import Iterator, Sequence

from cudr.causality.statistics.ratio_tests import ALPHA, Result
from cudr.causality.statistics.summaries import ROLES
from cudr.report.causality import cells
from cudr.report.causality.entries import ROLE_LABELS, Entry, experiments, short_type
from cudr.report.numbers import Number, number
from cudr.report.page import Table
from cudr.resources import RESOURCES

_COREFERENCE_TESTS = ("interaction", *ROLES)
_CODING_LABELS = {"relation": "paper", "relation_broad": "broad"}
_EXPERIMENT_LABELS = {1: "Experiment 1", 2: "Experiment 2", 3: "the next mention"}


def coreference_table(entries: Sequence[Entry]) -> Table:
    """The paper's Table 1, followed by the data that have its two verb types."""

    def row(entry: Entry, experiment: Result) -> list[object]:
        cell = cells.mark_alone if entry.is_norm else cells.chi2
        tests = (cell(experiment["tests"][name]) for name in _COREFERENCE_TESTS)
        return [entry.label, cells.opposition(experiment["correlations"]["bias"]), *tests]

    found = [(e, x) for e, x in experiments(entries, "experiment_1") if e.has_paper_types]
    own = [row(entry, experiment) for entry, experiment in found if not entry.is_norm]
    people = [row(entry, experiment) for entry, experiment in found if entry.is_norm]
    return Table(
        f"Table 1. Coreference biases, with 95% intervals in square brackets. {cells.MARKS} (p ≥ "
        f"{ALPHA}), – not tested. Verb type is tested under each connective unless the "
        "interaction is not significant. The published rows are the paper's, on 6,080 German "
        "prompts each. χ² grows with the data, so compare runs by the strength of their biases. "
        "People's published χ² come from other models, and are left out.",
        [
            "Data",
            "r between biases",
            "Verb type × connective χ²(1)",
            "Verb type after cause χ²(1)",
            "Verb type after consequence χ²(1)",
        ],
        [*people, *_published_models(), *own] if own else [],
        name="causality/coreference",
    )


def other_tests_table(entries: Sequence[Entry]) -> Table:
    """The tests of coreference that the paper has not: other classes, and other endings."""
    titles = {
        "interaction": "verb type × connective",
        "cause": "verb type after a cause",
        "consequence": "verb type after a consequence",
        "verb_type": "verb type, for the next mention",
    }
    found = [(e, x) for e, x in experiments(entries, "experiment_1") if not e.has_paper_types]
    rows = [
        [entry.label, titles[name], len(test["terms"]), cells.chi2(test)]
        for entry, experiment in [*found, *experiments(entries, "next_mention")]
        for name, test in experiment["tests"].items()
        if test["chi2"] is not None
    ]
    caption = "Tests of the verb classes. * significant, ✗ not significant."
    return Table(caption, ["Data", "Test", "df", "χ²"], rows, name="causality/classes")


def coherence_tables(entries: Sequence[Entry]) -> Iterator[Table]:
    """One for each ending and coding. The broad one has been checked on people alone."""
    found = list(experiments(entries, "experiment_2"))
    for ending in dict.fromkeys(e.ending for e, _ in found if e.ending and not e.is_norm):
        for coding, label in _CODING_LABELS.items():
            is_broad = coding == "relation_broad"
            own = [(e, x) for e, x in found if e.ending == ending and (e.is_human or not is_broad)]
            if all(entry.is_norm for entry, _ in own):
                continue
            rows: list[list[object]] = [
                [
                    f"{e.label}, as published",
                    cells.percent(paper["explanation_share"]),
                    "–",
                    "–",
                    paper["connectives"],
                ]
                for e, experiment in own
                if (paper := experiment.get("published")) and not is_broad
            ]
            rows += [_coherence_row(entry, experiment, coding) for entry, experiment in own]
            yield Table(
                f"Table 2. Coherence bias; ending: {ending}; coding: {label}. {cells.MARKS}, "
                "* significant. After a comma, people give more than 50% explanations.",
                ["Data", "Explanations", "Against 50% χ²(1)", "Verb type χ²", "Connectives"],
                rows,
                name="causality/coherence"
                + f"_{label}" * is_broad
                + f"_{ending.replace(' ', '_')}" * (ending != "comma"),
            )


def factor_tables(entries: Sequence[Entry]) -> Iterator[Table]:
    found = [(entry, own) for entry in entries for own in entry.result["factors"]]
    for index, (entry, own) in enumerate(found, 1):
        where = f"{entry.label}, {_EXPERIMENT_LABELS[own['experiment']]}"
        rows = [
            [name, len(test["terms"]), _coefficient(own["fits"], test), cells.chi2(test)]
            for name, test in own["tests"].items()
            if test["chi2"] is not None
        ]
        coding = "; ".join(
            f"{name}: {levels[0]} − {levels[1]}"
            for name, levels in own["levels"].items()
            if len(levels) == 2
        )
        yield Table(
            f"{where}: tests of your factors. * significant, ✗ not significant. "
            + f"Estimates are in logits, with 95% intervals ({coding})." * bool(coding),
            ["Term", "df", "Estimate", "χ²"],
            rows,
            name=f"causality/factor_tests_{index}",
        )
        shares = [
            [
                ROLE_LABELS[c["role"]],
                short_type(c["verb_type"]),
                *c["levels"],
                c["n"],
                cells.percent(c["share"]),
            ]
            for c in own["shares"]
        ]
        outcome = "Explanations" if own["experiment"] == 2 else "Subject"
        columns = ["Ending", "Verb type", *own["levels"], "Usable rows", outcome]
        yield Table(f"{where}: each condition", columns, shares, name=f"causality/factors_{index}")


def coefficient_table(entry: Entry) -> Table:
    result = entry.result
    parts = {"1": result["experiment_1"], "next mention": result["next_mention"]}
    if second := result["experiment_2"]:
        parts |= {f"2, {label}": second[coding] for coding, label in _CODING_LABELS.items()}
    fitted = [*parts.items(), *((str(own["experiment"]), own) for own in result["factors"])]
    rows = [
        [
            f"{part}: {name}" + ("" if fit["converged"] else " (did not converge)"),
            number(fit["log_likelihood"]),
            term,
            "not finite (separation)" if term in fit["separated"] else number(estimate),
            number(fit["standard_errors"][term]),
        ]
        for part, found in fitted
        for name, fit in (found["fits"] if found else {}).items()
        for term, estimate in fit["coefficients"].items()
    ]
    columns = ["Experiment and model", "Log-likelihood", "Term", "Estimate", "Standard error"]
    return Table(f"{entry.label}: the mixed models", columns, rows, folded=True)


def _coherence_row(entry: Entry, experiment: Result, coding: str) -> list[object]:
    tests = experiment[coding].get("tests", {})
    return [
        entry.label,
        cells.percent(experiment[coding]["explanation_share"]),
        *(cells.chi2(tests.get(name)) for name in ("intercept", "verb_type")),
        len(experiment["connectives"]),
    ]


def _coefficient(fits: Result, test: Result) -> Number:
    (term, *others), fit = test["terms"], fits["factors"]
    if others or (error := fit["standard_errors"][term]) is None:
        return number(None)
    value = fit["coefficients"][term]
    low, high = value - 1.96 * error, value + 1.96 * error
    return Number(f"{number(value)} [{number(low)}, {number(high)}]", value, low=low, high=high)


def _published_models() -> Iterator[list[object]]:
    """Table 1 of Kankowski, Solstad, Zarrieß and Bott. Its significant tests are as people's."""
    lines = (RESOURCES / "published-models.csv").read_text(encoding="utf-8").splitlines()
    for row in csv.DictReader(lines):
        r, *tests = (
            {"significant": row[f"{name}_significant"] == "yes", "as_people": True}
            | dict.fromkeys(("r", "chi2"), float(row[name]) if row[name] else None)
            for name in ("r", *_COREFERENCE_TESTS)
        )
        yield [f"{row['model']}, as published", cells.opposition(r), *map(cells.chi2, tests)]
