"""`cudr code`: sheets for human coders, their labels read back, and agreement."""

import argparse
from pathlib import Path

from cudr.commands.options import add_overwrite, positive
from cudr.commands.table_options import as_job_input, require_csv
from cudr.errors import InputError
lazy from cudr.causality.coding.agreement import agreement, paired_labels
lazy from cudr.causality.coding.sheets import (
    CHOICES,
    FROM_SHEET,
    merged,
    read_annotated,
    sheet_rows,
    write_sheet,
)
lazy from cudr.console import print_table, say
lazy from cudr.files.ownership import Outputs
lazy from cudr.files.tables import write_table


def main(args: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="cudr code", description="Have a person label what rules cannot, and compare codings."
    )
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    sheet = actions.add_parser("sheet", help="write a blind, shuffled sheet to code")
    sheet.add_argument("file", help="a table from cudr annotate")
    sheet.add_argument("--label", choices=["relation", "coreference"], default="relation")
    sheet.add_argument("--all", action="store_true", help="also rows that have that label")
    sheet.add_argument("--rows", type=positive, metavar="N", help="a random sample of N texts")
    sheet.set_defaults(run=_sheet)

    merge = actions.add_parser("merge", help="put the labels of coded sheets into the table")
    merge.add_argument("file", help="the table from cudr annotate")
    merge.add_argument("sheets", nargs="+", metavar="SHEET")
    merge.set_defaults(run=_merge)
    for action, kinds in (sheet, ".xlsx or .csv"), (merge, ".csv"):
        action.add_argument("--out", required=True, type=Path, help=f"the {kinds} file to write")
        add_overwrite(action)

    compare = actions.add_parser("agreement", help="give κ and the confusions of two codings")
    compare.add_argument("file", help="a sheet, an annotated table, or any table with both codings")
    compare.add_argument("other", nargs="?", help="the second coding's table")
    compare.add_argument(
        "--labels",
        nargs="+",
        default=[],
        metavar="COLUMN",
        help="the column to compare, or each coding's (default: the one that the second fills)",
    )
    compare.set_defaults(run=_agreement)
    options = parser.parse_args(args)
    options.run(options)


def _sheet(options: argparse.Namespace) -> None:

    out, label = options.out, options.label
    if out.suffix.lower() != ".xlsx":
        require_csv(out)
    settings = {"label": label, "all": options.all, "rows": options.rows}
    job = {"command": "code sheet", "file": as_job_input(options.file), **settings}
    outputs = Outputs.file(out, job, options.overwrite)
    outputs.check()
    rows = sheet_rows(read_annotated(options.file), label, options.all, options.rows)
    with outputs.writing() as scratch:
        write_sheet(scratch / out.name, rows, label)
    say(f"Wrote {len(rows):,} texts to {out}. Fill in {label}: {', '.join(CHOICES[label])}.")


def _merge(options: argparse.Namespace) -> None:

    require_csv(out := options.out)
    inputs = list(map(as_job_input, [options.file, *options.sheets]))
    outputs = Outputs.file(out, {"command": "code merge", "file": inputs}, options.overwrite)
    outputs.check()
    table = read_annotated(options.file)
    rows = merged(table, options.sheets)
    with outputs.writing() as scratch:
        write_table(scratch / out.name, list(dict.fromkeys([*table.columns, FROM_SHEET])), rows)
    coded = sum(bool(row[FROM_SHEET]) for row in rows)
    say(f"Wrote {len(rows):,} rows to {out}, {coded:,} of them with a label from a sheet.")


def _agreement(options: argparse.Namespace) -> None:

    if len(options.labels) > 2:
        raise InputError("--labels takes one column, or two.")
    pairs = paired_labels([options.file, *filter(None, [options.other])], options.labels)
    if not (both := [pair for pair in pairs if all(pair)]):
        raise InputError("No row has a label in both codings.")
    found = agreement(both)
    labels = sorted({label for pair in both for label in pair})
    rows = [[first, *(found.confusions[first, second] for second in labels)] for first in labels]
    print_table("Confusions: the first coding down, the second across", ["", *labels], rows)
    shares = f"{found.observed:.1%} of {len(both):,} rows agree, and {found.by_chance:.1%} would"
    kappa = (
        "There is no κ" if found.kappa is None else f"κ = {found.kappa:.3f} ± {found.margin:.3f}"
    )
    say(f"{kappa}. {shares} by chance.")
    first, second = (sum(bool(p[side]) and not all(p) for p in pairs) for side in (0, 1))
    if first or second:
        say(f"Left out: {first:,} rows that only the first labels, and {second:,} only the second.")
