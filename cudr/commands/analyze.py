"""`cudr analyze`: the implicit-causality statistics and their report."""

import argparse
from pathlib import Path

from cudr.causality.languages import registered_languages
from cudr.commands.table_options import TABLE_HELP, add_table_options, as_job_input
from cudr.errors import InputError
lazy from cudr.causality.statistics.analysis import analyze
lazy from cudr.causality.statistics.human_norms import read_norms
lazy from cudr.causality.statistics.own_columns import ColumnRoles
lazy from cudr.causality.statistics.reading import read_datasets
lazy from cudr.causality.statistics.result_tables import write_trials, write_verb_biases
lazy from cudr.console import print_table, say
lazy from cudr.files.ownership import Outputs
lazy from cudr.files.storage import exclusive, write_document
lazy from cudr.report.causality.comparison import COMPARISON_TABLE
lazy from cudr.report.causality.entries import entries_of
lazy from cudr.report.causality.headline import headline_table
lazy from cudr.report.causality.notes import warnings
lazy from cudr.report.causality.sections import causality_sections
lazy from cudr.report.page import Table, write_page
lazy from cudr.report.tensorboard import log_plots

_OUTPUTS = ("tidy.csv", "verb_biases.csv", "report.html", "statistics.json")
_SHARED = ("figures", "tables")
_COLUMN_OPTIONS = {
    "--factor": "whose effect and interactions are tested",
    "--by": "whose levels are analysed apart",
}


def main(args: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="cudr analyze",
        description="Fit the mixed models of both implicit-causality experiments and write "
        "statistics.json, tidy.csv, verb_biases.csv and report.html.",
    )
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help=f"{TABLE_HELP} with the labels of cudr annotate"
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
    parser.add_argument(
        "--language",
        type=str.lower,
        choices=list(registered_languages()),
        help="the language of all files (default: the one that their prompts' words show)",
    )
    parser.add_argument(
        "--norms",
        action="append",
        default=[],
        metavar="FILE",
        help="people's biases to correlate with: a table with verb and bias; may be repeated",
    )
    for option, purpose in _COLUMN_OPTIONS.items():
        text = f"a column of your own {purpose}; may be repeated"
        parser.add_argument(option, action="append", default=[], metavar="COLUMN", help=text)
    parser.add_argument(
        "--participants",
        metavar="COLUMN",
        help="the column that names them; they become a second, crossed random effect",
    )
    parser.add_argument(
        "--compare",
        action="append",
        default=[],
        nargs=2,
        metavar="NAME",
        help="two models or conditions to compare, besides twins and sizes; may be repeated",
    )
    add_table_options(parser)
    options = parser.parse_args(args)

    out: Path = options.out
    settings = {
        "name": options.name,
        "causes": options.cause,
        "consequences": options.consequence,
        "language": options.language,
        "columns": options.columns,
    }
    job = {"command": "analyze", "file": list(map(as_job_input, options.files)), **settings}
    roles = ColumnRoles(options.by, options.factor, options.participants)
    added = {"norms": list(map(as_job_input, options.norms)), "compare": options.compare}
    job |= {name: value for name, value in (roles._asdict() | added).items() if value}
    outputs = Outputs(out, _OUTPUTS, job, options.overwrite, shared=_SHARED)
    outputs.check()
    datasets = read_datasets(options.files, **settings, column_roles=roles)
    norms = [read_norms(source, list(datasets.values())) for source in options.norms]
    if len({norm["name"] for norm in norms}) < len(norms):
        raise InputError("Two tables of norms have the same name. Rename one.")

    with exclusive(out):
        statistics = {"run": out.resolve().name, **analyze(datasets, True, norms, options.compare)}
        sections = causality_sections([statistics])
        with outputs.writing() as scratch:
            write_trials(scratch / "tidy.csv", datasets)
            write_verb_biases(scratch / "verb_biases.csv", statistics)
            write_page(scratch, "Implicit causality", sections)
            write_document(scratch / "statistics.json", "statistics", statistics)
        log_plots(out / "tensorboard", sections)

    entries = entries_of([statistics])
    table = headline_table(entries)
    print_table("Implicit causality", table.columns, table.rows)
    for block in (block for section in sections for block in section.blocks):
        if isinstance(block, Table) and block.name.startswith(COMPARISON_TABLE):
            print_table(block.caption, block.columns, block.rows)
    for warning in warnings(entries):
        say(warning.text)
    say(f"Report: {out / 'report.html'}")
