"""`cudr analyze`: the implicit-causality statistics and their report."""

import argparse
from pathlib import Path


def main(args: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="cudr analyze",
        description="Fit the mixed models of both implicit-causality experiments and write "
        "statistics.json, tidy.csv, verb_biases.csv and report.html.",
    )
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="a CSV file from cudr annotate"
    )
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="folder to write")
    parser.add_argument(
        "--name",
        help="who wrote the rows that name no model (default: the file's name); "
        "'people' for human continuations",
    )
    for role in ("cause", "consequence"):
        parser.add_argument(
            f"--{role}",
            action="append",
            default=[],
            metavar="WORDS",
            help=f"a connective of your own that asks for a {role}; may be repeated",
        )
    options = parser.parse_args(args)

    from cudr.causality.statistics.observations import read_datasets

    datasets = read_datasets(options.files, options.name, options.cause, options.consequence)

    from cudr.causality.statistics.analysis import analyze
    from cudr.causality.statistics.result_tables import write_trials, write_verb_biases
    from cudr.console import print_table, say
    from cudr.files.storage import exclusive, replacing, write_document
    from cudr.report.causality.entries import entries_of
    from cudr.report.causality.notes import warnings
    from cudr.report.causality.sections import causality_sections
    from cudr.report.causality.tables import headline_table
    from cudr.report.page import write_page
    from cudr.report.tensorboard import log_plots

    out: Path = options.out
    with exclusive(out):
        statistics = {"run": out.resolve().name, **analyze(datasets, show_progress=True)}
        sections = causality_sections([statistics])
        # All are written before any takes its place, so that a full disk leaves no mix of two runs.
        with (
            replacing(out / "statistics.json") as document,
            replacing(out / "report.html") as page,
            replacing(out / "tidy.csv") as trials,
            replacing(out / "verb_biases.csv") as biases,
        ):
            write_trials(trials, datasets)
            write_verb_biases(biases, statistics)
            write_document(document, "statistics", statistics)
            write_page(page, "Implicit causality", sections)
        log_plots(out / "tensorboard", sections)

    entries = entries_of([statistics])
    table = headline_table(entries)
    print_table("Implicit causality", table.columns, table.rows)
    for warning in warnings(entries):
        say(warning.text)
    say(f"Report: {out / 'report.html'}")
