"""`cudr annotate`: label a file of continuations."""

import argparse
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from cudr.causality.design.columns import parse_connective
from cudr.causality.design.endings import prompt_end
from cudr.causality.languages import get_language, registered_languages
from cudr.causality.languages.pipelines import import_spacy_alone, require_pipeline
from cudr.commands.table_options import TABLE_HELP, add_table_options, as_job_input, require_csv
lazy from cudr.causality.annotation.labeller import label
lazy from cudr.causality.annotation.tables import read_continuations
lazy from cudr.console import print_table, say
lazy from cudr.files.ownership import Outputs
lazy from cudr.files.tables import write_table


def main(args: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="cudr annotate",
        description="Label continuations for coreference and discourse relation.",
    )
    parser.add_argument(
        "file",
        help=f"{TABLE_HELP} with connective, subject, object, subject_gender, prompt and "
        "continuation",
    )
    parser.add_argument(
        "--language", required=True, type=str.lower, choices=list(registered_languages())
    )
    parser.add_argument("--out", required=True, type=Path, help="the CSV file to write")
    add_table_options(parser)
    options = parser.parse_args(args)

    out: Path = options.out
    require_csv(out)
    job = {
        "command": "annotate",
        "file": as_job_input(options.file),
        "language": options.language,
        "columns": options.columns,
    }
    outputs = Outputs.file(out, job, options.overwrite)
    outputs.check()
    require_pipeline(options.language)

    table = read_continuations(options.file, options.columns)
    import_spacy_alone(options.language)
    rows = label(table, get_language(options.language), progress=True)
    with outputs.writing() as scratch:
        write_table(scratch / out.name, list(rows[0]), rows)
    _print_exclusions(rows)
    say(f"Wrote {len(rows):,} rows to {out}")


def _print_exclusions(rows: Sequence[Mapping[str, str]]) -> None:

    counts: dict[str, Counter[str]] = {}
    for row in rows:
        connective = parse_connective(row["connective"], "")
        condition = connective or f"({prompt_end(row['prompt'], False).kind})"
        counts.setdefault(condition, Counter())[row["excluded"]] += 1
    lines = []
    for condition, reasons in counts.items():
        total, kept = reasons.total(), reasons.pop("", 0)
        for outcome, count in [("kept", kept), *reasons.most_common()]:
            lines.append((condition, outcome, f"{count:,}", f"{count / total:.1%}"))
    print_table("Exclusions", ("connective", "outcome", "rows", "share"), lines)
